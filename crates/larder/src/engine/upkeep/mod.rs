//! Work that no call waits for: reclaiming expired keys, freeing big values, and timers.

mod agenda;
mod allocator;
mod deferred_drop;
mod garbage;
mod starvation;
mod thread;
mod tick;

pub(crate) use agenda::Agenda;
pub(crate) use garbage::Garbage;
pub(crate) use starvation::{Starvation, assist};
pub use tick::Tick;
pub(crate) use tick::{due_namespaces, reclaim_held, reclaim_step, reclaim_step_waiting, tick};

use super::Shared;
use crate::base::{Deadline, Due};
use crate::notify::{Task, TimerId};
use agenda::MovedClocks;
use deferred_drop::DeferredDrop;
use larder_collections::table::take_huge_page_request;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use thread::Alarm;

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
    deferred: DeferredDrop,
    moved_clocks: MovedClocks,
    steps: AtomicUsize,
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
    pub(crate) fn would_miss(&self, shared: &Shared, due: Due) -> bool {
        self.alarm_of(shared).is_some_and(|alarm| alarm.would_miss(shared.clock.first_of(due)))
    }

    /// The alarm, if it follows the clock of `shared`.
    #[inline]
    fn alarm_of(&self, shared: &Shared) -> Option<&Alarm> {
        self.alarm.as_deref().filter(|_| shared.timeline.is_roots())
    }

    /// Whether so much waits to be freed that writes must help.
    #[inline]
    pub(crate) fn is_behind(&self) -> bool {
        self.work.deferred.is_behind()
    }

    /// Whether the thread must be rung to get a huge page ready. It says so once.
    #[inline]
    pub(crate) fn is_asked_for_a_page(&self) -> bool {
        self.alarm.is_some() && take_huge_page_request()
    }

    /// Has the thread, if there is to be one, look for work.
    pub(crate) fn ring(&self, shared: &Shared) {
        if let Some(alarm) = &self.alarm {
            alarm.ring(&shared.family.root);
        }
    }

    /// Keeps the thread from starting while the store is loaded.
    pub(crate) fn pause(&self) {
        self.alarm.iter().for_each(|alarm| alarm.set_paused(true));
    }

    pub(crate) fn resume(&self, shared: &Shared) {
        self.alarm.iter().for_each(|alarm| alarm.set_paused(false));
        self.ring_if_needed(shared);
    }

    /// Rings if `shared` or any namespace has deadlines, or something waits to be freed.
    pub(crate) fn ring_if_needed(&self, shared: &Shared) {
        let root = shared.family.root.upgrade();
        if self.work.deferred.has_work()
            || self.work.moved_clocks.has_work()
            || root.is_some_and(|root| !root.timeline.agenda.next_due().is_never())
            || shared.stripes.iter().any(|lock| !lock.next_due().is_never())
        {
            self.ring(shared);
        }
    }

    /// Drops `garbage` if that is quick, and otherwise keeps it for `tick`. Returns the bytes kept.
    #[inline]
    pub(crate) fn dispose(&self, shared: &Shared, garbage: Garbage) -> usize {
        let bytes =
            if garbage.is_big() { self.work.deferred.push(shared, garbage) } else { return 0 };
        self.ring(shared);
        bytes
    }

    /// Has a write that took `allocated_bytes` free as much, if too much waits to be freed.
    #[inline]
    pub(crate) fn keep_pace(&self, shared: &Shared, allocated_bytes: usize) {
        self.work.deferred.keep_pace(shared, allocated_bytes);
    }

    pub(crate) fn set_timer(&self, shared: &Shared, at: Deadline, task: Task) -> TimerId {
        let wakes = if let Task::Wake(signal) = &task { Some(signal.clone()) } else { None };
        let id = shared.timeline.timers.add(at, task);
        let at = shared.clock.first_of(at.into());
        // A manual clock may have been moved past it already, and may never move again.
        if let Some(signal) = wakes.filter(|_| shared.clock.has_reached(at)) {
            signal.raise();
        }
        if self.alarm_of(shared).is_some_and(|alarm| alarm.is_set_after(at)) {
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
