//! A local cache's entries: evictable objects in its namespace, under the user's keys.

use super::Refresh;
use super::capacity::{Bound, Occasion};
use super::loading::{Answer, Found, Loads, Policy};
use super::tags::{TagIndex, Tags};
use super::weight::Weigher;
use crate::home::Home;
use larder::{Blob, Error, ErrorKind, Object, Result, Scope, SteadyTime, Store, ToBytes, When};
use std::any::{Any, type_name};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(super) type Refresher<K, V> = Box<dyn Fn(Refresh<K, V>) + Send + Sync>;
pub(super) type Tagger<V> = Box<dyn Fn(&V) -> Vec<Blob> + Send + Sync>;

/// The object of an entry that is more than a value.
pub(super) struct Annotated<V> {
    /// `None` for a remembered miss.
    pub(super) answer: Answer<V>,
    pub(super) tags: Option<Tags>,
    /// In a cache with an idle time, the deadline that its key would have without one.
    pub(super) last_deadline: OnceLock<Option<SteadyTime>>,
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
    pub(super) bound: Bound,
    pub(super) refresher: Option<Refresher<K, V>>,
}

impl<K, V: Send + Sync + 'static> Entries<K, V> {
    #[inline]
    pub(super) fn policy(&self) -> Result<&Policy> {
        self.policy.as_ref().map_err(Error::clone)
    }

    #[inline]
    pub(super) fn store(&self) -> &Store {
        self.home.store(|| self.bound.capacity.limits_in(&self.home.parent))
    }

    /// Its namespace, under the bound that suits the parent's limits as they are now.
    pub(super) fn bounded_store(&self) -> &Store {
        self.bound.impose(&self.home, Occasion::Write)
    }

    /// Has upkeep bound the namespace of a cache that was built inside a transaction.
    pub(super) fn bound_soon(&self) {
        let Home { parent, name, .. } = &self.home;
        if !self.home.is_open() {
            let (name, capacity) = (name.clone(), self.bound.capacity);
            parent.schedule(parent.steady_now(), move |parent| {
                Bound::new(capacity).impose(&Home::new(parent, name), Occasion::Build);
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
            let next = self.idle.map(|idle| idle_deadline(now, idle, last));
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
}

/// When an entry that is used `now` goes. `last` is its deadline without an idle time.
pub(super) fn idle_deadline(
    now: SteadyTime,
    idle: Duration,
    last: Option<SteadyTime>,
) -> SteadyTime {
    last.into_iter().fold(now + idle, SteadyTime::min)
}
