//! Limits of a store and of the namespaces in it.

use crate::support::{SECOND, error_kind, panic_message, store_with_clock};
use larder::{
    AllKeys, ErrorKind, Eviction, Limits, ManualClock, NamespaceOptions, Result, Retention, Store,
};

fn limit(store: &Store, max_keys: Option<usize>, max_memory: Option<usize>, eviction: Eviction) {
    let mut limits = Limits::default();
    (limits.max_keys, limits.max_memory, limits.eviction) = (max_keys, max_memory, eviction);
    store.set_limits(limits);
}

#[test]
fn a_write_must_fit_its_own_limit_and_every_one_around_it() -> Result<()> {
    let (store, _) = store_with_clock();
    let (room, other) = (store.namespace("room"), store.namespace("other"));
    let team = room.namespace("team");
    team.string(0).set("")?;
    limit(&room, Some(2), None, Eviction::Refuse);
    limit(&store, Some(3), None, Eviction::Refuse);
    room.string(1).set("")?;
    let error = team.string(2).set("").unwrap_err();
    assert!(error.to_string().contains("the namespace's max_keys is 2"), "{error}");
    other.string(3).set("")?;
    assert_eq!(error_kind(other.string(4).set("")), ErrorKind::OutOfMemory);
    store.check_invariants();
    store.set_limits(Limits::default());
    other.string(4).set("")?;
    assert_eq!(error_kind(team.string(2).set("")), ErrorKind::OutOfMemory);
    store.check_invariants();
    Ok(())
}

#[test]
fn a_namespace_that_is_full_evicts_only_its_own_keys() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, Some(1_000), None, Eviction::AnyKey);
    let room = store.namespace("room");
    limit(&room, Some(10), None, Eviction::AnyKey);
    store.set_many((0..100).map(|key| (key, "")))?;
    (0..500).try_for_each(|key| room.string(key).set(""))?;
    assert_eq!((store.len(), room.len()), (100, 10));
    store.check_invariants();
    Ok(())
}

#[test]
fn idle_namespaces_give_way_to_a_busy_one() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, Some(1_000), None, Eviction::Marked);
    store.namespace("kept").string("key").set("")?;
    let fill = |one: &Store, mut keys: std::ops::Range<u32>| {
        keys.try_for_each(|key| one.string(key).set_with("", Retention::Evictable))
    };
    fill(&store, 0..500)?;
    (0..100).try_for_each(|room| fill(&store.namespace(room), 0..5))?;
    let busy = store.namespace("busy");
    fill(&busy, 0..100)?;
    assert!(busy.len() > 85, "{}", busy.len());
    fill(&busy, 100..6_000)?;
    assert!(busy.len() > 980, "{}", busy.len());
    assert_eq!((store.stats().keys, store.namespace("kept").len()), (1_000, 1));
    store.check_invariants();
    Ok(())
}

#[test]
fn keys_that_are_used_once_push_out_no_busy_keys_of_another_namespace() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, Some(1_000), None, Eviction::Marked);
    let (hot, scanned) = (store.namespace("hot"), store.namespace("scanned"));
    let mut misses = 0;
    for step in 0..10_000 {
        if hot.string(step % 600).get()?.is_none() {
            hot.string(step % 600).set_with("", Retention::Evictable)?;
            misses += 1;
        }
        if step >= 1_200 {
            scanned.string(step).set_with("", Retention::Evictable)?;
        }
    }
    assert!(misses < 1_000, "{misses}");
    store.check_invariants();
    Ok(())
}

#[test]
fn the_last_key_that_may_go_is_found_however_many_may_not() -> Result<()> {
    for written in 1..=33 {
        let (store, _) = store_with_clock();
        limit(&store, Some(written), None, Eviction::Marked);
        let (full, other) = (store.namespace("full"), store.namespace("other"));
        other.string("last").set_with("", Retention::Evictable)?;
        (1..written).try_for_each(|key| full.string(key).set_with("", Retention::Evictable))?;
        full.transact(|tx| {
            (0..written).try_for_each(|key| tx.string(key).set_with(1, Retention::Evictable))
        })?;
        assert_eq!((full.len(), other.len()), (written, 0));
    }
    Ok(())
}

