//! A clock as one store has followed it.

use super::{ClockState, ClockVersion, Deadline, Due};
use crate::{Clock, SteadyTime, Time, Timestamp};
use parking_lot::Mutex;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

/// A store's [`Clock`], with what the store remembers of changes to the date. Clones share that.
#[derive(Clone, Debug)]
pub struct StoreClock {
    clock: Clock,
    history: Arc<History>,
}

/// The atomics are copies of the state's fields, to be read without its lock.
#[derive(Debug)]
struct History {
    state: Mutex<ClockState>,
    revision: AtomicU64,
    offset_millis: AtomicI64,
    passed_millis: AtomicU64,
    /// The latest steady time at which the date was read.
    read_at_millis: AtomicU64,
}

/// Both readings of a store's clock, at one instant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) steady: SteadyTime,
    offset_millis: i64,
    passed: Timestamp,
}

impl Reading {
    #[inline]
    pub(crate) fn date(self) -> Timestamp {
        self.steady.to_date(self.offset_millis)
    }

    /// The latest date at which a key counts as expired. After a step back it is in the future.
    #[inline]
    pub(crate) fn passed_date(self) -> Timestamp {
        self.date().max(self.passed)
    }

    /// Whether a key that expires at `due` has expired.
    #[inline]
    pub(crate) fn has_reached(self, due: impl Into<Due>) -> bool {
        let due = due.into();
        due.steady <= self.steady || due.date <= self.passed_date()
    }

    /// When `deadline` comes, unless the date is set before.
    #[inline]
    pub(crate) fn steady_of(self, deadline: Deadline) -> SteadyTime {
        match deadline.time() {
            Time::Date(date) => date.to_steady(self.offset_millis),
            Time::Steady(time) => time,
        }
    }

    /// The earlier of `steady_of` its two parts, or `NEVER`.
    pub(crate) fn first_of(self, due: Due) -> SteadyTime {
        due.deadlines().map(|deadline| self.steady_of(deadline)).fold(SteadyTime::NEVER, Ord::min)
    }

    #[inline]
    pub(crate) fn date_of(self, deadline: Deadline) -> Timestamp {
        match deadline.time() {
            Time::Date(date) => date,
            Time::Steady(time) => time.to_date(self.offset_millis),
        }
    }

    #[inline]
    pub(crate) fn time_until(self, deadline: Deadline) -> Duration {
        match deadline.time() {
            Time::Date(date) => date.duration_since(self.date()),
            Time::Steady(time) => time.duration_since(self.steady),
        }
    }
}

impl From<ClockState> for Reading {
    fn from(ClockState { steady, offset_millis, passed, .. }: ClockState) -> Self {
        Self { steady, offset_millis, passed }
    }
}

impl StoreClock {
    pub(crate) fn new(clock: Clock) -> Self {
        // Until a loader resumes it, no date has been read and none counts as passed.
        let mut state = ClockState::default();
        state.offset_millis = clock.offset_millis();
        let history = History {
            state: Mutex::new(state),
            revision: AtomicU64::new(0),
            offset_millis: AtomicI64::new(state.offset_millis),
            passed_millis: AtomicU64::new(0),
            read_at_millis: AtomicU64::new(0),
        };
        Self { clock, history: Arc::new(history) }
    }

    /// The clock of a fork, whose steady time continues this one's on `other` if that is given.
    pub(crate) fn fork(&self, other: Option<Clock>) -> Self {
        let state = self.state();
        let clock =
            other.inspect(|other| other.shift(millis_between(other.steady_now(), state.steady)));
        let fork = Self::new(clock.unwrap_or_else(|| self.clock.clone()));
        fork.update(|own| *own = state);
        fork
    }

    /// Continues the clock that was `recorded`. Nobody else has the store yet.
    pub(crate) fn resume(&self, recorded: ClockState) {
        let now = self.clock.steady_now();
        let state = recorded.resumed(now.to_date(self.clock.offset_millis()));
        self.clock.shift(millis_between(now, state.steady));
        self.history.read_at_millis.store(0, Ordering::Relaxed);
        self.update(|own| *own = state);
    }

    /// What a store must record now.
    pub fn state(&self) -> ClockState {
        let steady = self.read().steady;
        let mut state = *self.history.state.lock();
        state.steady = steady;
        state
    }

    /// The version of [`state`](Self::state), which costs only a reading of the clock.
    #[inline]
    pub fn version(&self) -> ClockVersion {
        let steady = self.read().steady;
        ClockVersion(self.history.revision.load(Ordering::SeqCst), steady)
    }

    /// Whether more has changed since `earlier` than the passing of time.
    pub fn was_set_since(&self, earlier: &ClockState) -> bool {
        self.state().revision != earlier.revision
    }

    #[inline]
    pub(crate) fn read(&self) -> Reading {
        let steady = self.clock.steady_now();
        self.reading(steady, self.follow_date(steady))
    }

    /// [`Reading::first_of`], which reads the clock only if there is a date.
    #[inline]
    pub(crate) fn first_of(&self, due: Due) -> SteadyTime {
        if due.date == Timestamp::NEVER { due.steady } else { self.read().first_of(due) }
    }

    #[inline]
    pub(super) fn reading(&self, steady: SteadyTime, offset_millis: i64) -> Reading {
        let passed = Timestamp::from_stored(self.history.passed_millis.load(Ordering::SeqCst));
        Reading { steady, offset_millis, passed }
    }

    /// Gives the offset for a reading of the date at `steady`, and remembers that date as reached.
    #[inline]
    pub(super) fn follow_date(&self, steady: SteadyTime) -> i64 {
        let mut offset_millis = self.clock.offset_millis();
        if offset_millis != self.history.offset_millis.load(Ordering::SeqCst) {
            offset_millis = self.follow_step();
        }
        if self.history.read_at_millis.load(Ordering::Relaxed) < steady.as_millis() {
            self.history.read_at_millis.fetch_max(steady.as_millis(), Ordering::Relaxed);
        }
        offset_millis
    }

    #[cold]
    fn follow_step(&self) -> i64 {
        self.update(|state| {
            let offset_millis = self.clock.offset_millis();
            if offset_millis != state.offset_millis {
                state.set_offset(offset_millis);
            }
            offset_millis
        })
    }

    /// Lets the dates up to `passed` be deadlines again. No key that expired at one is left.
    pub(crate) fn forget_passed(&self, passed: Timestamp) {
        self.update(|state| {
            if state.passed == passed {
                (state.passed, state.revision) = (Timestamp::EPOCH, state.revision + 1);
            }
        });
    }

    fn update<R>(&self, change: impl FnOnce(&mut ClockState) -> R) -> R {
        let (history, mut state) = (&*self.history, self.history.state.lock());
        let read_at = SteadyTime::from_stored(history.read_at_millis.load(Ordering::Relaxed));
        state.steady = state.steady.max(read_at);
        let result = change(&mut state);
        // The offset comes last, so that whoever sees a step back also sees what had passed.
        history.passed_millis.store(state.passed.as_unix_millis(), Ordering::SeqCst);
        history.revision.store(state.revision, Ordering::SeqCst);
        history.offset_millis.store(state.offset_millis, Ordering::SeqCst);
        result
    }
}

fn millis_between(from: SteadyTime, to: SteadyTime) -> i64 {
    to.as_millis().cast_signed() - from.as_millis().cast_signed()
}

impl Deref for StoreClock {
    type Target = Clock;

    #[inline]
    fn deref(&self) -> &Clock {
        &self.clock
    }
}
