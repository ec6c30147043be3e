//! Running upkeep by hand, and setting timers for it.

use crate::engine::{TimerTarget, tick};
use crate::notify::{Task, TimerId};
use crate::{Store, Tick, Time, WeakStore};
use std::time::Duration;

/// A callback that [`Store::schedule`] has set. Dropping this leaves it set.
#[derive(Clone, Debug)]
pub struct Timer {
    store: WeakStore,
    id: TimerId,
}

impl Timer {
    /// Keeps the callback from running, and returns whether it was still to run.
    pub fn cancel(&self) -> bool {
        self.store.upgrade().is_some_and(|store| store.0.timeline.timers.cancel(self.id).is_some())
    }
}

impl Store {
    /// Runs `callback` once the store's clock reaches `at`, outside all locks.
    ///
    /// For a delay, add it to [`steady_now`](Self::steady_now). A date stays with that date.
    ///
    /// It runs in [`tick`](Self::tick), so it should be brief, or in
    /// [`ManualClock::advance`](crate::ManualClock::advance). Timers run in order of time, are not
    /// persisted, and are dropped unrun with the store. Takes O(log n) time for n timers.
    ///
    /// Those on a namespace's own clock are dropped when that namespace has neither keys nor handles.
    ///
    /// # Examples
    /// ```
    /// use larder::{ManualClock, Store};
    /// use std::time::Duration;
    ///
    /// let (clock, minute) = (ManualClock::new(), Duration::from_secs(60));
    /// let store = Store::builder().clock(clock.clone()).build();
    /// store.schedule(store.steady_now() + minute, |store| _ = store.counter("wave").incr(1));
    /// clock.advance(minute);
    /// assert_eq!(store.counter("wave").get()?, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn schedule(
        &self,
        at: impl Into<Time>,
        callback: impl FnOnce(&Self) + Send + 'static,
    ) -> Timer {
        let store = TimerTarget::new(&self.0);
        let task =
            Task::Call(Box::new(move || _ = store.upgrade().map(Self).as_ref().map(callback)));
        let id = self.0.family.upkeep.set_timer(&self.0, at.into().into(), task);
        Timer { store: self.downgrade(), id }
    }

    /// Runs timers, reclaims what has expired and frees big values, for about `budget` of real time.
    ///
    /// It works in steps of some microseconds, makes at least one, and never waits for a lock. The
    /// one longer step returns memory to the system after a large [`clear`](Self::clear).
    /// Under [`Maintenance::Manual`](crate::Maintenance::Manual), call it regularly. A root and its
    /// namespaces share their upkeep, so a tick of any of them works for all.
    ///
    /// # Examples
    /// ```
    /// use larder::{ManualClock, Store};
    /// use std::time::Duration;
    ///
    /// let clock = ManualClock::new();
    /// let store = Store::builder().clock(clock.clone()).build();
    /// store.string("buff").set_with("haste", Duration::from_secs(1))?;
    /// clock.advance(Duration::from_secs(1));
    /// assert_eq!(store.tick(Duration::from_micros(500)).expired, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn tick(&self, budget: Duration) -> Tick {
        tick(&self.0, budget)
    }
}
