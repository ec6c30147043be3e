//! Keys that are built aside and then adopted.

use crate::support::{SECOND, abort, error_kind, received, store_with_clock};
use larder::{AllKeys, ErrorKind, ManualClock, Result, Store, StreamId, Ttl};
use larder_persist::Durable;

fn fill(store: &Store) -> Result<()> {
    store.string("text").set_with("a", 5 * SECOND)?;
    store.hash("user").set_with("name", "ann", store.now() + 9 * SECOND)?;
    store.set("big").add_many(0..1_000)?;
    store.key("big").pin()?;
    store.namespace("a").namespace("b").stream("log").add([("n", 1)]).map(drop)
}

#[test]
fn adopted_keys_are_as_if_written_in_place() -> Result<()> {
    let ((store, clock), (twin, twins_clock)) = (store_with_clock(), store_with_clock());
    let staging = store.staging();
    fill(&staging)?;
    fill(&twin)?;
    assert!(store.transact(|tx| tx.adopt(&staging).and_then(|()| abort::<()>())).is_err());
    assert_eq!(store.stats().keys, 0);

    store.transact(|tx| tx.adopt(&staging))?;
    staging.set("big").add("later")?;
    assert_eq!(store.set("big").members()?, twin.set("big").members()?);
    for _ in 0..3 {
        store.check_invariants();
        assert_eq!(store.digest(), twin.digest());
        [&clock, &twins_clock].iter().for_each(|clock| clock.advance(5 * SECOND));
    }
    assert!(!store.key("user").exists()?);
    Ok(())
}

#[test]
fn an_empty_store_takes_them_whole_within_its_limits_and_its_declared_keys() -> Result<()> {
    let clock = ManualClock::new();
    let store = Store::builder().stripes(1).clock(clock.clone()).max_keys(3).build();
    let staging = store.staging();
    fill(&staging)?;
    let adopt = || store.transact_on(AllKeys, |tx| tx.adopt(&staging));
    assert_eq!((error_kind(adopt()), store.stats().keys), (ErrorKind::OutOfMemory, 0));
    staging.namespace("a").clear()?;
    let undeclared = store.transact_on(larder::keys!["text"], |tx| tx.adopt(&staging));
    assert_eq!((error_kind(undeclared), store.len()), (ErrorKind::UndeclaredKey, 0));

    adopt()?;
    store.check_invariants();
    assert_eq!(store.digest(), staging.digest());
    clock.advance(9 * SECOND);
    store.tick(60 * SECOND);
    assert_eq!(store.len(), 1);
    Ok(())
}

#[test]
fn a_key_that_exists_or_does_not_fit_stops_them_all() -> Result<()> {
    let (store, _) = store_with_clock();
    let staging = store.staging();
    fill(&staging)?;
    store.namespace("a").namespace("b").counter("log").set(1)?;
    let before = store.digest();
    let refused = store.transact_on(AllKeys, |tx| Ok(tx.adopt(&staging)))?;
    assert_eq!((error_kind(refused), store.digest()), (ErrorKind::AlreadyExists, before));

    let small = Store::builder().max_keys(2).build();
    assert_eq!(error_kind(small.transact(|tx| tx.adopt(&staging))), ErrorKind::OutOfMemory);
    assert_eq!(small.stats().keys, 0);
    Ok(())
}

#[test]
fn a_ttl_keeps_its_time_on_another_clock() -> Result<()> {
    let ((store, _), own) = (store_with_clock(), ManualClock::new());
    let room = store.namespace_with("room", own.clone())?;
    own.advance(100 * SECOND);
    let staging = store.staging();
    staging.namespace("room").string("text").set_with("a", 5 * SECOND)?;
    store.transact(|tx| tx.adopt(&staging))?;
    assert_eq!(room.key("text").ttl()?, Ttl::In(5 * SECOND));
    Ok(())
}

#[test]
fn a_ttl_keeps_its_time_in_a_fork_that_was_put_on_the_same_clock() -> Result<()> {
    let ((store, clock), (older, olders_clock)) = (store_with_clock(), store_with_clock());
    olders_clock.advance(100 * SECOND);
    let (fork, staging) = (older.fork_with_clock(clock), store.staging());
    staging.string("text").set_with("a", 5 * SECOND)?;
    fork.transact_on(AllKeys, |tx| tx.adopt(&staging))?;
    assert_eq!(fork.key("text").ttl()?, Ttl::In(5 * SECOND));
    Ok(())
}

#[test]
fn subscribers_to_an_empty_store_hear_of_each_key() -> Result<()> {
    let (store, _) = store_with_clock();
    let (staging, events) = (store.staging(), store.events("*").subscribe());
    staging.set_many([("a", 1), ("b", 2)])?;
    store.transact_on(AllKeys, |tx| tx.adopt(&staging))?;
    let mut keys = Vec::from_iter(received(&events).into_iter().map(|event| event.key));
    keys.sort();
    assert_eq!(keys, ["a", "b"]);
    Ok(())
}

#[test]
fn an_empty_durable_store_refuses_an_object_that_it_cannot_keep() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    let db = Durable::builder().store(Store::builder().stripes(4)).open(&dir)?;
    let staging = db.store().staging();
    staging.object("socket").set(7_u8)?;
    let refused = db.store().transact_on(AllKeys, |tx| tx.adopt(&staging));
    assert_eq!((error_kind(refused), db.store().len()), (ErrorKind::NotStorable, 0));
    Ok(())
}

#[test]
fn a_date_is_still_to_come_in_an_empty_store_whose_date_was_set_back() -> Result<()> {
    let (store, clock) = store_with_clock();
    let start = store.now();
    clock.advance(100 * SECOND);
    clock.set_wall(start);
    let staging = store.staging();
    staging.string("sale").set_with("on", start + 5 * SECOND)?;
    store.transact_on(AllKeys, |tx| tx.adopt(&staging))?;
    assert_eq!(store.key("sale").ttl()?, Ttl::In(5 * SECOND));
    Ok(())
}

#[test]
fn only_a_store_without_a_seed_may_be_filled_in_any_order() {
    assert!(Store::builder().stripes(1).build().staging().allows_any_order());
    assert!(!store_with_clock().0.staging().allows_any_order());
}

#[test]
fn a_group_is_restored_with_its_times_and_with_entries_that_are_gone() -> Result<()> {
    let (store, _) = store_with_clock();
    let (group, now) = (store.stream("log").group("g"), store.now());
    assert_eq!(error_kind(group.restore_consumer("ann", now, None)), ErrorKind::NotFound);
    group.create(StreamId::MIN)?;
    group.restore_consumer("ann", now - SECOND, Some(now - 2 * SECOND))?;
    group.restore_pending(StreamId::new(1, 0), "ann", now - 3 * SECOND, 7)?;
    group.restore_pending(StreamId::new(2, 0), "bo", now + SECOND, 1)?;

    let consumers = group.consumers()?.into_iter().map(|one| (one.seen_at, one.active_at));
    assert_eq!(Vec::from_iter(consumers), [(now - SECOND, Some(now - 2 * SECOND)), (now, None)]);
    let pending = group.pending(.., 9)?.into_iter().map(|one| (one.delivered_at, one.deliveries));
    assert_eq!(Vec::from_iter(pending), [(now - 3 * SECOND, 7), (now, 1)]);
    store.check_invariants();
    Ok(())
}
