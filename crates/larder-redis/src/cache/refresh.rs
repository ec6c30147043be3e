//! A reload that runs in the background.

use super::tier::Shared;
use super::{Cache, LoadError};
use larder::ToBytes;
use larder_patterns::loading::{self, Lead};
use std::fmt;

/// The duty to reload one key, as a [`refresher`](crate::CacheBuilder::refresher) is given it.
///
/// No other caller on this machine loads the key while this lives. Dropping it leaves the reload to
/// the next caller.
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

    /// Caches what `loader` returns, unless another machine is reloading the key or has done so.
    ///
    /// # Errors
    /// As for [`Cache::get_or_load`]. The old value stays.
    pub async fn load<E: Send + Sync + 'static>(
        self,
        loader: impl Future<Output = Result<Option<V>, E>>,
    ) -> Result<(), LoadError<E>> {
        loading::refresh(&Shared::new(&self.cache), self.key, self.lead, loader).await
    }
}

impl<K, V> fmt::Debug for Refresh<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refresh").field(self.lead.name()).finish()
    }
}
