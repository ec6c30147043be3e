//! Storing and invalidating a local cache's entries.
//!
//! A write supersedes the key's load while it holds the key's lock, and a leader looks at the key
//! after it has entered its flight. So a load that may predate a write is never stored after it.

use super::entries::{Annotated, Entries, idle_deadline};
use super::loading::{Answer, Kept, Lead, Lifetime, Policy};
use super::tags::Began;
use larder::{Blob, Expiry, ObjectOptions, Result, Retention, Scope, SetOptions, Txn};
use std::sync::{Arc, OnceLock};

enum Content<V> {
    Plain(Arc<V>),
    Annotated(Arc<Annotated<V>>),
}

/// An entry that is ready to be stored. Making it runs the user's code, so no lock is held for that.
pub(super) struct Draft<V> {
    content: Content<V>,
    lifetime: Option<Lifetime>,
    weight_bytes: usize,
}

impl<K, V: Send + Sync + 'static> Entries<K, V> {
    /// `None` for a miss that is not to be remembered.
    pub(super) fn draft(&self, key: &[u8], answer: Answer<V>) -> Result<Option<Draft<V>>> {
        let &Policy { value_lifetime, absence_lifetime, .. } = self.policy()?;
        let annotated = |answer, tags| {
            Content::Annotated(Arc::new(Annotated { answer, tags, last_deadline: OnceLock::new() }))
        };
        let Some(value) = answer else {
            return Ok(absence_lifetime.map(|lifetime| Draft {
                content: annotated(None, None),
                lifetime: Some(lifetime),
                weight_bytes: 0,
            }));
        };
        let mut weight_bytes = self.weigher.as_ref().map_or(0, |weigh| weigh(&value));
        let tags = self.tagger.as_ref().map(|tag| tag(&value)).filter(|tags| !tags.is_empty());
        let content = if tags.is_none() && self.idle.is_none() {
            Content::Plain(value)
        } else {
            let tags = tags.map(|tags| self.tag_index.list(key, tags));
            let more_bytes =
                size_of::<(usize, usize, V)>() + tags.as_ref().map_or(0, |tags| tags.weight_bytes);
            weight_bytes = weight_bytes.saturating_add(more_bytes);
            annotated(Some(value), tags)
        };
        Ok(Some(Draft { content, lifetime: value_lifetime, weight_bytes }))
    }

    fn put(&self, tx: &Txn<'_>, key: &[u8], draft: Option<&Draft<V>>) -> Result<()> {
        let entry = tx.object(key);
        let Some(draft) = draft else { return entry.delete().map(drop) };
        let expiry =
            draft.lifetime.map_or(Expiry::Never, |(least, most)| Expiry::Between(least, most));
        let options = SetOptions::new().expiry(expiry).retention(Retention::Evictable);
        let options = ObjectOptions::from(options).weight_bytes(draft.weight_bytes);
        let annotated = match &draft.content {
            Content::Plain(value) => return entry.set_with(value.clone(), options),
            Content::Annotated(annotated) => annotated,
        };
        entry.set_with(annotated.clone(), options)?;
        let Some(idle) = self.idle else { return Ok(()) };
        let deadline = entry.key().steady_deadline()?;
        let last = *annotated.last_deadline.get_or_init(|| deadline);
        entry.key().expire(idle_deadline(tx.steady_now(), idle, last)).map(drop)
    }

    /// Stores `draft` in `tx`, which is in the cache's namespace.
    pub(super) fn insert(&self, tx: &Txn<'_>, key: &[u8], draft: Option<&Draft<V>>) -> Result<()> {
        self.put(tx, key, draft)?;
        self.loads.flights.supersede(&self.name_of(key));
        Ok(())
    }

    /// [`insert`](Self::insert) as a part of `scope`, which is in or around the cache's parent.
    pub(super) fn insert_guarded(
        &self,
        scope: &impl Scope,
        key: &[u8],
        draft: Option<&Draft<V>>,
    ) -> Result<()> {
        let insert = |tx: &Txn<'_>| self.insert(tx, key, draft);
        let Some(guard) = &self.guard else { return self.home.transact(scope, insert) };
        scope.reach(&self.home.parent)?.transact(|tx| {
            tx.bloom(guard).add_many_if_present([key])?;
            self.home.transact(tx, insert)
        })
    }

    pub(super) fn invalidate(&self, tx: &Txn<'_>, key: &[u8]) -> Result<()> {
        self.policy()?;
        self.insert(tx, key, None)
    }

    /// Invalidates `key` if its entry has `tag`.
    pub(super) fn invalidate_tagged(&self, tx: &Txn<'_>, key: &[u8], tag: &Blob) -> Result<()> {
        let found = tx.object(key).get_any()?;
        let annotated =
            found.as_ref().and_then(|(object, _)| object.downcast_ref::<Annotated<V>>());
        match annotated.and_then(|entry| entry.tags.as_ref()) {
            Some(tags) if tags.contains(tag) => self.invalidate(tx, key),
            // The leader that stored it may not have ended its flight yet.
            _ if found.is_none() => self.invalidate(tx, key),
            _ => Ok(()),
        }
    }

    pub(super) fn invalidate_all(&self) -> Result<()> {
        self.policy()?;
        // First no load from before this call can be stored. Last, nobody can join a leader that
        // found an old value which the scan had not reached.
        self.loads.flights.supersede_all();
        // `clear` would leave the values, which may own more than memory, for upkeep to drop.
        self.store().scan("*").try_for_each(|key| self.store().key(key).delete().map(drop))?;
        self.loads.flights.supersede_all();
        Ok(())
    }

    pub(super) fn store_loaded(
        &self,
        lead: &Lead<V>,
        began: Began,
        answer: Answer<V>,
    ) -> Result<Kept> {
        let (key, store) = (self.key_of(lead.name()), self.bounded_store());
        let draft = self.draft(key, answer)?;
        let is_outdated = || match draft.as_ref().map(|draft| &draft.content) {
            Some(Content::Annotated(entry)) => {
                entry.tags.as_ref().is_some_and(|tags| tags.were_invalidated_since(began))
            }
            _ => false,
        };
        let kept = store.transact_on([key], |tx| {
            if !lead.is_current() || is_outdated() {
                return Ok(Kept::Superseded);
            }
            self.put(tx, key, draft.as_ref()).map(|()| Kept::Stored)
        });
        // Once its entry is off the index, no invalidation of a tag could find this flight.
        if self.tagger.is_some() && lead.is_current() {
            self.loads.flights.supersede(lead.name());
        }
        Ok(kept.unwrap_or_else(|_| {
            // The old value must not be served after the new one has been returned.
            _ = store.transact(|tx| self.invalidate(tx, key));
            if is_outdated() { Kept::Superseded } else { Kept::Refused }
        }))
    }
}
