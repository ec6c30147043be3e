//! Files that are damaged, missing or someone else's.

use crate::support::{Outcome, fixture, noise, open, settings, small_store};
use crate::workload;
use fastrand::Rng;
use larder::journal::{Image, Loader};
use larder::{Digest, ManualClock, Store};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable, Error, ErrorKind, Salvage};
use std::fs;
use xxhash_rust::xxh3::xxh3_64_with_seed;

type Files = Vec<(String, Vec<u8>)>;

/// A snapshot and a log of three commits, and the state before and after each of those.
struct Sample {
    crashed: Files,
    closed: Files,
    states: Vec<Digest>,
    /// Where the records of each commit start. After the first, they begin with that of a sync.
    commit_starts: Vec<usize>,
}

const SYNC_RECORD_BYTES: usize = 17;

fn sample() -> Sample {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    db.store().hash("user").set("name", "ann").unwrap();
    db.snapshot().unwrap();
    let (mut states, mut commit_starts) = (vec![db.store().digest()], Vec::new());
    for field in 0..3 {
        commit_starts.push(db.health().log_bytes as usize);
        db.store().hash("user").set(field, "v").unwrap();
        states.push(db.store().digest());
    }
    let crashed = disk.files();
    db.close().unwrap();
    Sample { crashed, closed: disk.files(), states, commit_starts }
}

/// Each file with one bit flipped or cut short: the files, the name, the offset, and if it was cut.
fn damaged(files: &Files) -> impl Iterator<Item = (Files, &str, usize, bool)> {
    files.iter().enumerate().flat_map(move |(nth, (name, bytes))| {
        (0..bytes.len() * 9).map(move |case| {
            let (mut files, at, bit) = (files.clone(), case / 9, case % 9);
            match bit {
                8 => files[nth].1.truncate(at),
                _ => files[nth].1[at] ^= 1 << bit,
            }
            (files, name.as_str(), at, bit == 8)
        })
    })
}

/// Opens `files`. If that fails, they must be as they were.
fn try_open(files: Files) -> Result<Durable, Error> {
    let disk = SimulatedDisk::holding(files.clone(), 0);
    simulation::open(settings(&ManualClock::new()), &disk)
        .inspect_err(|_| assert_eq!(disk.files(), files))
}

fn assert_names_the_damage(error: &Error, name: &str, at: usize) {
    assert_eq!(error.kind(), ErrorKind::Damaged, "{error}");
    let offset = error.offset().unwrap();
    assert!(offset <= at as u64 && at as u64 - offset < 100, "{error}, not {at}");
    assert!(error.to_string().contains(&format!("{name}\" is damaged at byte {offset}: ")));
}

#[test]
fn after_a_clean_close_any_flipped_bit_or_cut_is_an_error() {
    for (files, name, at, _) in damaged(&sample().closed) {
        assert_names_the_damage(&try_open(files).unwrap_err(), name, at);
    }
}

#[test]
fn after_a_crash_only_what_no_later_record_vouches_for_counts_as_torn() {
    let Sample { crashed, states, commit_starts, .. } = sample();
    for (files, name, at, is_cut) in damaged(&crashed) {
        let frame = commit_starts.iter().rposition(|&start| start <= at);
        match frame.filter(|&frame| name.ends_with(".log") && (is_cut || frame == 2)) {
            None => assert_names_the_damage(&try_open(files).unwrap_err(), name, at),
            Some(frame) => {
                let db = try_open(files).unwrap();
                assert_eq!(db.store().digest(), states[frame]);
                let cut_from = db.recovery().torn_tail.as_ref().map(|tail| tail.bytes.start);
                let records = [0, SYNC_RECORD_BYTES].map(|offset| commit_starts[frame] + offset);
                let record = records[usize::from(at >= records[1])];
                assert_eq!(cut_from, (!is_cut || at != record).then_some(record as u64));
            }
        }
    }
}

