//! Setting up a shared cache.

use super::entries::{Entries, Refresher, Reporter, Rules};
use super::form::{Form, Weigher};
use super::guard::Guard;
use super::index::Index;
use super::layout::{Layout, Marking};
use super::outage::Outage;
use super::tags::{self, Tagger, Tags};
use super::{Cache, Codec, Refresh};
use crate::timer::Timer;
use crate::{Error, Result, Tiered};
use larder::{Blob, ToBytes};
use larder_patterns::loading::{Answer, Loads, Settings, in_whole_millis, invalid};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A value that an invalidation has missed, as when its program dies first, is gone after this.
const DEFAULT_TTL: Duration = Duration::from_hours(1);

/// The settings of a shared [`Cache`]. Times are rounded up to a millisecond, and the
/// [`ttl`](Self::ttl) is an hour by default.
///
/// The cap and the circuit breaker count this machine's loads. A bad setting makes every use of the
/// cache fail with [`InvalidArgument`](crate::ErrorKind::InvalidArgument), which names it.
#[must_use]
pub struct CacheBuilder<K, V> {
    l1: Tiered,
    name: Blob,
    layout: Layout,
    codec: Box<dyn Codec<V>>,
    weigher: Option<Weigher<V>>,
    tagger: Option<Tagger<V>>,
    settings: Settings,
    default: Answer<V>,
    lease: Duration,
    guard: Option<Result<Guard>>,
    refresher: Option<Refresher<K, V>>,
    reporter: Option<Reporter>,
}

impl<K, V: Send + Sync + 'static> CacheBuilder<K, V> {
    pub(super) fn new(l1: &Tiered, name: impl ToBytes, codec: impl Codec<V>) -> Self {
        Self {
            l1: l1.clone(),
            name: name.to_blob(),
            layout: Layout::new(l1.remote(), name),
            codec: Box::new(codec),
            weigher: None,
            tagger: None,
            settings: Settings { ttl: Some(DEFAULT_TTL), ..Settings::default() },
            default: None,
            lease: Duration::from_secs(5),
            guard: None,
            refresher: None,
            reporter: None,
        }
    }

    larder_patterns::cache_settings!(V);

    /// Sets how many bytes a value owns on the heap, which count against L1's limit.
    ///
    /// By default [`Json`](crate::Json) and [`Postcard`](crate::Postcard) estimate that as they
    /// decode. With another codec, a `String`, a `Vec<u8>` or a `serde_json::Value` is measured, and
    /// any other value counts as eight times its bytes.
    pub fn weigher(self, weigh: impl Fn(&V) -> usize + Send + Sync + 'static) -> Self {
        Self { weigher: Some(Box::new(weigh)), ..self }
    }

    /// Keeps each value at `prefix` and then its key, as other programs do: with `"product:"`, the
    /// value of 42 is at `product:42`. The [`pattern_prefix`](crate::RemoteBuilder::pattern_prefix)
    /// does not come before that, but it does before leases, tags and remembered misses.
    ///
    /// Those keys get the codec's bytes and nothing else. A load replaces neither a value that does
    /// not decode nor one that was written while it ran, and [`Cache::invalidate_all`] is refused.
    pub fn keys_under(mut self, prefix: impl ToBytes) -> Self {
        self.layout.adopt(self.l1.remote(), prefix.to_blob());
        self
    }

    /// Gives each value the tags that `tags_of` returns, up to 1,024, for [`Cache::invalidate_tag`].
    ///
    /// A value is then served only while an index in Redis lists it. That adds three round trips to a
    /// load, two to an insert, and one when L1 fetches a value. A hit still sends nothing.
    ///
    /// With [`keys_under`](Self::keys_under), another program's value counts as a miss if one of its
    /// tags has been invalidated before its first read, since it may be older than that.
    pub fn tags<I>(self, tags_of: impl Fn(&V) -> I + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item: ToBytes>,
    {
        Self { tagger: Some(tags::tagger(tags_of)), ..self }
    }

    /// Sets how long a load has its key to itself. The default is 5 s.
    ///
    /// After that, one more caller may load it, and so on after each further lease. The first load
    /// to finish is stored, however long it took, unless an invalidation or an insert came meanwhile.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Answers `None`, without a load, for a key that a Bloom filter in Redis denies. Up to
    /// `capacity` ids, it lets others through at about `error_rate` or less.
    ///
    /// It denies nothing until [`Cache::fill_guard`] has run, nor once Redis has lost it. Every
    /// machine must give the same numbers.
    pub fn bloom_guard(self, capacity: u64, error_rate: f64) -> Self {
        Self { guard: Some(Guard::new(&self.layout, capacity, error_rate)), ..self }
    }

    /// Passes each reload of a value that may still be served to `start`, so that no caller waits
    /// for it. `start` should move the [`Refresh`] to a task, and return.
    pub fn refresher(self, start: impl Fn(Refresh<K, V>) + Send + Sync + 'static) -> Self {
        Self { refresher: Some(Box::new(start)), ..self }
    }

    /// Tells `report` of each error that a load gets past: Redis is down, full or read-only, or a
    /// value does not decode. The error names the key.
    pub fn on_error(self, report: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { reporter: Some(Box::new(report)), ..self }
    }

    /// Builds the cache, without a word to Redis.
    pub fn build(self) -> Cache<K, V> {
        let Self { l1, mut layout, codec, weigher, settings, refresher, reporter, .. } = self;
        let rules = check(&settings, self.lease, self.guard);
        let has_ages = rules.as_ref().is_ok_and(|rules| !rules.policy.fresh_above.is_zero());
        if layout.is_adopted() && (has_ages || self.tagger.is_some()) {
            // Another program may not expect padding.
            layout.marking = Marking::Stamp;
        } else if has_ages {
            let padding = codec.padding();
            layout.marking =
                if padding.is_empty() { Marking::Stamp } else { Marking::Padding(padding) };
        }
        let outage = Outage::of(&l1);
        Cache(Arc::new(Entries {
            clock: Timer::of(l1.remote()),
            form: Form { codec, weigher, marking: layout.marking },
            loads: Loads::new(&settings, Arc::default(), self.default).reported_as(self.name),
            tags: self.tagger.map(|of| Tags { of, index: Index::new(l1.remote(), &layout) }),
            backlog: outage.backlog(&l1, &layout),
            l1,
            layout,
            rules,
            outage,
            refresher,
            reporter,
        }))
    }
}

fn check(settings: &Settings, lease: Duration, guard: Option<Result<Guard>>) -> Result<Rules> {
    if lease.is_zero() {
        return Err(invalid("`lease` must be above zero").into());
    }
    let policy = settings.check()?;
    Ok(Rules {
        ttl: settings.ttl.unwrap_or(DEFAULT_TTL),
        value_lifetime: policy.value_lifetime.unwrap_or((DEFAULT_TTL, DEFAULT_TTL)),
        stale_on_error: settings.stale_on_error,
        policy,
        lease: in_whole_millis(lease),
        guard: guard.transpose()?,
    })
}

impl<K, V> fmt::Debug for CacheBuilder<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CacheBuilder")
            .field("namespace", &self.layout.namespace)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
