use super::*;
use larder::{BloomOptions, Error, ErrorKind, Retention, Ttl};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn a_value_lasts_for_its_ttl_and_then_leaves_no_key() {
    let (cache, store, clock) = setup(|cache| cache.ttl(MINUTE));
    assert_eq!(load(&cache, 1, 10), Some(10));
    let entries = store.namespace("larder:cache:n:v1");
    let key = entries.key(1);
    assert_eq!((store.len(), entries.stripes()), (0, store.stripes()));
    assert_eq!(key.retention().unwrap(), Some(Retention::Evictable));
    clock.advance(MINUTE - MILLI);
    assert_eq!(load(&cache, 1, 11), Some(10));
    clock.advance(MILLI);
    assert_eq!(cached(&cache, 1), None);
    store.tick(Duration::MAX);
    assert_eq!(store.stats().keys, 0);
    let stats = cache.stats();
    assert_eq!((stats.hits, stats.misses, stats.loads), (1, 2, 1));
    assert_eq!(stats.hit_ratio(), 1.0 / 3.0);
}

#[test]
fn a_miss_is_remembered_only_on_request_and_for_its_own_ttl() {
    let (forgetful, store, _) = setup(|cache| cache.ttl(MINUTE));
    assert_eq!(ask(&forgetful, 1, Ok(None)).unwrap(), None);
    assert_eq!(store.stats().keys, 0);

    let (cache, _, clock) = setup(|cache| cache.ttl(MINUTE).negative_ttl(SECOND));
    assert_eq!(ask(&cache, 1, Ok(None)).unwrap(), None);
    clock.advance(SECOND - MILLI);
    assert_eq!(load(&cache, 1, 10), None);
    clock.advance(MILLI);
    assert_eq!(load(&cache, 1, 10), Some(10));
}

#[test]
fn jitter_spreads_deadlines_below_the_ttl() {
    let (cache, store, _) = setup(|cache| cache.ttl(100 * SECOND).jitter(0.2));
    let ttls = (0..200).map(|key| {
        load(&cache, key, 0);
        let Ttl::In(ttl) = store.namespace("larder:cache:n:v1").key(key).ttl().unwrap() else {
            panic!()
        };
        ttl
    });
    let ttls: BTreeSet<_> = ttls.collect();
    assert!(ttls.len() > 150);
    assert!((80 * SECOND..85 * SECOND).contains(ttls.first().unwrap()));
    assert!((95 * SECOND..=100 * SECOND).contains(ttls.last().unwrap()));
}

#[test]
fn clearing_with_a_frozen_clock_keeps_what_comes_after() {
    let (cache, _, _) = setup(|cache| cache.ttl(MINUTE));
    cache.insert(&1, 10).unwrap();
    cache.invalidate_all().unwrap();
    cache.insert(&2, 20).unwrap();
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [None, Some(20)]);
}

#[test]
fn no_name_or_key_reaches_another_cache() -> larder::Result<()> {
    let store = Store::new();
    let names = ["a", "*", "a:v1", "a*", "[a]", ""];
    let caches: [Cache<String, usize>; 6] = names.map(|name| Cache::builder(&store, name).build());
    for (number, cache) in caches.iter().enumerate() {
        ["k", "v1:k", ""].into_iter().try_for_each(|key| cache.insert(key, number))?;
    }
    for (number, cache) in caches.iter().enumerate().rev() {
        assert_eq!(cache.get("v1:k")?.as_deref(), Some(&number));
        cache.invalidate_all()?;
        assert_eq!(store.stats().keys, 3 * number);
    }
    Ok(())
}

#[test]
fn keys_of_every_length_find_their_own_entry() -> larder::Result<()> {
    let store = Store::new();
    let cache: Cache<String, usize> = Cache::builder(&store, "text").build();
    let keys = || (0..200).flat_map(|len| ["x".repeat(len), "x".repeat(len) + ":%"]).enumerate();
    keys().try_for_each(|(number, key)| cache.insert(&key, number))?;
    for (number, key) in keys() {
        assert_eq!(cache.get(&key)?.as_deref(), Some(&number));
        assert!(store.namespace("larder:cache:text:v1").key(&key).exists()?);
    }
    let huge = "x".repeat(larder::MAX_KEY_BYTES + 1);
    assert_eq!(cache.get(&huge).unwrap_err().kind(), ErrorKind::TooLarge);
    Ok(())
}

