//! Keys that are built aside and then adopted.

use crate::support::{SECOND, abort, error_kind, store_with_clock};
use larder::{AllKeys, ErrorKind, ManualClock, Result, Store, StreamId, Ttl};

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
