//! The buffer that commits append to, and taking turns at writing it out.
//!
//! A position counts the bytes of all commits since opening. Whoever needs the buffer written and
//! finds nobody at it takes the turn, and writes for everyone: that is the group commit. So the
//! background thread only keeps time, and the log works without one.

mod file;

pub(crate) use file::{LogFile, Stamp, was_synced_beyond};

use crate::frame::Frame;
use crate::{Error, Result};
use larder::Clock;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// With this much waiting, the flusher is woken early.
const BATCH_BYTES: usize = 256 << 10;
/// With this much waiting, writers wait for the disk.
const FULL_BYTES: usize = 8 << 20;

/// How far commits are to be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// To the operating system, so that they outlive the process.
    Written,
    Synced,
}

/// What is done with the bytes of a commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intake {
    Keep,
    /// Only snapshots are written.
    Count,
    /// The store is closed, and what still changes is what expires.
    Ignore,
}

pub(crate) struct Appended {
    pub(crate) position: u64,
    pub(crate) is_full: bool,
}

/// Aligned, to keep the line that every commit writes apart from those that it only reads.
#[repr(align(128))]
struct Buffer(Mutex<State>);

struct State {
    pending: Frame,
    intake: Intake,
    appended: u64,
    written: u64,
    synced: u64,
    /// Away while somebody has the turn.
    writer: Option<Box<Writer>>,
    /// A snapshot is waiting for the turn, which busy writers would never leave it.
    turn_is_reserved: bool,
    /// The length of the file being written.
    file_bytes: u64,
    /// Why nothing more is written, until a snapshot succeeds.
    failure: Option<Error>,
}

#[derive(Default)]
struct Writer {
    file: Option<LogFile>,
    batch: Frame,
    /// The position at the end of `batch`.
    end: u64,
}

pub(crate) struct Log {
    buffer: Buffer,
    has_failed: AtomicBool,
    turn_ended: Condvar,
    batch_ready: Condvar,
    clock: Clock,
}

pub(crate) struct Status {
    pub(crate) appended: u64,
    pub(crate) synced: u64,
    pub(crate) file_bytes: u64,
}

impl Log {
    /// A log with no file yet.
    pub(crate) fn new(intake: Intake, clock: Clock) -> Self {
        let state = State {
            pending: Frame::default(),
            intake,
            appended: 0,
            written: 0,
            synced: 0,
            writer: Some(Box::default()),
            turn_is_reserved: false,
            file_bytes: 0,
            failure: None,
        };
        Self {
            buffer: Buffer(Mutex::new(state)),
            has_failed: AtomicBool::new(false),
            turn_ended: Condvar::new(),
            batch_ready: Condvar::new(),
            clock,
        }
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.buffer.0.lock()
    }

    #[inline]
    pub(crate) fn append(&self, commit: &[u8]) -> Appended {
        let mut state = self.state();
        let before = state.pending.len();
        if state.intake == Intake::Keep {
            state.pending.buffer().extend_from_slice(commit);
        }
        if state.intake != Intake::Ignore {
            state.appended += commit.len() as u64;
        }
        let (position, after) = (state.appended, state.pending.len());
        drop(state);
        if before < BATCH_BYTES && after >= BATCH_BYTES {
            self.batch_ready.notify_one();
        }
        Appended { position, is_full: after >= FULL_BYTES }
    }

    pub(crate) fn ignore_appends(&self) {
        self.state().intake = Intake::Ignore;
    }

    pub(crate) fn status(&self) -> Status {
        let State { appended, synced, file_bytes, .. } = *self.state();
        Status { appended, synced, file_bytes }
    }

    #[inline]
    pub(crate) fn failure(&self) -> Option<Error> {
        self.has_failed.load(Ordering::Relaxed).then(|| self.state().failure.clone())?
    }

    /// Stops all writing until [`Turn::restart`]. The first cause is kept.
    pub(crate) fn fail(&self, cause: &Error) {
        let mut state = self.state();
        state.failure.get_or_insert_with(|| cause.clone());
        self.has_failed.store(true, Ordering::Relaxed);
    }

