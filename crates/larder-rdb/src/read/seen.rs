//! Finding a key that occurs twice, without keeping the keys.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use std::hash::{BuildHasher, RandomState};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// A hash of each key. With 128 bits, no two keys share one by chance.
pub(crate) struct SeenKeys {
    seed: u64,
    hashes: HashTable<u128>,
}

impl SeenKeys {
    pub(crate) fn new() -> Self {
        Self { seed: RandomState::new().hash_one(()), hashes: HashTable::new() }
    }

    /// Returns whether the key is new.
    #[inline]
    pub(super) fn insert(&mut self, database: u64, key: &[u8]) -> bool {
        let hash =
            xxh3_128_with_seed(key, self.seed) ^ u128::from(database) * 0x9e37_79b9_7f4a_7c15;
        match self.hashes.entry(hash as u64, |&other| other == hash, |&other| other as u64) {
            Entry::Occupied(_) => false,
            Entry::Vacant(place) => {
                place.insert(hash);
                true
            }
        }
    }
}