#[test]
fn zeros_end_a_log_quietly_only_if_nothing_follows_them() {
    let Sample { mut crashed, states, commit_starts, .. } = sample();
    let mut torn_at = |change: &dyn Fn(&mut Vec<u8>), state: usize| {
        change(&mut crashed[0].1);
        let db = try_open(crashed.clone()).unwrap();
        assert_eq!(db.store().digest(), states[state]);
        db.recovery().torn_tail.as_ref().map(|tail| tail.bytes.start as usize)
    };
    assert_eq!(torn_at(&|log| log.extend([0; 100]), 3), None);
    assert_eq!(torn_at(&|log| log[commit_starts[2]] = 0, 2), Some(commit_starts[2]));
}

/// The search for the record of a sync reads 64 KiB at a time, so here it lies at the seam or past it.
#[test]
fn a_later_record_vouches_for_a_long_commit_too() -> Outcome {
    for len in [65_505, 65_515, 100_000] {
        let disk = SimulatedDisk::new(0);
        let db = open(&disk, Durability::EveryWrite);
        db.store().string("long").set(noise(len, 0))?;
        db.store().counter("later").set(1)?;
        let mut files = disk.files();
        files[0].1[100] ^= 1;
        assert_names_the_damage(&try_open(files).unwrap_err(), "0.log", 100);
    }
    Ok(())
}

#[test]
fn the_first_commit_after_an_opening_vouches_for_those_before_it() -> Outcome {
    let Sample { crashed, commit_starts, .. } = sample();
    let disk = SimulatedDisk::holding(crashed, 0);
    let db = open(&disk, Durability::EveryWrite);
    db.store().counter("later").set(1)?;
    let (mut files, at) = (disk.files(), commit_starts[2] + SYNC_RECORD_BYTES + 3);
    files[0].1[at] ^= 1;
    assert_names_the_damage(&try_open(files).unwrap_err(), "1.log", at);
    Ok(())
}

#[test]
fn in_format_1_only_what_no_later_frame_vouches_for_counts_as_torn() {
    let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    for is_synced in [false, true] {
        let mut files = fixture("format-1", 0).files();
        let log = &mut files[0].1;
        let (seed, end) = (u64::from_le_bytes(log[40..48].try_into().unwrap()), log.len() as u64);
        let body = [&b"\0\x02k\x02v"[..], &words(&[0, if is_synced { end } else { 48 }])].concat();
        let (len, sum) = (body.len() as u64, xxh3_64_with_seed(&body, seed));
        log.extend(words(&[len, sum, xxh3_64_with_seed(&words(&[len, sum, end]), seed)]));
        log.extend(body);
        assert_eq!(try_open(files.clone()).unwrap().store().len(), 31);

        files[0].1[100] ^= 1;
        if is_synced {
            assert_names_the_damage(&try_open(files).unwrap_err(), "1.log", 100);
        } else {
            let db = try_open(files).unwrap();
            assert!(db.recovery().torn_tail.is_some() && db.store().len() == 15);
        }
    }
}

#[test]
fn a_log_that_ends_early_is_damage_only_if_the_next_one_was_synced() -> Outcome {
    for syncs in [false, true] {
        let disk = SimulatedDisk::new(0);
        let db = open(&disk, Durability::EverySecond);
        db.store().counter("n").set(1)?;
        let first_commit_end = db.health().log_bytes as usize;
        db.store().counter("n").set(2)?;
        let mut files = Vec::new();
        simulation::snapshot(&db, || {
            db.store().counter("later").set(3).unwrap();
            syncs.then(|| db.sync().unwrap());
            db.store().counter("later").set(4).unwrap();
            files = disk.files();
        })?;
        files[0].1.truncate(first_commit_end);
        if syncs {
            assert_names_the_damage(&try_open(files).unwrap_err(), "0.log", first_commit_end);
        } else {
            let db = try_open(files)?;
            assert_eq!((db.store().counter("n").get()?, db.store().len()), (1, 1));
            assert!(db.recovery().torn_tail.is_some());
        }
    }
    Ok(())
}

