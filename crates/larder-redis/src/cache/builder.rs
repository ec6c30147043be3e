//! Setting up a shared cache.

use super::entries::{Entries, Refresher, Reporter, Rules};
use super::guard::Guard;
use super::layout::Layout;
use super::{Cache, Codec, Refresh};
use crate::timepiece::Timepiece;
use crate::{Error, Result, Tiered};
use larder::ToBytes;
use larder_patterns::loading::{Answer, Loads, Settings, in_whole_millis, invalid};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// The settings of a shared [`Cache`]. Times are rounded up to a millisecond.
///
/// The cap and the circuit breaker count this machine's loads. A bad setting makes every use of the
/// cache fail with [`InvalidArgument`](crate::ErrorKind::InvalidArgument), which names it.
#[must_use]
pub struct CacheBuilder<K, V> {
    l1: Tiered,
    layout: Layout,
    codec: Box<dyn Codec<V>>,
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
            layout: Layout::new(name),
            codec: Box::new(codec),
            settings: Settings::default(),
            default: None,
            lease: Duration::from_secs(5),
            guard: None,
            refresher: None,
            reporter: None,
        }
    }

    larder_patterns::cache_settings!(V);

    /// Sets how long other machines wait for one that has died during a load. The default is 5 s.
    ///
    /// A load may take longer than this, since its lease is renewed.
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
        let Self { l1, layout, codec, settings, default, lease, guard, refresher, reporter } = self;
        let rules = check(&settings, lease, guard);
        let loads = Loads::new(&settings, Arc::default(), default);
        let clock = Timepiece::of(l1.remote());
        Cache(Arc::new(Entries { l1, clock, layout, codec, rules, loads, refresher, reporter }))
    }
}

fn check(settings: &Settings, lease: Duration, guard: Option<Result<Guard>>) -> Result<Rules> {
    if lease.is_zero() {
        return Err(invalid("`lease` must be above zero").into());
    }
    Ok(Rules {
        policy: settings.check()?,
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
