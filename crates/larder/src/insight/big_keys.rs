//! Which keys take the memory.

use crate::keyspace::Footprint;
use crate::store::Frozen;
use crate::{Blob, Key, Kind, Result, Scope, Store};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A key and the memory that it takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeySize {
    /// The key.
    pub key: Blob,
    /// Its type.
    pub kind: Kind,
    /// As [`Key::memory_bytes`].
    pub memory_bytes: usize,
}

impl<S: Scope> Key<'_, S> {
    /// The memory that the key and its value take, if it exists. Takes O(1) time.
    ///
    /// # Errors
    /// Only those of every key.
    #[doc(alias = "MEMORY")]
    pub fn memory_bytes(&self) -> Result<Option<usize>> {
        self.read(|view| Ok(view.entry().map(|entry| Footprint::of(entry).bytes)))
    }
}

impl Store {
    /// The `count` keys that take the most memory, the largest first.
    ///
    /// Takes O(n) time for n keys, which it reads as they were at one instant without blocking
    /// writers.
    pub fn big_keys(&self, count: usize) -> Vec<KeySize> {
        // The heap's top is the first to go: the smallest, and of equals the last by name.
        let mut biggest = BinaryHeap::<(Reverse<usize>, Blob, Kind)>::new();
        Frozen::new(&self.0).for_each(|entry| {
            let size = Reverse(Footprint::of(entry).bytes);
            if biggest.len() < count
                || biggest.peek().is_some_and(|top| (size, entry.key()) < (top.0, &top.1))
            {
                biggest.push((size, entry.key().into(), entry.kind()));
            }
            if biggest.len() > count {
                biggest.pop();
            }
        });
        let sizes = biggest.into_sorted_vec().into_iter();
        sizes
            .map(|(Reverse(memory_bytes), key, kind)| KeySize { key, kind, memory_bytes })
            .collect()
    }
}
