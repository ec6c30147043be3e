//! What bounds a cache's memory.

use super::*;
use crate::support::seeded;
use larder::{Blob, ErrorKind, Maintenance, Result};
use larder_persist::Durable;
use larder_persist::simulation::{self, SimulatedDisk};
use proptest::prelude::*;
use std::borrow::Cow;
use std::path::PathBuf;

/// A value whose size a cache cannot know.
struct Opaque(#[expect(dead_code, reason = "it only owns memory")] String);

fn opaque() -> Opaque {
    Opaque(String::new())
}

#[test]
fn text_and_bytes_count_against_the_limit_without_a_weigher() -> Result<()> {
    fn check<V: Send + Sync + 'static>(value: impl Fn(String) -> V) -> Result<()> {
        let store = Store::builder().max_memory(1 << 20).build();
        let cache: Cache<u32, V> = Cache::builder(&store, "files").build();
        (0..30).try_for_each(|id| cache.insert(&id, value("x".repeat(100_000))))?;
        assert!((5..=10).contains(&store.stats().keys), "{}", std::any::type_name::<V>());
        Ok(())
    }
    check(|text| text)?;
    check(String::into_bytes)?;
    check(String::into_boxed_str)?;
    check(|text| text.into_bytes().into_boxed_slice())?;
    check(Arc::<str>::from)?;
    check(|text| Arc::<[u8]>::from(text.as_bytes()))?;
    check(|text| Blob::from(text.as_bytes()))?;
    check(Cow::<str>::Owned)?;
    check(PathBuf::from)?;
    check(Some)?;
    check(Arc::new)?;
    check(|text| vec![text])?;
    check(|text| vec![0_f32; text.len() / 4])?;
    check(|text| Vec::<u8>::with_capacity(text.len()))
}

#[test]
fn long_keys_count_against_the_limit() -> Result<()> {
    let store = Store::builder().max_memory(1 << 20).build();
    let cache: Cache<String, u8> = Cache::builder(&store, "urls").build();
    (0..100).try_for_each(|id| cache.insert(&format!("{id:>50000}"), 0))?;
    assert!(store.stats().keys <= 21);
    Ok(())
}

#[test]
fn values_of_unknown_size_are_bounded_in_number() -> Result<()> {
    let limited = Store::builder().max_memory(32 << 20);
    let by_keys = Store::builder().max_keys(20_000);
    for (store, written, kept) in
        [(limited, 2_100, 2_048), (Store::builder(), 10_010, 10_000), (by_keys, 10_010, 10_010)]
    {
        let store = store.build();
        let cache: Cache<u32, Opaque> = Cache::builder(&store, "rows").build();
        (0..written).try_for_each(|id| cache.insert(&id, opaque()))?;
        assert_eq!(store.stats().keys, kept);
    }
    Ok(())
}

#[test]
fn values_of_known_size_are_bounded_in_a_store_without_limits() -> Result<()> {
    let kept = |store: &Store, ttl: Option<Duration>| {
        let cache = Cache::<u32, u8>::builder(store, "files").weigher(|_| 1 << 20);
        let cache = ttl.into_iter().fold(cache, |cache, ttl| cache.ttl(ttl)).build();
        (0..300).try_for_each(|id| cache.insert(&id, 0)).map(|()| store.stats().keys)
    };
    assert_eq!(kept(&Store::new(), None)?, 255);
    assert_eq!(kept(&Store::new(), Some(60 * MINUTE))?, 255);
    assert_eq!(kept(&Store::builder().max_memory(1 << 30).build(), None)?, 300);
    Ok(())
}

#[test]
fn an_entry_that_is_read_outlasts_those_that_are_not() {
    let (cache, store, _) = setup(|cache| cache.max_entries(50));
    (0..=50).for_each(|key| _ = load(&cache, key, 0));
    for key in 100..500 {
        assert_eq!(load(&cache, 7, 1), Some(0));
        load(&cache, key, 0);
    }
    assert_eq!(store.stats().keys, 50);
}

#[test]
fn the_bound_holds_for_a_cache_that_is_built_for_each_use() {
    let (cache, store, clock) = setup(|cache| cache);
    drop(cache);
    for key in 0..30 {
        load(&Cache::builder(&store, "n").max_entries(10).build(), key, 0);
        clock.advance(MINUTE);
    }
    assert_eq!(store.stats().keys, 10);
}

#[test]
fn a_bounded_cache_cannot_push_out_another() -> Result<()> {
    let store = Store::builder().max_keys(200).build();
    let [quiet, busy] =
        ["quiet", "busy"].map(|name| Numbers::builder(&store, name).max_entries(100).build());
    (0..100).try_for_each(|key| quiet.insert(&key, 0))?;
    (0..1_000).try_for_each(|key| busy.insert(&key, 0))?;
    assert_eq!((quiet.len(), busy.len(), store.stats().evicted), (100, 100, 900));
    Ok(())
}

#[test]
fn a_handle_that_only_reads_and_invalidates_leaves_the_bound() -> Result<()> {
    let store = Store::builder().max_memory(8 << 20).build();
    let rows: Cache<u32, Opaque> = Cache::builder(&store, "rows").max_entries(1_500).build();
    (0..1_500).try_for_each(|id| rows.insert(&id, opaque()))?;
    Cache::<u32, Opaque>::builder(&store, "rows").build().invalidate(&0)?;
    assert_eq!(rows.len(), 1_499);
    Ok(())
}

