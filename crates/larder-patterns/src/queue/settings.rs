//! How a queue is set up, on a store or on Redis.

use super::Queue;
use crate::calendar::{LONGEST_SPAN, checked_span};
use larder::{Error, ErrorKind, Result};
use std::fmt;
use std::time::Duration;

/// A queue's settings, once checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueSettings {
    /// How long a worker has a job to itself.
    pub lease: Duration,
    /// How often a job is handed out before it becomes a dead letter.
    pub max_attempts: u32,
    first_backoff: Duration,
    longest_backoff: Duration,
}

impl QueueSettings {
    /// How long a job waits after its attempt number `attempt`, counted from 1, has failed.
    pub fn backoff_after(&self, attempt: u32) -> Duration {
        // Enough to take a nanosecond past the longest span.
        const MOST_DOUBLINGS: u32 = 70;
        let doublings = attempt.saturating_sub(1).min(MOST_DOUBLINGS);
        let doubled = (0..doublings).fold(self.first_backoff, |wait, _| wait.saturating_mul(2));
        doubled.min(self.longest_backoff).min(LONGEST_SPAN)
    }

    fn checked(self) -> Result<Self> {
        checked_span("the queue's lease", self.lease)?;
        let cause = if self.max_attempts == 0 {
            "the queue's max_attempts is zero"
        } else if self.first_backoff > self.longest_backoff {
            "the queue's first backoff is longer than its longest"
        } else {
            return Ok(self);
        };
        Err(Error::new(ErrorKind::InvalidArgument, cause))
    }
}

/// Sets up a [`Queue`], or its counterpart on Redis.
///
/// A bad setting makes every call on the queue fail with [`ErrorKind::InvalidArgument`].
#[must_use]
pub struct QueueBuilder<Q = Queue> {
    settings: QueueSettings,
    finish: Box<dyn FnOnce(Result<QueueSettings>) -> Q + Send + Sync>,
}

impl<Q> QueueBuilder<Q> {
    /// A builder for the queue of another [`backend`](crate::backend). [`build`](Self::build) calls
    /// `finish` with the settings, or with the error that every call on the queue should give.
    pub fn new(finish: impl FnOnce(Result<QueueSettings>) -> Q + Send + Sync + 'static) -> Self {
        let settings = QueueSettings {
            lease: Duration::from_secs(30),
            max_attempts: 5,
            first_backoff: Duration::from_secs(1),
            longest_backoff: Duration::from_hours(1),
        };
        Self { settings, finish: Box::new(finish) }
    }

    /// How long a worker has a job to itself: 30 seconds by default. Neither zero nor over 1,000
    /// years.
    #[doc(alias = "visibility_timeout")]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease;
        self
    }

    /// How often a job is handed out before it becomes a dead letter: 5 by default. Not zero.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.settings.max_attempts = attempts;
        self
    }

    /// A retried job waits for `first`, and twice as long each time after that, up to `longest`.
    /// The default is from a second to an hour.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        self.settings.first_backoff = first;
        self.settings.longest_backoff = longest;
        self
    }

    /// The queue. Nothing is stored until a job is pushed.
    pub fn build(self) -> Q {
        (self.finish)(self.settings.checked())
    }
}

impl<Q> fmt::Debug for QueueBuilder<Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("QueueBuilder").field(&self.settings).finish()
    }
}
