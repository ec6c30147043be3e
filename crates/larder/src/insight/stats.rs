//! A store's counters.

use super::Outcome;
use crate::Store;
use crate::keyspace::{Shard, Usage};
use std::sync::atomic::{AtomicU64, Ordering};

/// What a store holds, and what it has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// As [`Store::len`].
    pub keys: usize,
    /// The keys that have a deadline, or a member with one.
    pub keys_with_deadlines: usize,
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
    /// The store's counters. Each stripe keeps its own, so this takes time in their number.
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
        let stripes = self.0.read_all();
        let usage: Usage = stripes.iter().map(|stripe| stripe.usage()).sum();
        let keys_with_deadlines = stripes.iter().map(|stripe| stripe.timed()).sum();
        drop(stripes);
        let sum = |count: fn(&Shard) -> &AtomicU64| {
            self.0.shards.iter().map(|shard| count(shard).load(Ordering::Relaxed)).sum()
        };
        Stats {
            keys: usage.keys as usize,
            keys_with_deadlines,
            memory_bytes: usage.bytes as usize,
            hits: self.0.reads.total(Outcome::Hit),
            misses: self.0.reads.total(Outcome::Miss),
            expired: sum(|shard| &shard.counts.expired_keys),
            expired_members: sum(|shard| &shard.counts.expired_members),
            evicted: sum(|shard| &shard.counts.evicted),
            lock_waits: sum(|shard| &shard.counts.lock_waits),
            transaction_reruns: sum(|shard| &shard.counts.reruns),
        }
    }
}
