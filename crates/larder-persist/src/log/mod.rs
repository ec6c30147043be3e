//! Getting commits to the operating system before their calls return, and to the disk.
//!
//! Where the end of the file is mapped, appending a commit is all it takes. Otherwise the commit
//! waits in a buffer, and whoever comes first writes the buffer for everyone. Syncs are shared in the
//! same way, and hold up no write. So the background thread only keeps time, and the log works
//! without one.
//!
//! Locks are taken in this order: the permit to sync, the writer, the store's stripes, the state.

mod file;
mod read;
mod record;
mod switch;
mod tail;
#[cfg(test)]
mod tests;

pub(crate) use file::{LogFile, repair};
pub(crate) use read::{Contents, LogReader};

use crate::{Durability, Error, Result};
use file::{Syncer, Writer};
use larder::journal::{ClockState, StoreClock};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use tail::{KEPT_BYTES, Tail};

const HAS_A_FILE: &str = "a log that keeps commits has a file until it fails";

/// How far commits are to be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// To the operating system, so that they outlive the process.
    Written,
    Synced,
}

/// What is done with the bytes of a commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Intake {
    Keep,
    /// Only snapshots are written.
    Count,
    /// The store is closed, and what still changes is what expires.
    Ignore,
}

/// Aligned, to keep the lines that every commit writes apart from those that it only reads.
#[repr(align(128))]
struct Aligned<T>(T);

#[repr(C)]
struct State {
    tail: Tail,
    intake: Intake,
    synced: u64,
    /// Whether somebody has the permit to sync.
    is_syncing: bool,
    /// A snapshot is waiting for that permit, which busy writers would never leave it.
    permit_is_reserved: bool,
    /// Why nothing more is written, until a snapshot succeeds.
    failure: Option<Error>,
}

#[derive(Default)]
struct Output {
    file: Option<Writer>,
    batch: Vec<u8>,
}

pub(crate) struct Log {
    state: Aligned<Mutex<State>>,
    output: Aligned<Mutex<Output>>,
    /// Locked only by whoever has the permit.
    syncer: Mutex<Option<Syncer>>,
    permit_returned: Condvar,
    has_failed: AtomicBool,
    durability: Durability,
    clock: StoreClock,
}

pub(crate) struct Status {
    pub(crate) appended: u64,
    pub(crate) synced: u64,
    pub(crate) file_bytes: u64,
}

impl Log {
    /// A log with no file yet. `recorded` is the last clock in the directory.
    pub(crate) fn new(durability: Durability, clock: StoreClock, recorded: ClockState) -> Self {
        let offset_millis = |state: &ClockState| {
            state.date().as_unix_millis().wrapping_sub(state.steady().as_millis())
        };
        // The next opening can work out this one's time by itself, unless the date has been set.
        let known =
            Some(clock.state()).filter(|now| offset_millis(now) == offset_millis(&recorded));
        let state = State {
            tail: Tail { clock: known.unwrap_or(recorded), ..Tail::default() },
            intake: if durability == Durability::Snapshots { Intake::Count } else { Intake::Keep },
            synced: 0,
            is_syncing: false,
            permit_is_reserved: false,
            failure: None,
        };
        Self {
            state: Aligned(Mutex::new(state)),
            output: Aligned(Mutex::default()),
            syncer: Mutex::default(),
            permit_returned: Condvar::new(),
            has_failed: AtomicBool::new(false),
            durability,
            clock,
        }
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.0.lock()
    }

    pub(crate) fn clock(&self) -> &StoreClock {
        &self.clock
    }

    /// Gives the position to [`flush`](Self::flush) to, if the commit's caller must wait.
    #[inline]
    pub(crate) fn append(&self, commit: &[u8]) -> Option<u64> {
        let now = self.clock.version();
        let State { tail, intake, .. } = &mut *self.state();
        match intake {
            Intake::Keep => tail.append(commit, &self.clock, now),
            Intake::Count => tail.appended += commit.len() as u64,
            Intake::Ignore => {}
        }
        let must_wait = tail.written < tail.appended || self.durability == Durability::EveryWrite;
        (must_wait && *intake == Intake::Keep).then_some(tail.appended)
    }

    /// Records the clock if the date has been set, or if a sync is due anyway.
    pub(crate) fn append_clock(&self) {
        let State { tail, intake, synced, failure, .. } = &mut *self.state();
        let is_wanted = *synced < tail.appended || self.clock.was_set_since(&tail.clock);
        if is_wanted && *intake == Intake::Keep && failure.is_none() {
            tail.append_clock(&self.clock);
        }
    }

