use crate::support::{SECOND, abort, error_kind};
use larder::{
    AllKeys, ErrorKind, Eviction, Expiry, ManualClock, Result, Retention, Store, StoreBuilder,
};

const LIMIT: usize = 100_000;

fn builder(eviction: Eviction) -> StoreBuilder {
    Store::builder().seed(1).stripes(4).clock(ManualClock::new()).eviction(eviction)
}

fn full_cache() -> Result<Store> {
    let store = builder(Eviction::AnyKey).max_memory(LIMIT).build();
    (0..500).try_for_each(|id| store.string(id).set([0_u8; 300]))?;
    Ok(store)
}

#[test]
fn each_policy_evicts_only_what_it_covers() -> Result<()> {
    let spared = [
        (Eviction::Refuse, vec!["marked", "pinned", "plain", "timed"]),
        (Eviction::Marked, vec!["pinned", "plain", "timed"]),
        (Eviction::Expiring, vec!["pinned", "plain"]),
        (Eviction::AnyKey, vec!["pinned"]),
    ];
    for (eviction, spared) in spared {
        let store = builder(eviction).max_keys(4).build();
        store.string("marked").set_with(0, Retention::Evictable)?;
        store.string("pinned").set_with(0, SECOND).and(store.key("pinned").pin())?;
        store.string("plain").set(0)?;
        store.string("timed").set_with(0, SECOND)?;
        let refused = (0..).try_for_each(|id| store.string(id).set_with(0, Retention::Pinned));
        assert_eq!(error_kind(refused), ErrorKind::OutOfMemory);
        let mut left: Vec<_> = store.scan("[a-z]*").collect();
        left.sort();
        assert_eq!((left == spared, store.len()), (true, 4), "{eviction:?}");
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn a_write_that_cannot_fit_is_refused_whole_and_evicts_nothing() -> Result<()> {
    let store = full_cache()?;
    let (before, memory) = (store.digest(), store.stats().memory_bytes);
    let huge = vec![1_u8; LIMIT];
    let refusals = [
        store.string("big").set(&huge),
        store.string(499).append(&huge).map(drop),
        store.set("set").add_many(0..10_000).map(drop),
        store.set_many([("small", &huge[..1]), ("big", &huge[..])]),
        store.transact(|tx| tx.counter("n").incr(1).and(tx.string("big").set(&huge))),
        store.transact_on(["big"], |tx| tx.string("big").set(&huge)),
    ];
    assert!(refusals[0].as_ref().unwrap_err().to_string().contains("max_memory is 100000"));
    assert_eq!(refusals.map(error_kind), [ErrorKind::OutOfMemory; 6]);
    assert_eq!((store.digest(), store.stats().memory_bytes), (before, memory));
    store.check_invariants();
    Ok(())
}

#[test]
fn a_large_write_evicts_others_from_any_stripe_and_stays() -> Result<()> {
    let large = vec![1_u8; LIMIT * 9 / 10];
    type Write<'a> = &'a dyn Fn(&Store) -> Result<()>;
    let writes: [Write<'_>; 3] = [
        &|store| store.string("large").set(&large),
        &|store| store.transact(|tx| tx.string("large").set(&large)),
        &|store| store.transact_on(["large"], |tx| tx.string("large").set(&large)),
    ];
    for write in writes {
        let store = full_cache()?;
        write(&store)?;
        assert!(store.key("large").exists()?);
        assert!((LIMIT - 1_000..=LIMIT).contains(&store.stats().memory_bytes));
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn a_growing_key_is_refused_rather_than_evicted_for_its_own_write() -> Result<()> {
    let store = full_cache()?;
    let pushed = (0..).take_while(|_| store.list("log").push_back([0_u8; 500]).is_ok()).count();
    assert!(pushed > 150);
    assert_eq!(store.list("log").len()?, pushed);
    Ok(())
}

#[test]
fn what_has_expired_makes_room_before_a_refusal() -> Result<()> {
    let clock = ManualClock::new();
    let store = builder(Eviction::Refuse).stripes(256).clock(clock.clone()).max_keys(1).build();
    store.string("a").set_with(0, SECOND)?;
    clock.advance(SECOND);
    store.string("b").set_with(0, SECOND)?;
    clock.advance(SECOND);
    store.transact_on(["c"], |tx| tx.string("c").set(0))?;
    assert_eq!(store.len(), 1);
    Ok(())
}

#[test]
fn a_lowered_limit_evicts_what_it_may_and_lets_deletes_through() -> Result<()> {
    let store = builder(Eviction::Marked).build();
    (0..300).try_for_each(|id| store.string(id).set_with(0, Retention::Evictable))?;
    store.set("kept").add_many(0..2_000)?;
    let mut limits = store.limits();
    limits.max_keys = Some(100);
    store.set_limits(limits);
    assert_eq!((store.len(), store.stats().evicted), (100, 201));
    limits.max_memory = Some(1_000);
    store.set_limits(limits);
    assert_eq!(store.scan("*").collect::<Vec<_>>(), ["kept"]);
    assert_eq!(error_kind(store.string("new").set(0)), ErrorKind::OutOfMemory);
    (0..2_000).try_for_each(|id| store.set("kept").remove(id).map(drop))?;
    store.string("new").set(0)?;
    store.set_limits(larder::Limits::default());
    store.string("huge").set([0_u8; 5_000])?;
    store.check_invariants();
    Ok(())
}

#[test]
fn a_scan_through_ten_times_the_cache_spares_the_hot_keys() -> Result<()> {
    let store = Store::builder().seed(1).max_keys(4_000).eviction(Eviction::AnyKey).build();
    let fetch = |key: (&str, u32)| match store.string(key).get()? {
        Some(_) => Ok(()),
        None => store.string(key).set(0),
    };
    (0..6_000).try_for_each(|id| fetch(("hot", id % 2_000)))?;
    (0..40_000).try_for_each(|id| fetch(("scan", id)))?;
    assert_eq!((store.scan("hot:*").count(), store.len()), (2_000, 4_000));
    Ok(())
}

#[test]
fn a_fork_evicts_on_its_own() -> Result<()> {
    let store = full_cache()?;
    let (fork, before) = (store.fork(), store.digest());
    (500..1_500).try_for_each(|id| fork.string(id).set([0_u8; 300]))?;
    assert!((LIMIT - 1_000..=LIMIT).contains(&fork.stats().memory_bytes));
    assert_eq!(store.digest(), before);
    fork.check_invariants();
    Ok(())
}

#[test]
fn racing_writes_of_every_sort_keep_the_limit_and_its_count() {
    let store = Store::builder().stripes(8).max_memory(LIMIT).eviction(Eviction::AnyKey).build();
    let write = |rng: &mut fastrand::Rng| {
        let ([key, other], value) =
            ([(); 2].map(|()| rng.u32(..600)), vec![1_u8; rng.usize(..800)]);
        match rng.u16(..1_000) {
            0 => store.clear(),
            1 => store
                .transact_on(AllKeys, |tx| tx.clear().and(tx.string(key).set(&value)).and(abort())),
            2..300 => store.string(key).set_with(&value, Expiry::jittered(SECOND / 1_000, SECOND)),
            300..500 => store.list(("list", key % 9)).push_back(&value).map(drop),
            500..600 => store.hash(("hash", key % 9)).set(other, &value).map(drop),
            600..700 => {
                store.transact(|tx| tx.string(key).set(&value).and(tx.key(key).rename(other)))
            }
            700..800 => store.transact_on([key], |tx| tx.string(key).append(&value).map(drop)),
            800..850 => store.transact(|tx| tx.key(key).delete().and(abort())),
            850..900 => store.key(key).delete().map(drop),
            _ => store.string(key).get().map(drop),
        }
    };
    std::thread::scope(|threads| {
        for seed in 0..4 {
            threads.spawn(move || {
                let mut rng = fastrand::Rng::with_seed(seed);
                for error in (0..5_000).filter_map(|_| write(&mut rng).err()) {
                    assert!(
                        matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::OutOfMemory),
                        "{error}"
                    );
                }
            });
        }
    });
    store.string("last").set([0_u8; 2_000]).unwrap();
    assert!(store.stats().memory_bytes <= LIMIT && store.stats().evicted > 0);
    store.check_invariants();
}

type Addition = fn(&Store, u32, u32) -> Result<()>;

/// Ways to add the number `item` to the key `key`.
const ADDITIONS: [Addition; 8] = [
    |store, key, _| store.string(key).append([1_u8; 40]).map(drop),
    |store, key, item| store.set(key).add(item).map(drop),
    |store, key, item| store.hash(key).set(item, 0).map(drop),
    |store, key, item| store.zset(key).add(item, 0.0).map(drop),
    |store, key, item| store.list(key).push_back(item).map(drop),
    |store, key, item| store.stream(key).add([("item", item)]).map(drop),
    |store, key, item| store.transact(|tx| tx.set(key).add(item).map(drop)),
    |store, key, item| store.transact_on([key], |tx| tx.set(key).add(item).map(drop)),
];

#[test]
fn a_writer_that_ignores_refusals_gets_no_further() {
    const REFUSALS: usize = 200;
    let mut overgrown = Vec::new();
    for (way, add) in ADDITIONS.into_iter().enumerate() {
        for keys in [1, 40] {
            let store = builder(Eviction::Refuse).max_memory(LIMIT).build();
            let refused = (0..25_000).filter(|&item| add(&store, item % keys, item).is_err());
            let (refused, memory) = (refused.take(REFUSALS).count(), store.stats().memory_bytes);
            if refused < REFUSALS || memory > LIMIT * 5 / 4 {
                overgrown.push((way, keys, memory));
            }
            store.check_invariants();
        }
    }
    assert_eq!(overgrown, []);
}

#[test]
fn a_refused_append_leaves_no_spare_room_behind() -> Result<()> {
    let store = builder(Eviction::Refuse).max_memory(LIMIT).build();
    store.string("log").set(vec![1_u8; LIMIT * 8 / 10])?;
    let memory = store.stats().memory_bytes;
    let refusal = store.string("log").append(vec![1_u8; LIMIT]);
    assert_eq!(error_kind(refusal), ErrorKind::OutOfMemory);
    assert_eq!(store.stats().memory_bytes, memory);
    Ok(())
}

#[test]
fn every_removal_works_far_over_the_limit() -> Result<()> {
    let store = builder(Eviction::Refuse).build();
    let mut items: Vec<u32> = (0..1_000).collect();
    let mut ids = Vec::new();
    for &item in &items {
        ADDITIONS[1..5].iter().zip(1..).try_for_each(|(add, key)| add(&store, key, item))?;
        store.set("timed").add_with(item, SECOND)?;
        ids.push(store.stream(5).add([("item", item)])?);
    }
    let group = store.stream(5).group("all");
    group.create(larder::StreamId::MIN)?;
    group.fetch("ann", ids.len())?;
    let mut limits = store.limits();
    limits.max_memory = Some(1);
    store.set_limits(limits);
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    for item in items {
        // A fork makes the removal copy what it touches.
        let _fork = item.is_multiple_of(16).then(|| store.fork());
        assert!(store.set(1).remove(item)? && store.set("timed").remove(item)?);
        assert!(store.hash(2).remove(item)? && store.zset(3).remove(item)?);
        assert_eq!(store.list(4).remove(item)?, 1);
        assert!(group.ack(ids[item as usize])? && store.stream(5).remove(ids[item as usize])?);
    }
    store.check_invariants();
    Ok(())
}

#[test]
fn keys_stay_evictable_while_another_comes_and_goes() -> Result<()> {
    let store = full_cache()?;
    for _ in 0..1_000 {
        store.string("visitor").set(0).and(store.key("visitor").delete())?;
    }
    store.check_invariants();
    store.string("large").set(vec![0_u8; LIMIT * 3 / 4])
}
