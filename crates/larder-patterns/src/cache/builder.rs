//! Setting up a local cache.

use super::entries::{Entries, Refresher, Weigher};
use super::loading::{Answer, Flights, Loads, Settings};
use super::{Cache, Refresh};
use crate::namespace::Namespace;
use larder::{Blob, Store, ToBytes};
use parking_lot::Mutex;
use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};

/// The settings of a [`Cache`]. Times are rounded up to a millisecond.
///
/// A bad setting makes every use of the cache fail with
/// [`ErrorKind::InvalidArgument`](larder::ErrorKind::InvalidArgument), which names it.
#[must_use]
pub struct CacheBuilder<K, V> {
    store: Store,
    namespace: Namespace,
    settings: Settings,
    default: Answer<V>,
    guard: Option<Blob>,
    weigher: Option<Weigher<V>>,
    refresher: Option<Refresher<K, V>>,
}

impl<K, V: Send + Sync + 'static> CacheBuilder<K, V> {
    pub(super) fn new(store: &Store, name: impl ToBytes) -> Self {
        Self {
            store: store.clone(),
            namespace: Namespace::new("cache", name),
            settings: Settings::default(),
            default: None,
            guard: None,
            weigher: None,
            refresher: None,
        }
    }

    crate::cache_settings!(V);

    /// Answers `None`, without a load, for a key that the [`Bloom`](larder::Bloom) filter at
    /// `filter_key` denies. While there is no such filter, every key is loaded.
    ///
    /// Fill the filter with the ids that exist, and add each new one. [`Cache::insert`] adds its own.
    pub fn bloom_guard(self, filter_key: impl ToBytes) -> Self {
        Self { guard: Some(filter_key.to_blob()), ..self }
    }

    /// Sets how to tell the bytes that a value owns beyond its own size, which count against the
    /// store's memory limit. By default they are taken to be none.
    pub fn weigher(self, weight_bytes: impl Fn(&V) -> usize + Send + Sync + 'static) -> Self {
        Self { weigher: Some(Box::new(weight_bytes)), ..self }
    }

    /// Passes each reload of a value that may still be served to `start`, so that no caller waits
    /// for it. `start` should move the [`Refresh`] to a thread or a task, and return.
    pub fn refresher(self, start: impl Fn(Refresh<K, V>) + Send + Sync + 'static) -> Self {
        Self { refresher: Some(Box::new(start)), ..self }
    }

    /// Builds the cache. It keeps the store open.
    pub fn build(self) -> Cache<K, V> {
        let Self { store, namespace, settings, default, guard, weigher, refresher } = self;
        let loads = Loads::new(&settings, flights_of(&store, &namespace), default);
        let (policy, load_timeout) = (settings.check(), settings.load_timeout);
        Cache(Arc::new(Entries {
            store,
            namespace,
            policy,
            loads,
            load_timeout,
            guard,
            weigher,
            refresher,
        }))
    }
}

/// Caches of one name on one store share their entries, so they must share their loads too.
///
/// Those are kept outside the store, where they would take room from entries and go into forks.
fn flights_of<V: Send + Sync + 'static>(store: &Store, namespace: &Namespace) -> Arc<Flights<V>> {
    type Registry = BTreeMap<(usize, Blob, TypeId), Weak<dyn Any + Send + Sync>>;
    static REGISTRY: Mutex<Registry> = Mutex::new(BTreeMap::new());

    // The clones of a store lend the same clock, and no other open store lends that one.
    let id = (std::ptr::from_ref(store.clock()).addr(), namespace.to_blob(), TypeId::of::<V>());
    let mut registry = REGISTRY.lock();
    if let Some(flights) = registry.get(&id).and_then(|known| known.upgrade()?.downcast().ok()) {
        return flights;
    }
    if registry.len().is_power_of_two() {
        registry.retain(|_, flights| flights.strong_count() > 0);
    }
    let flights = Arc::new(Flights::<V>::default());
    registry.insert(id, Arc::downgrade(&flights) as _);
    flights
}

impl<K, V> fmt::Debug for CacheBuilder<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CacheBuilder")
            .field("namespace", &self.namespace)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
