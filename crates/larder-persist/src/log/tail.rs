//! The end of the log, where commits arrive.
//!
//! A position counts the bytes of all commits since opening, through all files.

use super::record::{Encoder, SHORT_COMMIT_BYTES, SHORT_RECORD_BYTES};
use crate::disk::Window;
use larder::journal::{ClockState, ClockVersion, StoreClock};

/// One huge commit should not hold its memory for ever.
pub(super) const KEPT_BYTES: usize = 1 << 20;

/// What every commit writes comes first, so that it shares a cache line with the lock.
#[derive(Default)]
#[repr(C)]
pub(super) struct Tail {
    pub(super) appended: u64,
    pub(super) written: u64,
    pub(super) encoder: Encoder,
    /// The last records, which are not in the file yet.
    pub(super) pending: Vec<u8>,
    /// Whether earlier records are on their way to a file, so that `pending` may not overtake them.
    pub(super) is_behind_a_write: bool,
    pub(super) window: Option<Box<dyn Window>>,
    /// The clock as it was last recorded, or at opening if that follows from the record.
    pub(super) clock: ClockState,
}

impl Tail {
    /// `now` is the version of `clock`, as read after the commit's instant.
    #[inline]
    pub(super) fn append(&mut self, commit: &[u8], clock: &StoreClock, now: ClockVersion) {
        self.record_clock(clock, now);
        self.appended += commit.len() as u64;
        let at = self.encoder.len();
        // Going past `pending` spares its cache lines a trip between the cores.
        if let Some(window) = &mut self.window
            && commit.len() <= SHORT_COMMIT_BYTES
            && at + SHORT_RECORD_BYTES as u64 <= window.end()
            && self.pending.is_empty()
            && !self.is_behind_a_write
        {
            window.write(at, self.encoder.short_commit(commit, &mut [0; SHORT_RECORD_BYTES]));
            self.written = self.appended;
        } else {
            self.encoder.commit(commit, &mut self.pending);
            self.write_to_window();
        }
    }

    /// Records the clock, if it has moved, with no commit after it.
    pub(super) fn append_clock(&mut self, clock: &StoreClock) {
        let now = clock.version();
        if now > self.clock.version() {
            let before = self.encoder.len();
            self.record_clock(clock, now);
            self.appended += self.encoder.len() - before;
            self.write_to_window();
        }
    }

    #[inline]
    fn record_clock(&mut self, clock: &StoreClock, now: ClockVersion) {
        self.encoder.notes(&mut self.pending);
        if now > self.clock.version() {
            self.clock = clock.state();
            self.encoder.clock(&self.clock, &mut self.pending);
        }
    }

    /// Moves what is pending to the window, if it fits.
    #[inline]
    pub(super) fn write_to_window(&mut self) {
        let end = self.encoder.len();
        if let Some(window) = &mut self.window
            && end <= window.end()
            && !self.is_behind_a_write
        {
            window.write(end - self.pending.len() as u64, &self.pending);
            self.pending.clear();
            self.written = self.appended;
        }
    }
}
