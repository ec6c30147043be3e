//! Namespaces: what is their own, what they share, and when they go.

use crate::support::{SECOND, abort, error_kind, panic_message, received, store_with_clock};
use larder::{
    AllKeys, DeclaredKeys, ErrorKind, EventKind, MAX_NAMESPACE_DEPTH, MAX_NAMESPACE_NAME_BYTES,
    ManualClock, NamespaceOptions, Result, Scope, Store, Ttl,
};
use std::time::Duration;

#[test]
fn keys_scans_and_events_are_its_own_and_channels_are_shared() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    let (outer, inner) = (store.events("*").subscribe(), room.events("*").subscribe());
    let chat = store.subscribe("chat");
    store.string("key").set("outer")?;
    room.set_many([("key", "inner"), ("other", "")])?;
    room.channel("chat").publish("gg")?;
    assert_eq!(store.string("key").get()?.unwrap(), "outer");
    assert_eq!(store.namespace("room").string("key").get()?.unwrap(), "inner");
    assert_eq!((store.len(), store.scan("*").count(), room.len()), (1, 1, 2));
    assert_eq!((received(&outer).len(), received(&inner).len()), (1, 2));
    assert_eq!(received(&chat)[0].payload, "gg");
    Ok(())
}

#[test]
fn names_and_paths_are_never_confused() -> Result<()> {
    let store = Store::new();
    let stores = [
        store.clone(),
        store.namespace(""),
        store.namespace("a"),
        store.namespace("a:b"),
        store.namespace("a").namespace("b"),
        store.namespace(("a:b", "")),
    ];
    let mut digests = std::collections::HashSet::new();
    for one in &stores {
        one.counter("key").set(1)?;
        assert!(digests.insert(store.digest()));
        one.key("key").delete()?;
    }
    Ok(())
}

#[test]
fn clear_fork_digest_stats_and_big_keys_cover_those_inside() -> Result<()> {
    let (store, _) = store_with_clock();
    let (room, empty) = (store.namespace("room"), store.digest());
    let team = room.namespace("team");
    team.string("flag").set([0_u8; 1_000])?;
    store.counter("rooms").set(1)?;
    assert_eq!((store.stats().keys, room.stats().keys, room.len()), (2, 1, 0));
    assert_eq!(store.big_keys(1)[0].namespace, ["room", "team"]);
    assert_eq!(store.namespaces(), ["room"]);

    let (fork, of_room) = (store.fork(), room.fork());
    assert_eq!((fork.digest(), of_room.digest()), (store.digest(), room.digest()));
    let events = team.events("*").subscribe();
    room.clear()?;
    assert_eq!((store.stats().keys, store.namespaces().len()), (1, 0));
    assert_eq!(received(&events)[0].kind, EventKind::Cleared);
    assert_eq!(fork.namespace("room").namespace("team").len(), 1);
    assert_eq!(of_room.namespaces(), ["team"]);

    team.counter("again").set(1)?;
    assert_eq!(
        error_kind(store.transact(|tx| tx.clear().and(abort::<()>()))),
        ErrorKind::InvalidArgument
    );
    assert_eq!(team.len(), 1);
    store.transact(|tx| tx.clear())?;
    assert_eq!((store.digest(), team.len()), (empty, 0));
    [store, fork, of_room].iter().for_each(Store::check_invariants);
    Ok(())
}

#[test]
fn counts_do_not_go_back_when_a_namespace_goes() -> Result<()> {
    let (store, _) = store_with_clock();
    store.namespace("room").string("missing").get()?;
    assert_eq!((store.stats().misses, store.namespace("room").stats().misses), (1, 0));
    Ok(())
}

#[test]
fn reads_of_many_threads_are_all_counted() {
    let room = Store::new().namespace("room");
    let barrier = std::sync::Barrier::new(40);
    std::thread::scope(|threads| {
        for _ in 0..40 {
            threads.spawn(|| {
                (0..100).for_each(|_| _ = room.string("key").get());
                barrier.wait();
            });
        }
    });
    assert_eq!(room.stats().misses, 4_000);
}