    /// Makes `await_batch` look at its flag.
    pub(crate) fn wake_flusher(&self) {
        let _state = self.state();
        self.batch_ready.notify_one();
    }

    /// Waits until a batch is worth writing, or for `patience` at most. False once `stop` is set.
    pub(crate) fn await_batch(&self, patience: Duration, stop: &AtomicBool) -> bool {
        let mut state = self.state();
        let is_ready = state.pending.len() >= BATCH_BYTES && state.failure.is_none();
        if !is_ready && !stop.load(Ordering::SeqCst) {
            self.batch_ready.wait_for(&mut state, patience);
        }
        !stop.load(Ordering::SeqCst)
    }

    /// Returns once every commit up to `position` has reached `depth`.
    pub(crate) fn flush(&self, position: u64, depth: Depth) -> Result<()> {
        let mut state = self.state();
        loop {
            if position <= if depth == Depth::Synced { state.synced } else { state.written } {
                return Ok(());
            }
            if let Some(failure) = &state.failure {
                return Err(failure.clone());
            }
            if !state.turn_is_reserved
                && let Some(writer) = state.writer.take()
            {
                drop(state);
                let mut turn = Turn { log: self, writer: Some(writer) };
                turn.take_batch();
                return turn.write_batch(depth).map(drop);
            }
            self.turn_ended.wait(&mut state);
        }
    }

    /// For one caller at a time.
    pub(crate) fn take_turn(&self) -> Turn<'_> {
        let mut state = self.state();
        state.turn_is_reserved = true;
        self.turn_ended.wait_while(&mut state, |state| state.writer.is_none());
        state.turn_is_reserved = false;
        Turn { log: self, writer: state.writer.take() }
    }
}

/// The sole right to write the log. Commits go on filling the buffer meanwhile.
pub(crate) struct Turn<'a> {
    log: &'a Log,
    writer: Option<Box<Writer>>,
}

impl Turn<'_> {
    fn writer(&mut self) -> &mut Writer {
        self.writer.as_mut().expect("it is given back only at the end of the turn")
    }

    /// Takes every commit so far out of the buffer, and gives the position after them.
    pub(crate) fn take_batch(&mut self) -> u64 {
        let (log, writer) = (self.log, self.writer());
        writer.batch.clear();
        // One huge commit should not hold its memory for ever.
        writer.batch.buffer().shrink_to(2 * FULL_BYTES);
        let mut state = log.state();
        mem::swap(&mut state.pending, &mut writer.batch);
        writer.end = state.appended;
        writer.end
    }

    /// Writes what `take_batch` took, and gives the file's length. An error fails the log.
    pub(crate) fn write_batch(&mut self, depth: Depth) -> Result<u64> {
        let (log, Writer { file, batch, end }) = (self.log, self.writer());
        log.failure().map_or(Ok(()), Err)?;
        let file = file.as_mut().expect("a log that keeps commits has a file until it fails");
        let written = file.append(batch, log.clock.now());
        let result =
            written.and_then(|()| if depth == Depth::Synced { file.sync() } else { Ok(()) });
        result.inspect_err(|error| log.fail(error))?;
        let mut state = log.state();
        (state.written, state.file_bytes) = (*end, file.len());
        if depth == Depth::Synced {
            state.synced = *end;
        }
        Ok(file.len())
    }

    /// Goes on in `file`, everything up to `position` being durable elsewhere.
    pub(crate) fn restart(&mut self, file: Option<LogFile>, position: u64) {
        let file_bytes = file.as_ref().map_or(0, LogFile::len);
        self.writer().file = file;
        let mut state = self.log.state();
        (state.written, state.synced, state.file_bytes) = (position, position, file_bytes);
        state.failure = None;
        self.log.has_failed.store(false, Ordering::Relaxed);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.log.state().writer = self.writer.take();
        self.log.turn_ended.notify_all();
    }
}
