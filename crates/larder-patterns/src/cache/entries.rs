//! A local cache's entries: evictable objects in its namespace, under the user's keys.
//!
//! A write supersedes the key's load while it holds the key's lock, and a leader looks at the key
//! after it has entered its flight. So a load that may predate a write is never stored after it.

use super::Refresh;
use super::capacity::Capacity;
use super::loading::{Answer, Found, Kept, Lead, Lifetime, Loads, Policy};
use super::tags::{Began, TagIndex, Tags};
use super::weight::Weigher;
use crate::home::Home;
use larder::{
    Blob, Error, ErrorKind, Expiry, Limits, Object, ObjectOptions, Result, Retention, Scope,
    SetOptions, SteadyTime, Store, ToBytes, Txn, When,
};
use parking_lot::Mutex;
use std::any::{Any, type_name};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(super) type Refresher<K, V> = Box<dyn Fn(Refresh<K, V>) + Send + Sync>;
pub(super) type Tagger<V> = Box<dyn Fn(&V) -> Vec<Blob> + Send + Sync>;

/// The object of an entry that is more than a value.
struct Annotated<V> {
    /// `None` for a remembered miss.
    answer: Answer<V>,
    tags: Option<Tags>,
    /// In a cache with an idle time, the deadline that its key would have without one.
    last_deadline: OnceLock<Option<SteadyTime>>,
}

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

/// What the clones of a cache share.
pub(super) struct Entries<K, V> {
    pub(super) home: Home,
    pub(super) policy: Result<Policy>,
    pub(super) loads: Loads<V>,
    pub(super) load_timeout: Option<Duration>,
    pub(super) idle: Option<Duration>,
    pub(super) guard: Option<Blob>,
    pub(super) weigher: Option<Weigher<V>>,
    pub(super) tagger: Option<Tagger<V>>,
    pub(super) tag_index: Arc<TagIndex>,
    pub(super) capacity: Capacity,
    /// The limits that it last gave its namespace.
    pub(super) limits: Mutex<Limits>,
    pub(super) refresher: Option<Refresher<K, V>>,
}

impl<K, V: Send + Sync + 'static> Entries<K, V> {
    #[inline]
    pub(super) fn policy(&self) -> Result<&Policy> {
        self.policy.as_ref().map_err(Error::clone)
    }

    #[inline]
    pub(super) fn store(&self) -> &Store {
        self.home.store(|| self.capacity.limits_in(&self.home.parent))
    }

    /// Its namespace, under the bound that suits the parent's limits as they are now.
    pub(super) fn bounded_store(&self) -> &Store {
        let (store, wanted) = (self.store(), self.capacity.limits_in(&self.home.parent));
        // A bound that the user gave outlasts the default of another handle.
        let is_due = matches!(self.capacity, Capacity::Entries(_))
            || std::mem::replace(&mut *self.limits.lock(), wanted) != wanted;
        if is_due && store.limits() != wanted {
            store.set_limits(wanted);
        }
        store
    }

    /// Has upkeep bound the namespace of a cache that was built inside a transaction.
    pub(super) fn bound_soon(&self) {
        let Home { parent, name, .. } = &self.home;
        if !self.home.is_open() {
            let (name, capacity) = (name.clone(), self.capacity);
            parent.schedule(parent.steady_now(), move |parent| {
                let (home, limits) = (Home::new(parent, name), capacity.limits_in(parent));
                capacity.impose(home.store(|| limits), limits);
            });
        }
    }

    /// What the load of `key` is called, in errors too.
    pub(super) fn name_of(&self, key: impl ToBytes) -> Blob {
        key.with_bytes(|key| [&self.home.name[..], b":", key].concat().to_blob())
    }

    pub(super) fn key_of<'a>(&self, name: &'a [u8]) -> &'a [u8] {
        &name[self.home.name.len() + 1..]
    }

    /// Looks `key` up in `scope`, which is in the cache's namespace.
    #[inline]
    pub(super) fn find(&self, scope: &impl Scope, key: impl ToBytes) -> Result<Found<V>> {
        let (policy, entry) = (self.policy()?, scope.object(key));
        let Some((object, deadline)) = entry.get_any()? else { return Ok(Found::Missing) };
        match object.downcast::<V>() {
            Ok(value) => Ok(self.age(scope, policy, value, deadline)),
            Err(other) => self.find_annotated(scope, &entry, &*other, deadline),
        }
    }

    #[inline]
    fn age(
        &self,
        scope: &impl Scope,
        policy: &Policy,
        value: Arc<V>,
        deadline: Option<SteadyTime>,
    ) -> Found<V> {
        match deadline {
            Some(deadline)
                if !policy.fresh_above.is_zero()
                    && self.home.parent.clock().has_reached(deadline - policy.fresh_above) =>
            {
                policy.age(value, deadline.duration_since(scope.steady_now()))
            }
            _ => Found::Fresh(Some(value)),
        }
    }

    #[inline(never)]
    fn find_annotated<S: Scope>(
        &self,
        scope: &S,
        entry: &Object<'_, S>,
        object: &dyn Any,
        mut deadline: Option<SteadyTime>,
    ) -> Result<Found<V>> {
        let Some(Annotated { answer, tags, last_deadline }) = object.downcast_ref() else {
            let name = self.name_of(entry.key().name());
            let cause = format!("key {name:?} holds no `{}`", type_name::<V>());
            return Err(Error::new(ErrorKind::WrongType, cause));
        };
        if tags.as_ref().is_some_and(|tags| !tags.is_listed_in(&self.tag_index)) {
            return Ok(Found::Missing);
        }
        if let Some(&last) = last_deadline.get() {
            let now = scope.steady_now();
            if last.is_some_and(|last| last <= now) {
                return Ok(Found::Missing);
            }
            // A hot entry is written once a millisecond. If that fails, it only goes sooner.
            let next = self.idle.map(|idle| last.into_iter().fold(now + idle, SteadyTime::min));
            if let Some(next) = next.filter(|&next| deadline < Some(next)) {
                _ = entry.key().expire_with(next, When::Greater);
            }
            deadline = last;
        }
        let policy = self.policy()?;
        Ok(answer
            .clone()
            .map_or(Found::Fresh(None), |value| self.age(scope, policy, value, deadline)))
    }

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
        entry.key().expire(last.into_iter().fold(tx.steady_now() + idle, SteadyTime::min)).map(drop)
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
        scope.reach(&self.home.parent)?.transact(|tx| {
            if let Some(guard) = &self.guard {
                tx.bloom(guard).add_many_if_present([key])?;
            }
            self.insert(&tx.namespace(&self.home.name), key, draft)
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
