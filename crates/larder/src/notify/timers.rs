//! Callbacks and wake-ups at a time on the store's clock.

use super::Signal;
use crate::base::sync::Mutex;
use crate::base::{Deadline, Due, Reading};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId {
    pub(crate) at: Deadline,
    serial: u64,
}

pub(crate) enum Task {
    Wake(Arc<Signal>),
    Call(Box<dyn FnOnce() + Send>),
}

#[derive(Default)]
pub(crate) struct Timers(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    tasks: BTreeMap<TimerId, Task>,
    serial: u64,
}

impl Queue {
    /// The timers for a steady time and those for a date, each in order.
    fn lists(&self) -> [impl Iterator<Item = (&TimerId, &Task)>; 2] {
        let first_date = TimerId { at: Deadline::FIRST_DATE, serial: 0 };
        [self.tasks.range(..first_date), self.tasks.range(first_date..)]
    }

    fn due(&self, now: Reading) -> [impl Iterator<Item = (&TimerId, &Task)>; 2] {
        self.lists().map(|list| list.take_while(move |(id, _)| now.time_until(id.at).is_zero()))
    }
}

impl Timers {
    pub(crate) fn add(&self, at: Deadline, task: Task) -> TimerId {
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

    pub(crate) fn next_due(&self) -> Due {
        self.0.lock().lists().into_iter().filter_map(|mut list| Some(list.next()?.0.at)).collect()
    }

    /// Wakes the waits whose time has come, and leaves their timers and all callbacks set.
    pub(crate) fn wake_due(&self, now: Reading) {
        let queue = self.0.lock();
        let due = queue.due(now).into_iter().flatten();
        let signals = due.filter_map(|(_, task)| match task {
            Task::Wake(signal) if !signal.is_raised() => Some(signal.clone()),
            _ => None,
        });
        let signals: Vec<_> = signals.collect();
        drop(queue);
        signals.iter().for_each(|signal| signal.raise_and_wake());
    }

    /// A mark that every timer set so far lies below.
    pub(crate) fn mark(&self) -> u64 {
        self.0.lock().serial + 1
    }

    /// Runs the earliest timer that is due and was set before `mark`, and says if there was one.
    ///
    /// The mark keeps a callback that schedules itself for now from running forever.
    pub(crate) fn run_one(&self, now: Reading, mark: u64) -> bool {
        let mut queue = self.0.lock();
        let firsts = queue.due(now).map(|list| list.map(|(id, _)| *id).find(|id| id.serial < mark));
        let due = firsts.into_iter().flatten().min_by_key(|id| (now.steady_of(id.at), id.serial));
        let Some(task) = due.and_then(|id| queue.tasks.remove(&id)) else { return false };
        drop(queue);
        match task {
            Task::Wake(signal) => signal.raise_and_wake(),
            Task::Call(callback) => callback(),
        }
        true
    }
}
