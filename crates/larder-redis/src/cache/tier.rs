//! A shared cache's part in a load: under a lease in Redis, or else on this machine alone.

use super::entries::{Entries, MOST_READS, is_down};
use super::index::Row;
use super::layout::ABSENT;
use super::lease::{Attempt, Lease};
use super::reserve::Ticket;
use super::tags::Standing;
use super::{Cache, Refresh};
use crate::{Error, Result};
use larder::{Blob, SteadyTime, ToBytes};
use larder_patterns::loading::{Answer, Claim, Found, Kept, Lead, Loads, Tier};
use std::collections::HashSet;
use std::time::Duration;

/// One call's view of a cache. It keeps [`Tier`] out of the cache's public interface.
pub(super) struct Shared<'a, K, V> {
    cache: &'a Cache<K, V>,
    /// The names that this call has failed to look up, and does not wait for Redis again.
    cut_off: HashSet<Blob>,
}

pub(super) enum Right {
    /// With the load's row in the index, if the cache has tags.
    Leased(Box<(Lease, Option<Row>)>),
    /// Redis is down, so the answer goes to the reserve.
    Reserved(Ticket),
    /// Redis is up and gives no lease, so the answer is not kept.
    Unkept,
}

impl<'a, K, V: Send + Sync + 'static> Shared<'a, K, V> {
    pub(super) fn new(cache: &'a Cache<K, V>) -> Self {
        Self { cache, cut_off: HashSet::new() }
    }

    /// What is known of `key`, for which `find_or_miss` gave `found`.
    pub(super) fn complete(&mut self, key: impl ToBytes, found: Option<Found<V>>) -> Found<V> {
        found.unwrap_or_else(|| {
            let name = self.entries().layout.value(key);
            self.cut_off.insert(name[..].into());
            self.entries().find_in_reserve(&name)
        })
    }

    fn entries(&self) -> &'a Entries<K, V> {
        &self.cache.0
    }

    fn claim_alone(&self, name: &[u8]) -> Claim<V, Right> {
        match self.entries().find_in_reserve(name) {
            Found::Fresh(answer) => Claim::Needless(answer),
            _ => Claim::Granted(Right::Reserved(self.entries().outage.reserve.ticket(name))),
        }
    }

    async fn claim_in_redis(&self, name: &Blob) -> Result<Claim<V, Right>> {
        let (entries, mut unusable) = (self.entries(), None);
        let (remote, layout, rules) = (entries.l1.remote(), &entries.layout, entries.rules()?);
        for _ in 0..MOST_READS {
            let claim =
                Lease::claim(remote, layout, name, rules.lease, &rules.policy, unusable.as_ref());
            let bytes = match claim.await? {
                Attempt::Granted(lease) => {
                    let row = match &entries.tags {
                        Some(tags) => Some(tags.index.shard(name).open(name).await?),
                        None => None,
                    };
                    return Ok(Claim::Granted(Right::Leased(Box::new((lease, row)))));
                }
                Attempt::Elsewhere => return Ok(Claim::Elsewhere),
                Attempt::Found(bytes) => bytes,
            };
            match entries.form.decode(&bytes) {
                Ok((entry, _)) if entries.has_owed_tag(&entry.answer) => {
                    return Ok(self.claim_alone(name));
                }
                Ok((entry, _)) => match entries.standing(name, &entry).await? {
                    Standing::Listed => return Ok(Claim::Needless(entry.answer)),
                    Standing::Unlisted => unusable = Some(bytes),
                    Standing::Replaced => {}
                },
                // Another program may need it, and may not be able to read what would replace it.
                Err(_) if layout.is_adopted() => break,
                Err(_) => unusable = Some(bytes),
            }
        }
        // Someone keeps writing what this machine cannot use.
        Ok(Claim::Granted(Right::Unkept))
    }

    /// Whether nothing had overtaken the load.
    async fn store(
        &self,
        name: &[u8],
        (lease, row): (Lease, Option<Row>),
        answer: Answer<V>,
    ) -> Result<bool> {
        let (entries, rules) = (self.entries(), self.entries().rules()?);
        let content = match &answer {
            Some(value) => Some((entries.form.encode(name, value)?, rules.value_lifetime)),
            None => rules.policy.absence_lifetime.map(|lifetime| (ABSENT.into(), lifetime)),
        };
        let listing = match (&answer, &content) {
            (Some(value), Some((bytes, _))) => entries.listing(name, value, bytes)?,
            _ => None,
        };
        let keep = Box::pin(lease.keep(&entries.layout, content));
        let was_held = match entries.tags.as_ref().zip(row) {
            Some((tags, row)) => tags.index.shard(name).write(row, listing, keep).await?,
            None => keep.await?,
        };
        if was_held && answer.is_some() && !rules.stale_on_error.is_zero() {
            // Should Redis go down, only a copy in L1 can stand in for a failed load.
            _ = entries.find(name).await;
        }
        Ok(was_held)
    }
}

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Tier for Shared<'_, K, V> {
    type Key = K;
    type Value = V;
    type Right = Right;
    type Error = Error;

    fn loads(&self) -> &Loads<V> {
        &self.entries().loads
    }

    fn name(&self, key: &K) -> Blob {
        self.entries().layout.value(key)[..].into()
    }

    fn now(&self) -> SteadyTime {
        self.entries().clock.now()
    }

    async fn sleep_until(&self, time: SteadyTime) {
        self.entries().clock.sleep_until(time).await;
    }

    async fn pause(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    async fn admits(&self, key: &K) -> Result<bool> {
        let (entries, remote) = (self.entries(), self.entries().l1.remote());
        let Some(guard) = &entries.rules()?.guard else { return Ok(true) };
        // In a cluster the guard may be on a node that is up.
        if !remote.is_cluster() && self.cut_off.contains(&self.name(key)) {
            return Ok(true);
        }
        guard.admits(remote, key).await.or_else(|error| entries.get_past(error).map(|()| true))
    }

    async fn last_value(&self, name: &Blob) -> Answer<V> {
        let entries = self.entries();
        if self.cut_off.contains(name) {
            return entries.last_known(name);
        }
        match entries.find(name).await {
            Ok(Some(found)) => found.into_value(),
            Err(error) if !is_down(&error) => None,
            _ => entries.last_known(name),
        }
    }

    async fn claim(&self, name: &Blob) -> Result<Claim<V, Right>> {
        let entries = self.entries();
        if self.cut_off.contains(name) || entries.backlog.owed(name).is_some() {
            return Ok(self.claim_alone(name));
        }
        self.claim_in_redis(name).await.or_else(|error| {
            let is_down = is_down(&error);
            entries.get_past(error)?;
            Ok(if is_down { self.claim_alone(name) } else { Claim::Granted(Right::Unkept) })
        })
    }

    fn stop_waiting(&self, waited: Duration) -> Option<Right> {
        (waited >= self.term()?).then_some(Right::Unkept)
    }

    fn term(&self) -> Option<Duration> {
        self.entries().rules().ok().map(|rules| rules.lease)
    }

    async fn keep(&self, lead: &Lead<V>, right: Right, answer: Answer<V>) -> Result<Kept> {
        let (entries, name) = (self.entries(), lead.name());
        match right {
            // The lease decides, since the flight also ends when another of its loads gives up.
            Right::Leased(lease)
                if entries.backlog.owed(name).is_none() && !entries.has_owed_tag(&answer) =>
            {
                match self.store(name, *lease, answer).await {
                    Ok(true) => return Ok(Kept::Stored),
                    Ok(false) => return Ok(Kept::Superseded),
                    // The caller has waited for this answer, and `close` gives the lease back.
                    Err(_) if entries.l1.remote().is_closed() => {}
                    Err(error) => entries.get_past(error)?,
                }
            }
            Right::Leased(_) => return Ok(Kept::Superseded),
            Right::Reserved(ticket) if lead.is_current() => {
                entries
                    .keep_in_reserve(name, ticket, answer)
                    .or_else(|error| entries.get_past(error))?;
            }
            Right::Reserved(_) | Right::Unkept => {}
        }
        Ok(if lead.is_current() { Kept::Refused } else { Kept::Superseded })
    }

    fn delegate(&self, key: &K, lead: Lead<V>) -> Option<Lead<V>> {
        let Some(refresher) = &self.entries().refresher else { return Some(lead) };
        refresher(Refresh { cache: self.cache.clone(), key: key.clone(), lead });
        None
    }
}
