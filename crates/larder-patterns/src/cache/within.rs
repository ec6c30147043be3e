//! A cache inside a transaction.

use super::entries::Entries;
use crate::joined::Joined;
use larder::{Result, Scope, ToBytes};
use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

/// A [`Cache`](crate::Cache) in a transaction, from [`Cache::within`](crate::Cache::within).
///
/// It has no loads, which are too slow to run under locks. A write that is rolled back leaves the
/// entry as it was, though a load of that key which was under way is not stored. Entries that
/// an insert puts over [`max_entries`](crate::CacheBuilder::max_entries) go in the store's upkeep.
#[must_use]
pub struct CacheWithin<'a, K, V, S> {
    pub(super) entries: &'a Entries<K, V>,
    pub(super) scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "`Cache` documents them")]
impl<K, V: Send + Sync + 'static, S: Scope> CacheWithin<'_, K, V, S> {
    /// As [`Cache::get`](crate::Cache::get).
    #[inline]
    pub fn get<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<Option<Arc<V>>>
    where
        K: Borrow<Q>,
    {
        let found = self.entries.find(self.scope.reach()?, self.entries.name_of(key))?;
        Ok(self.entries.loads.within_ttl(found))
    }

    /// As [`Cache::insert`](crate::Cache::insert).
    pub fn insert<Q: ToBytes + ?Sized>(&self, key: &Q, value: impl Into<Arc<V>>) -> Result<()>
    where
        K: Borrow<Q>,
    {
        self.entries
            .insert(self.scope.reach()?, key, value.into())
            .inspect(|()| self.entries.trim_soon())
    }

    /// As [`Cache::invalidate`](crate::Cache::invalidate).
    pub fn invalidate<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<()>
    where
        K: Borrow<Q>,
    {
        self.entries.invalidate(self.scope.reach()?, key)
    }
}

impl<K, V, S> fmt::Debug for CacheWithin<'_, K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CacheWithin").field(&self.entries.namespace).finish()
    }
}
