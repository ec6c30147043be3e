//! Openings during which a read fails.

use crate::disk::{Call, HookedDisk, SimulatedDisk};
use crate::{Durable, DurableBuilder, ErrorKind, Result, Salvage, simulation};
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
        let fails =
            matches!(call, Call::Look | Call::Read(_)) && counted.fetch_add(1, SeqCst) == failing;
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

fn salvage(disk: HookedDisk) -> Result<Salvage> {
    settings().salvage_disk(disk, HookedDisk::new(SimulatedDisk::new(1)))
}

#[test]
fn a_salvage_loses_only_the_keys_near_sectors_that_cannot_be_read() -> Result<()> {
    let disk = HookedDisk::new(SimulatedDisk::holding(large_snapshot()?, 0));
    disk.after(|call| match call {
        Call::Read(8_192..20_480) => Err(io::Error::other("a bad sector")),
        _ => Ok(()),
    });
    let report = salvage(disk)?;
    assert!(report.keys >= 7 && report.losses.len() == 1, "{report:?}");
    assert!(report.losses[0].bytes.contains(&8_192) && report.losses[0].bytes.end < 400_000);
    Ok(())
}

#[test]
fn a_salvage_fails_if_a_file_cannot_be_opened() -> Result<()> {
    let (files, mut refusals) = (killed_during_a_snapshot()?.0, 0);
    for failing in 0..100 {
        match salvage(hiccupping(&files, failing).0) {
            Ok(report) => {
                let of_data =
                    report.losses.iter().filter(|loss| !loss.path.ends_with("larder.manifest"));
                of_data.for_each(|loss| assert_eq!(loss.cause.kind(), ErrorKind::Damaged));
            }
            Err(error) => refusals += usize::from(error.to_string().contains("cannot open")),
        }
    }
    assert!(refusals >= 6, "each of three files is opened and measured");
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
