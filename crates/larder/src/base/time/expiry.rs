//! How a caller states a deadline, and is told of one.

use crate::{SteadyTime, Timestamp};
use std::time::Duration;

/// When a key or a member expires. A [`Duration`], a [`Timestamp`] or a [`SteadyTime`] converts into
/// one.
///
/// What expires is gone from its deadline on, so a deadline that has come deletes at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expiry {
    /// Not at all: any deadline that it had is removed.
    Never,
    /// When it did before; something new gets no deadline.
    #[doc(alias = "KEEPTTL")]
    Keep,
    /// This long from now in steady time, rounded up to a millisecond.
    After(Duration),
    /// At this date, also if the system's date is set meanwhile.
    At(Timestamp),
    /// At this steady time.
    Until(SteadyTime),
    /// At a random time from now between these two, so that keys set together expire apart.
    Between(Duration, Duration),
}

impl Expiry {
    /// Expires `ttl` from now.
    pub const fn after(ttl: Duration) -> Self {
        Self::After(ttl)
    }

    /// Expires at `time`, which may be a `SystemTime`.
    pub fn at(time: impl Into<Timestamp>) -> Self {
        Self::At(time.into())
    }

    /// Expires `ttl` from now, plus a random part of `jitter`.
    pub const fn jittered(ttl: Duration, jitter: Duration) -> Self {
        Self::Between(ttl, ttl.saturating_add(jitter))
    }
}

converts!(Duration => Expiry: Expiry::After);
converts!(Timestamp => Expiry: Expiry::At);
converts!(SteadyTime => Expiry: Expiry::Until);

/// How long a key or a member has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ttl {
    /// It does not exist.
    Missing,
    /// It has no deadline.
    Never,
    /// It expires this long from now.
    In(Duration),
}
