//! A date, as the patterns that count by day name it.

use jiff::SignedDuration;
use jiff::civil::{Date, date};
use larder::{Error, ErrorKind, Result};
use std::fmt;
use std::str::FromStr;

const DAY_ZERO: Date = date(1970, 1, 1);
const ONE_DAY: SignedDuration = SignedDuration::from_hours(24);

/// A date from 1969 to 9998, in whichever time zone it is used. It reads and prints as `2026-03-08`.
///
/// # Examples
/// ```
/// use larder_patterns::Day;
///
/// let day: Day = "2024-03-01".parse()?;
/// assert_eq!(day.before(1), Day::new(2024, 2, 29)?);
/// assert_eq!(day.before(6).through(day).count(), 7);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(Date);

impl Day {
    /// West of Greenwich, the store's first instant falls in 1969.
    const MIN: Self = Self(date(1969, 1, 1));
    /// A year is left over, so that the last day and its week have an end.
    const MAX: Self = Self(date(9998, 12, 31));

    /// The date with these numbers, where months and days start at 1.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if there is none.
    pub fn new(year: u16, month: u8, day: u8) -> Result<Self> {
        let date = Date::new(year.cast_signed(), month.cast_signed(), day.cast_signed());
        Self::checked(date).ok_or_else(|| no_date(format_args!("{year}-{month:02}-{day:02}")))
    }

    /// The date `days` earlier, or the first that there is.
    #[must_use]
    pub fn before(self, days: u32) -> Self {
        Self::nearest(self.number() - i64::from(days))
    }

    /// The date `days` later, or the last that there is.
    #[must_use]
    pub fn after(self, days: u32) -> Self {
        Self::nearest(self.number() + i64::from(days))
    }

    /// Each date from this one to `last`, both included. There are none if `last` is earlier.
    pub fn through(self, last: Self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.number()..=last.number()).map(Self::nearest)
    }

    /// This date and each one before it, backwards.
    pub(crate) fn and_earlier(self) -> impl Iterator<Item = Self> {
        Self::MIN.through(self).rev()
    }

    /// The day's number in a [`Calendar`](crate::calendar::Calendar).
    pub(crate) fn number(self) -> i64 {
        self.0.duration_since(DAY_ZERO).as_secs() / ONE_DAY.as_secs()
    }

    pub(crate) fn from_number(number: i64) -> Result<Self> {
        Some(Self::nearest(number))
            .filter(|day| day.number() == number)
            .ok_or_else(|| Error::new(ErrorKind::OutOfRange, "the date is after the year 9998"))
    }

    fn nearest(number: i64) -> Self {
        let offset = SignedDuration::from_secs(number.saturating_mul(ONE_DAY.as_secs()));
        Self(DAY_ZERO.saturating_add(offset)).clamp(Self::MIN, Self::MAX)
    }

    fn checked(date: Result<Date, jiff::Error>) -> Option<Self> {
        date.ok().map(Self).filter(|day| (Self::MIN..=Self::MAX).contains(day))
    }
}

fn no_date(text: fmt::Arguments<'_>) -> Error {
    let cause = format!("{text} is not a date from 1969 to 9998, written like 2026-03-08");
    Error::new(ErrorKind::InvalidArgument, cause)
}

impl FromStr for Day {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const SHOWN_CHARS: usize = 40;
        let shown = || String::from_iter(text.chars().take(SHOWN_CHARS));
        Self::checked(Date::strptime("%Y-%m-%d", text))
            .ok_or_else(|| no_date(format_args!("{:?}", shown())))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Day({self})")
    }
}
