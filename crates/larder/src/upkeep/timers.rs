//! Callbacks and wake-ups at a time on the store's clock.

use crate::sync::Mutex;
use crate::wait::Signal;
use crate::{Store, Timestamp, WeakStore};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId {
    pub(crate) at: Timestamp,
    serial: u64,
}

pub(crate) enum Task {
    Wake(Arc<Signal>),
    Call(Box<dyn FnOnce(&Store) + Send>),
}

#[derive(Default)]
pub(crate) struct Timers(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    tasks: BTreeMap<TimerId, Task>,
    serial: u64,
}

impl Timers {
    pub(super) fn add(&self, at: Timestamp, task: Task) -> TimerId {
        let mut queue = self.0.lock();
        queue.serial += 1;
        let id = TimerId { at, serial: queue.serial };
        queue.tasks.insert(id, task);
        id
    }

    /// The task, which may own a user's values, is for the caller to drop.
    pub(crate) fn cancel(&self, id: TimerId) -> Option<Task> {
        self.0.lock().tasks.remove(&id)
    }

    pub(crate) fn next_due(&self) -> Timestamp {
        self.0.lock().tasks.first_key_value().map_or(Timestamp::NEVER, |(id, _)| id.at)
    }

    /// A mark that every timer set so far lies below.
    pub(crate) fn mark(&self) -> u64 {
        self.0.lock().serial + 1
    }

    /// Runs the earliest timer that is due and was set before `mark`, and says if there was one.
    ///
    /// The mark keeps a callback that schedules itself for now from running forever.
    pub(crate) fn run_one(&self, store: &Store, mark: u64) -> bool {
        let (now, mut queue) = (store.now(), self.0.lock());
        let due =
            queue.tasks.keys().take_while(|id| id.at <= now).find(|id| id.serial < mark).copied();
        let Some(task) = due.and_then(|id| queue.tasks.remove(&id)) else { return false };
        drop(queue);
        match task {
            Task::Wake(signal) => signal.raise_and_wake(),
            Task::Call(callback) => callback(store),
        }
        true
    }
}

/// A callback that [`Store::schedule`] has set. Dropping this leaves it set.
#[derive(Clone, Debug)]
pub struct Timer {
    store: WeakStore,
    id: TimerId,
}

impl Timer {
    /// Keeps the callback from running, and returns whether it was still to run.
    pub fn cancel(&self) -> bool {
        self.store.upgrade().is_some_and(|store| store.0.upkeep.timers().cancel(self.id).is_some())
    }
}

impl Store {
    /// Runs `callback` once the store's clock reaches `at`, outside all locks.
    ///
    /// It runs in [`tick`](Self::tick), so it should be brief, or in
    /// [`ManualClock::advance`](crate::ManualClock::advance). Timers run in order of time, are not
    /// persisted, and are dropped unrun with the store. Takes O(log n) time for n timers.
    ///
    /// # Examples
    /// ```
    /// use larder::{ManualClock, Store};
    /// use std::time::Duration;
    ///
    /// let (clock, minute) = (ManualClock::new(), Duration::from_secs(60));
    /// let store = Store::builder().clock(clock.clone()).build();
    /// store.schedule(store.now() + minute, |store| _ = store.counter("wave").incr(1));
    /// clock.advance(minute);
    /// assert_eq!(store.counter("wave").get()?, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn schedule(
        &self,
        at: impl Into<Timestamp>,
        callback: impl FnOnce(&Self) + Send + 'static,
    ) -> Timer {
        let id = self.0.upkeep.set_timer(&self.0, at.into(), Task::Call(Box::new(callback)));
        Timer { store: self.downgrade(), id }
    }
}
