//! A disk that is full, slow or failing.

use crate::support::{Outcome, noise, open, settings};
use larder::{ErrorKind, ManualClock};
use larder_persist::Durability;
use larder_persist::simulation::{self, SimulatedDisk, Step};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

#[test]
fn on_a_full_disk_reads_go_on_and_writes_wait_for_room() -> Outcome {
    for durability in [Durability::EveryWrite, Durability::EverySecond, Durability::Snapshots] {
        let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(0));
        let db = simulation::open(settings(&clock).durability(durability), &disk)?;
        let store = db.store();
        store.hash("user").set("name", "ann")?;
        store.hash("user").set_with("code", 1234, Duration::from_secs(1))?;
        db.sync()?;

        disk.set_capacity(1_000);
        let unlucky = store.string("big").set(noise(2_000, 0)).and_then(|()| store.sync());
        assert_eq!(unlucky.unwrap_err().kind(), ErrorKind::NotDurable);
        let refused = store.transact(|tx| tx.counter("hits").incr(1)).unwrap_err();
        assert_eq!((refused.kind(), store.counter("hits").get()?), (ErrorKind::ReadOnly, 0));
        clock.advance(Duration::from_secs(1));
        assert_eq!(store.hash("user").len()?, 1);
        assert!(simulation::is_snapshot_due(&db) && db.snapshot().is_err());
        let health = db.health();
        assert!(health.refuses_writes && health.unsynced_bytes > 2_000);
        assert_eq!(health.last_error.unwrap().io_kind(), Some(io::ErrorKind::StorageFull));

        disk.set_capacity(10_000);
        db.snapshot()?;
        store.counter("hits").incr(1)?;
        db.sync()?;
        assert!(db.health().last_error.is_none());
        assert_eq!(open(&disk.after_power_loss(), durability).store().digest(), store.digest());
    }
    Ok(())
}

#[test]
fn a_full_disk_still_opens_for_reading() -> Outcome {
    let disk = SimulatedDisk::new(0);
    open(&disk, Durability::Snapshots).store().string("k").set("v")?;
    disk.set_capacity(0);
    let db = open(&disk, Durability::EverySecond);
    assert!(db.health().refuses_writes && db.store().key("k").exists()?);
    disk.set_capacity(usize::MAX);
    db.snapshot()?;
    Ok(db.store().string("k").set("again")?)
}

#[test]
fn a_snapshot_that_fails_leaves_the_log_working() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    db.store().string("big").set(noise(2_000, 0))?;
    disk.set_capacity(3_000);
    assert!(db.snapshot().is_err());
    db.store().string("small").set("v")?;
    assert!(db.health().last_error.is_some() && simulation::is_snapshot_due(&db));
    assert_eq!(open(&disk.after_power_loss(), Durability::EverySecond).store().len(), 2);
    Ok(())
}

#[test]
fn one_failed_write_at_the_start_of_a_snapshot_loses_nothing_that_is_acknowledged() -> Outcome {
    for failing in 1..=6 {
        let (disk, mut writes) = (SimulatedDisk::new(failing), 0);
        let db = open(&disk, Durability::EveryWrite);
        let counter = db.store().counter("n");
        counter.set(1)?;
        disk.fail_when(move |step| {
            writes += u64::from(step == Step::Write);
            step == Step::Write && writes == failing
        });
        _ = simulation::snapshot(&db, || {
            let acknowledged = (2..4).take_while(|&n| counter.set(n).is_ok()).last().unwrap_or(1);
            let reopened = open(&disk.after_power_loss(), Durability::EveryWrite);
            assert!(reopened.store().counter("n").get().unwrap() >= acknowledged, "{failing}");
        });
    }
    Ok(())
}

#[test]
fn a_log_whose_sync_failed_is_never_written_again() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    disk.fail_when(|step| step == Step::Sync);
    assert_eq!(db.store().string("k").set("v").unwrap_err().kind(), ErrorKind::NotDurable);
    disk.fail_when(|_| false);
    let files = disk.files();
    assert!(db.sync().is_err() && db.store().string("other").set("v").is_err());
    assert_eq!(disk.files(), files);
    db.close()?;
    assert!(open(&disk.after_power_loss(), Durability::EverySecond).store().key("k").exists()?);
    Ok(())
}

/// Gives a message when `disk` next makes `step`.
fn watch(disk: &SimulatedDisk, step: Step) -> mpsc::Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    disk.fail_when(move |made| {
        _ = (made == step).then(|| sender.send(()));
        false
    });
    receiver
}

#[test]
fn the_threads_sync_and_recover_by_themselves() -> Outcome {
    const PATIENCE: Duration = Duration::from_secs(60);
    let disk = SimulatedDisk::new(0);
    let db = simulation::open_with_threads(settings(&ManualClock::new()), &disk)?;
    let synced = watch(&disk, Step::Sync);
    db.store().string("k").set("v")?;
    synced.recv_timeout(PATIENCE)?;
    assert_eq!(open(&disk.after_power_loss(), Durability::EverySecond).store().len(), 1);

    disk.fail_when(|_| true);
    let unlucky = db.store().string("k").set("lost for now").and_then(|()| db.store().sync());
    assert_eq!(unlucky.unwrap_err().kind(), ErrorKind::NotDurable);
    watch(&disk, Step::Remove).recv_timeout(PATIENCE)?;
    while db.health().refuses_writes {
        thread::yield_now();
    }
    Ok(db.store().string("k").set("again")?)
}

#[test]
fn writers_need_no_thread_to_write_the_log() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let (db, value) = (open(&disk, Durability::EverySecond), vec![7; 1 << 20]);
    (0..20).try_for_each(|_| db.store().string("k").set(&value))?;
    assert!(db.health().log_bytes >= 20 << 20 && disk.files()[0].1.len() >= 20 << 20);
    Ok(())
}

#[test]
fn each_of_many_writers_is_answered_only_once_its_write_is_synced() {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    let write = |writer: u8| {
        for count in 1..=15 {
            db.store().counter(writer).set(count).unwrap();
            let crashed = open(&disk.after_power_loss(), Durability::EverySecond);
            assert_eq!(crashed.store().counter(writer).get(), Ok(count));
        }
    };
    thread::scope(|threads| {
        (0..8).for_each(|writer| _ = threads.spawn(move || write(writer)));
        (0..3).for_each(|_| db.snapshot().unwrap());
    });
}

#[test]
fn snapshots_that_fail_again_and_again_waste_no_room() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    db.store().string("big").set(noise(20_000, 0))?;
    disk.set_capacity(30_000);
    for _ in 0..5 {
        db.store().counter("hits").incr(1)?;
        assert!(db.snapshot().is_err());
    }
    let logs = disk.files().into_iter().filter(|(name, _)| name.ends_with(".log"));
    assert_eq!(logs.map(|(_, bytes)| bytes.len() as u64).sum::<u64>(), db.health().log_bytes);
    Ok(())
}

#[test]
fn a_transaction_that_defers_its_sync_still_outlives_the_process() -> Outcome {
    for durability in [Durability::EveryWrite, Durability::EverySecond] {
        let disk = SimulatedDisk::new(0);
        let db = open(&disk, durability);
        db.store().transact(|tx| {
            tx.defer_sync();
            tx.counter("renewals").incr(1)
        })?;
        assert!(db.health().unsynced_bytes > 0);
        assert_eq!(open(&disk.after_kill(), durability).store().counter("renewals").get()?, 1);
    }
    Ok(())
}