#[test]
fn a_transaction_commits_or_rolls_back_in_all_of_them() -> Result<()> {
    let (store, _) = store_with_clock();
    store.counter("gold").set(50)?;
    let pay = |amount: u64| {
        store.transact(|tx| {
            tx.namespace("room").namespace("bank").counter("pot").incr(amount as i64)?;
            tx.counter("gold").take(amount)
        })
    };
    assert_eq!((error_kind(pay(60)), store.namespaces().len()), (ErrorKind::Insufficient, 0));
    pay(30)?;
    assert_eq!(store.namespace("room").namespace("bank").counter("pot").get()?, 30);
    store.check_invariants();
    Ok(())
}

#[test]
fn a_nested_transaction_undoes_its_own_changes_in_every_namespace() -> Result<()> {
    let (store, _) = store_with_clock();
    store.transact(|tx| {
        let [a, b, c] = ["a", "b", "c"].map(|name| tx.namespace(name));
        a.counter("n").incr(1)?;
        let failed = b.transact(|_| {
            a.counter("n").incr(10)?;
            tx.transact(|_| c.counter("n").incr(10).and(tx.counter("n").incr(10)))?;
            assert!(tx.transact(|_| b.counter("n").incr(5).and(abort::<()>())).is_err());
            b.counter("n").incr(10).and(abort::<()>())
        });
        assert!(failed.is_err());
        tx.transact(|_| c.counter("n").incr(2))
    })?;
    let counts = ["a", "b", "c"].map(|name| store.namespace(name).counter("n").get());
    assert_eq!((counts, store.len()), ([Ok(1), Ok(0), Ok(2)], 0));
    Ok(())
}

#[test]
fn a_transaction_has_one_instant_in_all_that_share_its_clock() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.namespace("room").string("buff").set_with("up", SECOND)?;
    store.transact_on(AllKeys, |tx| {
        let then = tx.now();
        std::thread::scope(|threads| _ = threads.spawn(|| clock.advance(SECOND)));
        assert_eq!(tx.namespace("new").now(), then);
        assert!(tx.namespace("room").key("buff").exists()?);
        Ok(())
    })
}