#[test]
fn the_default_bound_follows_the_limits_of_the_store() -> Result<()> {
    let store = Store::new();
    let rows: Cache<u32, Opaque> = Cache::builder(&store, "rows").build();
    (0..1_200).try_for_each(|id| rows.insert(&id, opaque()))?;
    let mut limits = store.limits();
    limits.max_memory = Some(8 << 20);
    store.set_limits(limits);
    rows.insert(&0, opaque())?;
    assert_eq!(rows.len(), 1_000);
    Ok(())
}

#[test]
fn the_default_bound_goes_if_the_store_gets_a_limit_before_the_first_insert() -> Result<()> {
    let store = Store::new();
    let files = Cache::<u32, u8>::builder(&store, "files").weigher(|_| 1 << 20).build();
    let mut limits = store.limits();
    limits.max_memory = Some(1 << 30);
    store.set_limits(limits);
    (0..300).try_for_each(|id| files.insert(&id, 0))?;
    assert_eq!(files.len(), 300);
    Ok(())
}

#[test]
fn a_given_bound_outlasts_the_default_of_another_handle() -> Result<()> {
    let store = Store::new();
    let rows: Cache<u32, Opaque> = Cache::builder(&store, "rows").max_entries(10).build();
    rows.insert(&0, opaque())?;
    Cache::<u32, Opaque>::builder(&store, "rows").build().insert(&0, opaque())?;
    (0..30).try_for_each(|id| rows.insert(&id, opaque()))?;
    assert_eq!(rows.len(), 10);
    Ok(())
}

#[test]
fn a_cache_that_is_built_inside_each_transaction_is_bounded() -> Result<()> {
    let store = Store::builder().maintenance(Maintenance::Manual).build();
    for key in 0..30 {
        store.transact(|tx| {
            Numbers::builder(&store, "n").max_entries(10).build().within(tx).insert(&key, 0)
        })?;
        store.tick(Duration::MAX);
    }
    assert_eq!(store.stats().keys, 10);
    Ok(())
}

#[test]
fn a_refused_insert_leaves_no_outdated_value() -> Result<()> {
    let store = Store::builder().max_memory(256 << 10).build();
    let cache: Cache<u8, String> = Cache::builder(&store, "notes").build();
    cache.insert(&1, String::from("old"))?;
    assert_eq!(cache.insert(&1, "n".repeat(1 << 20)).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(cache.get(&1)?, None);

    let (cache, store, _) = setup(|cache| cache.weigher(|&value| (value as usize) << 40));
    cache.insert(&1, 0)?;
    let older = Call::pending(&cache, 2);
    assert!(store.transact(|tx| Ok(cache.within(tx).insert(&1, 1).is_err()))?);
    assert!(cache.insert(&2, 1).is_err());
    assert_eq!(older.finish_with(0), Some(0));
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [None; 2]);
    Ok(())
}

#[test]
fn a_loaded_value_that_is_refused_leaves_no_older_one_to_stand_in() {
    let (cache, _, clock) = setup(|cache| {
        cache.weigher(|&value| (value as usize) << 40).ttl(SECOND).stale_on_error(MINUTE)
    });
    load(&cache, 1, 0);
    clock.advance(SECOND);
    assert_eq!((ask(&cache, 1, down()).unwrap(), load(&cache, 1, 1)), (Some(0), Some(1)));
    assert!(ask(&cache, 1, down()).is_err());
}

#[test]
fn no_outdated_value_is_served_while_the_disk_has_failed() -> anyhow::Result<()> {
    let disk = SimulatedDisk::new(0);
    let db = simulation::open(Durable::builder(), &disk)?;
    let cache: Numbers = Cache::builder(db.store(), "n").max_entries(3).build();
    (1..=3).try_for_each(|key| cache.insert(&key, 0))?;
    disk.fail_when(|_| true);
    assert!(db.store().string("k").set("v").and_then(|()| db.store().sync()).is_err());
    cache.insert(&1, 1)?;
    cache.invalidate(&2)?;
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [Some(1), None]);
    (4..10).try_for_each(|key| cache.insert(&key, 0))?;
    assert_eq!(cache.len(), 3);
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_kind_of_write_passes_the_bound(steps in prop::collection::vec((0..6_u8, 0..12_u64), 0..60)) {
        let store = Store::builder().maintenance(Maintenance::Manual).stripes(4).build();
        let cache: Numbers = Cache::builder(&store, "n").max_entries(4).negative_ttl(MINUTE).build();
        for (step, key) in steps {
            match step {
                0 => {
                    cache.insert(&key, 1)?;
                    prop_assert_eq!(cached(&cache, key), Some(1));
                }
                1 => _ = load(&cache, key, 1),
                2 => _ = ask(&cache, key, Ok(None)),
                3 => cache.invalidate(&key)?,
                _ => {
                    _ = store.transact(|tx| {
                        cache.within(tx).invalidate(&(key + 1))?;
                        cache.within(tx).insert(&key, 1)?;
                        tx.counter("nothing").take(u64::from(step - 4))
                    });
                }
            }
            prop_assert!(store.stats().keys <= 4);
        }
    }
}
