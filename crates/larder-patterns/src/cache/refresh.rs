//! A reload that runs in the background.

use super::block::block_on;
use super::loading::{self, Lead};
use super::tier::Local;
use super::{Cache, LoadError};
use larder::ToBytes;
use std::fmt;

/// The duty to reload one key, as a [`refresher`](crate::CacheBuilder::refresher) is given it.
///
/// Nobody else loads the key while this lives. Dropping it leaves the reload to the next caller.
#[must_use = "the key is not reloaded unless this is run"]
pub struct Refresh<K, V> {
    pub(super) cache: Cache<K, V>,
    pub(super) key: K,
    pub(super) lead: Lead<V>,
}

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Refresh<K, V> {
    /// The key to reload.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Caches what `loader` returns, under the cache's cap, timeout and circuit breaker.
    ///
    /// # Errors
    /// As for [`Cache::get_or_load`]. The old value stays.
    pub fn load<E: Send + Sync + 'static>(
        self,
        loader: impl FnOnce() -> Result<Option<V>, E>,
    ) -> Result<(), LoadError<E>> {
        block_on(self.cache.0.load_timeout, self.load_async(async { loader() }))
    }

    /// [`load`](Self::load) with an async loader.
    ///
    /// # Errors
    /// As for `load`.
    pub async fn load_async<E: Send + Sync + 'static>(
        self,
        loader: impl Future<Output = Result<Option<V>, E>>,
    ) -> Result<(), LoadError<E>> {
        loading::refresh(&Local(&self.cache), self.key, self.lead, loader).await
    }
}

impl<K, V> fmt::Debug for Refresh<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refresh").field(self.lead.name()).finish()
    }
}
