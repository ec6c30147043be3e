//! A cache's statistics, counted by each thread on its own.

use crate::report::{CacheReport, Event};
use larder::ToBytes;
use std::sync::atomic::{AtomicU64, Ordering};
use thread_local::ThreadLocal;

/// What a cache and its clones have done since it was built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Keys that were answered at once, with a value or a remembered miss.
    pub hits: u64,
    /// Keys that were not, or whose reload fell to the caller.
    pub misses: u64,
    /// Answers that were old values: served past their TTL, or because a load failed.
    pub stale_answers: u64,
    /// Answers that were the `default_on_error`.
    pub default_answers: u64,
    /// Misses that the Bloom guard answered.
    pub guarded: u64,
    /// Calls of a loader. A bulk load is one.
    pub loads: u64,
    /// Loads that returned an error.
    pub failed_loads: u64,
    /// Loads that timed out.
    pub timed_out_loads: u64,
    /// Loads that the circuit breaker refused.
    pub refused_loads: u64,
    /// Loaded values that were returned but could not be stored.
    pub unstored: u64,
}

impl CacheStats {
    /// The hits as a part of all lookups, from 0 to 1. It is 0 before the first.
    pub fn hit_ratio(&self) -> f64 {
        self.hits as f64 / (self.hits + self.misses).max(1) as f64
    }
}

/// One of the fields of [`CacheStats`].
#[derive(Clone, Copy, Debug)]
pub enum Count {
    /// [`CacheStats::hits`].
    Hit,
    /// [`CacheStats::misses`].
    Miss,
    /// [`CacheStats::stale_answers`].
    Stale,
    /// [`CacheStats::default_answers`].
    Default,
    /// [`CacheStats::guarded`].
    Guarded,
    /// [`CacheStats::loads`].
    Load,
    /// [`CacheStats::failed_loads`].
    Failure,
    /// [`CacheStats::timed_out_loads`].
    Timeout,
    /// [`CacheStats::refused_loads`].
    Refused,
    /// [`CacheStats::unstored`].
    Unstored,
}

/// In the order of [`Count`].
const METRICS: [&str; Count::Unstored as usize + 1] = [
    "larder.cache.hits",
    "larder.cache.misses",
    "larder.cache.stale_answers",
    "larder.cache.default_answers",
    "larder.cache.guarded",
    "larder.cache.loads",
    "larder.cache.failed_loads",
    "larder.cache.timed_out_loads",
    "larder.cache.refused_loads",
    "larder.cache.unstored",
];

impl Count {
    #[inline]
    fn event(self) -> Event {
        match self {
            Self::Hit => Event::Usual("hit"),
            Self::Miss => Event::Usual("miss"),
            Self::Guarded => Event::Usual("the guard denied a key"),
            Self::Load => Event::Notable("loading"),
            Self::Stale => Event::Notable("answered with an old value"),
            Self::Default => Event::Notable("answered with the default"),
            Self::Refused => Event::Notable("the circuit breaker refused a load"),
            Self::Unstored => Event::Notable("could not store a loaded value"),
            Self::Failure => Event::Trouble("a load failed"),
            Self::Timeout => Event::Trouble("a load timed out"),
        }
    }
}

/// Aligned to the pair of cache lines that processors fetch together.
#[derive(Debug, Default)]
#[repr(align(128))]
struct OfOneThread([AtomicU64; Count::Unstored as usize + 1]);

/// The counts behind [`CacheStats`].
#[derive(Debug, Default)]
pub struct Counts {
    threads: ThreadLocal<OfOneThread>,
    pub(super) report: CacheReport,
}

impl Counts {
    pub(super) fn reported_as(self, cache: impl ToBytes) -> Self {
        Self { report: CacheReport::new(cache, &METRICS), ..self }
    }

    /// Adds one.
    #[inline]
    pub fn add(&self, count: Count) {
        self.report.count(count as usize, count.event());
        // This thread is the only writer, which saves a locked instruction.
        let count = &self.threads.get_or_default().0[count as usize];
        count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    /// The sums over all threads, those that have ended included.
    pub fn stats(&self) -> CacheStats {
        let sum = |count: Count| {
            self.threads.iter().map(|thread| thread.0[count as usize].load(Ordering::Relaxed)).sum()
        };
        CacheStats {
            hits: sum(Count::Hit),
            misses: sum(Count::Miss),
            stale_answers: sum(Count::Stale),
            default_answers: sum(Count::Default),
            guarded: sum(Count::Guarded),
            loads: sum(Count::Load),
            failed_loads: sum(Count::Failure),
            timed_out_loads: sum(Count::Timeout),
            refused_loads: sum(Count::Refused),
            unstored: sum(Count::Unstored),
        }
    }
}
