//! Locks through a restart and a crash.

use super::{LEASE, is_busy, kind};
use anyhow::Result;
use larder::{ErrorKind, ManualClock, Store};
use larder_patterns::Lock;
use larder_persist::simulation::{self, SimulatedDisk, Step};
use larder_persist::{Durability, Durable};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

fn open(disk: &SimulatedDisk, clock: &ManualClock) -> Result<Durable> {
    Ok(simulation::open(Durable::builder().store(Store::builder().clock(clock.clone())), disk)?)
}

#[test]
fn a_lease_from_before_a_restart_runs_its_course_and_lets_its_owner_in() -> Result<()> {
    let (disk, clock) = (SimulatedDisk::new(1), ManualClock::new());
    let db = open(&disk, &clock)?;
    let old = Lock::builder(db.store(), "job").lease(LEASE).owner("ann").build().try_acquire()?;
    db.close()?;

    let db = open(&disk, &clock)?;
    let builder = Lock::builder(db.store(), "job");
    assert!(is_busy(&builder.clone().build()));
    let again = builder.clone().owner("ann").build().try_acquire()?.fencing_token();
    assert_eq!(again, old.fencing_token());
    clock.advance(LEASE);
    assert!(builder.build().try_acquire()?.fencing_token() > again);
    Ok(())
}

#[test]
fn no_fencing_token_repeats_after_a_power_loss() -> Result<()> {
    // The clock stands still, so only the reservation can keep the tokens apart.
    let (mut disk, clock, mut last) = (SimulatedDisk::new(2), ManualClock::new(), 0);
    for life in 0..12 {
        let db = open(&disk, &clock)?;
        let lock = Lock::builder(db.store(), life).build();
        for _ in 0..3 {
            let lease = match life % 3 {
                0 => lock.try_acquire()?,
                1 => lock.acquire().wait()?,
                _ => db.store().transact(|tx| lock.within(tx).try_acquire())?.confirm()?,
            };
            assert!(lease.fencing_token() > last, "in life {life}");
            last = lease.fencing_token();
        }
        disk = disk.after_power_loss();
    }
    Ok(())
}

#[test]
fn a_token_that_cannot_be_made_durable_is_not_handed_out() -> Result<()> {
    let disk = SimulatedDisk::new(3);
    let db = open(&disk, &ManualClock::new())?;
    disk.fail_when(|_| true);
    let lock = Lock::builder(db.store(), "job").build();
    assert_eq!(kind(lock.acquire().wait()), Some(ErrorKind::NotDurable));
    Ok(())
}

#[test]
fn a_thousand_short_leases_stay_held_on_a_slow_disk() -> Result<()> {
    const SYNC: Duration = Duration::from_millis(10);
    const SHORT: Duration = Duration::from_secs(3);
    let (disk, clock) = (SimulatedDisk::new(4), ManualClock::new());
    let settings = Durable::builder().store(Store::builder().clock(clock.clone()));
    let db = simulation::open(settings.durability(Durability::EveryWrite), &disk)?;
    let lock = |number| Lock::builder(db.store(), number).lease(SHORT).build();
    let leases = (0..1_000).map(|number| lock(number).try_acquire());
    let leases = leases.collect::<larder::Result<Vec<_>>>()?;

    let syncs = Arc::new(AtomicU32::new(0));
    let counted = syncs.clone();
    disk.fail_when(move |step| {
        counted.fetch_add(matches!(step, Step::Sync).into(), Ordering::Relaxed);
        false
    });
    for _ in 0..4 {
        clock.advance(SHORT / 3);
        let spent = syncs.swap(0, Ordering::Relaxed) * SYNC;
        assert!(spent < SHORT / 3, "a round of renewals waited {spent:?} for the disk");
    }
    assert!(leases.iter().all(|lease| lease.is_held()));

    db.sync()?;
    let after_crash = open(&disk.after_power_loss(), &clock)?;
    assert!(is_busy(&Lock::builder(after_crash.store(), 999).build()), "renewals are logged");
    db.close()?;
    Ok(())
}

#[test]
fn the_next_waiter_is_woken_before_a_grant_is_synced() -> Result<()> {
    use futures_util::FutureExt;
    use futures_util::task::{ArcWake, waker};
    struct Woken(AtomicU32);
    impl ArcWake for Woken {
        fn wake_by_ref(woken: &Arc<Self>) {
            woken.0.fetch_add(1, Ordering::Relaxed);
        }
    }
    let disk = SimulatedDisk::new(5);
    let settings = Durable::builder().store(Store::builder().clock(ManualClock::new()));
    let db = simulation::open(settings.durability(Durability::EveryWrite), &disk)?;
    let builder = Lock::builder(db.store(), "job");
    let (writer, reader) = (builder.clone().build().try_acquire()?, builder.shared().build());
    let mut waits = [(); 3].map(|()| reader.acquire());
    let woken = [(); 3].map(|()| Arc::new(Woken(AtomicU32::new(0))));
    for (wait, woken) in waits.iter_mut().zip(&woken) {
        let waker = waker(woken.clone());
        assert!(wait.poll_unpin(&mut std::task::Context::from_waker(&waker)).is_pending());
    }
    drop(writer);
    let second = woken[1].clone();
    assert_eq!(second.0.load(Ordering::Relaxed), 0);
    disk.fail_when(move |_| second.0.load(Ordering::Relaxed) == 0);
    assert!((&mut waits[0]).now_or_never().expect("the lock is free")?.is_held());
    Ok(())
}
