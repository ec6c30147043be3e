//! Setting up a local cache.

use super::capacity::{Bound, Capacity, Occasion};
use super::entries::{Entries, Refresher, Tagger};
use super::loading::{Answer, Loads, Settings, in_whole_millis, invalid};
use super::weight::{Weigher, standard_weigher};
use super::{Cache, Refresh};
use crate::home::Home;
use crate::namespace::Namespace;
use larder::{Blob, Store, StoreId, ToBytes};
use parking_lot::Mutex;
use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// The settings of a [`Cache`]. Times are rounded up to a millisecond.
///
/// A bad setting makes every use of the cache fail with
/// [`ErrorKind::InvalidArgument`](larder::ErrorKind::InvalidArgument), which names it.
#[must_use]
pub struct CacheBuilder<K, V> {
    store: Store,
    name: Blob,
    namespace: Namespace,
    settings: Settings,
    default: Answer<V>,
    guard: Option<Blob>,
    weigher: Option<Weigher<V>>,
    tagger: Option<Tagger<V>>,
    max_entries: Option<usize>,
    idle: Option<Duration>,
    refresher: Option<Refresher<K, V>>,
}

impl<K, V: Send + Sync + 'static> CacheBuilder<K, V> {
    pub(super) fn new(store: &Store, name: impl ToBytes) -> Self {
        Self {
            store: store.clone(),
            name: name.to_blob(),
            namespace: Namespace::new("cache", name),
            settings: Settings::default(),
            default: None,
            guard: None,
            weigher: None,
            tagger: None,
            max_entries: None,
            idle: None,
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

    /// Gives each value the tags that `tags_of` returns, by which [`Cache::invalidate_tag`] finds it.
    ///
    /// # Examples
    /// ```
    /// use larder_patterns::Cache;
    ///
    /// let orders: Cache<u64, (u32, String)> = Cache::builder(&larder::Store::new(), "order")
    ///     .tags(|&(customer, _)| [("customer", customer)])
    ///     .build();
    /// orders.insert(&1, (7, String::from("tea")))?;
    /// orders.insert(&2, (8, String::from("honey")))?;
    /// orders.invalidate_tag(("customer", 7))?;
    /// assert!(orders.get(&1)?.is_none() && orders.get(&2)?.is_some());
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn tags<I>(self, tags_of: impl Fn(&V) -> I + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item: ToBytes>,
    {
        let tagger = move |value: &V| tags_of(value).into_iter().map(|tag| tag.to_blob()).collect();
        Self { tagger: Some(Box::new(tagger)), ..self }
    }

    /// Drops an entry that has not been asked for in so long, even before its [`ttl`](Self::ttl) ends.
    #[doc(alias = "time_to_idle")]
    pub fn idle(self, time: Duration) -> Self {
        Self { idle: Some(in_whole_millis(time)), ..self }
    }

    /// Keeps at most `entries` values and remembered misses, so that this cache cannot push out
    /// another. Those that were read only once go first.
    ///
    /// If the values' size is [unknown](Self::weigher), the default is one entry for each 16 KiB of
    /// the store's `max_memory`, and at least 1,000. In a store that has only `max_keys` it is that,
    /// and in one without limits it is 10,000.
    ///
    /// Values of known size are bounded by the store's limits. In a store without any, the default
    /// is as many as fit in 256 MiB.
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
        let Self {
            store,
            name,
            namespace,
            settings,
            default,
            guard,
            weigher,
            tagger,
            max_entries,
            idle,
            refresher,
        } = self;
        let policy = match (max_entries, idle) {
            (Some(0), _) => Err(invalid("`max_entries` must be above zero")),
            (_, Some(Duration::ZERO)) => Err(invalid("`idle` must be above zero")),
            _ => settings.check(),
        };
        let weigher = weigher.or_else(standard_weigher);
        let capacity = match (max_entries, &weigher) {
            (Some(entries), _) => Capacity::Entries(entries),
            (None, None) => Capacity::ForUnknownSizes,
            (None, Some(_)) => Capacity::ForKnownSizes,
        };
        let entries = Entries {
            home: Home::new(&store, &namespace),
            policy,
            loads: Loads::new(&settings, shared_by_name(&store, &namespace), default)
                .reported_as(name),
            load_timeout: settings.load_timeout,
            idle,
            guard,
            weigher,
            tagger,
            tag_index: shared_by_name(&store, &namespace),
            bound: Bound::new(capacity),
            refresher,
        };
        if entries.policy.is_ok() && !store.is_entered() {
            entries.bound.impose(&entries.home, Occasion::Build);
        }
        Cache(Arc::new(entries))
    }
}

/// Caches of one name on one store share their entries, so they must share their loads and their
/// index of tags too.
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
