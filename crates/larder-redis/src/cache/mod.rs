//! A cache that many machines share: L1, then Redis, then a loader.

mod backlog;
mod builder;
mod codec;
mod entries;
mod footprint;
mod form;
mod guard;
mod index;
mod layout;
mod lease;
mod outage;
mod refresh;
mod reserve;
mod sweep;
mod tags;
mod tier;

pub use builder::CacheBuilder;
pub use codec::{Codec, CodecError, Json, Postcard};
pub use refresh::Refresh;

use crate::{Error, ErrorKind, Result, Tiered};
use backlog::Target;
use entries::Entries;
use futures_util::future::try_join_all;
use guard::Guard;
use index::Tag;
use larder::ToBytes;
use larder_patterns::CacheStats;
use larder_patterns::loading::{self, Count, Found, invalid};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;
use tier::Shared;

/// Why a shared [`Cache`] has no answer. `E` is the loader's error.
pub type LoadError<E> = larder_patterns::LoadError<E, Error>;

/// The cache's own error stays as it is. Any other becomes [`ErrorKind::Loader`], with its message.
impl<E: fmt::Display> From<LoadError<E>> for Error {
    fn from(error: LoadError<E>) -> Self {
        match error {
            LoadError::Cache(error) => error,
            other => Self::new(ErrorKind::Loader, other.to_string()),
        }
    }
}

/// Values of type `V` that are loaded once for all machines, kept in Redis, and read from L1.
///
/// A hit decodes nothing and sends nothing. Clones are cheap. Every machine should give a cache of
/// one name the same settings.
///
/// # Examples
/// ```
/// use larder_redis::{Cache, Remote, Tiered};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// let l1 = Tiered::builder(&Remote::in_process(&larder::Store::new())).build();
/// let names: Cache<u64, String> = Cache::builder(&l1, "name").ttl(Duration::from_secs(60)).build();
/// let name = names.get_or_load(&7, async { std::io::Result::Ok(Some("Ann".to_owned())) }).await?;
/// assert_eq!(names.get(&7).await?, name);
/// # Ok(()) }
/// ```
pub struct Cache<K, V>(Arc<Entries<K, V>>);

