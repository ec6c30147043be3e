use super::*;
use larder_patterns::Refresh;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

/// A cache whose value 10 is due to be refreshed and has 20 seconds left.
fn due(
    refresher: impl Fn(Refresh<u64, u32>) + Send + Sync + 'static,
) -> (Numbers, Store, ManualClock) {
    let all = setup(|cache| cache.ttl(MINUTE).refresh_ahead(20 * SECOND).refresher(refresher));
    all.0.insert(&1, 10).unwrap();
    all.2.advance(40 * SECOND);
    all
}

fn due_with_refreshes() -> (Numbers, ManualClock, mpsc::Receiver<Refresh<u64, u32>>) {
    let (sender, refreshes) = mpsc::channel();
    let (cache, _, clock) = due(move |refresh| sender.send(refresh).unwrap());
    (cache, clock, refreshes)
}

#[test]
fn one_caller_refreshes_ahead_while_the_others_are_served() {
    let (cache, _, clock) = setup(|cache| cache.ttl(MINUTE).refresh_ahead(20 * SECOND));
    load(&cache, 1, 10);
    clock.advance(40 * SECOND - MILLI);
    assert_eq!(load(&cache, 1, 11), Some(10));
    clock.advance(MILLI);
    assert_eq!(ask(&cache, 1, down()).unwrap(), Some(10));
    let refresh = Call::pending(&cache, 1);
    assert_eq!([load(&cache, 1, 12), cached(&cache, 1)], [Some(10); 2]);
    assert_eq!(refresh.finish_with(11), Some(11));
    assert_eq!(load(&cache, 1, 13), Some(11));
}

#[test]
fn a_stale_value_is_served_during_a_reload_until_its_window_ends() {
    let (cache, _, clock) =
        setup(|cache| cache.ttl(MINUTE).stale_while_reloading(SECOND).stale_on_error(MINUTE));
    load(&cache, 1, 10);
    clock.advance(MINUTE);
    let reload = Call::pending(&cache, 1);
    clock.advance(SECOND - MILLI);
    assert_eq!([load(&cache, 1, 12), cached(&cache, 1)], [Some(10), None]);
    clock.advance(MILLI);
    let late = Call::pending(&cache, 1);
    assert_eq!([reload.finish_with(11), late.finish_with(12)], [Some(11); 2]);
    assert_eq!(cache.stats().stale_answers, 1);
}

#[test]
fn a_reload_that_finds_nothing_removes_the_old_value() {
    let (cache, store, clock) = setup(|cache| cache.ttl(MINUTE).stale_while_reloading(MINUTE));
    load(&cache, 1, 10);
    clock.advance(MINUTE);
    assert_eq!(ask(&cache, 1, Ok(None)).unwrap(), None);
    assert_eq!(store.stats().keys, 0);
}

#[test]
fn a_refresh_that_is_held_open_does_not_keep_the_old_value_past_its_ttl() {
    let (cache, clock, refreshes) = due_with_refreshes();
    assert_eq!(load(&cache, 1, 99), Some(10));
    let held = refreshes.try_recv().unwrap();
    clock.advance(20 * SECOND);
    assert_eq!(cached(&cache, 1), None);
    let reader = Call::pending(&cache, 1);
    assert!(held.load(down).is_err());
    assert!(reader.finish(Ok(None)).is_err());
    assert_eq!(load(&cache, 1, 11), Some(11));
}

#[test]
fn a_slow_refresh_is_stored_when_it_finishes() {
    let (cache, clock, refreshes) = due_with_refreshes();
    load(&cache, 1, 99);
    let refresh = refreshes.try_recv().unwrap();
    assert_eq!(*refresh.key(), 1);
    let slow = || {
        for _ in 0..19 {
            clock.advance(SECOND);
            assert_eq!(load(&cache, 1, 99), Some(10));
        }
        clock.advance(5 * MINUTE);
        assert_eq!(cached(&cache, 1), None);
        Row::Ok(Some(11))
    };
    refresh.load(slow).unwrap();
    assert_eq!(cached(&cache, 1), Some(11));
    assert!(refreshes.try_recv().is_err());
}

#[test]
fn a_refresh_that_is_dropped_or_invalidated_stores_nothing() {
    let (cache, _, refreshes) = due_with_refreshes();
    load(&cache, 1, 99);
    drop(refreshes.try_recv().unwrap());
    load(&cache, 1, 99);
    let refresh = refreshes.try_recv().unwrap();
    cache.invalidate(&1).unwrap();
    refresh.load_async(async { Row::Ok(Some(11)) }).now_or_never().unwrap().unwrap();
    assert_eq!(cached(&cache, 1), None);
}

#[test]
fn a_refresher_that_panics_before_it_has_a_future_blocks_no_later_load() {
    let (cache, store, _) = due(|_| panic!("in the refresher"));
    assert!(catch_unwind(AssertUnwindSafe(|| load(&cache, 1, 99))).is_err());
    // Not `invalidate`, which would also clear away a load that had been left behind.
    store.namespace("larder:cache:n:v1").key(1).delete().unwrap();
    assert_eq!(Call::pending(&cache, 1).finish_with(11), Some(11));
}

#[test]
fn a_refresh_that_is_never_run_times_out() {
    let (sender, refreshes) = mpsc::channel();
    let (cache, _, clock) = setup(|cache| {
        let cache = cache.ttl(SECOND).stale_while_reloading(MINUTE).load_timeout(SECOND);
        cache.refresher(move |refresh| sender.send(refresh).unwrap())
    });
    load(&cache, 1, 10);
    for _ in 0..2 {
        clock.advance(SECOND);
        assert_eq!([load(&cache, 1, 99), load(&cache, 1, 99)], [Some(10); 2]);
    }
    assert_eq!((refreshes.try_iter().count(), cache.stats().timed_out_loads), (2, 1));
}

#[tokio::test]
async fn a_refresh_can_be_spawned() {
    let (cache, _, _) =
        due(|refresh| drop(tokio::spawn(refresh.load_async(async { Row::Ok(Some(11)) }))));
    assert_eq!(load(&cache, 1, 99), Some(10));
    while cached(&cache, 1) != Some(11) {
        tokio::task::yield_now().await;
    }
}
