//! Deadlines as a store keeps them, and the earliest of several.

use crate::{Expiry, Result, SteadyTime, Time, Timestamp};
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::sorted::Ordinal;

/// A [`Time`] in one word. In order, all steady times come before all dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deadline(u64);

impl Deadline {
    const IS_DATE: u64 = 1 << 56;
    pub(crate) const FIRST_DATE: Self = Self(Self::IS_DATE);

    #[inline]
    pub(crate) fn steady(time: SteadyTime) -> Self {
        Self(time.as_millis())
    }

    #[inline]
    pub(crate) fn date(date: Timestamp) -> Self {
        Self(date.as_unix_millis() | Self::IS_DATE)
    }

    #[inline]
    pub(crate) fn is_date(self) -> bool {
        self >= Self::FIRST_DATE
    }

    #[inline]
    pub(crate) fn millis(self) -> u64 {
        self.0 & !Self::IS_DATE
    }

    #[inline]
    pub(crate) fn time(self) -> Time {
        match self.is_date() {
            true => Time::Date(Timestamp::from_stored(self.millis())),
            false => Time::Steady(SteadyTime::from_stored(self.0)),
        }
    }

    /// What sets `deadline`, or none.
    #[inline]
    pub(crate) fn expiry(deadline: Option<Self>) -> Expiry {
        deadline.map_or(Expiry::Never, |deadline| match deadline.time() {
            Time::Date(date) => Expiry::At(date),
            Time::Steady(time) => Expiry::Until(time),
        })
    }
}

impl Ordinal for Deadline {
    #[inline]
    fn ordinal(self) -> i64 {
        self.0.cast_signed() ^ i64::MIN
    }

    #[inline]
    fn from_ordinal(ordinal: i64) -> Option<Self> {
        Some(Self((ordinal ^ i64::MIN).cast_unsigned()))
    }
}

impl From<Time> for Deadline {
    #[inline]
    fn from(time: Time) -> Self {
        match time {
            Time::Date(date) => Self::date(date),
            Time::Steady(time) => Self::steady(time),
        }
    }
}

impl Portable for Deadline {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.number(self.0);
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let number: u64 = input.get()?;
        Ok(match number.checked_sub(Self::IS_DATE) {
            Some(millis) => Self::date(Timestamp::from_unix_millis(millis)),
            None => Self::steady(SteadyTime::from_millis(number)),
        })
    }
}

/// The earliest steady time and the earliest date among some deadlines.
///
/// Both are kept, since which comes first depends on how the date is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Due {
    pub(crate) steady: SteadyTime,
    pub(crate) date: Timestamp,
}

impl Due {
    pub(crate) const NEVER: Self = Self { steady: SteadyTime::NEVER, date: Timestamp::NEVER };
    pub(crate) const AT_ONCE: Self = Self { steady: SteadyTime::ZERO, date: Timestamp::EPOCH };

    #[inline]
    pub(crate) fn is_never(self) -> bool {
        self == Self::NEVER
    }

    #[inline]
    pub(crate) fn min(self, other: Self) -> Self {
        Self { steady: self.steady.min(other.steady), date: self.date.min(other.date) }
    }

    /// Whether it can come before `other`, however the date is set.
    #[inline]
    pub(crate) fn may_precede(self, other: Self) -> bool {
        self.steady < other.steady || self.date < other.date
    }

    /// Its steady time and its date, as far as it has them.
    #[inline]
    pub(crate) fn deadlines(self) -> impl Iterator<Item = Deadline> {
        let steady = self.steady.unless_never().map(Deadline::steady);
        steady.into_iter().chain(self.date.unless_never().map(Deadline::date))
    }
}

impl From<SteadyTime> for Due {
    #[inline]
    fn from(steady: SteadyTime) -> Self {
        Self { steady, ..Self::NEVER }
    }
}

impl From<Deadline> for Due {
    #[inline]
    fn from(deadline: Deadline) -> Self {
        match deadline.time() {
            Time::Date(date) => Self { date, ..Self::NEVER },
            Time::Steady(steady) => steady.into(),
        }
    }
}

impl FromIterator<Deadline> for Due {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Deadline>>(deadlines: I) -> Self {
        deadlines.into_iter().map(Self::from).fold(Self::NEVER, Self::min)
    }
}
