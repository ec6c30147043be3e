//! What happens when a commit or a failure arrives in the middle of a write or a sync.

use super::*;
use crate::ErrorKind;
use crate::directory::Directory;
use crate::disk::{Access, Call, Disk, HookedDisk, SimulatedDisk};
use crate::frame::{HEADER_BYTES, Identity, Role};
use larder::journal::Loader;
use larder::{ManualClock, Store};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::{io, thread};

const FILE: Identity = Identity { role: Role::Log, store_id: 1, generation: 0 };

/// A seed for a disk whose files can be mapped, or for one whose files cannot.
fn seed_that(maps: bool) -> u64 {
    let can_map =
        |seed| SimulatedDisk::new(seed).open("probe", Access::Create).unwrap().map(0).is_ok();
    (0..).find(|&seed| can_map(seed) == maps).unwrap()
}

fn started(durability: Durability, seed: u64) -> (Arc<Log>, HookedDisk) {
    let disk = HookedDisk::new(SimulatedDisk::new(seed));
    let directory = Directory::lock(disk.clone(), Access::Create).unwrap();
    let clock = Loader::new(Store::builder().stripes(1).clock(ManualClock::new())).start_clock();
    let log = Log::new(durability, clock.clone(), clock.state());
    log.start(LogFile::create(&directory, FILE).unwrap());
    directory.sync().unwrap();
    (Arc::new(log), disk)
}

fn append(log: &Log, commit: &[u8]) -> u64 {
    log.append(commit);
    log.status().appended
}

/// Runs `act` in the middle of the next `call`.
fn during(
    call: Call,
    (log, disk): (&Arc<Log>, &HookedDisk),
    act: impl FnOnce(&Log) + Send + 'static,
) {
    let (log, act) = (Arc::downgrade(log), Mutex::new(Some(act)));
    disk.after(move |made| {
        let act = act.lock().take_if(|_| made == call);
        act.into_iter().for_each(|act| act(&log.upgrade().unwrap()));
        Ok(())
    });
}

fn read_back(disk: SimulatedDisk) -> Contents {
    let (mut frames, _) = Directory::lock(disk, Access::Read).unwrap().read(FILE).unwrap();
    frames.expect_header(FILE).unwrap();
    let (mut reader, mut contents) = (LogReader::new(frames), Contents::default());
    while reader.next(&mut contents).unwrap() {}
    contents
}

fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::yield_now();
    }
}

#[test]
fn a_commit_that_arrives_during_a_write_follows_it_in_the_file() -> Result<()> {
    for seed in [true, false].map(seed_that) {
        let (log, disk) = started(Durability::EverySecond, seed);
        during(Call::Write, (&log, &disk), |log| assert!(log.append(b" second").is_some()));
        log.flush(append(&log, b"first"), Depth::Written)?;
        log.flush(append(&log, b" third"), Depth::Written)?;
        assert_eq!(read_back(disk.inner.after_kill()).commits, b"first second third");
    }
    Ok(())
}

#[test]
fn a_sync_does_not_vouch_for_a_commit_that_arrives_during_it() -> Result<()> {
    for seed in [true, false].map(seed_that) {
        let (log, disk) = started(Durability::EverySecond, seed);
        let first = append(&log, b"first");
        let first_bytes = log.status().file_bytes;
        during(Call::Sync, (&log, &disk), |log| {
            log.flush(append(log, b" second"), Depth::Written).unwrap();
        });
        log.flush(first, Depth::Synced)?;
        assert_eq!(log.status().synced, first);
        log.flush(append(&log, b" third"), Depth::Written)?;
        assert_eq!(read_back(disk.inner.after_kill()).synced_bytes, first_bytes);
    }
    Ok(())
}

#[test]
fn a_sync_does_not_vouch_for_a_commit_that_is_still_to_be_written() -> Result<()> {
    let (log, disk) = started(Durability::EverySecond, seed_that(false));
    let first = append(&log, b"first");
    log.flush(first, Depth::Written)?;
    let first_bytes = log.status().file_bytes;
    append(&log, b" second");
    log.take_permit().sync(first)?;
    assert_eq!(log.status().synced, first);
    log.flush(append(&log, b" third"), Depth::Written)?;
    assert_eq!(read_back(disk.inner.after_kill()).synced_bytes, first_bytes);
    Ok(())
}

