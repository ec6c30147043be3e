//! Locks through a restart and a crash.

use super::{LEASE, is_busy, kind};
use anyhow::Result;
use larder::{ErrorKind, ManualClock, Store};
use larder_patterns::Lock;
use larder_persist::Durable;
use larder_persist::simulation::{self, SimulatedDisk};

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
