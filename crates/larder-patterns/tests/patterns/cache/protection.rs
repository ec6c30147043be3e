use super::*;
use larder::Maintenance;

fn is_timeout(reply: Option<Reply>) -> bool {
    matches!(reply, Some(Err(LoadError::TimedOut { timeout: SECOND, .. })))
}

#[test]
fn loads_beyond_the_cap_wait_their_turn() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(2));
    let [first, second, mut third] = [1, 2, 3].map(|key| Call::pending(&cache, key));
    third.offer(Ok(Some(30)));
    assert!(third.poll().is_none());
    assert_eq!(cache.stats().loads, 2);
    assert_eq!(second.finish_with(20), Some(20));
    assert_eq!(third.poll().unwrap().unwrap(), Some(30));
    assert_eq!(first.finish_with(10), Some(10));
}

#[test]
fn a_timeout_ends_the_load_its_waiters_and_those_in_line() {
    let (cache, _, clock) = setup(|cache| cache.load_timeout(SECOND).max_concurrent_loads(1));
    let mut calls = [1, 1, 2].map(|key| Call::pending(&cache, key));
    clock.advance(SECOND - MILLI);
    assert!(calls.iter_mut().all(|call| call.poll().is_none()));
    clock.advance(MILLI);
    assert!(calls.iter_mut().all(|call| is_timeout(call.poll())));
    assert!(calls[0].row.as_ref().unwrap().is_closed(), "the loader has been dropped");
    assert_eq!((cache.stats().loads, cache.stats().timed_out_loads), (1, 2));
    assert_eq!(load(&cache, 1, 10), Some(10));
}

#[test]
fn a_stuck_blocking_loader_holds_up_only_its_own_caller() {
    let (cache, _, clock) = setup(|cache| cache.load_timeout(SECOND));
    let stuck = cache.get_or_load(&1, || {
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let mut waiter = Call::pending(&cache, 1);
                clock.advance(SECOND);
                assert_eq!(load(&cache, 1, 11), Some(11));
                assert_eq!(waiter.poll().unwrap().unwrap(), Some(11));
            });
        });
        Row::Ok(Some(10))
    });
    assert_eq!(stuck.unwrap().as_deref(), Some(&10));
    assert_eq!((cached(&cache, 1), cache.stats().timed_out_loads), (Some(11), 1));
}

#[test]
fn a_waiting_thread_times_out_in_a_store_without_upkeep() {
    let store = Store::builder().maintenance(Maintenance::Manual).build();
    let cache: Numbers = Cache::builder(&store, "n").load_timeout(20 * MILLI).build();
    // On a busy machine the load can be overdue before the waiter comes, which then leads.
    while {
        cache.invalidate(&1).unwrap();
        let mut stuck = Box::pin(cache.get_or_load_async(&1, std::future::pending::<Row>()));
        _ = stuck.as_mut().now_or_never();
        !matches!(ask(&cache, 1, Ok(None)), Err(LoadError::TimedOut { .. }))
    } {}
}

#[test]
fn the_breaker_opens_on_failures_in_a_row_and_tries_one_load_each_pause() {
    let (cache, _, clock) = setup(|cache| cache.circuit_breaker(2, MINUTE));
    let refusal = |key| match ask(&cache, key, Ok(None)) {
        Err(LoadError::CircuitOpen { retry_after, .. }) => Some(retry_after),
        _ => None,
    };
    assert!(ask(&cache, 1, down()).is_err());
    assert_eq!(load(&cache, 2, 20), Some(20));
    for _ in 0..2 {
        assert!(ask(&cache, 1, down()).unwrap_err().loader_error().is_some());
    }
    clock.advance(SECOND);
    assert_eq!((refusal(1), load(&cache, 2, 21)), (Some(59 * SECOND), Some(20)));

    clock.advance(59 * SECOND);
    let trial = Call::pending(&cache, 1);
    assert_eq!(refusal(3), Some(MINUTE));
    assert!(trial.finish(down()).is_err());
    clock.advance(MINUTE);
    drop(Call::pending(&cache, 1));
    clock.advance(MINUTE);
    assert_eq!([load(&cache, 1, 10), load(&cache, 3, 30)], [Some(10), Some(30)]);
    assert_eq!((cache.stats().failed_loads, cache.stats().refused_loads), (4, 2));
}

#[test]
fn a_timeout_is_one_failure_however_many_wait() {
    let (cache, _, clock) = setup(|cache| cache.load_timeout(SECOND).circuit_breaker(2, MINUTE));
    for _ in 0..2 {
        let mut calls = [1; 5].map(|key| Call::pending(&cache, key));
        clock.advance(SECOND);
        assert!(calls.iter_mut().rev().all(|call| is_timeout(call.poll())));
    }
    assert!(matches!(ask(&cache, 1, Ok(None)), Err(LoadError::CircuitOpen { .. })));
}

#[test]
fn those_in_line_do_not_reach_a_source_that_has_failed_meanwhile() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(1).circuit_breaker(1, MINUTE));
    let [first, second] = [1, 2].map(|key| Call::pending(&cache, key));
    assert!(first.finish(down()).is_err());
    assert!(matches!(second.finish(Ok(None)), Err(LoadError::CircuitOpen { .. })));
}

#[test]
fn a_failure_gives_the_old_value_and_then_the_default() {
    let (cache, _, clock) = setup(|cache| {
        cache.ttl(SECOND).stale_on_error(MINUTE).default_on_error(0).circuit_breaker(1, 9 * MINUTE)
    });
    load(&cache, 1, 10);
    clock.advance(MINUTE + SECOND - MILLI);
    assert_eq!(ask(&cache, 1, down()).unwrap(), Some(10));
    assert_eq!(load(&cache, 1, 11), Some(10));
    clock.advance(MILLI);
    assert_eq!([load(&cache, 1, 11), cached(&cache, 1)], [Some(0), None]);
    assert_eq!((cache.stats().stale_answers, cache.stats().default_answers), (2, 1));
}

#[test]
fn an_invalidated_value_is_not_served_on_a_failure() {
    let (cache, _, clock) = setup(|cache| cache.ttl(SECOND).stale_on_error(MINUTE));
    load(&cache, 1, 10);
    clock.advance(SECOND);
    let reload = Call::pending(&cache, 1);
    cache.invalidate(&1).unwrap();
    assert!(reload.finish(down()).is_err());
}

#[test]
fn a_late_failure_or_timeout_does_not_reopen_a_breaker_that_has_closed() {
    let (cache, _, clock) = setup(|cache| cache.circuit_breaker(1, MILLI).load_timeout(SECOND));
    let [failing, mut stuck] = [1, 2].map(|key| Call::pending(&cache, key));
    assert!(ask(&cache, 3, down()).is_err());
    clock.advance(MILLI);
    assert_eq!(load(&cache, 3, 30), Some(30));
    assert!(failing.finish(down()).is_err());
    assert_eq!(load(&cache, 4, 40), Some(40));
    clock.advance(SECOND);
    assert!(is_timeout(stuck.poll()));
    assert_eq!(load(&cache, 5, 50), Some(50));

    assert!(ask(&cache, 6, down()).is_err());
    assert!(matches!(ask(&cache, 6, Ok(None)), Err(LoadError::CircuitOpen { .. })));
}
