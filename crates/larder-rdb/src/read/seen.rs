//! Finding a key that occurs twice, without keeping the keys.

use crate::batch::{Batch, Record};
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

    /// Adds the keys of `batch`, up to the first that has been seen before, which it returns.
    pub(super) fn add<'a>(&mut self, batch: &'a Batch) -> Option<&'a Record> {
        let hashes = Vec::from_iter(batch.records.iter().map(|record| {
            let key = xxh3_128_with_seed(&batch.bytes[record.key.clone()], self.seed);
            key ^ (u128::from(record.database) * 0x9e37_79b9_7f4a_7c15)
        }));
        // In a loop of their own, the cache misses of the inserts overlap.
        let seen = hashes.into_iter().position(|hash| {
            match self.hashes.entry(hash as u64, |&other| other == hash, |&other| other as u64) {
                Entry::Occupied(_) => return true,
                Entry::Vacant(place) => place.insert(hash),
            };
            false
        });
        seen.map(|number| &batch.records[number])
    }
}
