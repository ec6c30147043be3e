//! A cache in front of a slow source.

mod block;
mod builder;
mod capacity;
mod entries;
mod error;
pub mod loading;
mod refresh;
mod stats;
mod tags;
mod tier;
mod weight;
mod within;
mod writes;

pub use builder::CacheBuilder;
pub use error::LoadError;
pub use refresh::Refresh;
pub use stats::CacheStats;
pub use within::CacheWithin;

use block::block_on;
use entries::Entries;
use larder::{Blob, Result, Scope, Store, ToBytes};
use loading::{Count, Found};
use std::borrow::Borrow;
use std::fmt;
use std::future::ready;
use std::sync::Arc;
use tier::Local;

/// Values of type `V` that are loaded on a miss, once however many ask, and shared as `Arc<V>`.
///
/// Entries are evictable objects in the store's [namespace](Store::namespace)
/// `larder:cache:<name>:v1`. So the store's limits bound the cache, and entries are never persisted.
/// Where those limits cannot, the cache has [a bound of its own](CacheBuilder::max_entries).
/// Two keys are the same if their bytes are. Clones are cheap. Caches that are built with
/// the same name on the same store share entries and loads, and should have the same settings.
///
/// # Examples
/// ```
/// use larder::Store;
/// use larder_patterns::Cache;
/// use std::time::Duration;
///
/// let names: Cache<u64, String> =
///     Cache::builder(&Store::new(), "name").ttl(Duration::from_secs(60)).build();
/// let name = names.get_or_load(&7, || std::io::Result::Ok(Some("Ann".to_owned())))?;
/// assert_eq!(names.get(&7)?, name);
/// names.invalidate(&7)?;
/// assert_eq!(names.get(&7)?, None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cache<K, V>(Arc<Entries<K, V>>);

