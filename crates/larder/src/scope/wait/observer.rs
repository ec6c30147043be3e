//! Where a wait is registered in a namespace inside its own store.

use crate::base::Due;
use crate::engine::{Shared, WeakHandle};
use crate::keyspace::Name;
use crate::notify::{Interest, Registration, Signal, Task, TimerId};
use std::sync::Arc;

/// Dropping it leaves everything.
pub(super) struct Observer {
    store: WeakHandle,
    registrations: Vec<Registration>,
    timers: Vec<TimerId>,
}

impl Observer {
    pub(super) fn new(shared: &Shared) -> Self {
        Self { store: WeakHandle::new(shared), registrations: Vec::new(), timers: Vec::new() }
    }

    pub(super) fn observe(
        &mut self,
        shared: &Shared,
        stripe: usize,
        name: Name<'_>,
        interest: Interest,
        signal: &Arc<Signal>,
    ) {
        self.registrations
            .push(shared.stripes[stripe].observers.join(stripe, name, interest, signal));
    }

    /// For a namespace on another clock than the wait's.
    pub(super) fn set_timers(&mut self, shared: &Shared, due: Due, signal: &Arc<Signal>) {
        let set = |at| shared.family.upkeep.set_timer(shared, at, Task::Wake(signal.clone()));
        self.timers.extend(due.deadlines().map(set));
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        let Some(shared) = self.store.upgrade() else { return };
        self.timers.iter().for_each(|&timer| _ = shared.timeline.timers.cancel(timer));
        for registration in &self.registrations {
            shared.stripes[registration.stripe].observers.leave(registration);
        }
    }
}
