//! Going on in another file, at the instant of a snapshot.

use super::file::{Syncer, Writer};
use super::record::Encoder;
use super::tail::Tail;
use super::{HAS_A_FILE, Log, LogFile, Output, SyncPermit};
use crate::Result;
use larder::Store;
use larder::journal::Image;
use parking_lot::MutexGuard;
use std::mem;

/// A log whose later commits are meant for the next file, and wait until that is in use.
pub(crate) struct Switch<'a> {
    output: MutexGuard<'a, Output>,
    permit: SyncPermit<'a>,
    /// The end of the old file.
    old: Tail,
    next: NextFile,
}

/// The file that takes the commits after `position`; none, if only snapshots are kept.
pub(crate) struct NextFile {
    handles: Option<(Writer, Syncer)>,
    position: u64,
}

fn split(file: Option<LogFile>) -> (Encoder, Option<(Writer, Syncer)>) {
    file.map_or_else(Default::default, |file| (file.encoder, Some((file.writer, file.syncer))))
}

impl Log {
    /// Starts on `file`, before the first commit.
    pub(crate) fn start(&self, file: LogFile) {
        let (encoder, handles) = split(Some(file));
        self.state().tail.encoder = encoder;
        self.restart(NextFile { handles, position: 0 });
    }

    /// Forks `store`, and at that instant ends the present file and begins `next`.
    pub(crate) fn switch(&self, store: &Store, next: Option<LogFile>) -> (Image, Switch<'_>) {
        let (permit, output) = (self.take_permit(), self.output.0.lock());
        let ((encoder, handles), mut old) = (split(next), Tail::default());
        let image = Image::take(store, || {
            let tail = &mut self.state().tail;
            let new = Tail { encoder, is_behind_a_write: true, ..Tail::default() };
            old = mem::replace(tail, new);
            old.encoder.notes(&mut old.pending);
            tail.encoder.note_follows(old.encoder.len());
            (tail.appended, tail.written, tail.clock) = (old.appended, old.written, old.clock);
        });
        let next = NextFile { handles, position: old.appended };
        (image, Switch { output, permit, old, next })
    }

    /// Goes on in `next`, every commit before it being durable elsewhere.
    pub(crate) fn restart(&self, next: NextFile) {
        let (_permit, mut output) = (self.take_permit(), self.output.0.lock());
        (output.file, *self.syncer.lock()) = next.handles.unzip();
        let mut state = self.state();
        (state.tail.written, state.synced, state.failure) = (next.position, next.position, None);
        state.tail.is_behind_a_write = false;
        self.has_failed.store(false, std::sync::atomic::Ordering::Relaxed);
    }
}

impl Switch<'_> {
    /// Finishes the old file, and gives its length. Writers wait for its last write, not its sync.
    pub(crate) fn finish(self) -> Result<u64> {
        let Self { mut output, permit, old, next } = self;
        let (log, len) = (permit.0, old.encoder.len());
        let (writer, syncer) = next.handles.expect(HAS_A_FILE);
        log.failure().map_or(Ok(()), Err)?;
        let written = output.file.replace(writer).expect(HAS_A_FILE).write(&old.pending, len);
        written.inspect_err(|error| log.fail(error))?;
        let mut state = log.state();
        (state.tail.written, state.tail.is_behind_a_write) = (next.position, false);
        drop((state, output, old));

        // If the snapshot fails, this file stays, most likely on a disk that is short of room.
        let trimmed = log.syncer.lock().as_mut().expect(HAS_A_FILE).trim(len);
        trimmed.inspect_err(|error| log.fail(error))?;
        permit.sync_file()?;
        *log.syncer.lock() = Some(syncer);
        log.state().synced = next.position;
        Ok(len)
    }

    /// Leaves the old file as it is. Nothing is written until [`Log::restart`].
    pub(crate) fn abandon(self) -> NextFile {
        self.next
    }
}