#[test]
fn declared_keys_reach_a_namespace_and_others_do_not() -> Result<()> {
    let (store, _) = store_with_clock();
    let (room, lobby) = (store.namespace("room"), store.namespace("lobby"));
    let keys = DeclaredKeys::new().with(&room, ["pot"]).with(&lobby, AllKeys);
    store.transact_on(keys, |tx| {
        tx.namespace("room").counter("pot").incr(1)?;
        tx.namespace("lobby").namespace("new").counter("any").incr(1)?;
        for refused in [tx.namespace("room"), tx.namespace("missing").namespace("too")] {
            assert_eq!(error_kind(refused.counter("other").get()), ErrorKind::UndeclaredKey);
            assert_eq!(error_kind(refused.clear()), ErrorKind::UndeclaredKey);
        }
        assert_eq!(error_kind(tx.counter("pot").get()), ErrorKind::UndeclaredKey);
        Ok(())
    })?;
    assert_eq!(store.stats().keys, 2);
    let outside = room.transact_on(DeclaredKeys::new().with(&store, ["key"]), |_| Ok(()));
    assert_eq!(error_kind(outside), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn a_scope_reaches_the_stores_inside_it_and_no_other() -> Result<()> {
    let (store, _) = store_with_clock();
    let (room, other) = (store.namespace("room"), store.namespace("other"));
    let team = room.namespace("team");
    store.transact(|tx| tx.reach(&team)?.counter("n").incr(1))?;
    assert_eq!(store.reach(&team)?.counter("n").get()?, 1);
    for outside in [&store, &other, &store.fork().namespace("room")] {
        assert_eq!(
            error_kind(room.transact(|tx| tx.reach(outside).map(drop))),
            ErrorKind::InvalidArgument
        );
        assert_eq!(error_kind(room.reach(outside)), ErrorKind::InvalidArgument);
    }
    Ok(())
}

#[test]
fn any_store_of_the_root_panics_inside_a_closure() {
    let store = Store::new();
    let (room, other) = (store.namespace("room"), store.namespace("other"));
    for used in [&store, &other] {
        let message = panic_message(|| room.transact(|_| used.counter("n").get()));
        assert!(message.contains("inside one of its own closures"));
    }
    store.check_invariants();
}

#[test]
fn waits_watches_and_subscriptions_outlast_the_handle_that_made_them() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = || store.namespace("room");
    let (events, watch) = (room().events("*").subscribe(), room().watch(["jobs"])?);
    let job = room().list("jobs").next_front();
    let worker = std::thread::spawn(|| job.wait());
    room().list("jobs").push_back("job")?;
    assert_eq!(worker.join().unwrap()?, "job");
    assert!(!received(&events).is_empty() && !store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}

#[test]
fn a_wait_follows_keys_and_deadlines_in_namespaces() -> Result<()> {
    let (store, clock) = store_with_clock();
    let own_clock = ManualClock::new();
    store.namespace("same").string("key").set_with("", SECOND)?;
    store.namespace_with("own", own_clock.clone())?.string("key").set_with("", SECOND)?;
    let steps: [(_, _, &dyn Fn()); 3] = [
        ("new", true, &|| store.namespace("new").string("key").set("").unwrap()),
        ("same", false, &|| clock.advance(SECOND)),
        ("own", false, &|| own_clock.advance(SECOND)),
    ];
    for (name, exists, step) in steps {
        let mut wait = store.wait_for(move |tx| {
            Ok((tx.namespace(name).key("key").exists()? == exists).then_some(()))
        });
        let mut poll = || {
            let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
            std::pin::Pin::new(&mut wait).poll(context)
        };
        assert!(poll().is_pending());
        step();
        assert!(poll().is_ready(), "{name}");
    }
    Ok(())
}

#[test]
fn a_handle_keeps_the_root_open_and_a_wait_does_not() -> Result<()> {
    let store = Store::new();
    let (room, root) = (store.namespace("room"), store.downgrade());
    store.counter("n").set(1)?;
    drop(store);
    assert_eq!(root.upgrade().unwrap().len(), 1);
    let job = room.list("jobs").next_front();
    let worker = std::thread::spawn(|| job.wait());
    drop(room);
    assert_eq!(error_kind(worker.join().unwrap()), ErrorKind::Closed);
    Ok(())
}

#[test]
fn one_tick_reclaims_in_every_namespace_that_has_something_due() -> Result<()> {
    let (store, clock) = store_with_clock();
    let own_clock = ManualClock::new();
    for room in 1..=100 {
        store.namespace(room).string("key").set_with("", room * SECOND)?;
    }
    store.namespace_with("own", own_clock.clone())?.namespace(0).string(0).set_with("", SECOND)?;
    store.namespace("date").string("key").set_with("", store.now() + SECOND)?;
    clock.advance(10 * SECOND);
    assert!(store.tick(Duration::ZERO).has_more());
    assert_eq!(store.tick(60 * SECOND).expired, 10);
    own_clock.advance(SECOND);
    let tick = store.tick(60 * SECOND);
    assert_eq!((tick.expired, tick.has_more(), store.namespaces().len()), (1, false, 90));
    store.check_invariants();
    Ok(())
}

#[test]
fn the_upkeep_thread_reclaims_in_namespaces_on_any_clock() -> Result<()> {
    let (store, clock) = (Store::new(), ManualClock::new());
    for (room, ttl) in
        [(store.namespace(1), SECOND / 1_000), (store.namespace_with(2, clock.clone())?, SECOND)]
    {
        let expired = room.events("*").only([EventKind::Expired]).subscribe();
        room.string("key").set_with("", ttl)?;
        clock.advance(SECOND);
        assert_eq!(expired.recv().wait()?.key, "key");
    }
    Ok(())
}

#[test]
fn a_date_that_has_passed_in_a_namespace_stays_passed_after_a_step_back() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (room, start) = (store.namespace("room"), store.now());
    room.string("sale").set_with("on", start + SECOND)?;
    clock.advance(2 * SECOND);
    clock.set_wall(start);
    store.string("new").set_with("", start + SECOND)?;
    assert_eq!((room.key("sale").ttl()?, store.key("new").ttl()?), (Ttl::Missing, Ttl::In(SECOND)));
    Ok(())
}

#[test]
fn a_clock_of_its_own_runs_its_deadlines_and_timers() -> Result<()> {
    let (store, outer) = store_with_clock();
    store.namespace("room").namespace("team").string("buff").set_with("up", 3 * SECOND)?;
    outer.advance(SECOND);
    let clock = ManualClock::new();
    let room = store.namespace_with("room", clock.clone())?;
    room.schedule(room.steady_now() + SECOND, |room| _ = room.counter("wave").incr(1));
    outer.advance(60 * SECOND);
    let state = || Ok((room.namespace("team").key("buff").ttl()?, room.counter("wave").get()?));
    assert_eq!((state(), room.now()), (Result::<_>::Ok((Ttl::In(2 * SECOND), 0)), clock.now()));
    clock.advance(SECOND);
    assert_eq!(state()?, (Ttl::In(SECOND), 1));
    assert_eq!(store.fork().namespace("room").now(), clock.now());
    store.check_invariants();
    Ok(())
}

#[test]
fn settings_change_only_while_it_is_not_in_use_and_go_with_its_keys() -> Result<()> {
    let (store, _) = store_with_clock();
    let striped = || store.namespace_with("big", NamespaceOptions::new().stripes(5));
    let inner = store.namespace("big").namespace("inner");
    store.namespace("big").set_many_with((0..1_000).map(|key| (key, key)), SECOND)?;
    inner.counter("n").set(1)?;
    assert_eq!(error_kind(striped()), ErrorKind::InvalidArgument);
    drop(inner);
    let digest = store.digest();
    let big = striped()?;
    assert_eq!((big.stripes(), striped()?.len(), store.digest()), (8, 1_000, digest));
    store.check_invariants();
    drop(big);
    assert_eq!(store.namespace("big").stripes(), 8);
    store.clear()?;
    assert_eq!(store.namespace("big").stripes(), 1);
    Ok(())
}

#[test]
fn random_picks_depend_on_the_seed_and_the_name_alone() -> Result<()> {
    let picks = |name, draws_elsewhere| -> Result<_> {
        let (store, _) = store_with_clock();
        let room = store.namespace(name);
        [&store, &room].iter().try_for_each(|one| one.set("loot").add_many(0..1_000).map(drop))?;
        (0..draws_elsewhere).try_for_each(|_| store.set("loot").random().map(drop))?;
        (0..5).map(|_| room.set("loot").random()).collect::<Result<Vec<_>>>()
    };
    assert_eq!(picks("a", 0)?, picks("a", 3)?);
    assert_ne!(picks("a", 0)?, picks("b", 0)?);
    Ok(())
}

#[test]
fn a_name_or_a_depth_past_the_limit_is_refused() -> Result<()> {
    let (store, _) = store_with_clock();
    let longest = vec![b'x'; MAX_NAMESPACE_NAME_BYTES];
    let deepest =
        (0..MAX_NAMESPACE_DEPTH).fold(store.clone(), |outer, _| outer.namespace(&longest));
    deepest.counter("n").set(1)?;
    for (outer, name) in [(&deepest, &b"x"[..]), (&store, &[&longest[..], b"x"].concat())] {
        assert_eq!(
            error_kind(outer.namespace_with(name, NamespaceOptions::new())),
            ErrorKind::TooLarge
        );
        let refusing = outer.namespace(name);
        assert_eq!(error_kind(refusing.namespace(0).counter("n").set(1)), ErrorKind::TooLarge);
        assert_eq!(error_kind(refusing.set_many([(1, 1), (2, 2)])), ErrorKind::TooLarge);
        let refused = outer.transact(|tx| tx.namespace(name).counter("n").set(1));
        assert_eq!((error_kind(refused), refusing.len()), (ErrorKind::TooLarge, 0));
    }
    assert_eq!(store.stats().keys, 1);
    Ok(())
}

#[test]
fn own_keys_reach_no_namespace_that_is_not_declared() -> Result<()> {
    let store = Store::new();
    let (near, far) = (store.namespace("near"), store.namespace("far"));
    store.counter("a").set(1)?;
    far.counter("a").set(2)?;
    let keys = DeclaredKeys::new()
        .with(&store, larder::OwnKeys)
        .with(&store, ["a"])
        .with(&near, larder::OwnKeys);
    store.transact_on(keys, |tx| {
        assert_eq!((tx.len()?, tx.namespace("near").len()?), (1, 0));
        for name in ["far", "new"] {
            let refused = tx.namespace(name).counter("a").get().unwrap_err();
            assert_eq!(refused.kind(), ErrorKind::UndeclaredKey);
        }
        Ok(())
    })?;
    let seen =
        store.transact_on_own_fork(|tx| Result::Ok((tx.len()?, tx.namespace("far").len()?)))?;
    assert_eq!(seen, (1, 0));
    Ok(())
}

#[test]
fn a_swap_or_a_move_rolls_back_and_keeps_the_limits_count() -> Result<()> {
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).max_memory(1 << 20).build();
    let room = store.namespace("room");
    store.set_many_with((0..500).map(|key| (key, key)), Duration::from_secs(5))?;
    room.list("l").push_back(1)?;
    let before = store.digest();
    let change = |tx: &larder::Txn<'_>| {
        tx.swap_own_keys(&tx.namespace("room"))?;
        tx.key("l").move_into_if_absent(&tx.namespace("room").key("moved"))
    };
    assert!(store.transact(|tx| change(tx).and_then(|_| tx.counter("none").take(1))).is_err());
    assert_eq!(store.digest(), before);
    store.check_invariants();
    assert!(store.transact(change)?);
    assert_eq!((store.len(), room.len(), room.string(7).get_as()?), (0, 501, Some(7)));
    store.check_invariants();
    clock.advance(Duration::from_secs(5));
    assert_eq!(room.transact(|tx| tx.len())?, 1);

    let _timed = store.namespace_with("timed", ManualClock::new())?;
    let refused = store.transact(|tx| tx.swap_own_keys(&tx.namespace("timed"))).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn a_key_is_neither_copied_nor_moved_onto_itself_or_to_another_clock() -> Result<()> {
    let (store, _) = store_with_clock();
    let _timed = store.namespace_with("timed", ManualClock::new())?;
    store.string("a").set_with("tea", SECOND)?;
    store.transact_on(AllKeys, |tx| {
        let (key, timed) = (tx.key("a"), tx.namespace("timed"));
        for target in [tx.key("a"), timed.key("a")] {
            assert_eq!(error_kind(key.copy_into(&target)), ErrorKind::InvalidArgument);
            assert_eq!(error_kind(key.move_into_if_absent(&target)), ErrorKind::InvalidArgument);
        }
        assert!(key.move_into_if_absent(&tx.key("b"))?);
        Ok(())
    })?;
    assert_eq!((store.stats().keys, store.key("b").ttl()?), (1, Ttl::In(SECOND)));
    Ok(())
}