#[test]
fn nothing_is_evicted_for_a_write_that_cannot_fit() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, None, Some(100_000), Eviction::AnyKey);
    (0..5).try_for_each(|room| store.namespace(room).string("key").set([0_u8; 10_000]))?;
    assert_eq!(error_kind(store.string("large").set(vec![0_u8; 120_000])), ErrorKind::OutOfMemory);
    assert_eq!(store.stats().keys, 5);
    store.namespace("new").string("large").set(vec![0_u8; 70_000])?;
    assert!(store.stats().memory_bytes <= 100_000);
    store.check_invariants();
    Ok(())
}

#[test]
fn a_move_between_namespaces_of_a_full_store_needs_room_only_for_the_difference() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, Some(2), None, Eviction::Marked);
    store.set_many([("a", ""), ("b", "")])?;
    let room = store.namespace("room");
    store.transact(|tx| tx.namespace("room").string("a").set("").and(tx.key("a").delete()))?;
    let split = |tx: &larder::Txn<'_>| {
        tx.namespace("room").set_many([("b1", ""), ("b2", "")]).and(tx.key("b").delete())
    };
    assert_eq!(error_kind(store.transact(split)), ErrorKind::OutOfMemory);
    assert_eq!(error_kind(store.transact_on(AllKeys, split)), ErrorKind::OutOfMemory);
    room.string("a").set_with("", Retention::Evictable)?;
    let fork = store.fork();
    store.transact(split)?;
    fork.transact_on(AllKeys, split)?;
    assert_eq!((store.len(), room.len(), fork.digest()), (0, 2, store.digest()));
    [store, fork].iter().for_each(Store::check_invariants);
    Ok(())
}

