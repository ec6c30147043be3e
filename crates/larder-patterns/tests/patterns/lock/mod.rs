//! `Lock`.

mod contention;
mod durable;
mod fencing;
mod model;
mod waiting;

use larder::{ErrorKind, Eviction, Maintenance, ManualClock, Result, Store};
use larder_patterns::{Lock, LockBuilder};
use std::time::Duration;

const MILLI: Duration = Duration::from_millis(1);
const LEASE: Duration = Duration::from_secs(30);

fn builder_with_clock() -> (LockBuilder, Store, ManualClock) {
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).build();
    (Lock::builder(&store, "job").lease(LEASE), store, clock)
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

fn is_busy(lock: &Lock) -> bool {
    kind(lock.try_acquire()) == Some(ErrorKind::Busy)
}

#[test]
fn the_watchdog_renews_until_the_lease_is_dropped() -> Result<()> {
    let (builder, _, clock) = builder_with_clock();
    let lock = builder.build();
    let lease = lock.try_acquire()?;
    clock.advance(20 * LEASE);
    assert!(lease.is_held() && is_busy(&lock));
    drop(lease);
    assert!(lock.try_acquire()?.release()?);
    Ok(())
}

#[test]
fn a_release_before_the_watchdog_starts_leaves_the_lock_free() -> Result<()> {
    let (builder, store, clock) = builder_with_clock();
    let lock = builder.build();
    let pending = store.transact(|tx| lock.within(tx).try_acquire())?;
    assert!(store.key("larder:lock:job:v1").delete()?);
    assert_eq!(kind(pending.confirm()), Some(ErrorKind::LeaseLost));
    assert!(lock.try_acquire()?.release()?);
    let idle = store.digest();
    clock.advance(5 * LEASE);
    assert_eq!(store.digest(), idle);
    assert!(!is_busy(&lock));
    Ok(())
}

#[test]
fn a_watchdog_that_comes_too_late_does_not_take_the_lock_back() -> Result<()> {
    let store = Store::builder().maintenance(Maintenance::Manual).build();
    let late = Lock::builder(&store, "job").lease(MILLI).build().try_acquire()?;
    late.lost().wait()?;
    let next = Lock::builder(&store, "job").lease(100 * LEASE).build().try_acquire()?;
    while store.tick(LEASE).has_more() {}
    assert!(!late.is_held() && next.is_held());
    assert_eq!(kind(late.renew()), Some(ErrorKind::LeaseLost));
    Ok(())
}

