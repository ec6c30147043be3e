//! The calls that took long.

use super::features::Features;
use super::{Feature, Shared};
use crate::base::sync::Mutex;
use crate::{Blob, Timestamp};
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
    pub(crate) threshold_nanos: AtomicU64,
    pub(crate) calls: Mutex<Calls>,
}

pub(crate) struct Calls {
    pub(crate) newest_first: VecDeque<SlowCall>,
    pub(crate) max_len: usize,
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
        let (took, log) = (self.start.elapsed(), &self.shared.family.slow_log);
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
        // The key stays out of the log, since it may hold a session's id.
        #[cfg(feature = "tracing")]
        tracing::warn!(took = ?call.took, kind = ?call.kind, "slow call");
        let calls = &mut *log.calls.lock();
        calls.newest_first.push_front(SlowCall { number: calls.logged, ..call });
        calls.newest_first.truncate(calls.max_len);
        calls.logged += 1;
    }
}