#[test]
fn the_commits_that_wait_behind_a_sync_share_the_next() {
    const WRITERS: u64 = 6;
    let (log, disk) = started(Durability::EveryWrite, 0);
    let (syncs, weak) = (Arc::new(AtomicUsize::new(0)), Arc::downgrade(&log));
    let counted = syncs.clone();
    disk.after(move |call| {
        if call == Call::Sync {
            let log = weak.upgrade().unwrap();
            assert!(log.state().is_syncing);
            counted.fetch_add(1, Ordering::SeqCst);
            wait_until(|| log.status().appended == WRITERS);
        }
        Ok(())
    });
    let commit = || log.flush(log.append(b"x").unwrap(), Depth::Synced).unwrap();
    thread::scope(|threads| {
        threads.spawn(commit);
        wait_until(|| syncs.load(Ordering::SeqCst) == 1);
        (1..WRITERS).for_each(|_| _ = threads.spawn(commit));
    });
    assert_eq!(syncs.load(Ordering::SeqCst), 2);
    assert_eq!(read_back(disk.inner.after_power_loss()).commits, b"xxxxxx");
}

#[test]
fn a_snapshot_gets_the_permit_before_the_commits_that_wait() {
    for _ in 0..20 {
        let (log, _disk) = started(Durability::EveryWrite, 0);
        let permit = log.take_permit();
        thread::scope(|threads| {
            threads.spawn(|| log.flush(append(&log, b"x"), Depth::Synced).unwrap());
            let snapshot = threads.spawn(|| (log.take_permit(), log.status().synced).1);
            wait_until(|| log.state().permit_is_reserved && log.status().appended == 1);
            drop(permit);
            assert_eq!(snapshot.join().unwrap(), 0);
        });
        assert_eq!(log.status().synced, 1);
    }
}

#[test]
fn a_log_that_has_failed_writes_nothing_through_a_window() -> Result<()> {
    let fail = |log: &Log| log.fail(&Error::new(ErrorKind::Io, "log".as_ref(), "it broke"));
    for (is_while_mapping, last) in [(false, Some(b'!')), (true, Some(b't'))] {
        let (log, disk) = started(Durability::EverySecond, seed_that(true));
        if is_while_mapping {
            during(Call::Map, (&log, &disk), fail);
        }
        log.flush(append(&log, b"first"), Depth::Written)?;
        if !is_while_mapping {
            assert_eq!(log.append(b"!"), None, "the window takes a commit at once");
            fail(&log);
        }
        let position = log.append(b" second").expect("its caller must learn of the failure");
        assert!(log.flush(position, Depth::Written).is_err());
        assert_eq!(read_back(disk.inner.after_kill()).commits.last(), last.as_ref());
    }
    Ok(())
}

#[test]
fn without_room_for_a_window_the_log_is_written_and_later_mapped_again() -> Result<()> {
    let (log, disk) = started(Durability::EverySecond, seed_that(true));
    disk.inner.set_capacity(HEADER_BYTES as usize + 100);
    for commit in [b"a", b"b"] {
        log.flush(log.append(commit).expect("there is no window"), Depth::Written)?;
    }
    disk.inner.set_capacity(usize::MAX);
    log.flush(append(&log, b"c"), Depth::Written)?;
    assert_eq!(log.append(b"d"), None);
    assert_eq!(read_back(disk.inner.after_kill()).commits, b"abcd");
    Ok(())
}

#[test]
fn a_failure_to_give_back_a_window_fails_the_log() -> Result<()> {
    let (log, disk) = started(Durability::EverySecond, seed_that(true));
    log.flush(append(&log, b"first"), Depth::Written)?;
    let elsewhere = Directory::lock(SimulatedDisk::new(0), Access::Create)?;
    let (_, switch) = log.switch(&Store::new(), Some(LogFile::create(&elsewhere, FILE)?));
    disk.after(|call| if call == Call::Write { Err(io::Error::other("it broke")) } else { Ok(()) });
    assert!(switch.finish().is_err() && log.failure().is_some());
    Ok(())
}
