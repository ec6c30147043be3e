//! Openings during which a read fails.

use crate::disk::{Call, HookedDisk, SimulatedDisk};
use crate::{Durable, DurableBuilder, ErrorKind, Result, simulation};
use larder::{ManualClock, Store};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

type Files = Vec<(String, Vec<u8>)>;

fn settings() -> DurableBuilder {
    Durable::builder().store(Store::builder().stripes(1).clock(ManualClock::new()))
}

/// A snapshot and two logs, of which the second has not been synced. The first can be cut at the
/// length that comes with them.
fn killed_during_a_snapshot() -> Result<(Files, usize)> {
    let disk = SimulatedDisk::new(0);
    let db = simulation::open(settings(), &disk)?;
    let push = |item| _ = db.store().list("steps").push_back(item).unwrap();
    push("snapshot");
    db.snapshot()?;
    push("first log");
    let (cut, mut files) = (db.health().log_bytes as usize, Vec::new());
    push("its end");
    simulation::snapshot(&db, || {
        push("second log");
        files = disk.files();
    })?;
    Ok((files, cut))
}

/// A disk whose read number `failing` fails, and a way to ask whether it has come to that.
fn hiccupping(files: &Files, failing: usize) -> (HookedDisk, impl Fn() -> bool + use<>) {
    let disk = HookedDisk::new(SimulatedDisk::holding(files.clone(), 0));
    let looks = Arc::new(AtomicUsize::new(0));
    let counted = looks.clone();
    disk.after(move |call| {
        let fails = call == Call::Look && counted.fetch_add(1, SeqCst) == failing;
        if fails { Err(io::Error::other("the disk hiccupped")) } else { Ok(()) }
    });
    (disk, move || looks.load(SeqCst) > failing)
}

/// Fails each read of an opening in turn.
fn assert_no_failed_read_changes(files: &Files, expected: &[&str]) {
    for failing in 0.. {
        let (disk, has_failed) = hiccupping(files, failing);
        let db = settings().open_without_threads(disk.clone()).unwrap_or_else(|error| {
            assert_eq!(error.kind(), ErrorKind::Io, "read {failing}: {error}");
            simulation::open(settings(), &disk.inner).unwrap()
        });
        assert_eq!(db.store().list("steps").range(..).unwrap(), expected, "read {failing}");
        if !has_failed() {
            assert!(failing > 20);
            return;
        }
    }
}

/// A snapshot of ten keys that is large enough for several threads to load it.
fn large_snapshot() -> Result<Files> {
    let (disk, mut noise) = (SimulatedDisk::new(0), vec![0; 120_000]);
    let db = simulation::open(settings(), &disk)?;
    for key in 0..10 {
        fastrand::Rng::with_seed(key).fill(&mut noise);
        db.store().string(key).set(&noise).unwrap();
    }
    db.snapshot()?;
    Ok(disk.files())
}

#[test]
fn a_read_that_fails_in_a_snapshot_is_not_taken_for_damage() -> Result<()> {
    let files = large_snapshot()?;
    for failing in (100..9_000).step_by(300) {
        let error = Durable::builder().check_disk(hiccupping(&files, failing).0).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io, "{error}");
    }
    Ok(())
}

#[test]
fn a_salvage_goes_on_after_a_read_that_fails_but_not_without_a_file_that_is_there() -> Result<()> {
    let salvage = |disk| settings().salvage_disk(disk, HookedDisk::new(SimulatedDisk::new(1)));
    let report = salvage(hiccupping(&large_snapshot()?, 1_000).0)?;
    assert!(report.keys >= 7 && report.losses.len() == 1, "{report:?}");

    let (files, _) = killed_during_a_snapshot()?;
    let errors = (0..20).filter_map(|failing| salvage(hiccupping(&files, failing).0).err());
    let unopened = errors.filter(|error| error.to_string().contains("open"));
    assert_eq!(unopened.count(), 6, "each of three files is opened and measured");
    Ok(())
}

#[test]
fn a_read_that_fails_loses_no_log() -> Result<()> {
    let (files, _) = killed_during_a_snapshot()?;
    assert_no_failed_read_changes(&files, &["snapshot", "first log", "its end", "second log"]);
    Ok(())
}

#[test]
fn a_read_that_fails_replays_no_log_across_a_gap() -> Result<()> {
    let (mut files, cut) = killed_during_a_snapshot()?;
    files[0].1.truncate(cut);
    assert_no_failed_read_changes(&files, &["snapshot", "first log"]);
    Ok(())
}
