//! The calls that took long.

use crate::features::{Feature, Features};
use crate::store::Shared;
use crate::sync::Mutex;
use crate::{Blob, Store, Timestamp};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const DEFAULT_LEN: usize = 128;
const KEPT_KEY_BYTES: usize = 256;

/// What a [`SlowCall`] was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallKind {
    /// A read of one key or several.
    Read,
    /// A write of one key.
    Write,
    /// A run of a transaction, or a write of several keys.
    Transaction,
}

/// A call that took at least the slow log's threshold, waiting for locks included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlowCall {
    /// How many slow calls there were before it.
    pub number: u64,
    /// When it ended.
    pub at: Timestamp,
    /// How long it took, in real time.
    pub took: Duration,
    /// What it was.
    pub kind: CallKind,
    /// Its first key, cut to 256 bytes.
    pub key: Option<Blob>,
}

#[derive(Default)]
pub(crate) struct SlowLog {
    threshold_nanos: AtomicU64,
    calls: Mutex<Calls>,
}

struct Calls {
    newest_first: VecDeque<SlowCall>,
    max_len: usize,
    logged: u64,
}

impl Default for Calls {
    fn default() -> Self {
        Self { newest_first: VecDeque::new(), max_len: DEFAULT_LEN, logged: 0 }
    }
}

/// Times a call until it is dropped.
pub(crate) struct Stopwatch<'a> {
    shared: &'a Shared,
    kind: CallKind,
    key: Option<Blob>,
    start: Instant,
}

impl<'a> Stopwatch<'a> {
    /// Boxed, so that a call that is not timed carries one word.
    #[inline]
    pub(crate) fn start(
        shared: &'a Shared,
        features: Features,
        kind: CallKind,
        key: Option<&[u8]>,
    ) -> Option<Box<Self>> {
        features.has(Feature::SlowLog).then(|| Self::running(shared, kind, key))
    }

    #[cold]
    fn running(shared: &'a Shared, kind: CallKind, key: Option<&[u8]>) -> Box<Self> {
        let mut stopwatch = Box::new(Self { shared, kind, key: None, start: Instant::now() });
        key.into_iter().for_each(|key| stopwatch.note_key(key));
        stopwatch
    }

    pub(crate) fn note_key(&mut self, key: &[u8]) {
        self.key.get_or_insert_with(|| key[..key.len().min(KEPT_KEY_BYTES)].into());
    }
}

impl Drop for Stopwatch<'_> {
    #[cold]
    fn drop(&mut self) {
        let (took, log) = (self.start.elapsed(), &self.shared.slow_log);
        if took < Duration::from_nanos(log.threshold_nanos.load(Ordering::Relaxed)) {
            return;
        }
        let call = SlowCall {
            number: 0,
            at: self.shared.clock.now(),
            took,
            kind: self.kind,
            key: self.key.take(),
        };
        #[cfg(feature = "tracing")]
        tracing::warn!(took = ?call.took, kind = ?call.kind, key = ?call.key, "slow call");
        let calls = &mut *log.calls.lock();
        calls.newest_first.push_front(SlowCall { number: calls.logged, ..call });
        calls.newest_first.truncate(calls.max_len);
        calls.logged += 1;
    }
}

impl Store {
    /// Logs the calls that take at least `threshold`, or with `None` stops timing calls.
    pub fn set_slow_threshold(&self, threshold: Option<Duration>) {
        let Some(threshold) = threshold else { return self.0.features.turn_off(Feature::SlowLog) };
        let nanos = threshold.as_nanos().try_into().unwrap_or(u64::MAX);
        self.0.slow_log.threshold_nanos.store(nanos, Ordering::Relaxed);
        self.0.features.turn_on(Feature::SlowLog);
    }

    /// The slow log's threshold, if it is on.
    pub fn slow_threshold(&self) -> Option<Duration> {
        let threshold =
            Duration::from_nanos(self.0.slow_log.threshold_nanos.load(Ordering::Relaxed));
        self.0.features.get().has(Feature::SlowLog).then_some(threshold)
    }

    /// Sets how many calls the slow log keeps, which at first is 128.
    pub fn set_slow_log_len(&self, len: usize) {
        let mut calls = self.0.slow_log.calls.lock();
        calls.max_len = len;
        calls.newest_first.truncate(len);
    }

    /// How many calls the slow log keeps.
    pub fn slow_log_len(&self) -> usize {
        self.0.slow_log.calls.lock().max_len
    }

    /// The latest slow calls, the newest first.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.set_slow_threshold(Some(std::time::Duration::ZERO));
    /// store.counter("visits").incr(1)?;
    /// assert_eq!(store.slow_calls()[0].key.as_ref().unwrap(), "visits");
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "SLOWLOG")]
    pub fn slow_calls(&self) -> Vec<SlowCall> {
        self.0.slow_log.calls.lock().newest_first.iter().cloned().collect()
    }

    /// Forgets the slow calls so far.
    pub fn clear_slow_calls(&self) {
        self.0.slow_log.calls.lock().newest_first.clear();
    }
}