impl<K, V: Send + Sync + 'static> Cache<K, V> {
    /// Starts to set up the cache `name`.
    pub fn builder(store: &Store, name: impl ToBytes) -> CacheBuilder<K, V> {
        CacheBuilder::new(store, name)
    }

    /// The cache in `scope`, which is a transaction of its store or of one around that.
    #[inline]
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> CacheWithin<'a, K, V, S> {
        CacheWithin { entries: &self.0, scope }
    }

    /// The value of `key`, if one is cached and within its TTL. Takes O(1) time and never waits for
    /// a load.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) for a bad setting,
    /// [`TooLarge`](larder::ErrorKind::TooLarge) if the key is, and
    /// [`WrongType`](larder::ErrorKind::WrongType) if its entry holds no `V`.
    #[inline]
    pub fn get<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<Option<Arc<V>>>
    where
        K: Borrow<Q>,
    {
        Ok(self.0.loads.within_ttl(self.find(key)?))
    }

    /// Caches `value`, which wins over a load of `key` that is under way. Takes O(1) time.
    ///
    /// # Errors
    /// [`OutOfMemory`](larder::ErrorKind::OutOfMemory) if it cannot be made to fit, which
    /// invalidates `key`, and as for [`invalidate`](Self::invalidate).
    pub fn insert<Q: ToBytes + ?Sized>(&self, key: &Q, value: impl Into<Arc<V>>) -> Result<()>
    where
        K: Borrow<Q>,
    {
        let (entries, key) = (&self.0, key.to_blob());
        let (draft, store) = (entries.draft(&key, Some(value.into()))?, entries.bounded_store());
        let inserted = match entries.guard {
            None => store.transact(|tx| entries.insert(tx, &key, draft.as_ref())),
            Some(_) => entries.insert_guarded(&entries.home.parent, &key, draft.as_ref()),
        };
        // The caller has a newer value, so the old one must not be served.
        inserted.inspect_err(|_| _ = store.transact(|tx| entries.invalidate(tx, &key)))
    }

    /// Forgets `key`. A load of it that is under way is not stored, and no later call gets its
    /// result. Takes O(1) time.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) for a bad setting, and
    /// [`TooLarge`](larder::ErrorKind::TooLarge) if the key is.
    pub fn invalidate<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<()>
    where
        K: Borrow<Q>,
    {
        key.with_bytes(|key| self.0.store().transact(|tx| self.0.invalidate(tx, key)))
    }

    /// [`invalidate`](Self::invalidate) for each key whose value has the [tag](CacheBuilder::tags),
    /// one after another. It also wins over each load under way whose value turns out to have the tag.
    ///
    /// Takes time in the number of those keys.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) for a bad setting.
    pub fn invalidate_tag(&self, tag: impl ToBytes) -> Result<()> {
        let (entries, tag) = (&self.0, tag.to_blob());
        entries.policy()?;
        let invalidate =
            |key: &Blob| entries.store().transact(|tx| entries.invalidate_tagged(tx, key, &tag));
        entries.tag_index.invalidate(&tag).iter().try_for_each(invalidate)
    }

    /// [`invalidate`](Self::invalidate) for every key, one after another. Takes O(n) time for n
    /// entries.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) for a bad setting.
    #[doc(alias = "clear")]
    pub fn invalidate_all(&self) -> Result<()> {
        self.0.invalidate_all()
    }

    /// How many values and remembered misses it holds, with those that are kept for a stale window.
    ///
    /// # Panics
    /// Inside a transaction of the cache's store.
    #[doc(alias = "entry_count")]
    pub fn len(&self) -> usize {
        // Only a transaction leaves out what has expired. It fails if the namespace cannot be had.
        self.0.store().transact(|tx| tx.len()).unwrap_or(0)
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn find(&self, key: impl ToBytes) -> Result<Found<V>> {
        self.0.find(self.0.store(), key)
    }

    /// What this cache and its clones have done.
    pub fn stats(&self) -> CacheStats {
        self.0.loads.counts.stats()
    }
}

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Cache<K, V> {
    /// The value of `key`: from the cache, from a load that is under way, or else from `loader`,
    /// which returns `None` if the source has no such key. A hit takes O(1) time and no allocation.
    ///
    /// `loader` may load other keys, of any cache. If loads need each other, on whichever threads or
    /// tasks, the call that closes the circle fails with
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument).
    ///
    /// If `loader` panics, a caller that was waiting for it runs its own. The
    /// [`load_timeout`](CacheBuilder::load_timeout) cannot interrupt it, and so frees only those who
    /// wait. In async code use [`get_or_load_async`](Self::get_or_load_async), as this blocks.
    ///
    /// # Errors
    /// [`LoadError`], unless the settings allow an old or a default value. A value that does not fit
    /// in the store is returned all the same.
    ///
    /// # Panics
    /// If `loader` does, and inside a transaction of the cache's store.
    #[inline]
    pub fn get_or_load<Q, E>(
        &self,
        key: &Q,
        loader: impl FnOnce() -> Result<Option<V>, E>,
    ) -> Result<Option<Arc<V>>, LoadError<E>>
    where
        Q: ToBytes + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
        E: Send + Sync + 'static,
    {
        match self.find(key)? {
            Found::Fresh(answer) => Ok(self.hit(answer)),
            found => self.load_blocking(key.to_owned(), found, loader),
        }
    }

    /// [`get_or_load`](Self::get_or_load) on any async runtime. `loader` is polled only if needed.
    ///
    /// If this future is dropped while it loads, a caller that was waiting runs its own loader.
    ///
    /// # Errors
    /// As for `get_or_load`.
    pub async fn get_or_load_async<Q, E>(
        &self,
        key: &Q,
        loader: impl Future<Output = Result<Option<V>, E>>,
    ) -> Result<Option<Arc<V>>, LoadError<E>>
    where
        Q: ToBytes + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
        E: Send + Sync + 'static,
    {
        match self.find(key)? {
            Found::Fresh(answer) => Ok(self.hit(answer)),
            // Boxed, so that a hit does not pay for moving a large future.
            found => Box::pin(loading::load(&Local(self), key.to_owned(), found, loader)).await,
        }
    }

    /// The values of `keys`, in their order. `loader` gets those that are neither cached nor being
    /// loaded, and returns the ones that exist, in any order.
    ///
    /// It is called again only for keys whose load by another caller came to nothing.
    ///
    /// # Errors
    /// As for [`get_or_load`](Self::get_or_load), if any key has no answer.
    pub fn get_or_load_many<E, R>(
        &self,
        keys: impl IntoIterator<Item = K>,
        mut loader: impl FnMut(Vec<K>) -> Result<R, E>,
    ) -> Result<Vec<Option<Arc<V>>>, LoadError<E>>
    where
        E: Send + Sync + 'static,
        R: IntoIterator<Item = (K, V)>,
    {
        block_on(self.0.load_timeout, self.get_or_load_many_async(keys, |keys| ready(loader(keys))))
    }

    /// [`get_or_load_many`](Self::get_or_load_many) on any async runtime.
    ///
    /// # Errors
    /// As for `get_or_load_many`.
    pub async fn get_or_load_many_async<E, F, R>(
        &self,
        keys: impl IntoIterator<Item = K>,
        loader: impl FnMut(Vec<K>) -> F,
    ) -> Result<Vec<Option<Arc<V>>>, LoadError<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<R, E>>,
        R: IntoIterator<Item = (K, V)>,
    {
        self.0.policy()?;
        let lookups = keys.into_iter().map(|key| self.find(&key).map(|found| (key, found)));
        let lookups = lookups.collect::<Result<_>>()?;
        loading::load_many(&Local(self), lookups, loader).await
    }

    #[inline]
    fn hit(&self, answer: Option<Arc<V>>) -> Option<Arc<V>> {
        self.0.loads.counts.add(Count::Hit);
        answer
    }

    #[cold]
    #[inline(never)]
    fn load_blocking<E: Send + Sync + 'static>(
        &self,
        key: K,
        found: Found<V>,
        loader: impl FnOnce() -> Result<Option<V>, E>,
    ) -> Result<Option<Arc<V>>, LoadError<E>> {
        block_on(self.0.load_timeout, loading::load(&Local(self), key, found, async { loader() }))
    }
}

impl<K, V> Clone for Cache<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cache").field(&self.0.home.name).finish()
    }
}
