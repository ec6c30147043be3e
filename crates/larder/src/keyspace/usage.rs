//! What keys cost.

use super::Entry;
use super::deadlines::Deadlines;
use super::marks::Marks;
use crate::base::Due;
use crate::base::sync::atomic::{AtomicI64, Ordering};
use larder_collections::table::Table;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// An amount of what a store can be limited by, or a change in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub(crate) keys: i64,
    pub(crate) bytes: i64,
}

impl Add for Usage {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { keys: self.keys + other.keys, bytes: self.bytes + other.bytes }
    }
}

impl AddAssign for Usage {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Usage {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { keys: self.keys - other.keys, bytes: self.bytes - other.bytes }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

impl Usage {
    /// Without whatever shrinks.
    #[inline]
    pub(crate) fn gains(self) -> Self {
        Self { keys: self.keys.max(0), bytes: self.bytes.max(0) }
    }
}

/// A [`Usage`] that is read without a lock.
#[derive(Debug, Default)]
pub(crate) struct SharedUsage {
    pub(crate) keys: AtomicI64,
    pub(crate) bytes: AtomicI64,
}

impl SharedUsage {
    pub(crate) fn new(usage: Usage) -> Self {
        Self { keys: AtomicI64::new(usage.keys), bytes: AtomicI64::new(usage.bytes) }
    }

    #[inline]
    pub(crate) fn get(&self) -> Usage {
        Usage { keys: self.keys.load(Ordering::Relaxed), bytes: self.bytes.load(Ordering::Relaxed) }
    }

    /// Writes only what differs, which keeps the cache line shared.
    #[inline]
    pub(crate) fn set(&self, usage: Usage) {
        if self.get() != usage {
            self.keys.store(usage.keys, Ordering::Relaxed);
            self.bytes.store(usage.bytes, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(crate) fn add(&self, usage: Usage) {
        for (total, change) in [(&self.keys, usage.keys), (&self.bytes, usage.bytes)] {
            if change != 0 {
                total.fetch_add(change, Ordering::Relaxed);
            }
        }
    }
}

/// What a stripe's totals and indexes know of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Footprint {
    /// Zero if the key is missing.
    pub(crate) bytes: usize,
    pub(crate) due: Due,
    pub(crate) marks: Marks,
}

impl Footprint {
    pub(crate) const MISSING: Self = Self { bytes: 0, due: Due::NEVER, marks: Marks::NONE };

    /// What the eviction queues and ghosts cost a key, on average. Every key is charged it, so that
    /// sizes stay the same when a limit is set.
    const ORDER_BYTES: usize = 6;

    /// The most that a key takes beyond its own bytes and those of its value.
    pub(crate) const MOST_OVERHEAD_BYTES: usize = 256;

    /// An entry is charged its average share of the table, so that removing one always counts.
    #[inline(always)]
    pub(crate) fn of(entry: &Entry) -> Self {
        let (marks, due, heap_bytes) = (entry.marks(), entry.due(), entry.heap_bytes());
        let reminder = if marks.is_timed() { Deadlines::BYTES_EACH } else { 0 };
        let bytes = Table::<Entry>::BYTES_PER_ENTRY + Self::ORDER_BYTES + reminder + heap_bytes;
        Self { bytes, due, marks: marks.settled() }
    }

    #[inline]
    pub(crate) fn usage(self) -> Usage {
        Usage { keys: (self.bytes > 0).into(), bytes: self.bytes as i64 }
    }

    #[inline]
    pub(super) fn is_timed(self) -> bool {
        self.marks.is_timed()
    }
}
