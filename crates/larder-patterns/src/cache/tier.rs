//! The local cache as the loading machinery sees it.

use super::loading::{Answer, Claim, Found, Kept, Lead, Loads, Tier};
use super::tags::Began;
use super::{Cache, Refresh};
use larder::{Blob, Error, Result, SteadyTime, ToBytes};

/// Keeps [`Tier`] out of the cache's public interface.
pub(super) struct Local<'a, K, V>(pub(super) &'a Cache<K, V>);

impl<K, V: Send + Sync + 'static> Local<'_, K, V> {
    fn find(&self, name: &Blob) -> Result<Found<V>> {
        let entries = &self.0.0;
        entries.find(entries.store(), entries.key_of(name))
    }
}

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Tier for Local<'_, K, V> {
    type Key = K;
    type Value = V;
    type Right = Began;
    type Error = Error;

    fn loads(&self) -> &Loads<V> {
        &self.0.0.loads
    }

    fn name(&self, key: &K) -> Blob {
        self.0.0.name_of(key)
    }

    fn now(&self) -> SteadyTime {
        self.0.0.home.parent.steady_now()
    }

    async fn sleep_until(&self, time: SteadyTime) {
        let wait = self.0.0.home.parent.wait_for(move |tx| {
            tx.retry_at(time);
            Ok((time <= tx.steady_now()).then_some(()))
        });
        // It cannot fail: it reads no key, and the cache keeps the store open.
        _ = wait.await;
    }

    async fn admits(&self, key: &K) -> Result<bool> {
        let Some(guard) = &self.0.0.guard else { return Ok(true) };
        let filter = self.0.0.home.parent.bloom(guard);
        // In this order, a filter that comes or goes in between denies no key that it has.
        Ok(!filter.exists()? || filter.contains(key)? || !filter.exists()?)
    }

    async fn last_value(&self, name: &Blob) -> Answer<V> {
        self.find(name).ok()?.into_value()
    }

    async fn claim(&self, name: &Blob) -> Result<Claim<V, Began>> {
        let entries = &self.0.0;
        // A cache without tags has no use for the index, whose lock all its loads would share.
        let began =
            entries.tagger.as_ref().map_or(Began::AT_FIRST, |_| entries.tag_index.begin_load());
        let Found::Fresh(answer) = self.find(name)? else { return Ok(Claim::Granted(began)) };
        if entries.tagger.is_some() {
            // Nobody who comes after a tag is invalidated may join, and get a value from before.
            entries.loads.flights.supersede(name);
            if entries.tag_index.begin_load() != began {
                return Ok(Claim::Granted(began));
            }
        }
        Ok(Claim::Needless(answer))
    }

    async fn keep(&self, lead: &Lead<V>, began: Began, answer: Answer<V>) -> Result<Kept> {
        self.0.0.store_loaded(lead, began, answer)
    }

    fn delegate(&self, key: &K, lead: Lead<V>) -> Option<Lead<V>> {
        let Some(refresher) = &self.0.0.refresher else { return Some(lead) };
        refresher(Refresh { cache: self.0.clone(), key: key.clone(), lead });
        None
    }
}