    pub(crate) fn ignore_appends(&self) {
        self.state().intake = Intake::Ignore;
    }

    pub(crate) fn status(&self) -> Status {
        let State { tail, synced, .. } = &*self.state();
        Status { appended: tail.appended, synced: *synced, file_bytes: tail.encoder.len() }
    }

    #[inline]
    pub(crate) fn failure(&self) -> Option<Error> {
        self.has_failed.load(Ordering::Relaxed).then(|| self.state().failure.clone())?
    }

    /// Stops all writing until a snapshot has succeeded. The first cause is kept.
    pub(crate) fn fail(&self, cause: &Error) {
        let mut state = self.state();
        state.failure.get_or_insert_with(|| cause.clone());
        state.tail.window = None;
        self.has_failed.store(true, Ordering::Relaxed);
    }

    /// Returns once every commit up to `position` has reached `depth`.
    pub(crate) fn flush(&self, position: u64, depth: Depth) -> Result<()> {
        match depth {
            Depth::Written => self.write(position).map(drop),
            Depth::Synced => self.sync(position),
        }
    }

    /// Gives a position, no earlier than `position`, and the length of the file up to it.
    fn write(&self, position: u64) -> Result<(u64, u64)> {
        let Output { file, batch } = &mut *self.output.0.lock();
        let mut state = self.state();
        let tail = &state.tail;
        if position <= tail.written {
            return Ok((tail.written, tail.encoder.len() - tail.pending.len() as u64));
        }
        state.failure.clone().map_or(Ok(()), Err)?;
        let (file, tail) = (file.as_mut().expect(HAS_A_FILE), &mut state.tail);
        let (position, end, full_window) = (tail.appended, tail.encoder.len(), tail.window.take());
        mem::swap(&mut tail.pending, batch);
        tail.is_behind_a_write = true;
        drop((state, full_window));

        let result = file.write(batch, end);
        batch.clear();
        batch.shrink_to(KEPT_BYTES);
        result.inspect_err(|error| self.fail(error))?;
        // A sync after each commit would make each take a page fault.
        let window = (self.durability == Durability::EverySecond).then(|| file.map(end)).flatten();

        let State { tail, failure, .. } = &mut *self.state();
        (tail.written, tail.is_behind_a_write) = (position, false);
        tail.window = window.filter(|_| failure.is_none());
        tail.write_to_window();
        Ok((position, end))
    }

    fn sync(&self, position: u64) -> Result<()> {
        let mut state = self.state();
        while position > state.synced {
            state.failure.clone().map_or(Ok(()), Err)?;
            if !state.is_syncing && !state.permit_is_reserved {
                state.is_syncing = true;
                let appended = state.tail.appended;
                drop(state);
                return SyncPermit(self).sync(appended);
            }
            self.permit_returned.wait(&mut state);
        }
        Ok(())
    }

    /// Waits for the permit, ahead of all commits. For one caller at a time.
    fn take_permit(&self) -> SyncPermit<'_> {
        let mut state = self.state();
        state.permit_is_reserved = true;
        self.permit_returned.wait_while(&mut state, |state| state.is_syncing);
        (state.is_syncing, state.permit_is_reserved) = (true, false);
        SyncPermit(self)
    }

    /// Gives back the room that a window took. Every commit has been written, and no more will come.
    pub(crate) fn trim(&self) -> Result<()> {
        let (_permit, _output, mut state) =
            (self.take_permit(), self.output.0.lock(), self.state());
        let len = state.tail.encoder.len();
        state.tail.window = None;
        drop(state);
        let Some(syncer) = &mut *self.syncer.lock() else { return Ok(()) };
        if syncer.trim(len)? { syncer.sync() } else { Ok(()) }
    }
}

/// The sole right to sync the log, or to change its file. Commits go on meanwhile.
struct SyncPermit<'a>(&'a Log);

impl SyncPermit<'_> {
    fn sync(&self, position: u64) -> Result<()> {
        let (position, file_bytes) = self.0.write(position)?;
        self.sync_file()?;
        let mut state = self.0.state();
        state.synced = position;
        state.tail.encoder.note_synced(file_bytes);
        Ok(())
    }

    fn sync_file(&self) -> Result<()> {
        let result = self.0.syncer.lock().as_mut().expect(HAS_A_FILE).sync();
        result.inspect_err(|error| self.0.fail(error))
    }
}

impl Drop for SyncPermit<'_> {
    fn drop(&mut self) {
        self.0.state().is_syncing = false;
        self.0.permit_returned.notify_all();
    }
}
