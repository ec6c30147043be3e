//! What comes back after a clean stop.

use crate::support::{Outcome, noise, open, settings, small_store};
use crate::workload;
use fastrand::Rng;
use larder::{ErrorKind, ManualClock, Retention, SetOptions, Store, Ttl};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable};
use std::sync::mpsc;
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn long_histories_of_every_type_come_back_with_eviction_and_events_on() -> Outcome {
    for seed in 0..6 {
        let (clock, disk, rng) =
            (ManualClock::new(), SimulatedDisk::new(0), &mut Rng::with_seed(seed));
        let limited = small_store(&clock).max_keys(12).eviction(larder::Eviction::AnyKey);
        let store = if seed % 2 == 0 { limited } else { small_store(&clock) };
        let db = simulation::open(Durable::builder().store(store), &disk)?;
        let _events = (seed % 3 == 0).then(|| db.store().events("*").subscribe());
        for step in 1..=1_500 {
            _ = workload::commit(db.store(), rng);
            clock.advance(Duration::from_millis(rng.u64(..2) * 100));
            if step % 100 == 50 {
                db.sync()?;
                let other = Durable::builder().store(small_store(&clock).seed(step).stripes(8));
                let (back, _) = simulation::check(other, &disk.after_power_loss())?;
                back.check_invariants();
                assert_eq!(back.digest(), db.store().digest(), "seed {seed}, step {step}");
            } else if step % 200 == 0 {
                db.snapshot()?;
            }
        }
    }
    Ok(())
}

#[test]
fn dropping_flushes_and_later_writes_are_refused() -> Outcome {
    for durability in [Durability::EverySecond, Durability::Snapshots] {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("not/yet/there");
        let db = Durable::builder().durability(durability).open(&path)?;
        let store = db.store().clone();
        store.string("kept").set("yes")?;
        drop(db);
        assert_eq!(store.string("kept").set("no").unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(store.clear().unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(store.transact(|tx| tx.string("kept").get())?.unwrap(), "yes");
        store.sync()?;
        store.fork().string("kept").set("a fork is only in memory")?;
        assert_eq!(Durable::open(&path)?.store().digest(), store.digest());
    }
    Ok(())
}

#[test]
fn every_write_that_succeeds_while_the_store_closes_is_kept() -> Outcome {
    let dir = tempfile::tempdir()?;
    let db = Durable::builder().snapshot_after_bytes(0).open(&dir)?;
    let (store, (started, has_started)) = (db.store().clone(), mpsc::channel());
    let made = std::thread::scope(|threads| {
        let count = || {
            let counts = std::iter::from_fn(|| store.counter("hits").incr(1).ok());
            counts.inspect(|&count| _ = (count == 2_000).then(|| started.send(()))).count()
        };
        let writers = [threads.spawn(count), threads.spawn(count)];
        db.snapshot().unwrap();
        has_started.recv().unwrap();
        db.close().unwrap();
        writers.map(|writer| writer.join().unwrap())
    });
    let kept = Durable::open(&dir)?.store().counter("hits").get()?;
    assert_eq!(kept as usize, made[0] + made[1]);
    Ok(())
}

#[test]
fn a_board_keeps_its_settings_in_the_log_and_in_a_snapshot() -> Outcome {
    for takes_snapshot in [false, true] {
        let disk = SimulatedDisk::new(0);
        let db = open(&disk, Durability::EverySecond);
        db.store().board("podium").capped(3).set("ann", 1)?;
        db.store().board("laps").lowest_first().set("cheat", 1)?;
        db.store().board("laps").remove("cheat")?;
        if takes_snapshot {
            db.snapshot()?;
        }
        db.close()?;

        let db = open(&disk, Durability::EverySecond);
        let (podium, laps) = (db.store().board("podium"), db.store().board("laps"));
        podium.set_many((0..10).map(|player| (player, 5)))?;
        laps.submit("ann", 61)?;
        laps.submit("ann", 99)?;
        assert_eq!((podium.len()?, laps.score("ann")?), (3, Some(61)));
    }
    Ok(())
}

#[test]
fn a_later_arrival_ranks_behind_the_ties_from_before() -> Outcome {
    let disk = SimulatedDisk::new(0);
    for player in ["zed", "ann", "mo"] {
        let db = open(&disk, Durability::EverySecond);
        db.store().board("arena").set(player, 10)?;
        if player == "ann" {
            db.snapshot()?;
        }
    }
    let top = open(&disk, Durability::EverySecond).store().board("arena").top(3)?;
    assert_eq!(
        Vec::from_iter(top.iter().map(|row| row.member.as_str())),
        ["zed", "ann", "mo"].map(Some)
    );
    Ok(())
}

#[test]
fn what_expired_while_the_program_was_down_is_gone() -> Outcome {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(0));
    let db = simulation::open(settings(&clock), &disk)?;
    db.store().string("short").set_with("v", MINUTE)?;
    db.store().hash("renewed").set_with("field", "v", MINUTE)?;
    db.store().hash("renewed").expire_field("field", 3 * MINUTE)?;
    db.close()?;
    clock.advance(2 * MINUTE);
    let db = simulation::open(settings(&clock), &disk)?;
    assert_eq!(db.store().len(), 1);
    assert_eq!(db.store().hash("renewed").field_ttl("field")?, Ttl::In(MINUTE));
    Ok(())
}

#[test]
fn data_beyond_the_limit_loses_only_what_may_be_evicted() -> Outcome {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(0));
    let db = simulation::open(settings(&clock), &disk)?;
    for id in 0..50 {
        db.store().string(("session", id)).set("v")?;
        db.store()
            .string(("page", id))
            .set_with("v", SetOptions::new().retention(Retention::Evictable))?;
    }
    db.close()?;
    let db = simulation::open(Durable::builder().store(small_store(&clock).max_keys(10)), &disk)?;
    assert_eq!((db.store().len(), db.store().scan("session:*").count()), (50, 50));
    assert_eq!(db.store().string("more").set("v").unwrap_err().kind(), ErrorKind::OutOfMemory);
    db.close()?;
    assert_eq!(open(&disk, Durability::EverySecond).store().len(), 50, "the evicted never return");
    Ok(())
}

