//! Random calls, with loads held open across them, against a map of values and their ages.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
struct Seconds {
    ttl: u32,
    negative: Option<u32>,
    ahead: u32,
    reloading: u32,
    on_error: u32,
}

/// What a loader returns: `None` is a failure.
type Source = Option<Option<u32>>;

#[derive(Clone, Copy, Debug)]
enum Step {
    Get(u64),
    Ask(u64),
    Finish(usize, Source),
    Cancel(usize),
    Insert(u64, u32),
    Invalidate(u64),
    InvalidateAll,
    Advance(u32),
}

struct Load {
    key: u64,
    call: Call,
    is_current: bool,
}

struct Model {
    seconds: Seconds,
    /// Values and remembered misses, with their ages.
    entries: BTreeMap<u64, (Option<u32>, u32)>,
    loads: Vec<Load>,
}

impl Model {
    fn value_younger_than(&self, key: u64, age: u32) -> Option<u32> {
        self.entries.get(&key).filter(|entry| entry.1 < age)?.0
    }

    fn write(&mut self, key: u64, value: Option<u32>) {
        self.entries.remove(&key);
        self.entries.extend(value.map(|value| (key, (Some(value), 0))));
        self.loads.iter_mut().for_each(|load| load.is_current &= load.key != key);
    }

    fn ask(&mut self, cache: &Numbers, key: u64) {
        let Seconds { ttl, negative, ahead, reloading, .. } = self.seconds;
        let is_loading = self.loads.iter().any(|load| load.key == key && load.is_current);
        let served_below = if is_loading { ttl + reloading } else { ttl - ahead };
        let is_absent =
            matches!(self.entries.get(&key), Some(&(None, age)) if Some(age) < negative);
        let value = self.value_younger_than(key, served_below);
        if is_absent || value.is_some() {
            assert_eq!(load(cache, key, u32::MAX), value);
        } else {
            let (loads, call) = (cache.stats().loads, Call::pending(cache, key));
            assert_eq!(cache.stats().loads - loads, u64::from(!is_loading));
            self.loads.extend((!is_loading).then_some(Load { key, call, is_current: true }));
        }
    }

    fn finish(&mut self, Load { key, call, is_current }: Load, source: Source) {
        let Seconds { ttl, reloading, on_error, .. } = self.seconds;
        let old = self.value_younger_than(key, ttl + reloading.max(on_error));
        assert_eq!(call.finish(source.map_or_else(down, Ok)).ok(), source.or(old.map(Some)));
        if let Some(row) = source.filter(|_| is_current) {
            self.entries.insert(key, (row, 0));
        }
    }

    fn step(&mut self, cache: &Numbers, clock: &ManualClock, step: Step) {
        match step {
            Step::Get(key) => {
                assert_eq!(cached(cache, key), self.value_younger_than(key, self.seconds.ttl));
            }
            Step::Ask(key) => self.ask(cache, key),
            Step::Finish(..) | Step::Cancel(_) if self.loads.is_empty() => {}
            Step::Finish(which, source) => {
                let load = self.loads.remove(which % self.loads.len());
                self.finish(load, source);
            }
            Step::Cancel(which) => drop(self.loads.remove(which % self.loads.len())),
            Step::Insert(key, value) => {
                cache.insert(&key, value).unwrap();
                self.write(key, Some(value));
            }
            Step::Invalidate(key) => {
                cache.invalidate(&key).unwrap();
                self.write(key, None);
            }
            Step::InvalidateAll => {
                cache.invalidate_all().unwrap();
                KEYS.for_each(|key| self.write(key, None));
            }
            Step::Advance(seconds) => {
                clock.advance(seconds * SECOND);
                self.entries.values_mut().for_each(|entry| entry.1 += seconds);
            }
        }
    }
}

const KEYS: std::ops::Range<u64> = 0..3;

fn steps() -> impl Strategy<Value = Step> {
    let source = prop::option::weighted(0.7, prop::option::weighted(0.8, 0..1_000_u32));
    prop_oneof![
        4 => KEYS.prop_map(Step::Get),
        12 => KEYS.prop_map(Step::Ask),
        8 => (0..9_usize, source).prop_map(|(which, source)| Step::Finish(which, source)),
        1 => (0..9_usize).prop_map(Step::Cancel),
        2 => (KEYS, 0..1_000_u32).prop_map(|(key, value)| Step::Insert(key, value)),
        2 => KEYS.prop_map(Step::Invalidate),
        1 => Just(Step::InvalidateAll),
        8 => (1..3_u32).prop_map(Step::Advance),
    ]
}

fn settings() -> impl Strategy<Value = Seconds> {
    (3..6_u32, prop::option::of(1..4_u32), 0..3_u32, 0..4_u32, 0..6_u32).prop_map(
        |(ttl, negative, ahead, reloading, on_error)| Seconds {
            ttl,
            negative,
            ahead,
            reloading,
            on_error,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_cache_answers_as_the_model_does(
        seconds in settings(),
        steps in prop::collection::vec(steps(), 0..120),
    ) {
        let (cache, _, clock) = setup(|cache| {
            let cache = cache
                .ttl(seconds.ttl * SECOND)
                .refresh_ahead(seconds.ahead * SECOND)
                .stale_while_reloading(seconds.reloading * SECOND)
                .stale_on_error(seconds.on_error * SECOND);
            seconds.negative.into_iter().fold(cache, |cache, ttl| cache.negative_ttl(ttl * SECOND))
        });
        let mut model = Model { seconds, entries: BTreeMap::new(), loads: Vec::new() };
        steps.into_iter().for_each(|step| model.step(&cache, &clock, step));
    }
}