#[test]
fn what_has_expired_in_any_namespace_makes_room() -> Result<()> {
    let (store, clock) = store_with_clock();
    let own_clock = ManualClock::new();
    limit(&store, Some(2), None, Eviction::Refuse);
    for once in [false, true] {
        store.clear()?;
        store.namespace("same").string("key").set_with("", SECOND)?;
        store.namespace_with("own", own_clock.clone())?.string("key").set_with("", SECOND)?;
        [&clock, &own_clock].iter().for_each(|clock| clock.advance(SECOND));
        let (room, write) =
            (store.namespace("room"), |tx: &larder::Txn<'_>| tx.set_many([(1, 1), (2, 2)]));
        if once {
            room.transact_on([1, 2], write)?
        } else {
            room.transact(write)?
        }
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn the_limit_counts_what_a_namespace_itself_takes() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, None, Some(1 << 20), Eviction::Refuse);
    let rooms =
        (0..).take_while(|room| store.namespace(room).string("key").set("").is_ok()).count();
    assert!((300..700).contains(&rooms), "{rooms}");
    store.check_invariants();
    store.clear()?;
    assert_eq!(store.stats().memory_bytes, 0);
    Ok(())
}

#[test]
fn threads_that_write_move_clear_and_change_limits_keep_every_count() -> Result<()> {
    let store = Store::builder().stripes(4).build();
    let work = |seed| -> Result<()> {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..3_000 {
            let [one, other, key] = [6, 6, 40].map(|count| random.u32(..count));
            let (room, value) = (store.namespace(one), vec![0_u8; random.usize(..500)]);
            let outcome = match random.u32(..100) {
                0 => room.clear(),
                1 => {
                    limit(&room, Some(random.usize(1..30)), None, Eviction::AnyKey);
                    continue;
                }
                2 => {
                    limit(&store, None, random.bool().then_some(40_000), Eviction::AnyKey);
                    continue;
                }
                3 => store.fork().clear(),
                4 => room.restore(&room.checkpoint()),
                5..30 => store.transact(|tx| {
                    tx.namespace(other).namespace(one).string(key).set(&value)?;
                    tx.namespace(one).key(key).delete().and(tx.counter(key).incr(1)).map(drop)
                }),
                30..50 => room.string(key).set_with(&value, SECOND / 1_000),
                _ => room.list(("list", key)).push_back(&value).map(drop),
            };
            outcome.or_else(|error| {
                if error.kind() == ErrorKind::OutOfMemory { Ok(()) } else { Err(error) }
            })?;
        }
        Ok(())
    };
    std::thread::scope(|threads| {
        let threads = [0, 1, 2, 3].map(|seed| threads.spawn(move || work(seed)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    // Upkeep is at work in the store itself, and in a fork it is not.
    store.fork().check_invariants();
    limit(&store, Some(1), None, Eviction::AnyKey);
    store.clear()?;
    store.check_invariants();
    Ok(())
}

#[test]
fn the_allowance_serves_a_transaction_in_several_namespaces_only_so_far() -> Result<()> {
    let (store, _) = store_with_clock();
    limit(&store, Some(1), None, Eviction::Refuse);
    let add = |keys: u32| {
        store.transact(|tx| {
            tx.use_allowance();
            tx.string("own").set("")?;
            tx.namespace("room").set_many((0..keys).map(|key| (key, "")))
        })
    };
    assert_eq!((error_kind(add(1_025)), store.stats().keys), (ErrorKind::OutOfMemory, 0));
    add(1_024)?;
    assert_eq!(store.stats().keys, 1_025);
    store.check_invariants();
    Ok(())
}

#[test]
fn over_a_lowered_limit_nothing_is_added_to_a_namespace_even_if_it_takes_no_room() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    room.set("set").add_many(0..1_000)?;
    room.set("set").remove(0)?;
    limit(&store, None, Some(1_000), Eviction::Refuse);
    assert_eq!(error_kind(room.set("set").add(0)), ErrorKind::OutOfMemory);
    let refused = store.transact(|tx| tx.namespace("room").set("set").add(0));
    assert_eq!((error_kind(refused), room.set("set").len()?), (ErrorKind::OutOfMemory, 999));
    Ok(())
}

#[test]
fn a_namespace_without_limits_has_the_policy_of_the_nearest_store_with_some() {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    limit(&room, None, None, Eviction::Refuse);
    assert_eq!(room.eviction(), Eviction::Refuse);
    limit(&store, Some(9), None, Eviction::AnyKey);
    assert_eq!(room.namespace("team").eviction(), Eviction::AnyKey);
    limit(&room, Some(9), None, Eviction::Expiring);
    assert_eq!(room.namespace("team").eviction(), Eviction::Expiring);
}

/// Runs `write` again and again, while a namespace of 5,000 keys gets other stripes.
fn during_rebuilds(store: &Store, write: impl Fn()) -> Result<()> {
    let team = store.namespace("room").namespace("team");
    (0..5_000).try_for_each(|key| team.namespace(key % 50).string(key).set(""))?;
    drop(team);
    let rebuild = |stripes| store.namespace_with("room", NamespaceOptions::new().stripes(stripes));
    std::thread::scope(|threads| {
        let rebuilds =
            threads.spawn(|| [2, 4].repeat(10).into_iter().try_for_each(|n| rebuild(n).map(drop)));
        while !rebuilds.is_finished() {
            write();
        }
        rebuilds.join().unwrap()
    })?;
    store.check_invariants();
    Ok(())
}

#[test]
fn a_namespace_keeps_its_room_while_it_gets_other_stripes() -> Result<()> {
    let store = Store::builder().max_keys(5_000).eviction(Eviction::Refuse).build();
    during_rebuilds(&store, || {
        assert_eq!(error_kind(store.string("extra").set("")), ErrorKind::OutOfMemory);
    })
}

#[test]
fn a_namespace_takes_no_more_room_while_it_gets_other_stripes() -> Result<()> {
    let store = Store::builder().max_keys(5_001).eviction(Eviction::Refuse).build();
    during_rebuilds(&store, || {
        store.transact_on(["extra"], |tx| tx.string("extra").set("")).unwrap();
        store.key("extra").delete().unwrap();
    })
}

#[test]
fn a_panic_in_an_update_of_an_expired_key_leaves_its_room_free() -> Result<()> {
    let (store, clock) = store_with_clock();
    limit(&store, Some(1), None, Eviction::Refuse);
    store.string("k").set_with("v", SECOND)?;
    clock.advance(SECOND);
    assert_eq!(panic_message(|| store.string("k").update::<()>(|_| panic!("boom"))), "boom");
    store.check_invariants();
    store.string("other").set("v")
}
