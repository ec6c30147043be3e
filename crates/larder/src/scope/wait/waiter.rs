//! Where a wait is registered, and what will wake it.

use super::observer::Observer;
use super::stall::{Caller, Patience};
use crate::base::{Due, closed};
use crate::engine::Shared;
use crate::keyspace::Name;
use crate::notify::{Interest, Listener, Places, Registration, Signal, Task, TimerId, WaiterId};
use crate::{Result, Store, WeakStore};
use std::sync::Arc;
use std::task::Waker;

/// A task that keeps time is polled this often before it skips anyone, so that a test which polls
/// by hand does not depend on real time.
const POLLS_BEFORE_SKIPPING: u32 = 100;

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

pub(crate) struct Waiter {
    pub(super) store: WeakStore,
    /// Made only once the wait has to wait.
    signal: Option<Arc<Signal>>,
    pub(super) registrations: Vec<Registration>,
    pub(super) inside: Vec<Observer>,
    /// When the answer can change with no write.
    pub(super) due: Due,
    timers: Vec<TimerId>,
    pub(super) next: Next,
    /// Set while it is in some line.
    pub(super) id: Option<WaiterId>,
    /// It does not observe all that its goal depends on, since those ahead in line do.
    pub(super) is_muted: bool,
    pub(super) listener: Option<Arc<Listener>>,
    patience: Option<Box<Patience>>,
}

impl Waiter {
    #[inline]
    pub(super) fn new(store: WeakStore) -> Self {
        Self {
            store,
            signal: None,
            registrations: Vec::new(),
            inside: Vec::new(),
            due: Due::NEVER,
            timers: Vec::new(),
            next: Next::Yield,
            id: None,
            is_muted: false,
            listener: None,
            patience: None,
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
        if let Some(id) = self.id
            && let Ok(store) = self.store()
        {
            store.0.lines.answer(id);
            self.listener.iter().for_each(|listener| listener.update(&store.0.lines, id));
        }
        self.signal.as_ref().is_none_or(|signal| signal.lower())
    }

    pub(super) fn observe(
        &mut self,
        shared: &Shared,
        stripe: usize,
        name: Name<'_>,
        interest: Interest,
    ) {
        let registration =
            shared.stripes[stripe].observers.join(stripe, name, interest, self.signal());
        self.registrations.push(registration);
    }

    /// Stops observing, but for the first `kept` registrations.
    pub(super) fn keep_registrations(&mut self, shared: &Shared, kept: usize) {
        for registration in self.registrations.drain(kept..) {
            shared.stripes[registration.stripe].observers.leave(&registration);
        }
    }

    /// Takes `places` instead of those that it had. Its time of arrival stays.
    pub(super) fn stand_in(&mut self, shared: &Shared, places: Places) -> WaiterId {
        if let Some(id) = self.id {
            shared.lines.change_places(id, places).iter().for_each(|next| next.raise_and_wake());
            return id;
        }
        let id = shared.lines.enter(self.signal().clone(), places, self.listener.clone());
        *self.id.insert(id)
    }

    pub(super) fn leave_lines(&mut self, shared: &Shared) {
        if let Some(id) = self.id.take() {
            shared.lines.leave(id).iter().for_each(|next| next.raise_and_wake());
        }
    }

    /// Has the store raise the signal at `at`, instead of at any time asked for before.
    pub(super) fn set_timer(&mut self, shared: &Shared, at: Due) {
        self.timers.drain(..).for_each(|timer| _ = shared.timeline.timers.cancel(timer));
        for at in at.deadlines() {
            let task = Task::Wake(self.signal().clone());
            self.timers.push(shared.family.upkeep.set_timer(shared, at, task));
        }
    }

    /// Has `task` woken when there is reason to poll again.
    pub(super) fn suspend(&mut self, task: &Waker) {
        let Some(id) = self.id else { return self.signal().wake_when_raised(task) };
        let caller = Caller { store: self.store.clone(), id, task: task.clone() };
        self.signal().wake_when_raised(&Arc::new(caller).into());
        let Ok(store) = self.store() else { return };
        if store.clock().manual().is_some() && store.0.lines.is_last_behind_a_call(id) {
            // With a clock that stands still and no thread, a task can keep time only by yielding.
            self.keep_time(&store, POLLS_BEFORE_SKIPPING);
            crate::base::sync::thread::yield_now();
            task.wake_by_ref();
        } else {
            self.patience = None;
        }
    }

    pub(super) fn keep_time(&mut self, store: &Store, least_looks: u32) {
        self.patience.get_or_insert_with(|| Patience::new(store).into()).look(store, least_looks);
    }

    /// Leaves everything, and wakes whoever is next in line.
    #[inline]
    pub(super) fn withdraw(&mut self) {
        self.inside.clear();
        if (!self.registrations.is_empty() || !self.timers.is_empty() || self.id.is_some())
            && let Ok(store) = self.store()
        {
            self.keep_registrations(&store.0, 0);
            self.leave_lines(&store.0);
            self.set_timer(&store.0, Due::NEVER);
        }
    }
}

impl Drop for Waiter {
    #[inline]
    fn drop(&mut self) {
        self.withdraw();
    }
}
