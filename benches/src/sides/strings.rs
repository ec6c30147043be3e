//! Maps from byte strings to byte strings.

use anyhow::Result;
use dashmap::DashMap;
use larder::Store;
use larder_benches::runner::{Sample, time_on};
use larder_benches::workload::{any_len, checksum, long_name, long_value, name, value};
use std::borrow::Borrow;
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

#[derive(Clone, Copy)]
pub enum Shape {
    /// Keys of 15 bytes, with values of 16.
    Short,
    /// Keys of 44 bytes, with values of 200.
    Long,
}

pub type Lazy<S> = LazyCell<&'static S, Box<dyn FnOnce() -> &'static S>>;

/// A map of the first `keys` names, which is filled at its first use. It is never freed, which for
/// ten million would take longer than measuring it.
pub fn lazy<S: Strings + 'static>(shape: Shape, keys: u64) -> Lazy<S> {
    LazyCell::new(Box::new(move || {
        let map = S::open(keys as usize);
        Box::leak(Box::new(match shape {
            Shape::Short => map.filled(keys),
            Shape::Long => {
                (0..keys).for_each(|id| map.set(&long_name(id), &long_value(id)));
                map
            }
        }))
    }))
}

pub fn time_gets(
    map: &impl Strings,
    threads: usize,
    keys: &[impl AsRef<[u8]> + Sync],
) -> Result<Sample> {
    Ok(time_on(threads, keys, |key| map.get(any_len(key))))
}

/// The answer is what a sample of the keys then reads as.
pub fn time_sets(
    map: &impl Strings,
    threads: usize,
    keys: &[impl AsRef<[u8]> + Sync],
    value: &[u8],
) -> Result<Sample> {
    let value = any_len(&value);
    let writes = time_on(threads, keys, |key| {
        map.set(any_len(key), value);
        0
    });
    let answer =
        keys.iter().step_by(16).map(|key| map.get(key.as_ref())).fold(0, u64::wrapping_add);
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

/// A store that lends its values through `read`, as the peers do, where `get` counts a reference.
pub struct Lending(pub Store);

impl Strings for Lending {
    fn open(keys: usize) -> Self {
        Self(Store::open(keys))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        Strings::set(&self.0, key, value);
    }

    fn get(&self, key: &[u8]) -> u64 {
        self.0.string(key).read(checksum).unwrap().unwrap()
    }
}

/// A store with a memory limit that no benchmark reaches.
pub struct Limited(Store);

impl Borrow<Store> for Limited {
    fn borrow(&self) -> &Store {
        &self.0
    }
}

impl Strings for Limited {
    fn open(_keys: usize) -> Self {
        Self(Store::builder().max_memory(1 << 30).build())
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        Strings::set(&self.0, key, value);
    }

    fn get(&self, key: &[u8]) -> u64 {
        Strings::get(&self.0, key)
    }
}

/// A store whose every key has an hour to live.
pub struct Timed<S>(S);

impl<S: Borrow<Store>> Timed<S> {
    pub fn store(&self) -> &Store {
        self.0.borrow()
    }
}

impl<S: Strings + Borrow<Store>> Strings for Timed<S> {
    fn open(keys: usize) -> Self {
        Self(S::open(keys))
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.store().string(key).set_with(value, Duration::from_secs(3_600)).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        self.0.get(key)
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

/// It lends the value while the map is pinned, so the value needs no reference count.
pub struct Papaya(papaya::HashMap<Box<[u8]>, Box<[u8]>, ahash::RandomState>);

impl Strings for Papaya {
    fn open(keys: usize) -> Self {
        let map = papaya::HashMap::builder()
            .hasher(ahash::RandomState::new())
            .capacity(keys)
            // Its documentation advises this for throughput, where the keys are stable.
            .resize_mode(papaya::ResizeMode::Blocking)
            // Each batch of old values costs a barrier on every core. The default is 32.
            .collector(seize::Collector::new().batch_size(1_024))
            .build();
        Self(map)
    }

    fn set(&self, key: &[u8], value: &[u8]) {
        self.0.pin().insert(key.into(), value.into());
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(self.0.pin().get(key).unwrap())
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
