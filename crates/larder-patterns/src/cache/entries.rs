//! A local cache's entries: evictable objects under `larder:cache:<name>:v1:<key>`.
//!
//! A write supersedes the key's load while it holds the key's lock, and a leader looks at the key
//! after it has entered its flight. So a load that may predate a write is never stored after it.

use super::capacity::{Capacity, EvictionQueue, pattern_of_entries};
use super::loading::{Answer, Claim, Found, Kept, Lead, Lifetime, Loads, Policy, Tier};
use super::weight::Weigher;
use super::{Cache, Refresh};
use crate::namespace::Namespace;
use larder::{
    Blob, Error, ErrorKind, Expiry, ObjectOptions, Result, Retention, Scope, SetOptions,
    SteadyTime, Store, ToBytes, Txn,
};
use std::any::{Any, type_name};
use std::sync::Arc;
use std::time::Duration;

pub(super) type Refresher<K, V> = Box<dyn Fn(Refresh<K, V>) + Send + Sync>;

/// The object of a remembered miss.
struct Absent;

/// What the clones of a cache share.
pub(super) struct Entries<K, V> {
    pub(super) store: Store,
    pub(super) namespace: Namespace,
    pub(super) policy: Result<Policy>,
    pub(super) loads: Loads<V>,
    pub(super) load_timeout: Option<Duration>,
    pub(super) guard: Option<Blob>,
    pub(super) weigher: Option<Weigher<V>>,
    pub(super) capacity: Option<(Arc<EvictionQueue>, Capacity)>,
    pub(super) refresher: Option<Refresher<K, V>>,
}

impl<K, V> Drop for Entries<K, V> {
    fn drop(&mut self) {
        self.capacity.iter().for_each(|(queue, _)| queue.outlive_cache(&self.store));
    }
}

impl<K, V: Send + Sync + 'static> Entries<K, V> {
    #[inline]
    pub(super) fn policy(&self) -> Result<&Policy> {
        self.policy.as_ref().map_err(Error::clone)
    }

    #[inline]
    pub(super) fn name_of(&self, key: impl ToBytes) -> impl ToBytes {
        (&self.namespace, key)
    }

    #[inline]
    pub(super) fn find(&self, scope: &impl Scope, name: impl ToBytes) -> Result<Found<V>> {
        let (policy, entry) = (self.policy()?, scope.object(name));
        let Some((object, deadline)) = entry.get_any()? else { return Ok(Found::Missing) };
        let value = match object.downcast::<V>() {
            Ok(value) => value,
            Err(other) => return absence(&*other, entry.key().name()),
        };
        self.capacity.iter().for_each(|(queue, _)| queue.note_read(&value));
        Ok(match deadline {
            Some(deadline)
                if !policy.fresh_above.is_zero()
                    && self.store.clock().has_reached(deadline - policy.fresh_above) =>
            {
                policy.age(value, deadline.duration_since(scope.steady_now()))
            }
            _ => Found::Fresh(Some(value)),
        })
    }

    pub(super) fn insert(
        &self,
        scope: &impl Scope,
        key: impl ToBytes,
        value: Arc<V>,
    ) -> Result<()> {
        let lifetime = self.policy()?.value_lifetime;
        let (key, weight_bytes) = (key.to_blob(), self.weigh(&value));
        let name = self.name_of(&key).to_blob();
        let inserted = scope.transact(|tx| {
            self.put(tx, &name, value.clone(), lifetime, weight_bytes)?;
            if let Some(guard) = &self.guard {
                tx.bloom(guard).add_many_if_present([&key])?;
            }
            self.loads.flights.supersede(&name);
            Ok(())
        });
        // The caller has a newer value, so the old one must not be served.
        inserted.inspect_err(|_| _ = self.invalidate(scope, &key))
    }

    fn put<T: Any + Send + Sync>(
        &self,
        tx: &Txn<'_>,
        name: &Blob,
        object: Arc<T>,
        lifetime: Option<Lifetime>,
        weight_bytes: usize,
    ) -> Result<()> {
        tx.object(name).set_with(object.clone(), evictable(lifetime).weight_bytes(weight_bytes))?;
        self.capacity.iter().for_each(|(queue, _)| queue.note_write(name, &object, weight_bytes));
        Ok(())
    }

    pub(super) fn trim(&self) {
        self.capacity
            .iter()
            .for_each(|(queue, max)| queue.trim(&self.store, &self.namespace, *max));
    }

    pub(super) fn trim_soon(&self) {
        self.capacity
            .iter()
            .for_each(|(queue, max)| queue.trim_soon(&self.store, &self.namespace, *max));
    }

    pub(super) fn invalidate(&self, scope: &impl Scope, key: impl ToBytes) -> Result<()> {
        self.policy()?;
        let name = self.name_of(key).to_blob();
        scope.transact(|tx| {
            tx.key(&name).delete()?;
            self.loads.flights.supersede(&name);
            Ok(())
        })
    }

    pub(super) fn invalidate_all(&self) -> Result<()> {
        self.policy()?;
        let pattern = pattern_of_entries(&self.namespace);
        // First no load from before this call can be stored. Last, nobody can join a leader that
        // found an old value which the scan had not reached.
        self.loads.flights.supersede_all();
        self.store.scan(pattern).try_for_each(|name| self.store.key(name).delete().map(drop))?;
        self.loads.flights.supersede_all();
        Ok(())
    }

    fn weigh(&self, value: &V) -> usize {
        self.weigher.as_ref().map_or(0, |weigh| weigh(value))
    }

    fn store_loaded(&self, lead: &Lead<V>, answer: &Answer<V>) -> Result<Kept> {
        let &Policy { value_lifetime, absence_lifetime: absence, .. } = self.policy()?;
        let value = answer.as_ref().map(|value| (value, self.weigh(value)));
        self.store.transact(|tx| {
            let entry = tx.object(lead.name());
            // This takes the key's lock.
            entry.exists()?;
            if !lead.is_current() {
                return Ok(Kept::Superseded);
            }
            match value {
                Some((value, bytes)) => {
                    self.put(tx, lead.name(), value.clone(), value_lifetime, bytes)?
                }
                None if absence.is_some() => {
                    self.put(tx, lead.name(), Arc::new(Absent), absence, 0)?
                }
                None => _ = entry.delete()?,
            }
            Ok(Kept::Stored)
        })
    }
}

