//! What the features `metrics` and `tracing` tell. Without them, all of this compiles to nothing.
//!
//! Nothing here is given a key, a value, a loader's error or a lock's name, since any of them may hold
//! a session's id.

#![cfg_attr(
    not(all(feature = "metrics", feature = "tracing")),
    allow(unused_variables, reason = "each feature tells a part")
)]

use larder::{SteadyTime, ToBytes};

/// What one cache tells.
#[derive(Debug, Default)]
pub(crate) struct CacheReport {
    #[cfg(feature = "tracing")]
    name: String,
    /// They are registered once, so that counting looks nothing up.
    #[cfg(feature = "metrics")]
    counters: Vec<metrics::Counter>,
    #[cfg(feature = "metrics")]
    load_seconds: Option<metrics::Histogram>,
}

impl CacheReport {
    /// `metrics` are the names of the counters, in the order of their numbers.
    pub(crate) fn new(cache: impl ToBytes, metrics: &[&'static str]) -> Self {
        #[cfg(any(feature = "metrics", feature = "tracing"))]
        let name = cache.with_bytes(|name| String::from_utf8_lossy(name).into_owned());
        Self {
            #[cfg(feature = "metrics")]
            counters: Vec::from_iter(
                metrics.iter().map(|&metric| metrics::counter!(metric, "cache" => name.clone())),
            ),
            #[cfg(feature = "metrics")]
            load_seconds: Some(
                metrics::histogram!("larder.cache.load_seconds", "cache" => name.clone()),
            ),
            #[cfg(feature = "tracing")]
            name,
        }
    }

    #[inline]
    pub(crate) fn count(&self, number: usize, event: Event) {
        #[cfg(feature = "metrics")]
        if let Some(counter) = self.counters.get(number) {
            counter.increment(1);
        }
        #[cfg(feature = "tracing")]
        match event {
            Event::Usual(what) => tracing::trace!(cache = self.name, "{what}"),
            Event::Notable(what) => tracing::debug!(cache = self.name, "{what}"),
            Event::Trouble(what) => tracing::warn!(cache = self.name, "{what}"),
        }
    }

    /// `load`, which is a loader's call for so many `keys`, timed and in a span.
    #[inline]
    pub(crate) fn load<F: Future>(
        &self,
        keys: usize,
        now: impl Fn() -> SteadyTime,
        load: F,
    ) -> impl Future<Output = F::Output> {
        #[cfg(feature = "metrics")]
        let load = async move {
            let (start, loaded) = (now(), load.await);
            self.load_seconds.iter().for_each(|time| time.record(now().duration_since(start)));
            loaded
        };
        #[cfg(feature = "tracing")]
        let load = tracing::Instrument::instrument(
            load,
            tracing::info_span!("load", cache = self.name, keys),
        );
        load
    }
}

/// The words for a count, and how much it matters.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "tracing"), expect(dead_code, reason = "only `tracing` has words"))]
pub(crate) enum Event {
    Usual(&'static str),
    Notable(&'static str),
    Trouble(&'static str),
}

/// Tells the features `metrics` and `tracing`, once, that a lock's lease ended before it was released.
///
/// The default stands for no lease. Without those features it is empty, and does nothing.
#[derive(Debug, Default)]
pub struct LeaseReport {
    #[cfg(any(feature = "metrics", feature = "tracing"))]
    fencing_token: parking_lot::Mutex<Option<u64>>,
}

impl LeaseReport {
    /// Makes it stand for the lease that has `fencing_token`.
    #[inline]
    pub fn begin(&self, fencing_token: u64) {
        #[cfg(any(feature = "metrics", feature = "tracing"))]
        self.fencing_token.lock().replace(fencing_token);
    }

    /// Moves the lease to a new report, for a release. A renewal that meets the release then tells nothing.
    #[inline]
    pub fn take(&self) -> Self {
        Self {
            #[cfg(any(feature = "metrics", feature = "tracing"))]
            fencing_token: self.fencing_token.lock().take().into(),
        }
    }

    /// Tells of the loss, unless that has been done.
    #[inline]
    pub fn lost(&self) {
        #[cfg(any(feature = "metrics", feature = "tracing"))]
        if let Some(fencing_token) = self.take().fencing_token.into_inner() {
            #[cfg(feature = "metrics")]
            metrics::counter!("larder.lock.leases_lost").increment(1);
            #[cfg(feature = "tracing")]
            tracing::warn!(fencing_token, "lost the lease on a lock");
        }
    }
}

/// A worker has come back with a job whose lease had ended.
pub(crate) fn job_lost(attempt: u32) {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.queue.leases_lost").increment(1);
    #[cfg(feature = "tracing")]
    tracing::warn!(attempt, "lost the lease on a job");
}

/// A flush in the background has failed, and its counts wait for the next.
pub(crate) fn flush_failed() {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.counters.failed_flushes").increment(1);
    #[cfg(feature = "tracing")]
    tracing::warn!("cannot flush the counters");
}

#[cfg(not(any(feature = "metrics", feature = "tracing")))]
const _: () = assert!(size_of::<CacheReport>() + size_of::<LeaseReport>() == 0);
