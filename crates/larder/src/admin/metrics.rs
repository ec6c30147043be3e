//! A store's counters, through the `metrics` crate.

use crate::Store;
use std::time::Duration;

impl Store {
    /// Gives [`stats`](Self::stats) to the `metrics` recorder now, and then once each `interval`.
    ///
    /// Each field becomes a gauge or counter such as `larder.keys` or `larder.hits`, with the label
    /// `store = name`. The repeats are [timers](Self::schedule), so calls pay nothing for them.
    pub fn emit_metrics(&self, name: impl Into<String>, interval: Duration) {
        let (name, stats) = (name.into(), self.stats());
        let gauges = [
            ("larder.keys", stats.keys),
            ("larder.keys_with_deadlines", stats.keys_with_deadlines),
            ("larder.memory_bytes", stats.memory_bytes),
        ];
        for (metric, value) in gauges {
            metrics::gauge!(metric, "store" => name.clone()).set(value as f64);
        }
        let counters = [
            ("larder.hits", stats.hits),
            ("larder.misses", stats.misses),
            ("larder.expired", stats.expired),
            ("larder.expired_members", stats.expired_members),
            ("larder.evicted", stats.evicted),
            ("larder.lock_waits", stats.lock_waits),
            ("larder.transaction_reruns", stats.transaction_reruns),
        ];
        for (metric, value) in counters {
            metrics::counter!(metric, "store" => name.clone()).absolute(value);
        }
        let next = self.steady_now() + interval.max(Duration::from_millis(1));
        self.schedule(next, move |store| store.emit_metrics(name, interval));
    }
}
