//! Invalidating a group of entries. A value's tags are its decimal digits.

use super::*;
use crate::support::{failure, seeded};
use larder::Result;
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

fn digits(value: &u32) -> Vec<char> {
    value.to_string().chars().collect()
}

fn tagged() -> (Numbers, Store, ManualClock) {
    setup(|cache| cache.tags(digits).ttl(MINUTE))
}

#[test]
fn an_invalidation_wins_over_the_loads_whose_values_have_the_tag() -> Result<()> {
    let (cache, ..) = tagged();
    let [outdated, unrelated] = [1, 2].map(|key| Call::pending(&cache, key));
    cache.invalidate_tag(7)?;
    let mut later = Call::pending(&cache, 1);
    assert_eq!((outdated.finish_with(17), unrelated.finish_with(18)), (Some(17), Some(18)));
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [None, Some(18)]);
    assert!(later.poll().is_none());
    assert_eq!((later.finish_with(27), cached(&cache, 1)), (Some(27), Some(27)));
    Ok(())
}

#[test]
fn an_invalidation_wins_over_a_load_however_many_others_follow_it() -> Result<()> {
    let (cache, ..) = tagged();
    let outdated = Call::pending(&cache, 1);
    (7..4_200).try_for_each(|tag| cache.invalidate_tag(tag))?;
    assert_eq!((outdated.finish_with(7), cached(&cache, 1)), (Some(7), None));
    Ok(())
}

#[test]
fn no_call_after_an_invalidation_joins_a_load_whose_entry_has_come_and_gone() -> Result<()> {
    let (cache, store, clock) = tagged();
    let (later, twin) = (Arc::new(std::sync::Mutex::new(None)), cache.clone());
    let (begun, upkeep) = (later.clone(), store.clone());
    // This runs when the first value of the bulk load is stored, and neither load has ended.
    let tags = move |value: &u32| {
        if *value == 2 {
            clock.advance(MINUTE);
            upkeep.tick(Duration::MAX);
            twin.invalidate_tag(7).unwrap();
            *begun.lock().unwrap() = Some(Call::pending(&twin, 1));
        }
        digits(value)
    };
    let bulk: Numbers = Cache::builder(&store, "n").tags(tags).ttl(MINUTE).build();
    bulk.get_or_load_many([1, 2], |_| io::Result::Ok([(1, 7), (2, 2)])).unwrap();
    assert_eq!(later.lock().unwrap().take().unwrap().finish_with(8), Some(8));
    Ok(())
}

#[test]
fn no_load_slips_between_an_invalidation_and_its_commit() {
    let (cache, store, _) = setup(|cache| cache.tags(|_| ["all"]));
    let version = || store.counter("version").get().unwrap() as u32;
    for key in 0..20 {
        let is_invalidated = AtomicBool::new(false);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                wait_until(|| is_invalidated.load(SeqCst));
                cache.get_or_load(&key, || Row::Ok(Some(version()))).unwrap();
            });
            let write = store.transact(|tx| {
                cache.within(tx).invalidate_tag("all")?;
                is_invalidated.store(true, SeqCst);
                (0..10).for_each(|_| std::thread::yield_now());
                tx.counter("version").incr(1)
            });
            write.unwrap();
        });
        assert_eq!(load(&cache, key, version()), Some(version()));
    }
}

#[test]
fn a_handle_without_tags_invalidates_those_of_one_that_has_gone() -> Result<()> {
    let (cache, store, _) = tagged();
    cache.insert(&1, 7)?;
    drop(cache);
    let plain: Numbers = Cache::builder(&store, "n").build();
    assert_eq!(cached(&plain, 1), Some(7));
    plain.invalidate_tag(7)?;
    assert!(plain.is_empty());
    Ok(())
}

#[test]
fn a_fork_serves_no_entry_that_it_could_not_invalidate() -> Result<()> {
    let (cache, store, _) = tagged();
    cache.insert(&1, 7)?;
    let forked: Numbers = Cache::builder(&store.fork(), "n").tags(digits).build();
    forked.invalidate_tag(7)?;
    assert_eq!((cached(&forked, 1), cached(&cache, 1)), (None, Some(7)));
    Ok(())
}

#[test]
fn a_cache_with_a_bad_setting_says_so_even_if_no_entry_has_the_tag() {
    let (cache, store, _) = setup(|cache| cache.tags(digits).idle(Duration::ZERO));
    let within = store.transact(|tx| cache.within(tx).invalidate_tag(7));
    for refused in [cache.invalidate_tag(7), within] {
        assert_eq!(refused.unwrap_err().kind(), larder::ErrorKind::InvalidArgument);
    }
}

#[test]
fn tags_count_against_the_limit() -> Result<()> {
    let store = Store::builder().max_memory(1 << 20).build();
    let cache: Numbers =
        Cache::builder(&store, "n").tags(|value| [format!("{value:>50000}")]).build();
    (0..100).try_for_each(|key| cache.insert(&key, key as u32))?;
    assert!((10..=20).contains(&cache.len()));
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_agrees_with_a_map(steps in prop::collection::vec((0..9_u8, 0..6_u64, 0..40_u32), 0..60)) {
        let ((cache, store, clock), mut model) = (tagged(), BTreeMap::new());
        let mut saved = (store.checkpoint(), model.clone());
        for (step, key, value) in steps {
            let tag = digits(&value)[0];
            match step {
                0 | 1 => _ = (cache.insert(&key, value)?, model.insert(key, value)),
                2 => prop_assert_eq!(load(&cache, key, value), Some(*model.entry(key).or_insert(value))),
                3 | 4 => {
                    match step {
                        3 => cache.invalidate_tag(tag)?,
                        _ => store.transact(|tx| cache.within(tx).invalidate_tag(tag))?,
                    }
                    model.retain(|_, value| !digits(value).contains(&tag));
                }
                5 => {
                    _ = store.transact(|tx| {
                        cache.within(tx).invalidate_tag(tag)?;
                        cache.within(tx).insert(&key, value).and(failure::<()>())
                    });
                }
                6 => saved = (store.checkpoint(), model.clone()),
                7 => (_, model) = (store.restore(&saved.0)?, saved.1.clone()),
                _ => _ = (clock.advance(MINUTE), model.clear()),
            }
            prop_assert_eq!(cache.len(), model.len());
            prop_assert!((0..6).all(|key| cached(&cache, key) == model.get(&key).copied()));
        }
    }
}
