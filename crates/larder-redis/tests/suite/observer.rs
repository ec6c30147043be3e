//! Collects all that the features `metrics` and `tracing` tell on this thread.

use metrics::{Counter, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, SharedString, Unit};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use tracing::{Dispatch, Level};

#[derive(Default)]
pub(crate) struct Observer {
    /// By name and labels. A histogram counts its samples.
    counts: Mutex<BTreeMap<String, Arc<AtomicU64>>>,
    log: Arc<Log>,
}

#[derive(Default)]
struct Log(Mutex<Vec<u8>>);

impl io::Write for &Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Samples(Arc<AtomicU64>);

impl HistogramFn for Samples {
    fn record(&self, _: f64) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Observer {
    /// It listens until the result is dropped.
    pub(crate) fn listen(&self) -> impl Sized {
        // With only one dispatcher, `tracing` lets a thread that has none silence an event for all.
        let second = Dispatch::new(tracing::subscriber::NoSubscriber::new());
        let log =
            tracing_subscriber::fmt().with_max_level(Level::TRACE).with_writer(self.log.clone());
        (
            second,
            tracing::subscriber::set_default(log.finish()),
            metrics::set_default_local_recorder(self),
        )
    }

    /// `metric` is a name and its labels' values, with spaces between them.
    pub(crate) fn count(&self, metric: &str) -> u64 {
        self.counts.lock().get(metric).map_or(0, |count| count.load(SeqCst))
    }

    /// Checks that each of `events` was told, and nothing with `s3cret` or one of `secrets` in it.
    #[track_caller]
    pub(crate) fn assert_told(&self, events: &[&str], secrets: &[&str]) {
        let log = String::from_utf8_lossy(&self.log.0.lock()).into_owned();
        let all = format!("{log}{:?}", self.counts.lock().keys());
        events.iter().for_each(|event| assert!(all.contains(event), "no {event:?} in:\n{all}"));
        for secret in secrets.iter().chain(&["s3cret"]) {
            assert!(!all.contains(secret), "{secret:?} shows in:\n{all}");
        }
    }

    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let name =
            key.labels().fold(key.name().to_owned(), |name, label| name + " " + label.value());
        self.counts.lock().entry(name).or_default().clone()
    }
}

impl metrics::Recorder for Observer {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(Arc::new(Samples(self.cell(key))))
    }
}
