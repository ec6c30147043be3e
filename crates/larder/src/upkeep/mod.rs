//! Work that no call waits for: reclaiming expired keys, freeing big values, and timers.

mod junk;
mod thread;
mod tick;
mod timers;

pub(crate) use junk::Junk;
pub use tick::Tick;
pub(crate) use tick::reclaim_step;
pub use timers::Timer;
pub(crate) use timers::{Task, TimerId};

use crate::Timestamp;
use crate::store::Shared;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::Arc;
use thread::Alarm;
use timers::Timers;

/// Who calls [`Store::tick`](crate::Store::tick).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Maintenance {
    /// A thread, which starts with the first such work and ends with the store.
    ///
    /// A store on a [`ManualClock`](crate::ManualClock) has none.
    #[default]
    Background,
    /// The program, for instance once a frame.
    Manual,
}

pub(crate) struct Upkeep {
    /// `None` under manual maintenance.
    alarm: Option<Arc<Alarm>>,
    work: Box<Work>,
}

/// Boxed, to keep what is written often away from what every call reads.
#[derive(Default)]
struct Work {
    junk: Mutex<Vec<Junk>>,
    timers: Timers,
    has_ticked: AtomicBool,
    /// Where the next tick starts to look, so that short ticks reach every stripe.
    next_stripe: AtomicUsize,
}

impl Upkeep {
    pub(crate) fn new(maintenance: Maintenance) -> Self {
        Self {
            alarm: (maintenance == Maintenance::Background).then(Arc::default),
            work: Box::default(),
        }
    }

    pub(crate) fn maintenance(&self) -> Maintenance {
        if self.alarm.is_some() { Maintenance::Background } else { Maintenance::Manual }
    }

    /// Whether the thread must be rung to reclaim in time what expires at `due`.
    #[inline]
    pub(crate) fn would_miss(&self, due: Timestamp) -> bool {
        self.alarm.as_ref().is_some_and(|alarm| alarm.would_miss(due))
    }

    /// Has the thread, if there is to be one, look for work.
    pub(crate) fn ring(&self, shared: &Shared) {
        if let Some(alarm) = &self.alarm {
            alarm.ring(&shared.this);
        }
    }

    /// Drops `junk` if that is quick, and otherwise keeps it for `tick`.
    #[inline]
    pub(crate) fn dispose(&self, shared: &Shared, junk: Junk) {
        if junk.is_big() {
            self.put_aside(shared, junk);
        }
    }

    fn put_aside(&self, shared: &Shared, junk: Junk) {
        /// How many big values, beyond one `clear`, show that upkeep is behind or never comes.
        const BACKLOG: usize = 64;
        let is_attended = self.alarm.is_some() || self.work.has_ticked.load(Ordering::Relaxed);
        let mut pile = self.work.junk.lock();
        if pile.len() < shared.shards.len() + BACKLOG || is_attended && junk.would_stall() {
            pile.push(junk);
        }
        drop(pile);
        self.ring(shared);
    }

    pub(crate) fn timers(&self) -> &Timers {
        &self.work.timers
    }

    pub(crate) fn set_timer(&self, shared: &Shared, at: Timestamp, task: Task) -> TimerId {
        let wakes = if let Task::Wake(signal) = &task { Some(signal.clone()) } else { None };
        let id = self.timers().add(at, task);
        // A manual clock may have been moved past it already, and may never move again.
        if let Some(signal) = wakes.filter(|_| at <= shared.clock.now()) {
            signal.raise();
        }
        if self.alarm.as_ref().is_some_and(|alarm| alarm.is_set_after(at)) {
            self.ring(shared);
        }
        id
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        if let Some(alarm) = &self.alarm {
            alarm.close();
        }
    }
}