impl<K, V: Send + Sync + 'static> Cache<K, V> {
    /// Starts to set up the cache `name`, whose values are [`Json`].
    pub fn builder(l1: &Tiered, name: impl ToBytes) -> CacheBuilder<K, V>
    where
        V: Serialize + DeserializeOwned,
    {
        Self::builder_with(l1, name, Json)
    }

    /// [`builder`](Self::builder) with another codec, such as [`Postcard`] or your own.
    pub fn builder_with(
        l1: &Tiered,
        name: impl ToBytes,
        codec: impl Codec<V>,
    ) -> CacheBuilder<K, V> {
        CacheBuilder::new(l1, name, codec)
    }

    /// The value of `key`, if one is cached and within its TTL. Takes a round trip unless L1 knows.
    ///
    /// [`Tiered::peek`] runs this without waiting.
    ///
    /// # Errors
    /// [`Decode`](ErrorKind::Decode) if the value is no `V`, [`Unavailable`](ErrorKind::Unavailable)
    /// if Redis is, and [`InvalidArgument`](ErrorKind::InvalidArgument) for a bad setting.
    pub async fn get<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<Option<Arc<V>>>
    where
        K: Borrow<Q>,
    {
        let found = self.0.find(&self.0.layout.value(key)).await?;
        Ok(self.0.loads.within_ttl(found.unwrap_or(Found::Missing)))
    }

    /// Caches `value`, which wins over a load of `key` on any machine. Takes a round trip, and one
    /// more to add `key` to a Bloom guard.
    ///
    /// # Errors
    /// [`Encode`](ErrorKind::Encode), [`OutOfMemory`](ErrorKind::OutOfMemory), and as for
    /// [`invalidate`](Self::invalidate). After any error, `key` is invalidated.
    pub async fn insert<Q: ToBytes + ?Sized>(&self, key: &Q, value: impl Into<Arc<V>>) -> Result<()>
    where
        K: Borrow<Q>,
    {
        self.0.insert(key, &value.into()).await
    }

    /// Forgets `key` on every machine, and keeps a load that is under way on any from being stored.
    /// Takes a round trip. Other machines' L1s follow as they do for any write.
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable) or [`FateUnknown`](ErrorKind::FateUnknown) if Redis is
    /// down or silent, and its other refusals. This machine then does not serve the old value, and
    /// repeats the invalidation in the background until Redis takes it. So it does if the future is
    /// dropped. With more than 10,000 keys and tags waiting, it invalidates the whole cache. With
    /// [`keys_under`](CacheBuilder::keys_under) it lets a million wait, and past that the error is
    /// [`TooLarge`](ErrorKind::TooLarge).
    pub async fn invalidate<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<()>
    where
        K: Borrow<Q>,
    {
        self.0.invalidate(Target::Key(self.0.layout.value(key)[..].into())).await
    }

    /// [`invalidate`](Self::invalidate) for every value that has `tag` among its
    /// [`tags`](CacheBuilder::tags), and for every load under way whose value turns out to have it.
    /// Takes O(log n) time for each such value of n, in a few round trips for every 2,000.
    ///
    /// # Errors
    /// As for `invalidate`.
    pub fn invalidate_tag(&self, tag: impl ToBytes) -> impl Future<Output = Result<()>> {
        self.0.invalidate(Target::Tag(Tag::of(tag)))
    }

    /// [`invalidate`](Self::invalidate) for every key, one after another. It scans each primary a few
    /// times, in O(n) time for n keys of any kind. In a cluster, a node that is still importing its
    /// very first slot is not scanned.
    ///
    /// # Errors
    /// As for `invalidate`, and [`InvalidArgument`](ErrorKind::InvalidArgument) with
    /// [`keys_under`](CacheBuilder::keys_under), since it could delete another program's keys.
    #[doc(alias = "clear")]
    pub async fn invalidate_all(&self) -> Result<()> {
        self.0.invalidate(Target::Everything).await
    }

    /// Adds all the ids that exist to the [Bloom guard](CacheBuilder::bloom_guard), which from then
    /// on denies others. Takes a round trip for every 256.
    ///
    /// # Errors
    /// As for [`add_to_guard`](Self::add_to_guard), and [`NotFound`](ErrorKind::NotFound) if Redis
    /// lost the guard meanwhile. It then denies nothing.
    pub async fn fill_guard(&self, ids: impl IntoIterator<Item = K>) -> Result<()>
    where
        K: ToBytes,
    {
        self.guard()?.fill(self.0.l1.remote(), ids.into_iter()).await
    }

    /// Adds a new id to the [Bloom guard](CacheBuilder::bloom_guard), in a round trip. Call it before
    /// the source has the row, so that a failure cannot leave a row that is denied.
    ///
    /// # Errors
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if the cache has no guard, and Redis's.
    pub async fn add_to_guard<Q: ToBytes + ?Sized>(&self, id: &Q) -> Result<()>
    where
        K: Borrow<Q>,
    {
        self.guard()?.add(self.0.l1.remote(), std::iter::once(id)).await
    }

    /// What this cache and its clones have done. A value that another machine loaded is a hit if it
    /// was in Redis already.
    pub fn stats(&self) -> CacheStats {
        self.0.loads.counts.stats()
    }

    fn guard(&self) -> Result<&Guard> {
        self.0.rules()?.guard.as_ref().ok_or_else(|| invalid("`bloom_guard` is not set").into())
    }
}

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Cache<K, V> {
    /// The value of `key`: from L1, from Redis, from a load on any machine, or else from `loader`,
    /// which returns `None` if the source has no such key. A load adds three round trips.
    ///
    /// If Redis is down, full or moving the key's slot, or its value does not decode, the answer
    /// comes from `loader`. While Redis is down, this machine reuses that answer for up to
    /// [`max_staleness`](crate::RemoteBuilder::max_staleness). If this future is dropped, or `loader`
    /// panics or outlasts its [`lease`](CacheBuilder::lease), a caller that was waiting runs its own.
    ///
    /// # Errors
    /// [`LoadError`], unless the settings allow an old or a default value. The cache's own errors
    /// are a bad setting, [`Encode`](ErrorKind::Encode), [`Denied`](ErrorKind::Denied) and
    /// [`WrongType`](ErrorKind::WrongType).
    pub async fn get_or_load<Q, E>(
        &self,
        key: &Q,
        loader: impl Future<Output = Result<Option<V>, E>>,
    ) -> Result<Option<Arc<V>>, LoadError<E>>
    where
        Q: ToBytes + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
        E: Send + Sync + 'static,
    {
        let found = self.0.find_or_miss(&self.0.layout.value(key)).await?;
        if let Some(Found::Fresh(answer)) = found {
            self.0.loads.counts.add(Count::Hit);
            return Ok(answer);
        }
        crate::remote::leave_process().await;
        let (key, mut tier) = (key.to_owned(), Shared::new(self));
        let found = tier.complete(&key, found);
        // Boxed, so that a hit does not pay for moving a large future.
        Box::pin(loading::load(&tier, key, found, loader)).await
    }

    /// The values of `keys`, in their order. `loader` gets those that are neither cached nor being
    /// loaded, and returns the ones that exist, in any order. The round trips overlap.
    ///
    /// It is called again only for keys whose load by another caller came to nothing.
    ///
    /// # Errors
    /// As for [`get_or_load`](Self::get_or_load), if any key has no answer.
    pub async fn get_or_load_many<E, F, R>(
        &self,
        keys: impl IntoIterator<Item = K>,
        loader: impl FnMut(Vec<K>) -> F,
    ) -> Result<Vec<Option<Arc<V>>>, LoadError<E>>
    where
        E: Send + Sync + 'static,
        F: Future<Output = Result<R, E>>,
        R: IntoIterator<Item = (K, V)>,
    {
        self.0.rules()?;
        let lookups = try_join_all(keys.into_iter().map(|key| async move {
            let found = self.0.find_or_miss(&self.0.layout.value(&key)).await?;
            Ok::<_, Error>((key, found))
        }));
        let (lookups, mut tier) = (lookups.await?, Shared::new(self));
        let complete = |(key, found)| {
            let found = tier.complete(&key, found);
            (key, found)
        };
        let lookups = lookups.into_iter().map(complete).collect();
        loading::load_many(&tier, lookups, loader).await
    }
}

impl<K, V> Clone for Cache<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cache").field(&self.0.layout.namespace).finish()
    }
}
