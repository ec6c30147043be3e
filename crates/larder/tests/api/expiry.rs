use crate::support::{SECOND, received, store_with_clock};
use larder::{AllKeys, EventKind, Expiry, Result, Timestamp, Ttl, When};
use std::collections::BTreeSet;
use std::time::Duration;

#[test]
fn a_key_that_expired_unswept_is_written_again_without_its_deadline() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with("old", SECOND)?;
    clock.advance(SECOND);
    store.string("k").set_with("new", Expiry::Keep)?;
    store.tick(Duration::MAX);
    assert_eq!(store.string("k").get()?.unwrap(), "new");
    assert_eq!(store.key("k").ttl()?, Ttl::Never);
    Ok(())
}

#[test]
fn every_iterator_yields_only_the_live_half_before_any_sweep() -> Result<()> {
    let (store, clock) = store_with_clock();
    for id in 0..600 {
        let ttl = SECOND * (1 + id % 2);
        store.string(("k", id)).set_with(id, ttl)?;
        store.set("set").add_with(id, ttl)?;
        store.hash("hash").set_with(id, 0, ttl)?;
        store.zset("zset").add_with(id, 0.0, ttl)?;
    }
    clock.advance(SECOND);
    assert_eq!(store.len(), 603);
    assert_eq!(store.scan("k:*").count(), 300);
    assert_eq!(store.set("set").iter().count(), 300);
    assert_eq!(store.hash("hash").iter().count(), 300);
    assert_eq!(store.zset("zset").iter().count(), 300);
    assert_eq!(store.transact_on(AllKeys, |tx| tx.len())?, 303);
    Ok(())
}

#[test]
fn sweeping_alone_empties_the_store_with_one_event_a_key() -> Result<()> {
    let (store, clock) = store_with_clock();
    let events = store.events("*").only([EventKind::Expired]).subscribe();
    for id in 0..2_000 {
        store.string(id).set_with(0, SECOND)?;
        store.key(id).expire(SECOND * (id + 1))?;
    }
    clock.advance(SECOND * 2_000);
    assert_eq!(store.tick(Duration::MAX).expired, 2_000);
    assert!(store.is_empty());
    let keys: Vec<_> = received(&events).into_iter().map(|event| event.key).collect();
    assert_eq!((keys.len(), keys.iter().collect::<BTreeSet<_>>().len()), (2_000, 2_000));
    Ok(())
}

#[test]
fn writes_alone_reclaim_what_no_one_reads() -> Result<()> {
    let (store, clock) = store_with_clock();
    for id in 0..10_000 {
        store.string(id).set_with(0, SECOND / 10)?;
        clock.advance(SECOND / 1_000);
    }
    assert!(store.len() < 150);
    Ok(())
}

#[test]
fn the_longest_duration_is_a_far_deadline() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with(1, Duration::MAX)?;
    store.set("s").add_with(1, Expiry::jittered(Duration::MAX, Duration::MAX))?;
    assert_eq!(store.key("k").deadline()?, Some(Timestamp::MAX));
    clock.advance(SECOND * u32::MAX);
    assert_eq!(store.count_existing(["k", "s"])?, 2);
    clock.advance(Duration::MAX);
    assert_eq!(store.count_existing(["k", "s"])?, 0);
    Ok(())
}

#[test]
fn jitter_spreads_deadlines_over_its_range() -> Result<()> {
    let (store, _) = store_with_clock();
    let mut ttls = BTreeSet::new();
    for _ in 0..200 {
        store.string("k").set_with(0, Expiry::jittered(SECOND, Duration::from_millis(3)))?;
        ttls.extend(
            store.key("k").deadline()?.map(|at| at.duration_since(store.now()).as_millis()),
        );
    }
    assert!(ttls.into_iter().eq(1_000..=1_003));
    Ok(())
}

#[test]
fn parts_of_a_millisecond_round_a_deadline_up_and_add_up_on_the_clock() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with(0, Duration::from_nanos(1))?;
    clock.advance(Duration::from_micros(600));
    assert!(store.key("k").exists()?);
    clock.advance(Duration::from_micros(600));
    assert!(!store.key("k").exists()?);
    Ok(())
}

#[test]
fn less_sets_a_first_deadline_unless_one_must_be_present() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("k").set(0)?;
    assert!(!store.key("k").expire_with(SECOND, When::PresentAndLess)?);
    assert!(store.key("k").expire_with(2 * SECOND, When::Less)?);
    assert!(store.key("k").expire_with(SECOND, When::PresentAndLess)?);
    Ok(())
}

#[test]
fn a_fork_expires_its_own_keys() -> Result<()> {
    let (store, clock) = store_with_clock();
    (0..100).try_for_each(|id| store.string(id).set_with(0, SECOND))?;
    let fork = store.fork();
    fork.key(7).persist()?;
    clock.advance(SECOND);
    assert_eq!(fork.tick(Duration::MAX).expired, 99);
    assert_eq!(store.len(), 100);
    fork.check_invariants();
    Ok(())
}

#[test]
fn a_fork_reclaims_by_itself_the_keys_whose_deadlines_it_has_inherited() -> Result<()> {
    let store = larder::Store::new();
    store.namespace("room").string("k").set_with("v", Duration::from_millis(100))?;
    let (fork, start) = (store.fork(), std::time::Instant::now());
    while fork.stats().keys > 0 {
        assert!(start.elapsed() < 60 * SECOND, "nothing reclaims the key");
        std::thread::yield_now();
    }
    Ok(())
}

#[test]
fn keeping_a_deadline_trips_no_watch_and_setting_it_again_does() -> Result<()> {
    let (store, _clock) = store_with_clock();
    store.string("k").set_with("v", SECOND)?;
    let watch = store.watch(["k"])?;
    assert!(store.key("k").expire(Expiry::Keep)?);
    store.string("k").get_and_expire(Expiry::Keep)?;
    assert!(store.transact(|tx| tx.unchanged(&watch))?);
    store.key("k").expire(SECOND)?;
    assert!(!store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}

#[test]
fn overwriting_a_short_string_counts_its_expiry_and_trips_its_watch() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with("old", SECOND)?;
    store.key("k").pin()?;
    clock.advance(SECOND);
    store.string("k").set_with("new", SECOND)?;
    assert_eq!(store.stats().expired, 1);
    assert_eq!(store.key("k").retention()?, Some(larder::Retention::Normal));

    let watch = store.watch(["k"])?;
    store.string("k").set_with("newer", SECOND)?;
    assert!(!store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}