#[test]
fn a_namespace_that_a_transaction_meets_late_gets_its_instant() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.namespace("room").counter("n").set(1)?;
    store.transact(|tx| {
        let then = tx.now();
        std::thread::scope(|threads| _ = threads.spawn(|| clock.advance(SECOND)));
        assert_eq!(tx.namespace("room").now(), then);
        Ok(())
    })
}

#[test]
fn a_clock_with_a_later_date_takes_nothing_from_a_ttl_and_can_be_given_again() -> Result<()> {
    let (store, _) = store_with_clock();
    store.namespace("room").string("buff").set_with("up", 5 * SECOND)?;
    let clock = ManualClock::starting_at(store.now() + 60 * SECOND);
    let room = store.namespace_with("room", clock.clone())?;
    assert_eq!((room.now(), room.key("buff").ttl()?), (clock.now(), Ttl::In(5 * SECOND)));
    assert_eq!(store.namespace_with("room", clock)?.len(), 1);
    Ok(())
}

#[test]
fn a_tick_reclaims_in_every_room_whose_own_clock_has_moved() -> Result<()> {
    let (store, _) = store_with_clock();
    let arena = store.namespace("arena");
    for name in 0..20 {
        let clock = ManualClock::new();
        arena.namespace_with(name, clock.clone())?.string("buff").set_with("up", SECOND)?;
        clock.advance(SECOND);
    }
    let first = arena.tick(Duration::ZERO);
    assert!(first.has_more());
    assert_eq!(first.expired + arena.tick(Duration::MAX).expired, 20);
    Ok(())
}

