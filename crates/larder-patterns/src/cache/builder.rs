//! Setting up a local cache.

use super::capacity::Capacity;
use super::entries::{Entries, Refresher};
use super::loading::{Answer, Loads, Settings, invalid};
use super::weight::{Weigher, standard_weigher};
use super::{Cache, Refresh};
use crate::namespace::Namespace;
use larder::{Blob, Store, StoreId, ToBytes};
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
    max_entries: Option<usize>,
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
            max_entries: None,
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
    /// store's memory limit.
    ///
    /// None is needed for a type that owns nothing, for the standard text and byte types (such as
    /// `String`, `Vec<u8>`, `Box<str>`, `Arc<[u8]>`, `Cow<str>`, `PathBuf` and [`Blob`]), for a `Vec`
    /// of numbers, or for an `Option`, `Arc` or `Vec` of any of those. Keys always count.
    pub fn weigher(self, weight_bytes: impl Fn(&V) -> usize + Send + Sync + 'static) -> Self {
        Self { weigher: Some(Box::new(weight_bytes)), ..self }
    }

    /// Keeps at most `entries` values and remembered misses. The oldest go first, unless they have
    /// been read lately.
    ///
    /// If the values' size is [unknown](Self::weigher), the default is one entry for each 16 KiB of
    /// the store's `max_memory`, and at least 1,000. In a store that has only `max_keys` it is that,
    /// and in one without limits it is 10,000.
    ///
    /// Values of known size are bounded by the store's limits and their [`ttl`](Self::ttl). With
    /// neither, the default is as many as fit in 256 MiB.
    #[doc(alias = "max_capacity")]
    pub fn max_entries(self, entries: usize) -> Self {
        Self { max_entries: Some(entries), ..self }
    }

    /// Passes each reload of a value that may still be served to `start`, so that no caller waits
    /// for it. `start` should move the [`Refresh`] to a thread or a task, and return.
    pub fn refresher(self, start: impl Fn(Refresh<K, V>) + Send + Sync + 'static) -> Self {
        Self { refresher: Some(Box::new(start)), ..self }
    }

    /// Builds the cache. It keeps the store open.
    pub fn build(self) -> Cache<K, V> {
        let Self { store, namespace, settings, default, guard, weigher, max_entries, refresher } =
            self;
        let loads = Loads::new(&settings, shared_by_name(&store, &namespace), default);
        let policy = match max_entries {
            Some(0) => Err(invalid("`max_entries` must be above zero")),
            _ => settings.check(),
        };
        let (weigher, load_timeout) = (weigher.or_else(standard_weigher), settings.load_timeout);
        let capacity = max_entries
            .map(Capacity::Entries)
            .or(weigher.is_none().then_some(Capacity::ForUnknownSizes))
            .or_else(|| Capacity::for_known_sizes(&store, settings.ttl))
            .map(|max| (shared_by_name(&store, &namespace), max));
        Cache(Arc::new(Entries {
            store,
            namespace,
            policy,
            loads,
            load_timeout,
            guard,
            weigher,
            capacity,
            refresher,
        }))
    }
}

/// Caches of one name on one store share their entries, so they must share their loads and their
/// order of eviction too.
///
/// Those are kept outside the store, where they would take room from entries and go into forks.
fn shared_by_name<T: Any + Default + Send + Sync>(store: &Store, namespace: &Namespace) -> Arc<T> {
    type Registry = BTreeMap<(StoreId, Blob, TypeId), Weak<dyn Any + Send + Sync>>;
    static REGISTRY: Mutex<Registry> = Mutex::new(BTreeMap::new());

    let id = (store.id(), namespace.to_blob(), TypeId::of::<T>());
    let mut registry = REGISTRY.lock();
    if let Some(shared) = registry.get(&id).and_then(|known| known.upgrade()?.downcast().ok()) {
        return shared;
    }
    if registry.len().is_power_of_two() {
        registry.retain(|_, shared| shared.strong_count() > 0);
    }
    let shared = Arc::new(T::default());
    registry.insert(id, Arc::downgrade(&shared) as _);
    shared
}

impl<K, V> fmt::Debug for CacheBuilder<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CacheBuilder")
            .field("namespace", &self.namespace)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
