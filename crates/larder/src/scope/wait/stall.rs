//! Passing over a task that is woken and not polled, so that it does not hold up its line.
//!
//! Only time tells a wait that was set aside from one whose task is about to run. A timer of the
//! store measures it. Where no thread runs the timers, those who are held up measure real time too.

use crate::notify::{CallId, Listener, Skipped, WaiterId};
use crate::{ManualClock, SteadyTime, Store, WeakStore};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

/// How long a woken task keeps its places without being polled.
pub(super) const GRACE: Duration = Duration::from_millis(100);

/// Wakes the task of a waiter in line, and starts its grace.
pub(super) struct Caller {
    pub(super) store: WeakStore,
    pub(super) id: WaiterId,
    pub(super) task: Waker,
}

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        let Some(store) = self.store.upgrade() else { return self.task.wake_by_ref() };
        let manual = store.clock().manual();
        // No task gets to run while a manual clock jumps, so the grace starts where it lands.
        let now = store.steady_now() + manual.map_or(Duration::ZERO, ManualClock::steps_ahead);
        let called = store.0.lines.call(self.id, now);
        if called.needs_check {
            check_after(&store, now);
        }
        self.task.wake_by_ref();
        // That clock may never move again, so the newest waiter is to keep time.
        if manual.is_some() {
            called.last.iter().for_each(|signal| signal.wake());
        }
    }
}

fn check_after(store: &Store, called_at: SteadyTime) {
    store.schedule(called_at + GRACE, |store| {
        let (lines, now) = (&store.0.lines, store.steady_now());
        let skipped = lines.skip(|_, called_at| called_at + GRACE <= now);
        if let Some(called_at) = lines.next_to_check() {
            check_after(store, called_at);
        }
        announce(store, skipped);
    });
}

fn announce(store: &Store, skipped: Skipped<Option<Arc<Listener>>>) {
    skipped.to_raise.iter().for_each(|signal| signal.raise_and_wake());
    skipped.to_probe.iter().for_each(|signal| signal.wake());
    for (id, listener) in skipped.waiters {
        listener.inspect(|listener| listener.update(&store.0.lines, id));
    }
}

/// The grace in real time, as measured by a waiter that may be held up.
pub(super) struct Patience {
    since: Instant,
    latest_call: CallId,
    looks: u32,
}

impl Patience {
    pub(super) fn new(store: &Store) -> Self {
        Self { latest_call: store.0.lines.latest_call(), since: Instant::now(), looks: 0 }
    }

    /// Once the grace is over, and after `least_looks`, skips those who were called before it began.
    pub(super) fn look(&mut self, store: &Store, least_looks: u32) {
        self.looks = self.looks.saturating_add(1);
        if self.looks >= least_looks && self.since.elapsed() >= GRACE {
            announce(store, store.0.lines.skip(|call, _| call <= self.latest_call));
            // The first in line may be asleep until a time at which nothing has woken it.
            store.0.timeline.timers.wake_due(store.0.clock.read());
            *self = Self::new(store);
        }
    }
}