#[test]
fn expired_keys_stay_counted_when_a_namespace_is_rebuilt_and_when_it_goes() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.namespace("room").string("kept").set_with("", 60 * SECOND)?;
    store.namespace("room").string("buff").set_with("up", SECOND)?;
    clock.advance(SECOND);
    store.tick(Duration::MAX);
    let room = store.namespace_with("room", NamespaceOptions::new().stripes(2))?;
    assert_eq!(room.stats().expired, 1);
    room.key("kept").delete()?;
    drop(room);
    assert_eq!((store.stats().expired, store.namespaces().len()), (1, 0));
    clock.advance(60 * SECOND);
    assert!(!store.tick(Duration::ZERO).has_more());
    Ok(())
}

#[test]
fn each_clone_of_a_weak_handle_keeps_an_empty_namespace() -> Result<()> {
    let (store, _) = store_with_clock();
    let first = store.namespace("room").downgrade();
    let second = first.clone();
    drop(first);
    second.upgrade().unwrap().counter("n").set(1)?;
    assert_eq!(store.namespace("room").counter("n").get()?, 1);
    Ok(())
}

#[test]
fn a_transaction_sees_one_instant_though_a_namespace_goes_or_is_rebuilt_during_it() -> Result<()> {
    let meanwhiles: [fn(&Store); 3] = [
        |store| _ = store.tick(Duration::MAX),
        |store| assert_eq!(store.namespace("room").key("b").delete(), Ok(false)),
        |store| {
            assert_eq!(store.namespace("room").key("b").exists(), Ok(false));
            store.namespace_with("room", NamespaceOptions::new().stripes(4)).unwrap();
        },
    ];
    // With one stripe, the transaction already holds the one under which a namespace is made.
    for (stripes, meanwhile) in [1, 16].into_iter().flat_map(|n| meanwhiles.map(|it| (n, it))) {
        let clock = ManualClock::new();
        let store = Store::builder().clock(clock.clone()).stripes(stripes).build();
        let start = store.steady_now();
        store.string("a").set_with("v", SECOND)?;
        store.namespace("room").string("b").set_with("v", SECOND)?;
        let seen = store.transact(|tx| {
            let has_a = tx.key("a").exists()?;
            if tx.steady_now() == start {
                let pass_the_deadline = || {
                    clock.advance(SECOND);
                    meanwhile(&store);
                };
                std::thread::scope(|threads| _ = threads.spawn(pass_the_deadline));
            }
            Ok((has_a, tx.namespace("room").key("b").exists()?))
        })?;
        assert_eq!(seen, (false, false));
    }
    Ok(())
}
