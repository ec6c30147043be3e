use super::Group;
use crate::sides::kevy_in_one_shard;
use crate::sides::strings::Strings;
use anyhow::Result;
use larder::{Scope, Store};
use larder_benches::chain::Chain;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, any_len, checksum, name, random_names, value};
use std::cell::LazyCell;

pub const GROUP: Group = Group {
    name: "batches",
    about: "Calls on several keys: 64 among 10,000,000, and three counters among 100,000",
    run: |bench| many(bench).and_then(|()| transaction(bench)),
    jobs: &[],
};

const KEYS: u64 = 10_000_000;
const BATCH: usize = 64;
const BATCHES: usize = 4_000;
const COUNTERS: u64 = 100_000;
const ROUNDS: usize = 7;

fn many(bench: &mut Bench) -> Result<()> {
    // Each side has its own store, or the second would find the first one's keys in the cache.
    let (batched, single) = (LazyCell::new(filled), LazyCell::new(filled));
    let chain = LazyCell::new(|| Chain::like(*batched));
    let turn = |round: u64, call: &dyn Fn(&[Name; BATCH]) -> u64| {
        time(random_names(BATCH * BATCHES, KEYS, round).as_chunks().0, call)
    };
    let get_singly = |store: &Store, keys: &[Name; BATCH]| {
        keys.iter().map(|key| Strings::get(store, any_len(key))).fold(0, u64::wrapping_add)
    };
    bench
        .row("get_many of 64", |round| {
            let store = *batched;
            Ok(turn(round, &|keys| {
                let values = store.get_many(keys.iter().map(any_len)).unwrap();
                values.iter().flatten().map(|value| checksum(value)).fold(0, u64::wrapping_add)
            }))
        })
        .baseline("64 calls", 3.0, |round| {
            let store = *single;
            Ok(turn(round, &|keys| get_singly(store, keys)))
        })
        .cache_miss(|| chain.walk(1))
        .run(ROUNDS)?;

    let set = |store: &Store, round: u64, write: &dyn Fn(&[Name; BATCH], &[u8])| {
        let value = value(!round);
        let writes = turn(!round, &|keys| {
            write(keys, any_len(&value));
            0
        });
        Ok(Sample { answer: turn(!round, &|keys| get_singly(store, keys)).answer, ..writes })
    };
    bench
        .row("set_many of 64", |round| {
            set(*batched, round, &|keys, value| {
                batched.set_many(keys.iter().map(|key| (any_len(key), value))).unwrap();
            })
        })
        .baseline("64 calls", 2.0, |round| {
            set(*single, round, &|keys, value| {
                keys.iter().for_each(|key| Strings::set(*single, any_len(key), value))
            })
        })
        .run(ROUNDS)
}

/// Batches fill it sooner than single calls. It is never freed, which would take longer still.
fn filled() -> &'static Store {
    let store = Box::leak(Box::new(Store::new()));
    for first in (0..KEYS).step_by(BATCH) {
        let ids = first..KEYS.min(first + BATCH as u64);
        store.set_many(ids.map(|id| (name(id), value(id)))).unwrap();
    }
    store
}

fn transaction(bench: &mut Bench) -> Result<()> {
    fn add_to_each(scope: &impl Scope, keys: &[Name; 3]) -> larder::Result<u64> {
        keys.iter().try_fold(0, |sum, key| Ok(sum + scope.counter(any_len(key)).incr(1)? as u64))
    }
    let (whole, apart, kevy) = (Store::new(), Store::new(), kevy_in_one_shard());
    for key in (0..COUNTERS).map(name) {
        [&whole, &apart].into_iter().try_for_each(|store| store.counter(key).set(1))?;
        kevy.incr(&key)?;
    }
    let turn = |round: u64, call: &dyn Fn(&[Name; 3]) -> u64| {
        Ok(time(random_names(300_000, COUNTERS, round).as_chunks().0, call))
    };
    bench
        .row("a transaction on three keys", |round| {
            turn(round, &|keys| whole.transact(|tx| add_to_each(tx, keys)).unwrap())
        })
        .baseline("three calls", 0.6, |round| {
            turn(round, &|keys| add_to_each(&apart, keys).unwrap())
        })
        .peer("kevy-embedded", 2.0, |round| {
            turn(round, &|keys| {
                kevy.atomic(|tx| {
                    keys.iter().try_fold(0, |sum, key| Ok(sum + tx.incr(any_len(key))? as u64))
                })
                .unwrap()
            })
        })
        .run(ROUNDS)
}
