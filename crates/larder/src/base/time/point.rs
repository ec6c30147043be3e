//! Points in time, on the two readings of a clock.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

/// A date: whole milliseconds since 1970 (UTC), by the system's calendar.
///
/// The system's date can be set forwards or back. A deadline that is given as a `Timestamp` stays
/// with that date when it is. To measure a duration, use [`SteadyTime`].
///
/// Arithmetic saturates at [`EPOCH`](Self::EPOCH) and [`MAX`](Self::MAX), and rounds a part of a
/// millisecond up, so a deadline never wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(u64);

/// A reading of a store's steady time, in whole milliseconds.
///
/// Steady time only goes forward. It counts a suspend, ignores changes to the system's date, and
/// continues when a durable store is opened again, so a reading can be stored. Readings of two stores
/// are comparable only if the stores share a [`Clock`](crate::Clock).
///
/// Arithmetic saturates and rounds as for a [`Timestamp`].
///
/// # Examples
/// ```
/// use larder::{ManualClock, Store, Timestamp};
/// use std::time::Duration;
///
/// let clock = ManualClock::new();
/// let store = Store::builder().clock(clock.clone()).build();
/// let start = store.steady_now();
/// clock.set_wall(Timestamp::EPOCH);
/// clock.advance(Duration::from_secs(5));
/// assert_eq!(store.steady_now().duration_since(start), Duration::from_secs(5));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SteadyTime(u64);

/// When something is to happen. A [`Timestamp`], a `SystemTime` or a [`SteadyTime`] converts into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    /// When the system's date reaches this.
    Date(Timestamp),
    /// When steady time does, whatever happens to the date.
    Steady(SteadyTime),
}

macro_rules! point_in_time {
    ($name:ident, $from_millis:ident, $as_millis:ident, $origin:literal) => {
        impl $name {
            /// The latest time, two million years on. A later deadline is cut to this one.
            pub const MAX: Self = Self(Self::NEVER.0 - 1);

            /// Stands for "no deadline" inside the store: later than any time, and 56 bits wide.
            pub(crate) const NEVER: Self = Self((1 << 56) - 1);

            #[doc = concat!("The time `millis` milliseconds after ", $origin, ".")]
            #[inline]
            pub const fn $from_millis(millis: u64) -> Self {
                if millis > Self::MAX.0 { Self::MAX } else { Self(millis) }
            }

            #[doc = concat!("The milliseconds since ", $origin, ".")]
            #[inline]
            pub const fn $as_millis(self) -> u64 {
                self.0
            }

            /// The time from `earlier` to this one, or zero if `earlier` is the later.
            #[inline]
            pub const fn duration_since(self, earlier: Self) -> Duration {
                Duration::from_millis(self.0.saturating_sub(earlier.0))
            }

            /// Takes milliseconds as they are, which lets `NEVER` through.
            #[inline]
            pub(crate) const fn from_stored(millis: u64) -> Self {
                Self(millis)
            }

            #[inline]
            pub(crate) fn unless_never(self) -> Option<Self> {
                (self != Self::NEVER).then_some(self)
            }
        }

        impl Add<Duration> for $name {
            type Output = Self;

            #[inline]
            fn add(self, duration: Duration) -> Self {
                Self::$from_millis(self.0.saturating_add(whole_millis(duration)))
            }
        }

        impl Sub<Duration> for $name {
            type Output = Self;

            #[inline]
            fn sub(self, duration: Duration) -> Self {
                Self(self.0.saturating_sub(whole_millis(duration)))
            }
        }
    };
}

point_in_time!(Timestamp, from_unix_millis, as_unix_millis, "the start of 1970");
point_in_time!(SteadyTime, from_millis, as_millis, "[`ZERO`](Self::ZERO)");

impl Timestamp {
    /// The start of 1970.
    pub const EPOCH: Self = Self(0);

    /// The steady time of this date, while the date is `offset_millis` ahead of steady time.
    #[inline]
    pub(crate) fn to_steady(self, offset_millis: i64) -> SteadyTime {
        SteadyTime::from_millis(self.0.saturating_add_signed(-offset_millis))
    }
}

impl SteadyTime {
    /// The earliest time. A new store starts as far from it as its date is from the start of 1970.
    pub const ZERO: Self = Self(0);

    /// The reverse of `Timestamp::to_steady`.
    #[inline]
    pub(crate) fn to_date(self, offset_millis: i64) -> Timestamp {
        Timestamp::from_unix_millis(self.0.saturating_add_signed(offset_millis))
    }
}

#[inline]
fn whole_millis(duration: Duration) -> u64 {
    let part = duration.subsec_nanos().div_ceil(1_000_000);
    duration.as_secs().saturating_mul(1_000).saturating_add(part.into())
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::EPOCH + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl<T: Into<Timestamp>> From<T> for Time {
    fn from(date: T) -> Self {
        Self::Date(date.into())
    }
}

impl From<SteadyTime> for Time {
    fn from(time: SteadyTime) -> Self {
        Self::Steady(time)
    }
}
