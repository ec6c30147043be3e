//! Maps from byte strings to byte strings.

use dashmap::DashMap;
use larder::Store;
use larder_benches::workload::checksum;
use std::sync::Arc;

pub trait Strings: Sync {
    /// An empty map that can hold `keys` keys without evicting any.
    fn open(keys: usize) -> Self;
    fn set(&self, key: &[u8], value: &[u8]);
    /// The checksum of the value of a key that exists.
    fn get(&self, key: &[u8]) -> u64;
}

impl Strings for Store {
    fn open(_keys: usize) -> Self {
        Store::new()
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.string(key).set(value).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&self.string(key).get().unwrap().unwrap())
    }
}

/// dashmap, used like the other sides: `get` returns a value of its own, and `set` is `insert`.
pub struct Dash(pub DashMap<Vec<u8>, Arc<[u8]>, ahash::RandomState>);

impl Strings for Dash {
    fn open(_keys: usize) -> Self {
        Self(DashMap::default())
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.0.insert(key.to_vec(), value.into());
    }

    fn get(&self, key: &[u8]) -> u64 {
        let value = Arc::clone(&self.0.get(key).unwrap());
        checksum(&value)
    }
}

/// dashmap at its fastest: reads and overwrites go through its lock guards, which saves a
/// reference count and a copy of the key.
pub struct DashGuards(Dash);

impl Strings for DashGuards {
    fn open(keys: usize) -> Self {
        Self(Dash::open(keys))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        if let Some(mut old) = self.0.0.get_mut(key) {
            *old = value.into();
            return;
        }
        self.0.set(key, value);
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&self.0.0.get(key).unwrap())
    }
}

pub type QuickCache = quick_cache::sync::Cache<Vec<u8>, Arc<[u8]>>;

impl Strings for QuickCache {
    fn open(keys: usize) -> Self {
        // Its capacity is divided among shards, which fill unevenly.
        Self::new(2 * keys)
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.insert(key.to_vec(), value.into());
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&QuickCache::get(self, key).unwrap())
    }
}
