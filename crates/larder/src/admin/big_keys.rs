//! Which keys take the memory.

use super::frozen::Frozen;
use crate::keyspace::{Entry, Footprint};
use crate::scope::ExpiredKey;
use crate::value::Text;
use crate::{Blob, Key, Kind, Result, Scope, Store};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A key and the memory that it takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeySize {
    /// The key.
    pub key: Blob,
    /// The names of the namespaces that lead to it, the outermost first.
    pub namespace: Vec<Blob>,
    /// Its type.
    pub kind: Kind,
    /// As [`Key::memory_bytes`].
    pub memory_bytes: usize,
}

/// How much a key holds, from [`Key::stored_size`]. A missing key holds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredSize {
    /// As [`Key::memory_bytes`].
    pub memory_bytes: usize,
    /// The length of its string, or 0 for another type. A sparse one is longer than its memory.
    pub string_bytes: u64,
}

impl<S: Scope> Key<'_, S> {
    /// How much the key holds, for judging what a call on it would cost. Takes O(1) time.
    ///
    /// It counts as no read or use of the key, and includes what has expired and is not yet
    /// reclaimed.
    ///
    /// # Errors
    /// Only those of every key.
    pub fn stored_size(&self) -> Result<StoredSize> {
        self.scope().with_entry(&self.name, ExpiredKey::Include, |entry| {
            let string = entry.filter(|entry| entry.kind() == Kind::String);
            StoredSize {
                memory_bytes: entry.map_or(0, |entry| Footprint::of(entry).bytes),
                string_bytes: string.and_then(|entry| entry.text().ok()).map_or(0, Text::len),
            }
        })
    }

    /// The memory that the key and its value take, if it exists. Takes O(1) time, and counts
    /// as no read or use of the key.
    ///
    /// # Errors
    /// Only those of every key.
    #[doc(alias = "MEMORY")]
    pub fn memory_bytes(&self) -> Result<Option<usize>> {
        self.scope().with_entry(&self.name, ExpiredKey::Skip, |entry| {
            entry.map(|it| Footprint::of(it).bytes)
        })
    }
}

impl Store {
    /// The `count` keys that take the most memory, the largest first, in the namespaces inside too.
    ///
    /// Takes O(n) time for n keys, which it reads as they were at one instant without blocking
    /// writers.
    pub fn big_keys(&self, count: usize) -> Vec<KeySize> {
        // The heap's top is the first to go: the smallest, and of equals the last by name.
        let mut biggest = BinaryHeap::<(Reverse<usize>, Vec<Blob>, Blob, Kind)>::new();
        let mut visit = |path: &[Blob], entry: &Entry| {
            let size = Reverse(Footprint::of(entry).bytes);
            if biggest.len() < count
                || biggest
                    .peek()
                    .is_some_and(|top| (size, path, entry.key()) < (top.0, &top.1, &top.2))
            {
                biggest.push((size, path.to_vec(), entry.key().into(), entry.kind()));
            }
            if biggest.len() > count {
                biggest.pop();
            }
        };
        Frozen::new(&self.0).keyspaces.iter_mut().for_each(|keyspace| keyspace.drain(&mut visit));
        let sizes = biggest.into_sorted_vec().into_iter();
        sizes
            .map(|(Reverse(memory_bytes), namespace, key, kind)| KeySize {
                key,
                namespace,
                kind,
                memory_bytes,
            })
            .collect()
    }
}
