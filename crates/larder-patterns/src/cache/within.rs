//! A cache inside a transaction.

use super::entries::Entries;
use larder::{Result, Scope, ToBytes};
use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

/// A [`Cache`](crate::Cache) in a transaction, from [`Cache::within`](crate::Cache::within).
///
/// It has no loads, which are too slow to run under locks. A write that is rolled back leaves the
/// entry as it was, though a load of that key which was under way is not stored. A transaction that
/// inserts more than [`max_entries`](crate::CacheBuilder::max_entries) fails, as under any limit.
#[must_use]
pub struct CacheWithin<'a, K, V, S> {
    pub(super) entries: &'a Entries<K, V>,
    pub(super) scope: &'a S,
}

#[expect(clippy::missing_errors_doc, reason = "`Cache` documents them")]
impl<K, V: Send + Sync + 'static, S: Scope> CacheWithin<'_, K, V, S> {
    /// As [`Cache::get`](crate::Cache::get).
    #[inline]
    pub fn get<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<Option<Arc<V>>>
    where
        K: Borrow<Q>,
    {
        let found = self.entries.home.transact(self.scope, |tx| self.entries.find(tx, key))?;
        Ok(self.entries.loads.within_ttl(found))
    }

    /// As [`Cache::insert`](crate::Cache::insert).
    pub fn insert<Q: ToBytes + ?Sized>(&self, key: &Q, value: impl Into<Arc<V>>) -> Result<()>
    where
        K: Borrow<Q>,
    {
        let (entries, key) = (self.entries, key.to_blob());
        entries.bound_soon();
        let draft = entries.draft(&key, Some(value.into()))?;
        let inserted = entries.insert_guarded(self.scope, &key, draft.as_ref());
        // The caller has a newer value, so the old one must not be served.
        inserted.inspect_err(|_| {
            _ = entries.home.transact(self.scope, |tx| entries.invalidate(tx, &key))
        })
    }

    /// As [`Cache::invalidate`](crate::Cache::invalidate).
    pub fn invalidate<Q: ToBytes + ?Sized>(&self, key: &Q) -> Result<()>
    where
        K: Borrow<Q>,
    {
        key.with_bytes(|key| {
            self.entries.home.transact(self.scope, |tx| self.entries.invalidate(tx, key))
        })
    }

    /// As [`Cache::invalidate_tag`](crate::Cache::invalidate_tag). It locks the whole cache until the
    /// transaction ends, so a `transact_on` must declare all keys.
    pub fn invalidate_tag(&self, tag: impl ToBytes) -> Result<()> {
        let (entries, tag) = (self.entries, tag.to_blob());
        entries.policy()?;
        entries.home.transact(self.scope, |tx| {
            // This locks every key. A load that began before the commit could read the old source.
            tx.is_empty()?;
            let keys = entries.tag_index.invalidate(&tag);
            keys.iter().try_for_each(|key| entries.invalidate_tagged(tx, key, &tag))
        })
    }
}

impl<K, V, S> fmt::Debug for CacheWithin<'_, K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CacheWithin").field(&self.entries.home.name).finish()
    }
}
