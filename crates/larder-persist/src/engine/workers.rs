//! The two threads: one keeps the log's time, and one takes snapshots.

use super::Engine;
use crate::Result;
use crate::log::Depth;
use larder::Store;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an expiry or an eviction may stay unwritten, and how often a snapshot is considered.
const TICK: Duration = Duration::from_millis(100);
/// With a tick on top, it is a second.
const SYNC_INTERVAL: Duration = Duration::from_millis(900);
/// The pause after a failed snapshot doubles up to this.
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
    let (mut pause, mut measuring) = (TICK, Paced::default());
    loop {
        // Looking before the first pause keeps the log of a short-lived program bounded too.
        let due = engine.changing_files.try_lock().filter(|_| {
            engine.is_behind(store) || measuring.run(Instant::now, || engine.has_shrunk(store))
        });
        let has_failed =
            due.is_some_and(|changing| engine.snapshot_holding(store, changing, || {}).is_err());
        pause = if has_failed { LONGEST_PAUSE.min(pause * 2) } else { TICK };
        thread::park_timeout(pause);
        if stop.load(Ordering::SeqCst) {
            return;
        }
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