#[test]
fn the_log_grows_by_the_change_and_not_by_the_value_or_the_key() -> Outcome {
    let db = open(&SimulatedDisk::new(0), Durability::EverySecond);
    let key = "k".repeat(10_000);
    db.store().set(&key).add_many(0..1_000)?;
    assert!(db.health().unsynced_bytes < 20_000);
    db.store().key(&key).rename("big")?;
    db.sync()?;
    db.store().key("big").copy_to("copy")?;
    db.store().set("big").add("one more")?;
    assert!(db.health().unsynced_bytes < 50);
    Ok(())
}

#[test]
fn snapshots_keep_the_files_within_a_small_multiple_of_the_data() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = simulation::open(settings(&ManualClock::new()).snapshot_after_bytes(1_000), &disk)?;
    let size_after_upkeep = || {
        simulation::write_log(&db).unwrap();
        if simulation::is_snapshot_due(&db) {
            db.snapshot().unwrap();
        }
        disk.files().iter().map(|(_, bytes)| bytes.len()).sum::<usize>()
    };
    for write in 0..500 {
        db.store().string(write % 20).set(noise(500, write))?;
        assert!(size_after_upkeep() < 4 * 20 * 500);
    }
    db.snapshot()?;
    assert!(!simulation::is_snapshot_due(&db));
    db.store().clear()?;
    assert!(size_after_upkeep() < 1_000);
    Ok(())
}

#[test]
fn without_a_log_a_changed_store_is_saved_at_each_interval() -> Outcome {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(0));
    let settings = settings(&clock).durability(Durability::Snapshots).snapshot_interval(MINUTE);
    let db = simulation::open(settings, &disk)?;
    db.store().string("k").set("v")?;
    assert!(!simulation::is_snapshot_due(&db));
    clock.advance(MINUTE);
    assert!(simulation::is_snapshot_due(&db));
    db.store().sync()?;
    assert_eq!((db.health().last_snapshot, db.health().log_bytes), (Some(clock.now()), 0));
    clock.advance(MINUTE);
    assert!(!simulation::is_snapshot_due(&db));
    Ok(())
}

#[test]
fn recovery_reports_its_progress_and_what_it_replayed() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    db.store().set_many((0..30).map(|key| (key, noise(10_000 * key as usize, key))))?;
    db.snapshot()?;
    (0..5).try_for_each(|key| db.store().counter(("hits", key)).set(1))?;
    let digest = db.store().digest();
    db.close()?;
    let (sender, reports) = mpsc::channel();
    let settings = Durable::builder().on_progress(move |progress| sender.send(progress).unwrap());
    let db = simulation::open(settings, &disk)?;
    assert_eq!(db.store().digest(), digest);
    let recovery = db.recovery();
    assert_eq!((recovery.snapshot_keys, recovery.log_changes), (30, 5));
    assert!(recovery.torn_tail.is_none());
    let reports = Vec::from_iter(reports);
    assert!(reports.len() >= 7 && reports.is_sorted_by_key(|progress| progress.done_bytes));
    assert!(reports.last().is_some_and(|last| last.done_bytes == last.total_bytes));
    Ok(())
}

#[test]
#[should_panic(expected = "inside")]
fn syncing_inside_a_transaction_panics_instead_of_deadlocking() {
    let db = open(&SimulatedDisk::new(0), Durability::EverySecond);
    _ = Store::transact(db.store(), |_| Ok(db.sync()));
}
