//! What protects the source of a cache's values: a cap, a timeout and a circuit breaker.

use super::Settings;
use super::deadlock::{Node, Waiting};
use super::nesting::{self, Frame, Permits};
use async_lock::SemaphoreGuardArc;
use futures_util::future::{Either, select, select_all};
use larder::SteadyTime;
use parking_lot::Mutex;
use std::time::Duration;

#[derive(Debug)]
pub(super) struct Source {
    pub(super) timeout: Option<Duration>,
    permits: Option<Permits>,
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
    epoch: Epoch,
    failures: u32,
    /// While the breaker is open, when it next lets a load through.
    next_trial: Option<SteadyTime>,
}

/// How often the breaker has closed. A load from an earlier epoch tells of an outage that is over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Epoch(u64);

impl Source {
    pub(super) fn new(settings: &Settings) -> Self {
        let breaker = settings.circuit_breaker.map(|(opens_at_failures, pause)| Breaker {
            opens_at_failures,
            pause,
            state: Mutex::default(),
        });
        let permits = settings.max_concurrent_loads.map(Permits::new);
        Self { timeout: settings.load_timeout, permits, breaker }
    }

    /// Waits until the leader of `flights` may call its loader, which is to run in the frame.
    ///
    /// A loader is not at work while it waits for the loads inside it, so they take turns with its
    /// permit, besides any that are free.
    pub(super) async fn permit(&self, flights: Vec<Node>) -> (Option<SemaphoreGuardArc>, Frame) {
        let Some(cap) = &self.permits else { return (None, Frame { holds: flights, loan: None }) };
        let loan = nesting::loan_under(cap.node);
        let pools = Vec::from_iter(loan.iter().chain([cap]));
        let mut taken =
            pools.iter().find_map(|pool| Some((pool.node, pool.semaphore.try_acquire_arc()?)));
        if taken.is_none() {
            let held = [nesting::held(), flights.clone()].concat();
            // Either pool will do, so it is enough that the first cannot be stuck.
            let (_waiting, go_ahead) = Waiting::for_permit(held, pools[0].node);
            let any = select_all(pools.iter().map(|pool| Box::pin(pool.semaphore.acquire_arc())));
            if let Either::Left(((permit, index, _), _)) = select(any, go_ahead).await {
                taken = Some((pools[index].node, permit));
            }
        }
        let (pool, permit) = taken.unzip();
        let holds = flights.into_iter().chain(pool).collect();
        (permit, Frame { holds, loan: Some((cap.node, Permits::new(1))) })
    }

    /// The epoch of a load that begins now.
    pub(super) fn epoch(&self) -> Epoch {
        self.breaker.as_ref().map_or_else(Epoch::default, |breaker| breaker.state.lock().epoch)
    }

    /// How long the breaker will go on refusing loads, if it does now.
    pub(super) fn refusal(&self, now: impl FnOnce() -> SteadyTime) -> Option<Duration> {
        let next_trial = self.breaker.as_ref()?.state.lock().next_trial?;
        Some(next_trial.duration_since(now())).filter(|left| !left.is_zero())
    }

    /// As `refusal`, for a load that starts if it may.
    pub(super) fn start(&self, now: impl FnOnce() -> SteadyTime) -> Option<Duration> {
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
        let Some(breaker) = &self.breaker else { return };
        let mut state = breaker.state.lock();
        let epoch = Epoch(state.epoch.0 + u64::from(state.next_trial.is_some()));
        *state = Streak { epoch, ..Streak::default() };
    }

    pub(super) fn failed(&self, began: Epoch, now: SteadyTime) {
        let Some(breaker) = &self.breaker else { return };
        let mut state = breaker.state.lock();
        if began != state.epoch {
            return;
        }
        state.failures = state.failures.saturating_add(1);
        if state.failures >= breaker.opens_at_failures {
            state.next_trial = Some(now + breaker.pause);
        }
    }
}
