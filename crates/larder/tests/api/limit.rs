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

#[test]
fn the_spare_room_of_a_refused_write_never_passes_the_limit() {
    const LIMIT: usize = 150_000;
    let bulk: [Addition; 3] = [
        |store, key, item| store.set(key).add_many(item..item + 6_000).map(drop),
        |store, key, item| store.zset(key).add_many((0..6_000).map(|n| (item + n, 0.0))).map(drop),
        |store, _, item| {
            store.transact(|tx| (0..4_000).try_for_each(|n| tx.set(n % 9).add(item + n).map(drop)))
        },
    ];
    let ways = ADDITIONS.map(|add| (add, add)).into_iter();
    let ways = ways.chain([1, 3, 1].map(|way| ADDITIONS[way]).into_iter().zip(bulk));
    for (way, (fill, add)) in ways.enumerate() {
        let store = builder(Eviction::Refuse).max_memory(LIMIT).build();
        let is_roomy = |_: &u32| store.stats().memory_bytes < LIMIT * 7 / 10;
        (0..).take_while(is_roomy).for_each(|item| fill(&store, item % 3, item).unwrap());
        (100_000..).filter(|&item| add(&store, item % 3, item).is_err()).take(4).for_each(drop);
        assert!(store.stats().memory_bytes <= LIMIT, "way {way}");
        store.check_invariants();
    }
}

#[test]
fn the_allowance_lets_transactions_pass_the_limit_only_so_far() -> Result<()> {
    let store = builder(Eviction::Refuse).max_memory(LIMIT).build();
    let add = |id: usize| {
        store.transact(|tx| {
            tx.use_allowance();
            tx.string(id).set([0_u8; 10_000])
        })
    };
    let fill = |from| (from..1_000).find(|&id| add(id).is_err()).unwrap();
    let added = fill(0);
    let over = store.stats().memory_bytes - LIMIT;
    assert!(((1 << 20) - 11_000..=1 << 20).contains(&over), "{over}");
    assert_eq!(error_kind(add(added)), ErrorKind::OutOfMemory);
    assert_eq!(error_kind(store.string("plain").set("x")), ErrorKind::OutOfMemory);

    // Under a limit that is lowered, it starts from what is there.
    let mut limits = store.limits();
    limits.max_memory = Some(LIMIT / 2);
    store.set_limits(limits);
    assert!((100..105).contains(&(fill(added) - added)));
    store.check_invariants();
    Ok(())
}

#[test]
fn writes_that_keep_no_undo_log_fill_the_store_exactly_to_its_limit() -> Result<()> {
    type Write = fn(&Store, u32) -> Result<()>;
    let writes: [Write; 8] = [
        |store, id| store.string(id).set_with([0_u8; 40], SECOND),
        |store, id| store.string(("a key that is too long for an entry", id)).set([0_u8; 200]),
        |store, id| store.counter(id).incr(1).map(drop),
        |store, id| store.list(id % 3).push_back([0_u8; 100]).map(drop),
        |store, id| store.hash(id % 50).set_with(id, [0_u8; 30], SECOND).map(drop),
        |store, id| store.set(id / 200).add(id).map(drop),
        |store, id| store.zset(id / 3_000).add(id, id.into()).map(drop),
        |store, id| store.board(0).incr(id, 1).map(drop),
    ];
    for (number, write) in writes.into_iter().enumerate() {
        let limit = 1_500_000;
        let store = builder(Eviction::Refuse).max_memory(limit).build();
        let refused = (0..).find_map(|id| write(&store, id).err()).unwrap();
        assert_eq!(refused.kind(), ErrorKind::OutOfMemory);
        let used = store.stats().memory_bytes;
        assert!((limit - 70_000..=limit).contains(&used), "{number}: {used}");
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn keys_that_several_threads_add_stop_exactly_at_the_limit() {
    let store = builder(Eviction::Refuse).max_keys(5_000).build();
    std::thread::scope(|threads| {
        for thread in 0..4 {
            let store = &store;
            threads.spawn(move || (0..).find(|id| store.counter((thread, id)).incr(1).is_err()));
        }
    });
    assert_eq!(store.len(), 5_000);
    store.check_invariants();
}

#[test]
fn a_short_member_that_parts_two_long_ones_stays_within_the_limit() -> Result<()> {
    const LONG_BYTES: usize = 4 << 20;
    type Add = fn(&Store, &[u8]) -> Result<()>;
    let adds: [Add; 2] = [
        |store, member| store.zset("k").add(member, 0.0).map(drop),
        |store, member| store.set("k").add_with(member, SECOND).map(drop),
    ];
    for (copies, add) in (1..).zip(adds) {
        let limit = copies * 2 * LONG_BYTES + LONG_BYTES * 3 / 4;
        let store = builder(Eviction::Refuse).max_memory(limit).build();
        // The 129th member cuts them into blocks, of which the first ends between the long ones.
        (0..62).try_for_each(|last| add(&store, &[0, last]))?;
        (0..64).try_for_each(|last| add(&store, &[2, last]))?;
        (0..2).try_for_each(|last| add(&store, &[vec![1; LONG_BYTES], vec![last]].concat()))?;
        assert_eq!(error_kind(add(&store, &[3])), ErrorKind::OutOfMemory);
        assert!(store.stats().memory_bytes <= limit);
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn a_longer_string_in_place_of_a_short_one_must_fit() -> Result<()> {
    let store = builder(Eviction::Refuse).max_memory(LIMIT).build();
    for old in [&[0_u8; 3][..], &[0; 300]] {
        store.string("text").set(old)?;
        assert_eq!(error_kind(store.string("text").set(vec![1_u8; LIMIT])), ErrorKind::OutOfMemory);
        assert_eq!(store.string("text").get()?.unwrap().as_bytes(), old);
    }
    Ok(())
}
