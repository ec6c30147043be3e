//! The two threads: one keeps the log's time, and one takes snapshots.

use super::Engine;
use crate::log::Depth;
use crate::{Health, Result};
use larder::Store;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an expiry or an eviction may stay unwritten, and how often a snapshot is considered.
const TICK: Duration = Duration::from_millis(100);
/// With a tick on top, it is a second.
const SYNC_INTERVAL: Duration = Duration::from_millis(900);
/// The longest that a store which refuses writes waits for another snapshot.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Dropping it waits for the threads, and so for a snapshot under way.
pub(crate) struct Workers {
    engine: Arc<Engine>,
    stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub(crate) fn start(engine: &Arc<Engine>, store: &Store) -> Result<Self> {
        let mut workers =
            Self { engine: engine.clone(), stop: Arc::default(), threads: Vec::new() };
        if engine.policy.keeps_log() {
            workers.spawn("larder-log", flush_until)?;
        }
        let store = store.clone();
        workers
            .spawn("larder-snapshot", move |engine, stop| snapshot_until(engine, &store, stop))?;
        Ok(workers)
    }

    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce(&Engine, &AtomicBool) + Send + 'static,
    ) -> Result<()> {
        let (engine, stop) = (self.engine.clone(), self.stop.clone());
        let thread = thread::Builder::new().name(name.into()).spawn(move || work(&engine, &stop));
        self.threads.push(thread.map_err(self.engine.directory.origin().cannot("start a thread"))?);
        Ok(())
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}

fn flush_until(engine: &Engine, stop: &AtomicBool) {
    let mut synced_at = Instant::now();
    while !stop.load(Ordering::SeqCst) {
        thread::park_timeout(TICK);
        let depth =
            if synced_at.elapsed() < SYNC_INTERVAL { Depth::Written } else { Depth::Synced };
        if depth == Depth::Synced {
            synced_at = Instant::now();
        }
        // The log keeps its failure, which writers and `health` report.
        _ = engine.flush(depth);
    }
}

fn snapshot_until(engine: &Engine, store: &Store, stop: &AtomicBool) {
    let latest = || engine.state.lock().manifest.snapshot;
    let (mut backoff, mut after_attempt, mut measuring) = (None::<Backoff>, None, Paced::default());
    loop {
        // The program may have taken a snapshot itself.
        backoff = backoff.filter(|_| after_attempt == latest());
        let may_try =
            backoff.is_none_or(|backoff| backoff.is_over(Instant::now(), &engine.health()));
        // Looking before the first pause keeps the log of a short-lived program bounded too.
        let due = may_try.then(|| engine.changing_files.try_lock()).flatten().filter(|_| {
            engine.is_behind(store) || measuring.run(Instant::now, || engine.has_shrunk(store))
        });
        if let Some(changing) = due {
            let result = engine.snapshot_holding(store, changing, || {});
            backoff = result.is_err().then(|| Backoff::after(backoff, Instant::now()));
            after_attempt = latest();
        }
        thread::park_timeout(TICK);
        if stop.load(Ordering::SeqCst) {
            return;
        }
    }
}

/// The pause after a failed snapshot.
///
/// While the log works, each attempt leaves one more file of it. So the pause doubles without end,
/// which keeps those to a few dozen in years.
#[derive(Clone, Copy)]
struct Backoff {
    failed_at: Instant,
    pause: Duration,
}

impl Backoff {
    fn after(earlier: Option<Self>, failed_at: Instant) -> Self {
        Self { failed_at, pause: earlier.map_or(TICK, |earlier| earlier.pause.saturating_mul(2)) }
    }

    fn is_over(self, now: Instant, health: &Health) -> bool {
        let pause = if health.refuses_writes { self.pause.min(LONGEST_PAUSE) } else { self.pause };
        now - self.failed_at >= pause
    }
}

/// A question that is asked so seldom that it takes a small share of one core, however long it takes.
#[derive(Default)]
struct Paced {
    rests_until: Option<Instant>,
}

impl Paced {
    /// Gives `false` while it rests.
    fn run(&mut self, now: impl Fn() -> Instant, question: impl FnOnce() -> bool) -> bool {
        /// How many times as long as it took.
        const REST: u32 = 500;
        let start = now();
        if self.rests_until.is_some_and(|end| start < end) {
            return false;
        }
        let answer = question();
        self.rests_until = Some(start + LONGEST_PAUSE.min((now() - start) * REST));
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn failed_snapshots_are_few_while_the_log_works_and_frequent_once_it_has_failed() {
        let attempts_in_a_day = |refuses_writes| {
            let health = Health {
                refuses_writes,
                last_error: None,
                unsynced_bytes: 0,
                log_bytes: 0,
                snapshot_bytes: 0,
                last_snapshot: None,
            };
            let (start, mut backoff) = (Instant::now(), None::<Backoff>);
            let attempts =
                (0..86_400).map(|second| start + Duration::from_secs(second)).filter(|&now| {
                    let may_try = backoff.is_none_or(|backoff| backoff.is_over(now, &health));
                    backoff = if may_try { Some(Backoff::after(backoff, now)) } else { backoff };
                    may_try
                });
            attempts.count()
        };
        assert!((15..25).contains(&attempts_in_a_day(false)));
        assert!(attempts_in_a_day(true) >= 2_880);
    }

    #[test]
    fn a_slow_question_is_asked_seldom_and_a_quick_one_at_every_tick() {
        for (micros, times) in [(10, 600), (20_000, 6), (1_000_000, 3)] {
            let (now, mut paced) = (Cell::new(Instant::now()), Paced::default());
            let pass = |time| now.set(now.get() + time);
            let asked = (0..600).filter(|_| {
                pass(TICK);
                let question = || {
                    pass(Duration::from_micros(micros));
                    true
                };
                paced.run(|| now.get(), question)
            });
            assert_eq!(asked.count(), times);
        }
    }
}
