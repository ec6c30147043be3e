//! The one instant of a call or a transaction, read from the clock when it is first needed.

use super::{Due, Reading, StoreClock};
use crate::{SteadyTime, Timestamp};
use std::cell::Cell;

#[derive(Clone, Debug)]
pub(crate) struct Moment {
    /// The instant once it is fixed. Until then, the latest that it can be: just before the
    /// earliest deadline that has been found not to have come.
    latest: Latest,
    known: Cell<Known>,
}

#[derive(Clone, Copy, Debug)]
enum Known {
    Nothing,
    Steady,
    Date { offset_millis: i64 },
}

/// A time that is kept as its distance from `NEVER`, so that a new moment is all zeros.
#[derive(Clone, Debug)]
struct Latest(Cell<u64>);

impl Latest {
    #[inline]
    fn get(&self) -> SteadyTime {
        SteadyTime::from_stored(SteadyTime::NEVER.as_millis() ^ self.0.get())
    }

    #[inline]
    fn set(&self, time: SteadyTime) {
        self.0.set(SteadyTime::NEVER.as_millis() ^ time.as_millis());
    }
}

impl Default for Moment {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl Moment {
    pub(crate) const fn new() -> Self {
        Self { latest: Latest(Cell::new(0)), known: Cell::new(Known::Nothing) }
    }

    /// An instant before every deadline.
    pub(crate) fn earliest() -> Self {
        let known = Cell::new(Known::Date { offset_millis: 0 });
        Self { latest: Latest(Cell::new(SteadyTime::NEVER.as_millis())), known }
    }

    #[inline]
    pub(crate) fn steady(&self, clock: &StoreClock) -> SteadyTime {
        if let Known::Nothing = self.known.get() {
            self.latest.set(self.latest.get().min(clock.steady_now()));
            self.known.set(Known::Steady);
        }
        self.latest.get()
    }

    pub(crate) fn reading(&self, clock: &StoreClock) -> Reading {
        let steady = self.steady(clock);
        let offset_millis = match self.known.get() {
            Known::Date { offset_millis } => offset_millis,
            Known::Nothing | Known::Steady => clock.follow_date(steady),
        };
        self.known.set(Known::Date { offset_millis });
        clock.reading(steady, offset_millis)
    }

    /// Whether it lies before `time`, or before a change of the date.
    #[inline]
    pub(crate) fn is_behind(&self, time: SteadyTime, clock: &StoreClock) -> bool {
        let was_set = matches!(self.known.get(), Known::Date { offset_millis } if offset_millis != clock.offset_millis());
        self.latest.get() < time || was_set
    }

    /// Whether `due` has come. A distant steady time leaves the instant unread.
    #[inline(always)]
    pub(crate) fn has_reached(&self, due: Due, clock: &StoreClock) -> bool {
        if due.date != Timestamp::NEVER {
            return self.reading(clock).has_reached(due);
        }
        if !matches!(self.known.get(), Known::Nothing) || due.steady <= clock.soon() {
            return due.steady <= self.steady(clock);
        }
        let just_before = SteadyTime::from_stored(due.steady.as_millis() - 1);
        self.latest.set(self.latest.get().min(just_before));
        false
    }
}
