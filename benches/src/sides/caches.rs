//! Bounded caches from byte strings to byte strings.

use super::strings::QuickCache;
use larder::{Retention, Store};
use larder_benches::workload::checksum;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub trait Cache {
    fn holding(keys: usize) -> Self;
    /// The checksum of the value, if the key is cached.
    fn get(&self, key: &[u8]) -> Option<u64>;
    fn set(&self, key: &[u8], value: &[u8]);

    /// A key's value is the key itself, so every side answers alike whatever it has evicted.
    #[inline]
    fn get_or_set(&self, key: &[u8], on_miss: impl FnOnce()) -> u64 {
        self.get(key).unwrap_or_else(|| {
            on_miss();
            self.set(key, key);
            checksum(key)
        })
    }
}

impl Cache for Store {
    fn holding(keys: usize) -> Self {
        Store::builder().max_keys(keys).build()
    }

    fn get(&self, key: &[u8]) -> Option<u64> {
        self.string(key).get().unwrap().map(|value| checksum(&value))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.string(key).set_with(value, Retention::Evictable).unwrap();
    }
}

impl Cache for QuickCache {
    fn holding(keys: usize) -> Self {
        Self::new(keys)
    }

    fn get(&self, key: &[u8]) -> Option<u64> {
        QuickCache::get(self, key).map(|value| checksum(&value))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.insert(key.to_vec(), value.into());
    }
}

pub type Moka = moka::sync::Cache<Vec<u8>, Arc<[u8]>, ahash::RandomState>;

impl Cache for Moka {
    fn holding(keys: usize) -> Self {
        moka::sync::Cache::builder()
            .max_capacity(keys as u64)
            .build_with_hasher(ahash::RandomState::new())
    }

    fn get(&self, key: &[u8]) -> Option<u64> {
        Moka::get(self, key).map(|value| checksum(&value))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.insert(key.to_vec(), value.into());
    }
}

/// moka with its upkeep run every 16 requests. Left alone, it holds more keys than its limit.
pub struct TidyMoka(Moka, Cell<u32>);

impl Cache for TidyMoka {
    fn holding(keys: usize) -> Self {
        Self(Moka::holding(keys), Cell::new(0))
    }

    fn get(&self, key: &[u8]) -> Option<u64> {
        if self.1.replace(self.1.get() + 1).is_multiple_of(16) {
            self.0.run_pending_tasks();
        }
        Cache::get(&self.0, key)
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.0.set(key, value);
    }
}

pub struct Lru(RefCell<lru::LruCache<Vec<u8>, Vec<u8>>>);

impl Cache for Lru {
    fn holding(keys: usize) -> Self {
        Self(RefCell::new(lru::LruCache::new(keys.try_into().unwrap())))
    }

    fn get(&self, key: &[u8]) -> Option<u64> {
        self.0.borrow_mut().get(key).map(|value| checksum(value))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.0.borrow_mut().put(key.to_vec(), value.to_vec());
    }
}
