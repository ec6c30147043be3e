//! Turning the slow log on, and reading it.

use crate::engine::{Feature, Shared};
use crate::{SlowCall, Store};
use std::sync::atomic::Ordering;
use std::time::Duration;

impl Store {
    /// Logs the calls that take at least `threshold`, or with `None` stops timing calls.
    ///
    /// A root and its namespaces have one slow log.
    pub fn set_slow_threshold(&self, threshold: Option<Duration>) {
        if let Some(threshold) = threshold {
            let nanos = threshold.as_nanos().try_into().unwrap_or(u64::MAX);
            self.0.family.slow_log.threshold_nanos.store(nanos, Ordering::Relaxed);
        }
        let switch =
            &mut |shared: &Shared| shared.features.set(Feature::SlowLog, threshold.is_some());
        self.0.family.root.upgrade().inspect(|root| root.for_each_inside(switch));
    }

    /// The slow log's threshold, if it is on.
    pub fn slow_threshold(&self) -> Option<Duration> {
        let threshold =
            Duration::from_nanos(self.0.family.slow_log.threshold_nanos.load(Ordering::Relaxed));
        self.0.features.get().has(Feature::SlowLog).then_some(threshold)
    }

    /// Sets how many calls the slow log keeps, which at first is 128.
    pub fn set_slow_log_len(&self, len: usize) {
        let mut calls = self.0.family.slow_log.calls.lock();
        calls.max_len = len;
        calls.newest_first.truncate(len);
    }

    /// How many calls the slow log keeps.
    pub fn slow_log_len(&self) -> usize {
        self.0.family.slow_log.calls.lock().max_len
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
        self.0.family.slow_log.calls.lock().newest_first.iter().cloned().collect()
    }

    /// Forgets the slow calls so far.
    pub fn clear_slow_calls(&self) {
        self.0.family.slow_log.calls.lock().newest_first.clear();
    }
}
