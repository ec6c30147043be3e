//! Checkpoints, and what a restore puts back.

use crate::support::{SECOND, error_kind, received, store_with_clock};
use larder::{ErrorKind, EventKind, Eviction, ManualClock, Result, Store, Ttl};

#[test]
fn it_puts_back_every_key_and_namespace_any_number_of_times() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set_many((0..2_000).map(|key| (key, key)))?;
    store.hash("hash").set("field", 1)?;
    store.namespace("old").namespace("inner").list("list").push_back(1)?;
    let (checkpoint, digest) = (store.checkpoint(), store.digest());
    for round in 0..3 {
        store.delete_many(round..500)?;
        store.hash("hash").set("field", 2)?;
        store.namespace("old").clear()?;
        store.namespace("new").counter("n").incr(1)?;
        store.restore(&checkpoint)?;
        assert_eq!((store.digest(), store.namespaces()), (digest, vec!["old".into()]));
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn one_of_a_namespace_leaves_the_rest_alone() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    let empty = room.checkpoint();
    [&store, &room].iter().try_for_each(|one| one.counter("n").set(1))?;
    drop(room);
    store.namespace("room").restore(&empty)?;
    assert_eq!((store.len(), store.namespaces().len()), (1, 0));
    Ok(())
}

#[test]
fn that_of_another_store_is_refused() -> Result<()> {
    let (store, _) = store_with_clock();
    store.counter("n").set(1)?;
    for other in [Store::new(), store.fork(), store.namespace("room")] {
        assert_eq!(error_kind(store.restore(&other.checkpoint())), ErrorKind::InvalidArgument);
        assert_eq!(error_kind(other.restore(&store.checkpoint())), ErrorKind::InvalidArgument);
    }
    Ok(())
}

#[test]
fn ttls_get_the_time_that_they_had_left_and_dates_stay() -> Result<()> {
    let (store, clock) = store_with_clock();
    let start = store.now();
    store.string("ttl").set_with("", 3 * SECOND)?;
    store.set("set").add_with("member", 4 * SECOND)?;
    store.string("date").set_with("", start + 5 * SECOND)?;
    store.string("gone").set_with("", SECOND)?;
    store.string("gone by date").set_with("", start + SECOND)?;
    clock.advance(SECOND);
    let checkpoint = store.checkpoint();
    let ttls = || ["ttl", "date", "gone", "gone by date"].map(|key| store.key(key).ttl().unwrap());
    let left = |seconds| Ttl::In(seconds * SECOND);

    clock.advance(60 * SECOND);
    store.restore(&checkpoint)?;
    assert_eq!(ttls(), [left(2), Ttl::Missing, Ttl::Missing, Ttl::Missing]);
    assert_eq!(store.set("set").member_ttl("member")?, left(3));

    clock.set_wall(start);
    store.restore(&checkpoint)?;
    assert_eq!(ttls(), [left(2), left(5), Ttl::Missing, Ttl::Missing]);
    store.check_invariants();
    clock.advance(5 * SECOND);
    store.tick(60 * SECOND);
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn frames_replay_exactly_in_rooms_with_their_own_clocks() -> Result<()> {
    let (store, clock) = (Store::builder().seed(3).build(), ManualClock::new());
    let room = store.namespace_with("room", clock.clone())?;
    let team = room.namespace("team");
    team.set("loot").add_many(0..1_000)?;
    let play = || -> Result<_> {
        for frame in 0..10 {
            let loot = team.set("loot").pop()?.unwrap();
            room.hash("drops").set_with(frame, &loot, 3 * SECOND)?;
            room.stream("log").add([("loot", &loot)])?;
            room.string(frame).set_with("", room.now() + 2 * SECOND)?;
            clock.advance(SECOND);
        }
        Ok(room.digest())
    };
    play()?;
    let (checkpoint, digest) = (room.checkpoint(), room.digest());
    let first = play()?;
    clock.set_wall(checkpoint.taken_at());
    room.restore(&checkpoint)?;
    assert_eq!((room.digest(), play()?), (digest, first));
    Ok(())
}

#[test]
fn waits_and_watches_see_what_differs_and_subscribers_get_one_event() -> Result<()> {
    let (store, _) = store_with_clock();
    store.list("jobs").push_back("job")?;
    store.set_many([("same", 1), ("changed", 1)])?;
    let checkpoint = store.checkpoint();
    store.list("jobs").pop_front()?;
    store.set_many([("changed", 2), ("new", 2)])?;
    let watches = ["same", "changed", "new"].map(|key| store.watch([key]).unwrap());
    let events = store.events("c*").subscribe();
    let job = store.list("jobs").next_front();
    let worker = std::thread::spawn(|| job.wait());
    store.restore(&checkpoint)?;
    assert_eq!(worker.join().unwrap()?, "job");
    let unchanged = watches.map(|watch| store.transact(|tx| tx.unchanged(&watch)).unwrap());
    assert_eq!(unchanged, [true, false, false]);
    let kinds: Vec<_> = received(&events).iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [EventKind::Restored]);
    Ok(())
}

#[test]
fn one_that_cannot_fit_changes_nothing() -> Result<()> {
    let builder = Store::builder().seed(1).clock(ManualClock::new());
    let store = builder.max_keys(10).eviction(Eviction::Refuse).build();
    let room = store.namespace("room");
    room.set_many((0..8).map(|key| (key, key)))?;
    let checkpoint = room.checkpoint();
    room.delete_many(2..8)?;
    store.set_many((0..5).map(|key| (key, key)))?;
    room.random_key();
    let (digest, twin, events) = (store.digest(), room.fork(), room.events("*").subscribe());
    assert_eq!(error_kind(room.restore(&checkpoint)), ErrorKind::OutOfMemory);
    assert_eq!((store.digest(), received(&events).len()), (digest, 0));
    assert!((0..20).all(|_| room.random_key() == twin.random_key()));
    store.delete_many(0..3)?;
    room.restore(&checkpoint)?;
    store.check_invariants();
    Ok(())
}

#[test]
fn a_limit_that_was_set_since_goes_on_evicting() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set_many((0..10).map(|key| (key, key)))?;
    let (checkpoint, mut limits) = (store.checkpoint(), store.limits());
    (limits.max_keys, limits.eviction) = (Some(10), Eviction::AnyKey);
    store.set_limits(limits);
    store.restore(&checkpoint)?;
    store.set_many((10..15).map(|key| (key, key)))?;
    assert_eq!((store.len(), store.stats().evicted), (10, 5));
    store.check_invariants();
    Ok(())
}

#[test]
fn a_watch_sees_a_restore_that_changes_only_a_deadline() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("buff").set("up")?;
    let checkpoint = store.checkpoint();
    store.key("buff").expire(SECOND)?;
    let watch = store.watch(["buff"])?;
    store.restore(&checkpoint)?;
    assert!(!store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}

#[test]
fn random_picks_repeat_in_a_namespace_that_was_empty() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    let play = || -> Result<Vec<_>> {
        room.set("loot").add_many(0..20)?;
        (0..20).map(|_| room.set("loot").pop()).collect()
    };
    play()?;
    let checkpoint = store.checkpoint();
    let picks = play()?;
    store.restore(&checkpoint)?;
    assert_eq!(play()?, picks);
    Ok(())
}

#[test]
fn a_restore_is_counted_in_the_namespaces_inside_and_not_around() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    store.restore(&store.checkpoint())?;
    room.restore(&room.checkpoint())?;
    assert_eq!((store.restores(), room.restores()), (1, 2));
    Ok(())
}
