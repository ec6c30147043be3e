//! Hits and misses, counted with no locked instruction.
//!
//! Each thread has a pair of counts that only it writes. A root has a cache line for each thread. A
//! namespace with few stripes must stay small, so there up to three threads share a line.

use super::thread_index::{INDEXES, claim_index, thread_index};
use std::sync::atomic::{AtomicU64, Ordering};

/// What a read found.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Hit,
    Miss,
}

type Pair = [AtomicU64; 2];

const FEWEST_LINES: usize = 8;

#[derive(Default)]
#[repr(align(64))]
struct Line {
    own: [Pair; 3],
    /// For threads that have no pair, which add with a locked instruction.
    common: Pair,
}

/// A power of two of lines.
pub(crate) struct ReadCounts(Box<[Line]>);

impl ReadCounts {
    pub(super) fn new(lines: usize) -> Self {
        Self((0..lines.clamp(FEWEST_LINES, INDEXES)).map(|_| Line::default()).collect())
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    #[inline(always)]
    pub(crate) fn count(&self, outcome: Outcome) {
        match self.0.get(thread_index()) {
            Some(line) => raise(&line.own[0][outcome as usize]),
            None => self.count_in_a_shared_line(outcome),
        }
    }

    #[inline(never)]
    fn count_in_a_shared_line(&self, outcome: Outcome) {
        claim_index();
        let (index, lines) = (thread_index(), self.0.len());
        let line = &self.0[index & (lines - 1)];
        match line.own.get(index >> lines.trailing_zeros()).filter(|_| index < INDEXES) {
            Some(pair) => raise(&pair[outcome as usize]),
            None => _ = line.common[outcome as usize].fetch_add(1, Ordering::Relaxed),
        }
    }

    pub(crate) fn add(&self, outcome: Outcome, reads: u64) {
        self.0[0].common[outcome as usize].fetch_add(reads, Ordering::Relaxed);
    }

    pub(crate) fn total(&self, outcome: Outcome) -> u64 {
        let pairs = self.0.iter().flat_map(|line| line.own.iter().chain([&line.common]));
        pairs.map(|pair| pair[outcome as usize].load(Ordering::Relaxed)).sum()
    }
}

#[inline(always)]
fn raise(count: &AtomicU64) {
    count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}
