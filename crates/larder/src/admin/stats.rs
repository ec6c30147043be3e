//! A store's counters.

use crate::Store;
use crate::engine::{Outcome, Shared};
use std::sync::atomic::Ordering;

/// What a store holds, and what it has done since it was made. It covers the namespaces inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// As [`Store::len`], but with the keys of those namespaces.
    pub keys: usize,
    /// The keys that have a deadline, or a member with one.
    pub keys_with_deadlines: usize,
    /// The part of `keys` that is in no namespace inside: what [`Store::len`] counts.
    pub own_keys: usize,
    /// The same part of `keys_with_deadlines`.
    pub own_keys_with_deadlines: usize,
    /// What keys and values take, as [`Limits::max_memory`](crate::Limits::max_memory) counts it.
    pub memory_bytes: usize,
    /// The reads that found their key.
    pub hits: u64,
    /// The reads that did not.
    pub misses: u64,
    /// The keys that were reclaimed after their deadline.
    pub expired: u64,
    /// The members that were.
    pub expired_members: u64,
    /// The keys that were evicted.
    pub evicted: u64,
    /// How often a call found its stripe locked.
    pub lock_waits: u64,
    /// How often a transaction met another, and ran again.
    pub transaction_reruns: u64,
}

impl Store {
    /// The store's counters. Each stripe keeps its own, so this takes time in their number, and in
    /// that of the namespaces.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.string("missing").get()?;
    /// assert_eq!(store.stats().misses, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "INFO")]
    pub fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        self.0.for_each_inside(&mut |shared| {
            stats.add(shared);
            // It is the first to be visited.
            if shared.id == self.0.id {
                (stats.own_keys, stats.own_keys_with_deadlines) =
                    (stats.keys, stats.keys_with_deadlines);
            }
        });
        stats
    }
}

impl Stats {
    fn add(&mut self, shared: &Shared) {
        shared.for_each_stripe(|stripe| {
            self.keys += stripe.usage().keys as usize;
            self.memory_bytes += stripe.usage().bytes as usize;
            self.keys_with_deadlines += stripe.timed();
        });
        self.hits += shared.reads.total(Outcome::Hit);
        self.misses += shared.reads.total(Outcome::Miss);
        for counts in shared.stripes.iter().map(|lock| &lock.counts) {
            self.expired += counts.expired_keys.load(Ordering::Relaxed);
            self.expired_members += counts.expired_members.load(Ordering::Relaxed);
            self.evicted += counts.evicted.load(Ordering::Relaxed);
            self.lock_waits += counts.lock_waits.load(Ordering::Relaxed);
            self.transaction_reruns += counts.reruns.load(Ordering::Relaxed);
        }
    }
}