#[test]
fn a_later_log_whose_first_record_is_torn_is_reported() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let (db, mut files) = (open(&disk, Durability::EverySecond), Vec::new());
    db.store().counter("n").set(1)?;
    simulation::snapshot(&db, || {
        db.store().counter("n").set(2).unwrap();
        files = disk.files();
    })?;
    files[1].1[50] ^= 1;
    let db = try_open(files)?;
    assert_eq!(db.store().counter("n").get()?, 1);
    assert!(db.recovery().torn_tail.as_ref().unwrap().path.ends_with("larder-00000001.log"));
    Ok(())
}

#[test]
fn a_missing_file_is_named() {
    for nth in 0..3 {
        let mut files = sample().crashed;
        let (name, _) = files.remove(nth);
        let error = try_open(files).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MissingFile);
        assert!(error.path().unwrap().ends_with(name));
    }
}

#[test]
fn a_file_of_another_store_is_refused() {
    let other = SimulatedDisk::new(1);
    open(&other, Durability::EveryWrite).snapshot().unwrap();
    let mut files = sample().crashed;
    files[0] = other.files().remove(0);
    assert!(try_open(files).unwrap_err().to_string().contains("another store"));
}

#[test]
fn a_newer_format_says_so() {
    for nth in 0..3 {
        let mut files = sample().closed;
        let header = &mut files[nth].1;
        header[8] = 3;
        let sum = xxhash_rust::xxh3::xxh3_64(&header[..40]);
        header[40..48].copy_from_slice(&sum.to_le_bytes());
        assert_eq!(try_open(files).unwrap_err().kind(), ErrorKind::NewerFormat);
    }
}

#[test]
fn someone_elses_directory_is_left_alone() -> Outcome {
    let dir = tempfile::tempdir()?;
    assert_eq!(Durable::builder().check(&dir).unwrap_err().kind(), ErrorKind::NotAStore);
    let thesis = dir.path().join("thesis.tex");
    fs::write(&thesis, "years of work")?;
    assert_eq!(Durable::open(&dir).unwrap_err().kind(), ErrorKind::NotAStore);
    assert_eq!(Durable::open(&thesis).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(fs::read_dir(&dir)?.count(), 1);
    Ok(())
}

#[test]
fn an_open_directory_keeps_others_out() -> Outcome {
    let dir = tempfile::tempdir()?;
    let db = Durable::open(&dir)?;
    assert_eq!(Durable::open(&dir).unwrap_err().kind(), ErrorKind::InUse);
    assert_eq!(Durable::builder().check(&dir).unwrap_err().kind(), ErrorKind::InUse);
    let _outlives_it = db.store().clone();
    db.close()?;
    Ok(Durable::open(&dir)?.close()?)
}

fn salvage(files: Files) -> (Store, Salvage) {
    let (from, to) = (SimulatedDisk::holding(files.clone(), 0), SimulatedDisk::new(1));
    let report = simulation::salvage(settings(&ManualClock::new()), &from, &to).unwrap();
    assert_eq!(from.files(), files);
    let again = simulation::salvage(Durable::builder(), &from, &to);
    assert_eq!(again.unwrap_err().kind(), ErrorKind::NotEmpty);
    (open(&to.after_power_loss(), Durability::EverySecond).store().clone(), report)
}

#[test]
fn salvage_keeps_a_real_state_of_each_key_and_names_every_loss() {
    let Sample { closed, states, commit_starts, .. } = sample();
    for (files, name, at, is_cut) in damaged(&closed).step_by(4) {
        let (store, report) = salvage(files);
        assert!(report.losses[0].path.ends_with(name));
        let frame = commit_starts.iter().rposition(|&start| start <= at);
        match name.rsplit('.').next() {
            Some("log") => {
                assert_eq!(store.digest(), states[frame.unwrap_or(if is_cut { 0 } else { 3 })])
            }
            Some("snapshot") => assert!(store.is_empty() || store.digest() == states[3]),
            _ => assert_eq!(store.digest(), states[3]),
        }
    }
    for nth in 0..3 {
        let mut files = closed.clone();
        files.remove(nth);
        assert_eq!(salvage(files).1.losses[0].cause.kind(), ErrorKind::MissingFile);
    }
}

#[test]
fn salvage_names_the_logs_that_follow_a_damaged_one_as_lost() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    db.store().counter("n").set(1)?;
    db.store().counter("n").set(2)?;
    let (end, mut files) = (db.health().log_bytes as usize, Vec::new());
    simulation::snapshot(&db, || {
        (3..5).for_each(|n| db.store().counter("n").set(n).unwrap());
        files = disk.files();
    })?;
    files[0].1[end - 1] ^= 1;
    let (store, report) = salvage(files);
    let lost = Vec::from_iter(report.losses.iter().map(|loss| loss.path.file_name().unwrap()));
    assert_eq!(lost, ["larder-00000000.log", "larder-00000001.log"]);
    assert_eq!(store.counter("n").get()?, 1);
    Ok(())
}

