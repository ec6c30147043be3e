//! What protects the source of a cache's values: a cap, a timeout and a circuit breaker.

use super::{Settings, nesting};
use async_lock::{Semaphore, SemaphoreGuard};
use larder::Timestamp;
use parking_lot::Mutex;
use std::time::Duration;

#[derive(Debug)]
pub(super) struct Source {
    pub(super) timeout: Option<Duration>,
    permits: Option<Semaphore>,
    breaker: Option<Breaker>,
}

#[derive(Debug)]
struct Breaker {
    opens_at_failures: u32,
    pause: Duration,
    state: Mutex<Streak>,
}

#[derive(Debug, Default)]
struct Streak {
    failures: u32,
    /// While the breaker is open, when it next lets a load through.
    next_trial: Option<Timestamp>,
}

impl Source {
    pub(super) fn new(settings: &Settings) -> Self {
        let breaker = settings.circuit_breaker.map(|(opens_at_failures, pause)| Breaker {
            opens_at_failures,
            pause,
            state: Mutex::default(),
        });
        let permits = settings.max_concurrent_loads.map(Semaphore::new);
        Self { timeout: settings.load_timeout, permits, breaker }
    }

    /// A load inside another runs on that one's permit, for which it could otherwise wait for ever.
    pub(super) async fn permit(&self) -> Option<SemaphoreGuard<'_>> {
        let permits = self.permits.as_ref().filter(|_| !nesting::is_inside(nesting::id(self)))?;
        Some(permits.acquire().await)
    }

    /// How long the breaker will go on refusing loads, if it does now.
    pub(super) fn refusal(&self, now: impl FnOnce() -> Timestamp) -> Option<Duration> {
        let next_trial = self.breaker.as_ref()?.state.lock().next_trial?;
        Some(next_trial.duration_since(now())).filter(|left| !left.is_zero())
    }

    /// As `refusal`, for a load that starts if it may.
    pub(super) fn start(&self, now: impl FnOnce() -> Timestamp) -> Option<Duration> {
        let breaker = self.breaker.as_ref()?;
        let mut state = breaker.state.lock();
        let (next_trial, now) = (state.next_trial.as_mut()?, now());
        if now < *next_trial {
            return Some(next_trial.duration_since(now));
        }
        // A trial that never reports back thus costs one pause, and cannot jam the breaker.
        *next_trial = now + breaker.pause;
        None
    }

    pub(super) fn succeeded(&self) {
        if let Some(breaker) = &self.breaker {
            *breaker.state.lock() = Streak::default();
        }
    }

    pub(super) fn failed(&self, now: Timestamp) {
        let Some(breaker) = &self.breaker else { return };
        let mut state = breaker.state.lock();
        state.failures = state.failures.saturating_add(1);
        if state.failures >= breaker.opens_at_failures {
            state.next_trial = Some(now + breaker.pause);
        }
    }
}
