//! A limiter's answer.

use crate::calendar::whole_millis;
use std::time::Duration;

/// Whether a call may go ahead, and how its key stands afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the call may have been refused"]
pub struct Decision {
    remaining: u64,
    /// Zero if the call is allowed.
    retry_millis: u64,
    reset_millis: u64,
}

impl Decision {
    /// The answer to a call that was admitted. Times are rounded up to whole milliseconds.
    pub fn allowed(remaining: u64, reset_after: Duration) -> Self {
        Self::from_millis(remaining, 0, whole_millis(reset_after))
    }

    /// The answer to a call that was refused, and may be retried after at least a millisecond.
    pub fn refused(remaining: u64, retry_after: Duration, reset_after: Duration) -> Self {
        Self::from_millis(remaining, whole_millis(retry_after).max(1), whole_millis(reset_after))
    }

    /// A call that may be retried after zero milliseconds is an allowed one.
    #[inline]
    pub(super) fn from_millis(remaining: u64, retry_millis: u64, reset_millis: u64) -> Self {
        Self { remaining, retry_millis, reset_millis }
    }

    /// Whether the call was admitted, and its cost taken.
    #[inline]
    #[must_use]
    pub fn is_allowed(&self) -> bool {
        self.retry_millis == 0
    }

    /// The greatest cost that would be admitted now.
    #[inline]
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// If the call was refused, how long until it would be admitted, should no other come first.
    #[inline]
    pub fn retry_after(&self) -> Option<Duration> {
        (!self.is_allowed()).then(|| Duration::from_millis(self.retry_millis))
    }

    /// How long until the key has its whole quota again, should no other call come.
    #[inline]
    pub fn reset_after(&self) -> Duration {
        Duration::from_millis(self.reset_millis)
    }
}
