//! The records that a log is made of. See `docs/format.md`.
//!
//! Each commit has a record of its own, so the overhead is kept to nine bytes for a short one.

use crate::frame::HEADER_BYTES;
use larder::journal::ClockState;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(super) const KIND_BITS: u32 = 2;
pub(super) const WORD_BYTES: usize = 8;
/// The most that `short_commit` takes, and that it makes of it: a head of two bytes, and a checksum.
pub(super) const SHORT_COMMIT_BYTES: usize = SHORT_RECORD_BYTES - 2 - WORD_BYTES;
pub(super) const SHORT_RECORD_BYTES: usize = 320;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Commit,
    /// The length of this file that had been synced when the record was written.
    Synced,
    Clock,
    /// The length of the log that this one continues.
    Follows,
}

impl Kind {
    pub(super) fn of(head: u64) -> Self {
        [Self::Commit, Self::Synced, Self::Clock, Self::Follows][head as usize % (1 << KIND_BITS)]
    }

    pub(super) const fn head(self, body_bytes: usize) -> u64 {
        (body_bytes as u64) << KIND_BITS | self as u64
    }
}

/// It depends on the file, the place and the kind, so a user's value cannot pass for a record.
#[inline]
pub(super) fn checksum(seed: u64, offset: u64, kind: Kind, body: &[u8]) -> [u8; WORD_BYTES] {
    xxh3_64_with_seed(body, seed ^ (offset << KIND_BITS | kind as u64)).to_le_bytes()
}

/// Makes the records of one log, in order.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Encoder {
    len: u64,
    seed: u64,
    /// What has happened and has no record yet.
    follows: Option<u64>,
    synced_bytes: Option<u64>,
}

impl Encoder {
    /// For a file of `len` bytes, all of them synced.
    pub(super) fn new(seed: u64, len: u64) -> Self {
        Self { seed, len, follows: None, synced_bytes: (len > HEADER_BYTES).then_some(len) }
    }

    /// The length of the file with every record so far.
    #[inline]
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn note_follows(&mut self, previous_bytes: u64) {
        self.follows = Some(previous_bytes);
    }

    pub(super) fn note_synced(&mut self, bytes: u64) {
        self.synced_bytes = Some(bytes);
    }

    /// Records what has been noted. It waits for the next commit, so that an idle log stays idle.
    #[inline]
    pub(super) fn notes(&mut self, out: &mut Vec<u8>) {
        if self.follows.is_none() && self.synced_bytes.is_none() {
            // Without a write, which would take the cache line from other cores.
            return;
        }
        if let Some(bytes) = self.follows.take() {
            self.record(Kind::Follows, &bytes.to_le_bytes(), out);
        }
        if let Some(bytes) = self.synced_bytes.take() {
            self.record(Kind::Synced, &bytes.to_le_bytes(), out);
        }
    }

    #[cold]
    pub(super) fn clock(&mut self, clock: &ClockState, out: &mut Vec<u8>) {
        self.record(Kind::Clock, &clock.to_bytes(), out);
    }

    #[inline]
    pub(super) fn commit(&mut self, commit: &[u8], out: &mut Vec<u8>) {
        self.record(Kind::Commit, commit, out);
    }

    /// `commit`, into `buffer`.
    #[inline]
    pub(super) fn short_commit<'a>(
        &mut self,
        commit: &[u8],
        buffer: &'a mut [u8; SHORT_RECORD_BYTES],
    ) -> &'a [u8] {
        let mut len = 0;
        self.encode(Kind::Commit, commit, |part| {
            buffer[len..len + part.len()].copy_from_slice(part);
            len += part.len();
        });
        &buffer[..len]
    }

    #[inline]
    fn record(&mut self, kind: Kind, body: &[u8], out: &mut Vec<u8>) {
        self.encode(kind, body, |part| out.extend_from_slice(part));
    }

    #[inline(always)]
    fn encode(&mut self, kind: Kind, body: &[u8], mut put: impl FnMut(&[u8])) {
        let (checksum, mut head) =
            (checksum(self.seed, self.len, kind, body), kind.head(body.len()));
        while head >= 0x80 {
            put(&[head as u8 | 0x80]);
            (head, self.len) = (head >> 7, self.len + 1);
        }
        put(&[head as u8]);
        put(body);
        put(&checksum);
        self.len += (1 + body.len() + WORD_BYTES) as u64;
    }
}
