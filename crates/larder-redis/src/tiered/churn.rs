//! Which keys are not worth fetching whole.
//!
//! A fetch pays once its copy has served about as many reads as the fetch cost round trips. A key
//! whose copies are dropped sooner, twice running, is read from Redis until that many reads go by
//! without a change. The history is a fixed table that forgets, and its updates may race: a mistake
//! costs time, never a wrong answer.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const CELLS: usize = 4_096;
const STRIKES_TO_PASS: u32 = 2;
const MOST_STRIKES: u32 = 4;
/// After how many reads without a change a key that was too large is measured again.
const READS_TO_MEASURE_AGAIN: u32 = 1_000;

pub(super) struct Churn(Box<[History; CELLS]>);

#[derive(Default)]
struct History {
    key_hash: AtomicU64,
    /// Since the last fetch or change, up to `break_even`.
    reads: AtomicU32,
    break_even: AtomicU32,
    /// Changes in a row that came before `break_even`.
    strikes: AtomicU32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Advice {
    Fetch,
    PassThrough,
    /// Redis reports one change for each tracked read, so it must be asked again.
    PassThroughAndTrack,
}

impl Churn {
    pub(super) fn new() -> Self {
        Self(Box::new(std::array::from_fn(|_| History::default())))
    }

    #[inline]
    fn cell(&self, key_hash: u64) -> &History {
        &self.0[key_hash as usize % CELLS]
    }

    #[inline]
    fn history(&self, key_hash: u64) -> Option<&History> {
        Some(self.cell(key_hash)).filter(|history| history.key_hash.load(Relaxed) == key_hash)
    }

    /// Writes nothing once the copy has paid for itself.
    #[inline]
    pub(super) fn hit(&self, key_hash: u64) {
        if let Some(history) = self.history(key_hash) {
            history.count_read();
        }
    }

    pub(super) fn miss(&self, key_hash: u64) -> Advice {
        let history = self.history(key_hash).filter(|h| h.strikes.load(Relaxed) >= STRIKES_TO_PASS);
        match history.and_then(History::count_read) {
            None => Advice::Fetch,
            Some(0) => Advice::PassThroughAndTrack,
            Some(_) => Advice::PassThrough,
        }
    }

    pub(super) fn fetched(&self, key_hash: u64, break_even: u32) {
        let cell = self.cell(key_hash);
        // Another key's strikes wear off first, so that quiet keys do not wipe a busy one's record.
        if self.history(key_hash).is_none() && cell.strikes.load(Relaxed) > 0 {
            cell.strikes.store(cell.strikes.load(Relaxed).saturating_sub(1), Relaxed);
            return;
        }
        cell.start(key_hash, break_even);
    }

    pub(super) fn too_large(&self, key_hash: u64) {
        self.cell(key_hash).start(key_hash, READS_TO_MEASURE_AGAIN);
        self.cell(key_hash).strikes.store(MOST_STRIKES, Relaxed);
    }

    pub(super) fn changed(&self, key_hash: u64) {
        let Some(history) = self.history(key_hash) else { return };
        let strikes = match history.reads.swap(0, Relaxed) {
            0 => return,
            reads if reads >= history.break_even.load(Relaxed) => 0,
            _ => MOST_STRIKES.min(history.strikes.load(Relaxed) + 1),
        };
        history.strikes.store(strikes, Relaxed);
    }
}

impl History {
    fn start(&self, key_hash: u64, break_even: u32) {
        self.key_hash.store(key_hash, Relaxed);
        self.break_even.store(break_even, Relaxed);
        self.reads.store(1, Relaxed);
    }

    /// The reads before this one, unless they have reached `break_even`.
    #[inline]
    fn count_read(&self) -> Option<u32> {
        let reads = self.reads.load(Relaxed);
        (reads < self.break_even.load(Relaxed)).then(|| self.reads.fetch_add(1, Relaxed))
    }
}
