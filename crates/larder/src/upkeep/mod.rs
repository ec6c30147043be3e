//! Work that no call waits for: reclaiming expired keys and freeing big values.

mod junk;
mod thread;
mod tick;

pub(crate) use junk::Junk;
pub use tick::Tick;

use crate::Timestamp;
use crate::store::Shared;
use parking_lot::Mutex;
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
    junk: Mutex<Vec<Junk>>,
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
            self.work.junk.lock().push(junk);
            self.ring(shared);
        }
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        if let Some(alarm) = &self.alarm {
            alarm.close();
        }
    }
}
