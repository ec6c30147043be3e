//! What the operating system does with a store: ending its process, and showing its files to others.

use crate::support::{Outcome, open};
use larder_persist::simulation::{self, SimulatedDisk, Step};
use larder_persist::{Durability, Durable};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::{env, process, thread};

#[test]
fn acknowledged_writes_outlive_the_process() -> Outcome {
    const WRITES: usize = 20_000;
    if let Ok(dir) = env::var("WRITE_AND_EXIT") {
        let db = Durable::open(dir)?;
        (0..WRITES).try_for_each(|number| db.store().string(number).set("v"))?;
        process::exit(0);
    }
    let dir = tempfile::tempdir()?;
    let mut child = process::Command::new(env::current_exe()?);
    child.arg("acknowledged_writes_outlive_the_process").env("WRITE_AND_EXIT", dir.path());
    assert!(child.output()?.status.success());
    let db = Durable::open(&dir)?;
    assert_eq!(db.store().len(), WRITES);
    assert!(db.recovery().torn_tail.is_none());
    Ok(())
}

#[test]
fn each_of_many_writers_is_answered_only_once_its_write_would_outlive_a_kill() {
    // The seed decides whether the disk can map a file.
    for seed in 0..4 {
        let disk = SimulatedDisk::new(seed);
        let db = open(&disk, Durability::EverySecond);
        let write = |writer: u8| {
            for count in 1..=15 {
                db.store().counter(writer).set(count).unwrap();
                let killed = open(&disk.after_kill(), Durability::EverySecond);
                assert_eq!(killed.store().counter(writer).get(), Ok(count));
            }
        };
        thread::scope(|threads| {
            (0..4).for_each(|writer| _ = threads.spawn(move || write(writer)));
            (0..3).for_each(|_| db.snapshot().and_then(|()| db.sync()).unwrap());
        });
    }
}

#[test]
fn a_mapped_log_saves_most_system_calls_and_is_cut_at_closing() -> Outcome {
    let calls_with = |seed| -> Outcome<usize> {
        let (disk, calls) = (SimulatedDisk::new(seed), Arc::new(AtomicUsize::new(0)));
        let (db, counted) = (open(&disk, Durability::EverySecond), calls.clone());
        disk.fail_when(move |step| {
            counted.fetch_add((step == Step::Write).into(), Ordering::Relaxed);
            false
        });
        (0..100).try_for_each(|number| db.store().counter("n").set(number))?;
        let (calls, log_bytes) = (calls.load(Ordering::Relaxed), db.health().log_bytes);
        db.close()?;
        assert_eq!(disk.files()[0].1.len() as u64, log_bytes);
        Ok(calls)
    };
    let calls = (0..8).map(calls_with).collect::<Outcome<Vec<_>>>()?;
    assert!(calls.contains(&100) && calls.iter().any(|&calls| calls < 20), "{calls:?}");
    Ok(())
}

#[test]
fn a_write_during_a_snapshot_waits_for_no_sync() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    let (sender, steps) = mpsc::channel();
    simulation::snapshot(&db, || {
        disk.fail_when(move |step| sender.send(step).is_err());
        db.store().string("k").set("v").unwrap();
        assert!(steps.try_iter().all(|step| step == Step::Write));
        assert_eq!(open(&disk.after_kill(), Durability::EverySecond).store().len(), 1);
    })?;
    Ok(())
}

#[test]
#[cfg(unix)]
fn only_the_owner_can_read_a_store() -> Outcome {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let existing = tempfile::tempdir()?;
    fs::set_permissions(&existing, fs::Permissions::from_mode(0o755))?;
    let parent = tempfile::tempdir()?;
    let (made, salvaged) = (parent.path().join("made"), parent.path().join("salvaged"));
    for dir in [existing.path(), &made] {
        Durable::open(dir)?.snapshot()?;
    }
    Durable::builder().salvage(&made, &salvaged)?;
    for (dir, expected) in [(existing.path(), 0o755), (&made, 0o700), (&salvaged, 0o700)] {
        assert_eq!(mode(dir), expected);
        let files = Vec::from_iter(fs::read_dir(dir)?.map(|file| mode(&file.unwrap().path())));
        assert!(files.len() >= 3 && files.iter().all(|&mode| mode == 0o600), "{files:?}");
    }
    Ok(())
}
