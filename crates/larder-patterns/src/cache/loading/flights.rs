//! The loads under way: one caller leads each, and the others follow it.
//!
//! A flight is *current* while it is in the table. Only then can it be joined, and only then may
//! its result be stored. No user's code runs under the table's lock, which a transaction may take.

use super::Answer;
use super::deadlock::Node;
use super::source::Epoch;
use event_listener::{Event, EventListener};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use larder::{Blob, SteadyTime};
use parking_lot::Mutex;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// A table this small is not worth shrinking.
const KEPT_CAPACITY: usize = 256;

/// The current flights, by the name of their entry.
#[derive(Debug)]
pub struct Flights<V>(Mutex<HashMap<Blob, Arc<Flight<V>>, ahash::RandomState>>);

#[derive(Debug)]
pub(super) struct Flight<V> {
    pub(super) name: Blob,
    pub(super) node: Node,
    state: Mutex<State<V>>,
    changed: Event,
    /// When a follower may next lead it too, if loads have a [term](super::Tier::term).
    term_ends: Mutex<Option<SteadyTime>>,
}

#[derive(Debug)]
pub(super) enum State<V> {
    Running(Option<Arc<TimeLimit>>),
    Ended(Outcome<V>),
}

/// When a call of a loader, which may serve many flights, times out.
#[derive(Debug)]
pub(super) struct TimeLimit {
    pub(super) until: SteadyTime,
    pub(super) began: Epoch,
    is_reported: AtomicBool,
}

#[derive(Debug)]
pub(super) enum Outcome<V> {
    Answered(Answer<V>),
    /// Too old for whoever joined after the invalidation that superseded it.
    Superseded(Answer<V>),
    Failed(Failure),
    /// The leader was cancelled or panicked.
    Abandoned,
}

#[derive(Clone, Debug)]
pub(super) enum Failure {
    Loader(Arc<dyn Any + Send + Sync>),
    TimedOut,
    CircuitOpen { retry_after: Duration },
}

pub(super) enum Role<V> {
    Lead(Lead<V>),
    Follow(Arc<Flight<V>>),
}

/// The duty to end a flight. Dropping it hands the load over to a follower.
#[derive(Debug)]
pub struct Lead<V> {
    flights: Arc<Flights<V>>,
    pub(super) flight: Arc<Flight<V>>,
}

impl<V> Default for Flights<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V> Flights<V> {
    pub(super) fn enter(self: &Arc<Self>, name: Blob) -> Role<V> {
        match self.0.lock().entry(name) {
            Entry::Occupied(current) => Role::Follow(current.get().clone()),
            Entry::Vacant(place) => {
                let (name, state) = (place.key().clone(), Mutex::new(State::Running(None)));
                let (changed, term_ends) = (Event::new(), Mutex::new(None));
                let flight = Flight { name, node: Node::new(), state, changed, term_ends };
                let flight = place.insert(Arc::new(flight));
                Role::Lead(Lead { flights: self.clone(), flight: flight.clone() })
            }
        }
    }

    /// Makes the caller one more leader of `flight`, if its term is over, and starts the next.
    pub(super) fn relieve(
        self: &Arc<Self>,
        flight: &Arc<Flight<V>>,
        now: SteadyTime,
        term: Duration,
    ) -> Option<Lead<V>> {
        let mut term_ends = flight.term_ends.lock();
        term_ends.filter(|&end| end <= now)?;
        *term_ends = Some(now + term);
        Some(Lead { flights: self.clone(), flight: flight.clone() })
    }

    /// Keeps the load of `name`, if there is one, from being joined or stored.
    pub fn supersede(&self, name: &[u8]) {
        // Dropped under the lock, while its leader still has it, so this frees no user's value.
        let mut table = self.0.lock();
        drop(table.remove(name));
    }

    /// [`supersede`](Self::supersede) for every name.
    pub fn supersede_all(&self) {
        self.0.lock().clear();
    }

    /// Gives `flight` its outcome, unless it has one.
    pub(super) fn end(&self, flight: &Arc<Flight<V>>, outcome: Outcome<V>) {
        let mut table = self.0.lock();
        if table.get(&flight.name).is_some_and(|current| Arc::ptr_eq(current, flight)) {
            table.remove(&flight.name);
        }
        if table.is_empty() {
            table.shrink_to(KEPT_CAPACITY);
        }
        drop(table);
        flight.change(State::Ended(outcome));
    }
}

impl<V> Flight<V> {
    pub(super) fn state(&self) -> State<V> {
        match &*self.state.lock() {
            State::Running(limit) => State::Running(limit.clone()),
            State::Ended(outcome) => State::Ended(outcome.clone()),
        }
    }

    /// When its term ends, which is at `first` if it has had none.
    pub(super) fn term_ends(&self, first: SteadyTime) -> SteadyTime {
        *self.term_ends.lock().get_or_insert(first)
    }

    pub(super) fn next_change(&self) -> EventListener {
        self.changed.listen()
    }

    fn change(&self, new: State<V>) {
        let mut state = self.state.lock();
        if matches!(*state, State::Running(_)) {
            *state = new;
            drop(state);
            self.changed.notify(usize::MAX);
        }
    }
}

impl<V> Lead<V> {
    /// The name of the entry.
    pub fn name(&self) -> &Blob {
        &self.flight.name
    }

    /// Whether the flight has been neither superseded nor timed out.
    pub fn is_current(&self) -> bool {
        let table = self.flights.0.lock();
        table.get(self.name()).is_some_and(|current| Arc::ptr_eq(current, &self.flight))
    }

    /// Tells the followers when to give up, since a leader that is stuck cannot.
    pub(super) fn limit(&self, limit: Option<Arc<TimeLimit>>) {
        self.flight.change(State::Running(limit));
    }

    pub(super) fn end(&self, outcome: Outcome<V>) {
        self.flights.end(&self.flight, outcome);
    }
}

impl<V> Drop for Lead<V> {
    fn drop(&mut self) {
        self.end(Outcome::Abandoned);
    }
}

impl TimeLimit {
    pub(super) fn new(until: SteadyTime, began: Epoch) -> Arc<Self> {
        Arc::new(Self { until, began, is_reported: AtomicBool::new(false) })
    }

    /// Whether the caller is the first to report how the load went.
    pub(super) fn take_report(&self) -> bool {
        !self.is_reported.swap(true, Ordering::Relaxed)
    }
}

impl<V> Clone for Outcome<V> {
    fn clone(&self) -> Self {
        match self {
            Self::Answered(answer) => Self::Answered(answer.clone()),
            Self::Superseded(answer) => Self::Superseded(answer.clone()),
            Self::Failed(failure) => Self::Failed(failure.clone()),
            Self::Abandoned => Self::Abandoned,
        }
    }
}
