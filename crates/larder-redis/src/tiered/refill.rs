//! Fetching changed strings again, beside a miss that has to wait for Redis anyway.
//!
//! A round trip costs far more than a command in it. So when a short string whose copy has served a
//! read is changed, its key waits here, and is fetched with the next miss. A copy has to serve a read
//! for each such fetch, so a key that is written and not read costs nothing. The marks of that are
//! shared by keys whose hashes meet: a mistake costs time, never a wrong answer.

use larder::Blob;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MARK_WORDS: usize = 2_048;
/// These two bound what a miss's answer may have to queue with.
const MOST_KEYS: usize = 16;
pub(super) const LONGEST_STRING: u64 = 1_024;

pub(super) struct Refills {
    /// A bit for each key whose copy has served a read since it was last changed.
    marks: Box<[AtomicU64; MARK_WORDS]>,
    keys: Mutex<VecDeque<Blob>>,
}

impl Refills {
    pub(super) fn new() -> Self {
        Self { marks: Box::new([const { AtomicU64::new(0) }; MARK_WORDS]), keys: Mutex::default() }
    }

    #[inline]
    fn mark_of(&self, key_hash: u64) -> (&AtomicU64, u64) {
        (&self.marks[(key_hash / 64) as usize % MARK_WORDS], 1 << (key_hash % 64))
    }

    /// Writes only for a copy's first read.
    #[inline]
    pub(super) fn hit(&self, key_hash: u64) {
        let (word, bit) = self.mark_of(key_hash);
        if word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    /// Whether the key was read since this was last asked.
    pub(super) fn take_mark(&self, key_hash: u64) -> bool {
        let (word, bit) = self.mark_of(key_hash);
        word.fetch_and(!bit, Relaxed) & bit != 0
    }

    pub(super) fn add(&self, key: &[u8]) {
        let mut keys = self.keys.lock();
        if keys.len() == MOST_KEYS {
            keys.pop_front();
        }
        keys.push_back(key.into());
    }

    /// All that wait, other than `missed`.
    pub(super) fn take_beside(&self, missed: &[u8]) -> Vec<Blob> {
        self.keys.lock().drain(..).filter(|key| **key != *missed).collect()
    }
}