#[test]
fn writes_join_a_transaction() {
    let (cache, store, _) = setup(|cache| cache);
    cache.insert(&1, 10).unwrap();
    let change = |stock: u64| {
        store.transact(|tx| {
            cache.within(tx).invalidate(&1)?;
            cache.within(tx).insert(&2, 20)?;
            assert_eq!(cache.within(tx).get(&2)?.as_deref(), Some(&20));
            tx.counter("stock").take(stock)
        })
    };
    store.counter("stock").set(1).unwrap();
    assert!(change(2).is_err());
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [Some(10), None]);
    change(1).unwrap();
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [None, Some(20)]);
}

#[test]
fn weights_count_against_the_limit_and_push_out_only_cached_values() -> anyhow::Result<()> {
    let store = Store::builder().max_memory(1 << 20).build();
    store.string("session").set("ann")?;
    let cache: Cache<u32, Vec<u8>> = Cache::builder(&store, "page").weigher(Vec::len).build();
    (0..100).try_for_each(|key| cache.insert(&key, vec![0; 100_000]))?;
    assert!((5..=11).contains(&store.stats().keys));
    assert!(store.string("session").exists()?);

    let huge = || vec![0; 2 << 20];
    assert_eq!(cache.insert(&100, huge()).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert!(cache.get_or_load(&100, || anyhow::Ok(Some(huge())))?.is_some());
    assert_eq!((cache.get(&100)?, cache.stats().unstored), (None, 1));
    Ok(())
}

#[test]
fn the_bloom_guard_keeps_unknown_ids_from_the_source() -> larder::Result<()> {
    let (cache, store, clock) = setup(|cache| cache.ttl(MINUTE).bloom_guard("ids"));
    assert_eq!(load(&cache, 500, 1), Some(1), "without a filter everything is loaded");
    store.bloom("ids").add_many_with(0..100, BloomOptions::new().error_rate(1e-9))?;
    assert!((0..100).all(|key| load(&cache, key, 1).is_some()));
    assert!((100..200).all(|key| load(&cache, key, 1).is_none()));
    assert_eq!((cache.stats().loads, cache.stats().guarded, store.stats().keys), (101, 100, 102));
    cache.insert(&100, 1)?;
    clock.advance(MINUTE);
    assert_eq!(load(&cache, 100, 2), Some(2));
    Ok(())
}

#[test]
fn a_loaders_error_keeps_its_type_and_works_with_anyhow() {
    let (cache, store, _) = setup(|cache| cache.negative_ttl(MINUTE));
    let error = ask(&cache, 1, Err(io::ErrorKind::BrokenPipe.into())).unwrap_err();
    assert_eq!(error.loader_error().unwrap().kind(), io::ErrorKind::BrokenPipe);
    let through_anyhow = || -> anyhow::Result<_> {
        Ok(cache.get_or_load(&1, || anyhow::Context::context(down(), "reading row 1"))?)
    };
    let error = through_anyhow().unwrap_err();
    assert_eq!(error.to_string(), "the loader failed: reading row 1: the database is down");
    let error: &LoadError<anyhow::Error> = error.downcast_ref().unwrap();
    assert!(error.loader_error().unwrap().is::<io::Error>());
    assert_eq!(store.stats().keys, 0);
}

#[test]
fn an_entry_of_another_type_is_an_error_that_names_it() {
    let (cache, store, _) = setup(|cache| cache);
    Cache::<u64, String>::builder(&store, "n").build().insert(&1, "one".to_owned()).unwrap();
    let error = cache.get(&1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongType);
    assert!(error.to_string().contains("larder:cache:n:v1:1"), "{error}");
}

#[test]
fn a_bad_setting_is_named_by_every_use() {
    type Setting = fn(CacheBuilder<u64, u32>) -> CacheBuilder<u64, u32>;
    let settings: [(&str, Setting); 12] = [
        ("`max_entries`", |cache| cache.max_entries(0)),
        ("`ttl`", |cache| cache.ttl(Duration::ZERO)),
        ("`negative_ttl`", |cache| cache.negative_ttl(Duration::ZERO)),
        ("`load_timeout`", |cache| cache.load_timeout(Duration::ZERO)),
        ("`jitter`", |cache| cache.jitter(1.0)),
        ("`jitter`", |cache| cache.jitter(-0.1)),
        ("`jitter`", |cache| cache.jitter(f64::NAN)),
        ("`max_concurrent_loads`", |cache| cache.max_concurrent_loads(0)),
        ("`circuit_breaker`", |cache| cache.circuit_breaker(0, SECOND)),
        ("`circuit_breaker`", |cache| cache.circuit_breaker(1, Duration::ZERO)),
        ("`stale_on_error`", |cache| cache.stale_on_error(SECOND)),
        ("`refresh_ahead`", |cache| cache.ttl(MINUTE).jitter(0.5).refresh_ahead(30 * SECOND)),
    ];
    for (name, setting) in settings {
        let (cache, _, _) = setup(setting);
        let Err(LoadError::Cache(from_load)) = ask(&cache, 1, Ok(None)) else { panic!("{name}") };
        let errors: [Error; 5] = [
            from_load,
            cache.get(&1).unwrap_err(),
            cache.insert(&1, 1).unwrap_err(),
            cache.invalidate(&1).unwrap_err(),
            cache.invalidate_all().unwrap_err(),
        ];
        for error in errors {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}

#[test]
fn the_longest_times_neither_wrap_nor_panic() {
    const MAX: Duration = Duration::MAX;
    let (cache, _, clock) = setup(|cache| {
        let cache = cache.ttl(MAX).jitter(0.1).negative_ttl(MAX).refresh_ahead(MINUTE);
        let cache = cache.stale_while_reloading(MAX).stale_on_error(MAX).load_timeout(MAX);
        cache.circuit_breaker(1, MAX).max_concurrent_loads(usize::MAX)
    });
    let (leader, follower) = (Call::pending(&cache, 1), Call::pending(&cache, 1));
    assert_eq!([leader.finish_with(10), follower.finish_with(11)], [Some(10); 2]);
    assert_eq!(ask(&cache, 2, Ok(None)).unwrap(), None);
    assert!(ask(&cache, 3, down()).is_err());
    clock.advance(MINUTE * 60 * 24 * 365 * 1_000);
    assert_eq!([cached(&cache, 1), load(&cache, 2, 20)], [Some(10), None]);
    assert!(matches!(ask(&cache, 3, Ok(None)), Err(LoadError::CircuitOpen { .. })));

    let (cache, _, clock) = setup(|cache| cache.ttl(SECOND).stale_on_error(MAX));
    assert_eq!([load(&cache, 1, 10), load(&cache, 1, 11)], [Some(10); 2]);
    clock.advance(SECOND);
    assert_eq!(ask(&cache, 1, down()).unwrap(), Some(10));
    clock.advance(MAX);
    assert_eq!(load(&cache, 1, 12), Some(12));
}

#[test]
fn a_panic_in_a_values_drop_leaves_the_cache_working() {
    struct Fragile(u32);
    impl Drop for Fragile {
        fn drop(&mut self) {
            assert!(self.0 != 0, "dropped");
        }
    }
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).build();
    let cache: Cache<u64, Fragile> =
        Cache::builder(&store, "f").ttl(MINUTE).stale_on_error(MINUTE).build();
    let load =
        |value| cache.get_or_load(&1, || anyhow::Ok(Some(Fragile(value)))).unwrap().unwrap().0;
    let removals: [(&dyn Fn(), u32); 4] = [
        (&|| cache.invalidate(&1).unwrap(), 9),
        (&|| cache.invalidate_all().unwrap(), 9),
        (&|| cache.insert(&1, Fragile(1)).unwrap(), 1),
        (&|| _ = (clock.advance(MINUTE), load(2)), 2),
    ];
    for (remove, next) in removals {
        cache.insert(&1, Fragile(0)).unwrap();
        assert!(catch_unwind(AssertUnwindSafe(remove)).is_err());
        assert_eq!(load(9), next);
        store.check_invariants();
    }
}

#[test]
fn nothing_is_persisted() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    for value in [10, 11] {
        let durable = larder_persist::Durable::open(directory.path())?;
        let cache: Numbers = Cache::builder(durable.store(), "n").ttl(MINUTE).build();
        assert_eq!(load(&cache, 1, value), Some(value));
        durable.close()?;
    }
    Ok(())
}
