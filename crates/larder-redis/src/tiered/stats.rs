//! What an L1 has done.

use super::Tiered;
use crate::L1Off;
use crate::report::L1Counter;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use thread_local::ThreadLocal;

/// Counts since a [`Tiered`] was built, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TieredStats {
    /// Reads that L1 answered at once. In process, that is all of them.
    pub hits: u64,
    /// Those of the hits that [`serve_stale`](crate::TieredBuilder::serve_stale) allowed.
    pub stale_hits: u64,
    /// Reads that had to wait for Redis.
    pub misses: u64,
    /// Keys that were fetched whole, or found absent. One fill serves many misses, and a
    /// string that has changed may be fetched again with no miss of its own.
    pub fills: u64,
    /// Misses that Redis answered with the read's own command: the key was too large, changed too
    /// often, or L1 could not be trusted.
    pub pass_throughs: u64,
    /// Changes that dropped a copy or overtook a fill.
    pub invalidations: u64,
    /// Copies dropped to stay within the limits.
    pub evicted: u64,
    /// Copies held, marks of absence included.
    pub keys: usize,
    /// The memory that they take.
    pub memory_bytes: usize,
    /// Why L1 is off, if it is. In a cluster it is off for the slots of the nodes concerned.
    pub off: Option<L1Off>,
}

pub(super) struct Counts {
    /// Threads count apart, so that hits share no cache line.
    hits: ThreadLocal<HitCount>,
    hit_report: L1Counter,
    pub(super) stale_hits: Count,
    pub(super) misses: Count,
    pub(super) fills: Count,
    pub(super) pass_throughs: Count,
}

#[derive(Default)]
#[repr(align(64))]
struct HitCount(AtomicU64);

pub(super) struct Count(AtomicU64, L1Counter);

impl Count {
    pub(super) fn new(metric: &'static str) -> Self {
        Self(AtomicU64::new(0), L1Counter::new(metric))
    }

    #[inline]
    pub(super) fn add_one(&self) {
        self.0.fetch_add(1, Relaxed);
        self.1.add_one();
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Counts {
    pub(super) fn new() -> Self {
        Self {
            hits: Default::default(),
            hit_report: L1Counter::new("larder.l1.hits"),
            stale_hits: Count::new("larder.l1.stale_hits"),
            misses: Count::new("larder.l1.misses"),
            fills: Count::new("larder.l1.fills"),
            pass_throughs: Count::new("larder.l1.pass_throughs"),
        }
    }

    #[inline]
    pub(super) fn add_hit(&self) {
        // This thread is the only writer, which saves a locked instruction.
        let HitCount(hits) = self.hits.get_or_default();
        hits.store(hits.load(Relaxed) + 1, Relaxed);
        self.hit_report.add_one();
    }
}

impl Tiered {
    /// What this L1 has done and holds.
    pub fn stats(&self) -> TieredStats {
        let (counts, store) = (&self.0.counts, self.0.store.stats());
        TieredStats {
            hits: counts.hits.iter().map(|thread| thread.0.load(Relaxed)).sum(),
            stale_hits: counts.stale_hits.get(),
            misses: counts.misses.get(),
            fills: counts.fills.get(),
            pass_throughs: counts.pass_throughs.get(),
            invalidations: self.0.copies.as_ref().map_or(0, |copies| copies.invalidations.get()),
            evicted: store.evicted,
            keys: store.keys,
            memory_bytes: store.memory_bytes,
            off: self.remote().l1_off(),
        }
    }
}
