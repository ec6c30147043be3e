//! One small hash table, which holds an aligned range of positions.

use crate::allocation_bytes;
use hashbrown::HashTable;
use std::hint::black_box;
use triomphe::Arc;

/// The buckets of a full-sized segment: few enough to copy or rehash in microseconds.
pub(super) const BUCKETS: usize = 512;
/// The entries that hashbrown puts in that many buckets.
pub(super) const CAPACITY: usize = BUCKETS / 8 * 7;

/// A part of a [`Table`](super::Table).
#[derive(Debug)]
pub struct Segment<T>(Arc<Inner<T>>);

#[derive(Clone, Debug)]
struct Inner<T> {
    entries: HashTable<T>,
    start: u32,
    /// How many leading bits its positions share.
    depth: u32,
}

impl<T> Segment<T> {
    pub(super) fn new(start: u32, depth: u32, entries: HashTable<T>) -> Self {
        Self(Arc::new(Inner { entries, start, depth }))
    }

    /// The entry with this `hash` that `eq` accepts.
    #[inline]
    pub fn find(&self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<&T> {
        self.entries().find(hash, eq)
    }

    /// Starts loading the control bytes for `hash`, without a branch that waits for them.
    #[inline]
    pub fn warm(&self, hash: u64) {
        black_box(self.first_probe(hash).is_some());
    }

    /// The entry in the bucket where the search for `hash` starts.
    ///
    /// Reading it before a search loads that bucket along with the control bytes, not after them.
    #[inline]
    pub(crate) fn first_probe(&self, hash: u64) -> Option<&T> {
        let entries = self.entries();
        entries.get_bucket(hash as usize & (entries.num_buckets() - 1))
    }

    /// The entries that may have this `hash`, found without reading any of them.
    #[inline]
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = &T> {
        self.entries().iter_hash(hash)
    }

    /// Every entry, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.entries().iter()
    }

    /// The entries, unless a clone of the table still holds them.
    pub fn into_unshared(self) -> Option<impl Iterator<Item = T>> {
        Arc::try_unwrap(self.0).ok().map(|inner| inner.entries.into_iter())
    }

    #[inline]
    pub(super) fn entries(&self) -> &HashTable<T> {
        &self.0.entries
    }

    pub(super) fn len(&self) -> usize {
        self.entries().len()
    }

    pub(super) fn start(&self) -> u32 {
        self.0.start
    }

    pub(super) fn depth(&self) -> u32 {
        self.0.depth
    }

    /// How many positions it holds.
    pub(super) fn span(&self) -> u64 {
        1 << (32 - self.depth())
    }

    /// The first position of the next segment.
    pub(super) fn end(&self) -> Option<u32> {
        u32::try_from(u64::from(self.start()) + self.span()).ok()
    }

    /// Whether one more entry could make hashbrown reallocate. Tombstones count.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries().len() == self.entries().capacity()
    }

    #[inline]
    pub(super) fn is_sparse(&self) -> bool {
        self.entries().len() < self.entries().num_buckets() / 5
    }

    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes(size_of::<usize>() + size_of::<Inner<T>>())
            + allocation_bytes(self.entries().allocation_size())
    }
}

impl<T: Clone> Segment<T> {
    #[inline(always)]
    pub(super) fn entries_mut(&mut self) -> &mut HashTable<T> {
        #[cold]
        fn copy<T: Clone>(inner: &mut Arc<Inner<T>>) {
            Arc::make_mut(inner);
        }
        if !self.0.is_unique() {
            copy(&mut self.0);
        }
        &mut Arc::get_mut(&mut self.0).expect("a fresh copy is not shared").entries
    }

    pub(super) fn into_entries(self) -> HashTable<T> {
        Arc::unwrap_or_clone(self.0).entries
    }
}

impl<T> Clone for Segment<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