#[test]
fn damage_in_a_snapshot_loses_only_the_keys_near_it() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    (0..10).try_for_each(|key| db.store().list(key).push_back(noise(300_000, key)).map(drop))?;
    db.snapshot()?;
    (0..10).try_for_each(|key| db.store().list(key).push_back("later").map(drop))?;
    db.close()?;
    let mut files = disk.files();
    files[1].1[400_000] ^= 1;
    // With no seed, several threads load it.
    let refused = simulation::check(Durable::builder(), &SimulatedDisk::holding(files.clone(), 0));
    assert!(refused.unwrap_err().offset().is_some_and(|at| (100_000..400_000).contains(&at)));
    let (store, report) = salvage(files);
    assert_eq!((report.keys, report.losses.len()), (9, 1));
    assert!(report.losses[0].bytes.contains(&400_000));
    assert!(store.scan("*").all(|key| store.list(key).len() == Ok(2)));
    Ok(())
}

/// The bodies of the commits among a log's records, as `docs/format.md` describes them.
fn commits_in(mut records: &[u8]) -> Vec<u8> {
    let mut commits = Vec::new();
    while let Some(last) = records.iter().position(|&byte| byte < 0x80) {
        let (head, rest) = records.split_at(last + 1);
        let head = head.iter().rfold(0, |head, &byte| head << 7 | usize::from(byte & 0x7f));
        commits.extend(rest[..head / 4].iter().filter(|_| head % 4 == 0));
        records = &rest[head / 4 + 8..];
    }
    commits
}

/// Checksums stop accidents. This is for bytes that pass them all the same.
#[test]
fn malformed_changes_give_an_error_or_a_sound_store() -> Outcome {
    let (rng, clock) = (&mut Rng::with_seed(0), ManualClock::new());
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    let mut refused = 0;
    for _ in 0..25 {
        let mut image = Vec::new();
        Image::take(db.store(), || {})
            .write(&mut |piece| std::io::Write::write_all(&mut image, piece.bytes))?;
        let start = db.health().log_bytes as usize;
        (0..20).for_each(|_| _ = workload::commit(db.store(), rng));
        db.sync()?;
        let log = &disk.files()[0].1[start..db.health().log_bytes as usize];
        let sound = [&image[..], &commits_in(log)].concat();
        for _ in 0..40 {
            let mut bytes = sound.clone();
            let from = if rng.u8(..4) == 0 { 0 } else { image.len() };
            bytes[rng.usize(from..sound.len())] = rng.u8(..) >> rng.u8(..8);
            let loader = Loader::new(small_store(&clock));
            match loader.apply_whole(bytes) {
                Ok(_) => loader.finish(None).check_invariants(),
                Err(_) => refused += 1,
            }
        }
    }
    assert!((100..900).contains(&refused), "{refused} of 1,000 were refused");
    Ok(())
}
