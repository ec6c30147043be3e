//! A shared cache's entries: strings in Redis, read through L1 and written under a lease.

use super::guard::Guard;
use super::layout::{ABSENT, Layout};
use super::lease::{Attempt, Lease};
use super::{Cache, Codec, Refresh};
use crate::tiered::Decoded;
use crate::timepiece::Timepiece;
use crate::{Error, ErrorKind, Result, Tiered};
use larder::{Blob, Timestamp, ToBytes};
use larder_patterns::loading::{Answer, Claim, Found, Kept, Lead, Loads, Policy, Tier};
use std::any::type_name;
use std::sync::Arc;
use std::time::Duration;

pub(super) type Refresher<K, V> = Box<dyn Fn(Refresh<K, V>) + Send + Sync>;
pub(super) type Reporter = Box<dyn Fn(&Error) + Send + Sync>;

/// What the clones of a cache share.
pub(super) struct Entries<K, V> {
    pub(super) l1: Tiered,
    pub(super) clock: Timepiece,
    pub(super) layout: Layout,
    pub(super) codec: Box<dyn Codec<V>>,
    pub(super) rules: Result<Rules>,
    pub(super) loads: Loads<V>,
    pub(super) refresher: Option<Refresher<K, V>>,
    pub(super) reporter: Option<Reporter>,
}

/// The settings, once they have been checked.
pub(super) struct Rules {
    pub(super) policy: Policy,
    pub(super) lease: Duration,
    pub(super) guard: Option<Guard>,
}

impl<K, V: Send + Sync + 'static> Entries<K, V> {
    #[inline]
    pub(super) fn rules(&self) -> Result<&Rules> {
        self.rules.as_ref().map_err(Error::clone)
    }

    #[inline]
    pub(super) async fn find(&self, name: &[u8]) -> Result<Found<V>> {
        let policy = &self.rules()?.policy;
        let found = self.l1.read_decoded(name, |bytes| self.decode(bytes)).await?;
        let Some(Decoded { value, deadline }) = found else { return Ok(Found::Missing) };
        Ok(match (Arc::unwrap_or_clone(value), deadline) {
            (Some(value), Some(deadline)) if !policy.fresh_above.is_zero() => {
                policy.age(value, deadline.duration_since(self.l1.now()))
            }
            (answer, _) => Found::Fresh(answer),
        })
    }

    /// As `find`, for a caller that has a loader to fall back on.
    #[inline]
    pub(super) async fn find_or_miss(&self, name: &[u8]) -> Result<Found<V>> {
        self.find(name).await.or_else(|error| self.get_past(error).map(|()| Found::Missing))
    }

    /// Reports an error that a load can do without, and returns any other.
    #[cold]
    fn get_past(&self, error: Error) -> Result<()> {
        use ErrorKind::{Decode, NotDurable, OutOfMemory, ReadOnly};
        if !error.is_outage()
            && !matches!(error.kind(), Decode | NotDurable | OutOfMemory | ReadOnly)
        {
            return Err(error);
        }
        self.reporter.iter().for_each(|report| report(&error));
        Ok(())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Answer<V>> {
        if bytes == ABSENT {
            return Ok(None);
        }
        self.codec.decode(bytes).map(|value| Some(Arc::new(value))).map_err(|error| {
            let cause = format!("its value does not decode as `{}`: {error}", type_name::<V>());
            Error::new(ErrorKind::Decode, cause).caused_by(error)
        })
    }

    pub(super) fn encode(&self, name: &[u8], value: &V) -> Result<Blob> {
        let error = match self.codec.encode(value) {
            Ok(bytes) if bytes != ABSENT => return Ok(bytes.into()),
            Ok(_) => "its bytes are those that mark a remembered miss".into(),
            Err(error) => error,
        };
        let cause = format!("the value does not encode: {error}");
        Err(Error::new(ErrorKind::Encode, cause).caused_by(error).on_key(name))
    }
}

/// Keeps [`Tier`] out of the cache's public interface.
pub(super) struct Shared<'a, K, V>(pub(super) &'a Cache<K, V>);

impl<K: ToBytes + Clone + Send + Sync, V: Send + Sync + 'static> Tier for Shared<'_, K, V> {
    type Key = K;
    type Value = V;
    /// `None` if Redis could not give a lease. The load then serves this machine alone.
    type Right = Option<Lease>;
    type Error = Error;

    fn loads(&self) -> &Loads<V> {
        &self.0.0.loads
    }

    fn name(&self, key: &K) -> Blob {
        self.0.0.layout.value(key)[..].into()
    }

    fn now(&self) -> Timestamp {
        self.0.0.clock.now()
    }

    async fn sleep_until(&self, time: Timestamp) {
        self.0.0.clock.sleep_until(time).await;
    }

    async fn pause(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    async fn admits(&self, key: &K) -> Result<bool> {
        let entries = &*self.0.0;
        let Some(guard) = &entries.rules()?.guard else { return Ok(true) };
        let verdict = guard.admits(entries.l1.remote(), key).await;
        verdict.or_else(|error| entries.get_past(error).map(|()| true))
    }

    async fn last_value(&self, name: &Blob) -> Answer<V> {
        self.0.0.find(name).await.ok()?.into_value()
    }

    async fn claim(&self, name: &Blob) -> Result<Claim<V, Option<Lease>>> {
        let (entries, mut unreadable) = (&*self.0.0, None);
        let Rules { policy, lease: term, .. } = entries.rules()?;
        loop {
            let remote = entries.l1.remote();
            return match Lease::claim(remote, name, *term, policy, unreadable.as_ref()).await {
                Ok(Attempt::Granted(lease)) => Ok(Claim::Granted(Some(lease))),
                Ok(Attempt::Elsewhere) => Ok(Claim::Elsewhere),
                Ok(Attempt::Found(bytes)) => match entries.decode(&bytes) {
                    Ok(answer) => Ok(Claim::Needless(answer)),
                    Err(_) if unreadable.replace(bytes).is_none() => continue,
                    // Someone keeps writing what this machine cannot read.
                    Err(_) => Ok(Claim::Granted(None)),
                },
                Err(error) => entries.get_past(error).map(|()| Claim::Granted(None)),
            };
        }
    }

    async fn keep(&self, lead: &Lead<V>, lease: Option<Lease>, answer: Answer<V>) -> Result<Kept> {
        let (entries, policy) = (&*self.0.0, &self.0.0.rules()?.policy);
        if !lead.is_current() {
            return Ok(Kept::Superseded);
        }
        let Some(lease) = lease else { return Ok(Kept::Refused) };
        let content = match answer {
            Some(value) => Some((entries.encode(lead.name(), &value)?, policy.value_lifetime)),
            None => policy.absence_lifetime.map(|lifetime| (ABSENT.into(), Some(lifetime))),
        };
        match lease.keep(content).await {
            Ok(true) => Ok(Kept::Stored),
            Ok(false) => Ok(Kept::Superseded),
            Err(error) => entries.get_past(error).map(|()| Kept::Refused),
        }
    }

    fn delegate(&self, key: &K, lead: Lead<V>) -> Option<Lead<V>> {
        let Some(refresher) = &self.0.0.refresher else { return Some(lead) };
        refresher(Refresh { cache: self.0.clone(), key: key.clone(), lead });
        None
    }
}
