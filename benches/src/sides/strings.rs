//! Maps from byte strings to byte strings.

use super::caches::Moka;
use anyhow::Result;
use dashmap::DashMap;
use larder::Store;
use larder_benches::runner::{Sample, time_on};
use larder_benches::workload::{Name, Value, checksum, name, value};
use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

pub trait Strings: Sync + Sized {
    /// An empty map that can hold `keys` keys without evicting any.
    fn open(keys: usize) -> Self;
    fn set(&self, key: &[u8], value: &[u8]);
    /// The checksum of the value of a key that exists.
    fn get(&self, key: &[u8]) -> u64;

    /// Sets the first `keys` names.
    fn filled(self, keys: u64) -> Self {
        (0..keys).for_each(|id| self.set(&name(id), &value(id)));
        self
    }
}

/// A map of the first `keys` names, which is filled at its first use. It is never freed, which for
/// ten million would take longer than measuring it.
pub fn lazy<S: Strings + 'static>(keys: u64) -> LazyCell<&'static S, impl FnOnce() -> &'static S> {
    LazyCell::new(move || &*Box::leak(Box::new(S::open(keys as usize).filled(keys))))
}

pub fn time_gets(map: &impl Strings, threads: usize, keys: &[Name]) -> Result<Sample> {
    Ok(time_on(threads, keys, |key| map.get(key)))
}

/// Sets `keys` to the value of `round`. The answer is what a sample of them then reads as.
pub fn time_sets(map: &impl Strings, threads: usize, keys: &[Name], round: u64) -> Result<Sample> {
    let value = value(!round);
    let writes = time_on(threads, keys, |key| {
        map.set(key, &value);
        0
    });
    let answer = keys.iter().step_by(16).fold(0_u64, |sum, key| sum.wrapping_add(map.get(key)));
    Ok(Sample { answer, ..writes })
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

/// A store whose every key has an hour to live.
pub struct Timed(Store);

impl Strings for Timed {
    fn open(_keys: usize) -> Self {
        Self(Store::new())
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.0.string(key).set_with(value, Duration::from_secs(3_600)).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        Strings::get(&self.0, key)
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

/// dashmap for keys and values of one size, which lie in its tables.
pub struct InlineDash(DashMap<Name, Value, ahash::RandomState>);

impl Strings for InlineDash {
    fn open(_keys: usize) -> Self {
        Self(DashMap::default())
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.0.insert(key.try_into().unwrap(), value.try_into().unwrap());
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&*self.0.get::<Name>(key.try_into().unwrap()).unwrap())
    }
}

/// With no limit, which spares it the work of eviction.
impl Strings for Moka {
    fn open(_keys: usize) -> Self {
        moka::sync::Cache::builder().build_with_hasher(ahash::RandomState::new())
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.insert(key.to_vec(), value.into());
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&Moka::get(self, key).unwrap())
    }
}

/// It lends the value under its lock.
impl Strings for yo_kv::Db {
    fn open(_keys: usize) -> Self {
        super::yo()
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.hold(key).set_plain(key, value).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        match self.hold(key).get(key).unwrap().unwrap() {
            yo_kv::Str::Bytes(bytes) => checksum(bytes),
            yo_kv::Str::Int(number) => number as u64,
        }
    }
}

/// It lends the value under its lock.
impl Strings for kevy_embedded::Store {
    fn open(_keys: usize) -> Self {
        super::kevy()
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        Self::set(self, key, value).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        self.get_with(key, |value| checksum(value.unwrap())).unwrap()
    }
}
