//! Where a wait is registered, and what will wake it.

use super::observers::Ticket;
use super::{Interest, Signal};
use crate::keyspace::Name;
use crate::store::Shared;
use crate::upkeep::{Task, TimerId};
use crate::{Error, ErrorKind, Result, Store, Timestamp, WeakStore};
use std::sync::Arc;

/// What follows if an attempt finds nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    /// The thread parks, so spinning first can pay.
    Park,
    /// The task yields.
    Yield,
    /// The wait times out.
    GiveUp,
}

pub(crate) struct Seat {
    store: WeakStore,
    /// Made only once the wait has to wait.
    signal: Option<Arc<Signal>>,
    pub(super) tickets: Vec<Ticket>,
    /// When the answer can change with no write.
    pub(super) due: Timestamp,
    timer: Option<TimerId>,
    pub(super) next: Next,
}

#[cold]
pub(crate) fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the store has been dropped")
}

impl Seat {
    #[inline]
    pub(super) fn new(store: WeakStore) -> Self {
        Self {
            store,
            signal: None,
            tickets: Vec::new(),
            due: Timestamp::NEVER,
            timer: None,
            next: Next::Yield,
        }
    }

    #[inline]
    pub(super) fn store(&self) -> Result<Store> {
        self.store.upgrade().ok_or_else(closed)
    }

    pub(crate) fn signal(&mut self) -> &Arc<Signal> {
        self.signal.get_or_insert_with(Arc::default)
    }

    /// Whether an attempt is called for: the first, or one after a wake-up.
    #[inline]
    pub(super) fn take_wake_up(&self) -> bool {
        self.signal.as_ref().is_none_or(|signal| signal.lower())
    }

    pub(super) fn join(
        &mut self,
        shared: &Shared,
        stripe: usize,
        name: Name<'_>,
        interest: Interest,
    ) {
        let ticket = shared.shards[stripe].observers.join(stripe, name, interest, self.signal());
        self.tickets.push(ticket);
    }

    /// Leaves every key, and wakes whoever is next in line there.
    pub(super) fn leave(&mut self, shared: &Shared) {
        self.leave_from(shared, 0);
    }

    /// Like `leave`, but keeps the tickets before `first`.
    pub(super) fn leave_from(&mut self, shared: &Shared, first: usize) {
        for ticket in self.tickets.drain(first..) {
            if let Some(next) = shared.shards[ticket.stripe].observers.leave(&ticket) {
                next.raise_and_wake();
            }
        }
    }

    /// Has the store raise the signal at `at`, instead of at any time asked for before.
    pub(super) fn set_timer(&mut self, shared: &Shared, at: Timestamp) {
        if let Some(timer) = self.timer.take() {
            shared.upkeep.timers().cancel(timer);
        }
        if at != Timestamp::NEVER {
            let task = Task::Wake(self.signal().clone());
            self.timer = Some(shared.upkeep.set_timer(shared, at, task));
        }
    }

    #[inline]
    pub(super) fn vacate(&mut self) {
        if (!self.tickets.is_empty() || self.timer.is_some())
            && let Ok(store) = self.store()
        {
            self.leave(&store.0);
            self.set_timer(&store.0, Timestamp::NEVER);
        }
    }
}

impl Drop for Seat {
    #[inline]
    fn drop(&mut self) {
        self.vacate();
    }
}