#[cold]
fn absence<V>(object: &dyn Any, name: &[u8]) -> Result<Found<V>> {
    if object.is::<Absent>() {
        return Ok(Found::Fresh(None));
    }
    let cause = format!("key {:?} holds no `{}`", Blob::from(name), type_name::<V>());
    Err(Error::new(ErrorKind::WrongType, cause))
}

fn evictable(lifetime: Option<Lifetime>) -> ObjectOptions {
    let expiry = lifetime.map_or(Expiry::Never, |(least, most)| Expiry::Between(least, most));
    SetOptions::new().expiry(expiry).retention(Retention::Evictable).into()
}

/// Keeps [`Tier`] out of the cache's public interface.
pub(super) struct Local<'a, K, V>(pub(super) &'a Cache<K, V>);

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Tier for Local<'_, K, V> {
    type Key = K;
    type Value = V;
    type Right = ();
    type Error = Error;

    fn loads(&self) -> &Loads<V> {
        &self.0.0.loads
    }

    fn name(&self, key: &K) -> Blob {
        self.0.0.name_of(key).to_blob()
    }

    fn now(&self) -> SteadyTime {
        self.0.0.store.steady_now()
    }

    async fn sleep_until(&self, time: SteadyTime) {
        // It cannot fail: it reads no key, and the cache keeps the store open.
        _ = self
            .0
            .0
            .store
            .wait_for(move |tx| {
                tx.retry_at(time);
                Ok((time <= tx.steady_now()).then_some(()))
            })
            .await;
    }

    async fn admits(&self, key: &K) -> Result<bool> {
        let Entries { store, guard: Some(guard), .. } = &*self.0.0 else { return Ok(true) };
        let filter = store.bloom(guard);
        // In this order, a filter that comes or goes in between denies no key that it has.
        Ok(!filter.exists()? || filter.contains(key)? || !filter.exists()?)
    }

    async fn last_value(&self, name: &Blob) -> Answer<V> {
        self.0.0.find(&self.0.0.store, name).ok()?.into_value()
    }

    async fn claim(&self, name: &Blob) -> Result<Claim<V, ()>> {
        Ok(match self.0.0.find(&self.0.0.store, name)? {
            Found::Fresh(answer) => Claim::Needless(answer),
            _ => Claim::Granted(()),
        })
    }

    async fn keep(&self, lead: &Lead<V>, (): (), answer: Answer<V>) -> Result<Kept> {
        let kept = self.0.0.store_loaded(lead, &answer);
        self.0.0.trim();
        kept.or_else(|_| {
            // The old value must not be served after the new one has been returned.
            _ = self.0.0.store.key(lead.name()).delete();
            Ok(Kept::Refused)
        })
    }

    fn delegate(&self, key: &K, lead: Lead<V>) -> Option<Lead<V>> {
        let Some(refresher) = &self.0.0.refresher else { return Some(lead) };
        refresher(Refresh { cache: self.0.clone(), key: key.clone(), lead });
        None
    }
}
