//! `acquire` and `lost`, polled by hand.

use super::{LEASE, MILLI, builder_with_clock, is_busy};
use futures_util::FutureExt;
use larder::Result;
use std::time::Duration;

fn poll<T>(wait: &mut (impl Future<Output = Result<T>> + Unpin)) -> Option<T> {
    wait.now_or_never().map(Result::unwrap)
}

#[test]
fn a_waiter_takes_over_when_the_lease_runs_out_and_the_holder_hears_of_it() -> Result<()> {
    let (builder, _, clock) = builder_with_clock();
    let lock = builder.renew(false).build();
    let lease = lock.try_acquire()?;
    let (mut waiter, mut lost) = (lock.acquire().timeout(Duration::MAX), lease.lost());
    clock.advance(LEASE - MILLI);
    assert!(poll(&mut waiter).is_none() && poll(&mut lost).is_none());
    clock.advance(MILLI);
    assert!(poll(&mut lost).is_some());
    assert!(poll(&mut waiter).flatten().unwrap().is_held());
    Ok(())
}

#[test]
fn a_waiter_that_times_out_leaves_the_line() -> Result<()> {
    let (builder, _, clock) = builder_with_clock();
    let lock = builder.fair().build();
    let lease = lock.try_acquire()?;
    let mut waiter = lock.acquire().timeout(LEASE);
    assert!(poll(&mut waiter).is_none());
    clock.advance(LEASE);
    assert!(waiter.wait()?.is_none());
    drop(lease);
    assert!(!is_busy(&lock));
    Ok(())
}

#[test]
fn a_waiter_that_has_timed_out_keeps_no_one_out_before_it_is_dropped() -> Result<()> {
    let (builder, _, clock) = builder_with_clock();
    let lock = builder.fair().build();
    let lease = lock.try_acquire()?;
    let mut waiter = lock.acquire().timeout(MILLI);
    assert!(poll(&mut waiter).is_none());
    clock.advance(MILLI);
    assert!(matches!(poll(&mut waiter), Some(None)));
    drop(lease);
    assert!(!is_busy(&lock));
    Ok(())
}

#[test]
fn an_acquire_that_is_cancelled_at_any_point_keeps_no_one_out() -> Result<()> {
    let (builder, ..) = builder_with_clock();
    for lock in [builder.clone().build(), builder.fair().build()] {
        for steps in 0..4 {
            let (mut lease, mut cancelled) = (Some(lock.try_acquire()?), lock.acquire());
            let mut next = lock.acquire();
            if steps > 0 {
                assert!(poll(&mut cancelled).is_none());
            }
            assert!(poll(&mut next).is_none());
            if steps > 1 {
                lease = None;
            }
            if steps > 2 {
                assert!(poll(&mut cancelled).is_some());
            }
            drop((cancelled, lease));
            assert!(poll(&mut next).is_some(), "after {steps} steps");
        }
    }
    Ok(())
}

#[test]
fn a_place_in_line_outlasts_many_leases() -> Result<()> {
    let (builder, _, clock) = builder_with_clock();
    let lease = builder.clone().build().try_acquire()?;
    let lock = builder.fair().renew(false).build();
    let (mut first, mut second) = (lock.acquire(), lock.acquire());
    assert!(poll(&mut first).is_none() && poll(&mut second).is_none());
    // The second's arrival has woken the first, which a runtime would now poll.
    assert!(poll(&mut first).is_none());
    clock.advance(10 * LEASE);
    drop(lease);
    assert!(is_busy(&lock) && poll(&mut second).is_none());
    assert!(poll(&mut first).is_some());
    assert!(poll(&mut second).is_some());
    Ok(())
}
