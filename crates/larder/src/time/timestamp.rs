//! Points in time.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

/// A point in time, in whole milliseconds since 1970 (UTC).
///
/// Arithmetic saturates at [`EPOCH`](Self::EPOCH) and [`MAX`](Self::MAX), and rounds a part of a
/// millisecond up, so a deadline never wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(u64);

impl Timestamp {
    /// The start of 1970.
    pub const EPOCH: Self = Self(0);

    /// The latest time, two million years on. A later deadline is cut to this one.
    pub const MAX: Self = Self(Self::NEVER.0 - 1);

    /// Stands for "no deadline" inside the store: later than any time, and 56 bits wide.
    pub(crate) const NEVER: Self = Self((1 << 56) - 1);

    /// The time `millis` milliseconds after the start of 1970.
    #[inline]
    pub const fn from_unix_millis(millis: u64) -> Self {
        if millis > Self::MAX.0 { Self::MAX } else { Self(millis) }
    }

    /// The milliseconds since the start of 1970.
    #[inline]
    pub const fn as_unix_millis(self) -> u64 {
        self.0
    }

    /// The time from `earlier` to this one, or zero if `earlier` is the later.
    #[inline]
    pub const fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// The reverse of `as_unix_millis`, which lets `NEVER` through.
    #[inline]
    pub(crate) const fn from_stored(millis: u64) -> Self {
        Self(millis)
    }

    #[inline]
    pub(crate) fn unless_never(self) -> Option<Self> {
        (self != Self::NEVER).then_some(self)
    }
}

#[inline]
fn whole_millis(duration: Duration) -> u64 {
    let part = duration.subsec_nanos().div_ceil(1_000_000);
    duration.as_secs().saturating_mul(1_000).saturating_add(part.into())
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self::from_unix_millis(self.0.saturating_add(whole_millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(whole_millis(duration)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::EPOCH + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}