#[test]
fn bad_settings_are_named_by_every_use() {
    let (builder, store, _) = builder_with_clock();
    let cases = [
        (builder.clone().lease(Duration::ZERO), "lease"),
        (builder.clone().lease(Duration::MAX), "lease"),
        (builder.clone().permits(0), "permits"),
        (builder.clone().permits(u64::MAX), "permits"),
        (builder.clone().owner(""), "owner"),
        (builder.clone().owner([0; 1_025]), "owner"),
    ];
    for (builder, cause) in cases {
        let lock = builder.fair().build();
        for error in [lock.try_acquire().unwrap_err(), lock.acquire().wait().unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    let long = Lock::builder(&store, vec![b'x'; 2 << 20]).build();
    assert_eq!(kind(long.try_acquire()), Some(ErrorKind::TooLarge));
    assert!(store.is_empty());
}

#[test]
fn an_owner_cannot_pose_as_another() -> Result<()> {
    let (builder, ..) = builder_with_clock();
    let _held = builder.clone().owner("a:b").build().try_acquire()?;
    for owner in ["a", "a:", "a%3Ab", "a:b:"] {
        assert!(is_busy(&builder.clone().owner(owner).build()), "{owner}");
    }
    Ok(())
}

#[test]
fn idle_locks_leave_only_the_two_fencing_keys() -> Result<()> {
    let (_, store, clock) = builder_with_clock();
    for order in 0..50 {
        let builder = Lock::builder(&store, ("order", order)).lease(LEASE).renew(false);
        assert!(builder.clone().fair().build().acquire().wait()?.release()?);
        std::mem::forget(builder.shared().build().try_acquire()?);
    }
    clock.advance(LEASE);
    while store.tick(LEASE).has_more() {}
    assert_eq!(store.len(), 0);
    Ok(())
}

#[test]
fn a_full_store_does_not_evict_a_lock() -> Result<()> {
    let store = Store::builder().max_keys(8).eviction(Eviction::AnyKey).build();
    let lease = Lock::builder(&store, "job").build().try_acquire()?;
    (0..500).try_for_each(|key| store.string(key).set("filler"))?;
    assert!(lease.is_held());
    Ok(())
}

#[test]
fn fencing_tokens_grow_even_when_the_store_is_emptied() -> Result<()> {
    let (builder, store, clock) = builder_with_clock();
    let lock = builder.build();
    let before = lock.try_acquire()?.fencing_token();
    clock.advance(MILLI);
    store.clear()?;
    assert!(lock.try_acquire()?.fencing_token() > before);
    Ok(())
}

#[test]
fn a_transaction_takes_and_releases_the_lock_only_if_it_commits() -> Result<()> {
    let (builder, store, clock) = builder_with_clock();
    let lock = builder.build();
    let failed = store.transact(|tx| {
        let _pending = lock.within(tx).try_acquire()?;
        tx.counter("stock").take(1)
    });
    assert_eq!(kind(failed), Some(ErrorKind::Insufficient));
    assert!(store.is_empty());

    let lease = store.transact(|tx| lock.within(tx).try_acquire())?.confirm()?;
    let failed = store.transact(|tx| {
        lock.within(tx).release(&lease)?;
        tx.counter("stock").take(1)
    });
    assert_eq!(kind(failed), Some(ErrorKind::Insufficient));
    clock.advance(3 * LEASE);
    store.transact(|tx| lock.within(tx).release(&lease))?;
    assert!(!lease.is_held() && !is_busy(&lock));
    Ok(())
}

#[test]
fn a_guarded_write_is_refused_to_a_lapsed_or_foreign_lease() -> Result<()> {
    let (builder, store, clock) = builder_with_clock();
    let lock = builder.renew(false).build();
    let pay = |lease| {
        store.transact(|tx| {
            tx.counter("paid").incr(1)?;
            lock.within(tx).ensure_held(lease)
        })
    };
    let (lease, foreign) = (lock.try_acquire()?, Lock::builder(&store, "x").build().try_acquire()?);
    pay(&lease)?;
    assert_eq!(kind(pay(&foreign)), Some(ErrorKind::LeaseLost));
    clock.advance(LEASE);
    assert_eq!(kind(pay(&lease)), Some(ErrorKind::LeaseLost));
    assert_eq!(kind(lock.within(&store).release(&lease)), Some(ErrorKind::LeaseLost));
    assert_eq!(store.counter("paid").get()?, 1);
    Ok(())
}

#[test]
fn a_lease_dropped_inside_a_transaction_is_released_by_upkeep() -> Result<()> {
    let (builder, store, clock) = builder_with_clock();
    let lock = builder.build();
    let lease = lock.try_acquire()?;
    store.transact_on(larder::AllKeys, move |tx| {
        drop(lease);
        tx.counter("paid").incr(1)
    })?;
    clock.advance(Duration::ZERO);
    assert!(!is_busy(&lock));
    Ok(())
}

#[test]
fn leases_and_waits_end_with_the_store() -> Result<()> {
    let store = Store::new();
    let (lock, weak) = (Lock::builder(&store, "job").fair().build(), store.downgrade());
    let lease = lock.try_acquire()?;
    let (acquire, lost) = (lock.acquire(), lease.lost());
    let waiters =
        [std::thread::spawn(|| kind(acquire.wait())), std::thread::spawn(|| kind(lost.wait()))];
    store.wait_for(|tx| Ok((tx.zset("larder:lock:job:v1").len()? == 2).then_some(()))).wait()?;
    drop((lock, store));
    for waiter in waiters {
        assert_eq!(waiter.join().unwrap(), Some(ErrorKind::Closed));
    }
    assert!(weak.upgrade().is_none() && !lease.is_held());
    for outcome in [lease.lost().wait(), lease.renew(), lease.release().map(drop)] {
        assert_eq!(kind(outcome), Some(ErrorKind::Closed));
    }
    Ok(())
}
