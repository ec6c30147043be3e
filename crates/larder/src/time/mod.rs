//! Clocks, instants and deadlines.

mod expiry;
mod manual;
mod system;
mod timestamp;

pub use expiry::{Expiry, Ttl};
pub use manual::ManualClock;
pub use timestamp::Timestamp;

use std::cell::Cell;
use std::sync::Arc;
use system::SystemClock;

/// Where a store gets the time: the system by default, or a [`ManualClock`].
///
/// The system's is wall time that never steps back or stalls, and follows forward jumps such as
/// a suspend within a few milliseconds.
#[derive(Clone, Debug)]
pub struct Clock(Source);

#[derive(Clone, Debug)]
enum Source {
    System(Arc<SystemClock>),
    Manual(ManualClock),
}

impl Clock {
    /// The system's clock.
    pub fn system() -> Self {
        Self(Source::System(Arc::new(SystemClock::new())))
    }

    /// The time.
    #[inline]
    pub fn now(&self) -> Timestamp {
        match &self.0 {
            Source::System(clock) => clock.now(),
            Source::Manual(clock) => clock.now(),
        }
    }

    pub(crate) fn manual(&self) -> Option<&ManualClock> {
        match &self.0 {
            Source::System(_) => None,
            Source::Manual(clock) => Some(clock),
        }
    }

    /// Moves on to `time`, unless it has passed.
    pub(crate) fn reach(&self, time: Timestamp) {
        match &self.0 {
            Source::System(clock) => clock.reach(time),
            Source::Manual(clock) if clock.now() < time => {
                clock.advance(time.duration_since(clock.now()));
            }
            Source::Manual(_) => {}
        }
    }

    /// A time that has not passed yet, and is cheaper to read than `now`.
    #[doc(hidden)]
    #[inline]
    pub fn soon(&self) -> Timestamp {
        match &self.0 {
            Source::System(clock) => clock.soon(),
            Source::Manual(clock) => clock.now(),
        }
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::system()
    }
}

impl From<ManualClock> for Clock {
    fn from(clock: ManualClock) -> Self {
        Self(Source::Manual(clock))
    }
}

/// The one instant of a call or a transaction, read from the clock when it is first needed.
#[derive(Debug)]
pub(crate) struct Moment {
    /// The instant once it is fixed. Until then, the latest that it can be: just before the
    /// earliest deadline that has been found not to have come.
    latest: Cell<Timestamp>,
    is_fixed: Cell<bool>,
}

impl Default for Moment {
    #[inline]
    fn default() -> Self {
        Self { latest: Cell::new(Timestamp::NEVER), is_fixed: Cell::new(false) }
    }
}

impl Moment {
    pub(crate) fn at(time: Timestamp) -> Self {
        Self { latest: Cell::new(time), is_fixed: Cell::new(true) }
    }

    #[inline]
    pub(crate) fn get(&self, clock: &Clock) -> Timestamp {
        if !self.is_fixed.replace(true) {
            self.latest.set(self.latest().min(clock.now()));
        }
        self.latest()
    }

    #[inline]
    pub(crate) fn latest(&self) -> Timestamp {
        self.latest.get()
    }

    /// Whether `deadline` has come. A distant one leaves the instant unread.
    #[inline]
    pub(crate) fn has_reached(&self, deadline: Timestamp, clock: &Clock) -> bool {
        if self.is_fixed.get() || deadline <= clock.soon() {
            return deadline <= self.get(clock);
        }
        self.latest.set(self.latest().min(Timestamp::from_stored(deadline.as_unix_millis() - 1)));
        false
    }
}
