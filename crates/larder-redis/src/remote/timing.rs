//! How long to wait for the servers, and how often to ask them.

use crate::{Error, Result};
use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub(super) timeout: Duration,
    pub(super) max_staleness: Duration,
    pub(super) max_backoff: Duration,
}

impl Timing {
    /// Leaves three quarters of the bound for a heartbeat's answer to arrive.
    pub(super) fn heartbeat(&self) -> Duration {
        self.max_staleness / 4
    }

    /// How long a heartbeat may wait for an answer that it can do without.
    pub(super) fn brief_wait(&self) -> Duration {
        self.heartbeat().min(self.timeout / 2)
    }

    /// The pause after `failures` in a row. It is random, so that machines do not return together.
    pub(super) fn backoff(&self, failures: u32) -> Duration {
        let longest = SHORTEST.saturating_mul(1 << failures.min(24)).min(self.max_backoff);
        longest.mul_f64(0.5 + fastrand::f64() / 2.0)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { timeout, max_staleness, max_backoff } = *self;
        [("timeout", timeout), ("max_staleness", max_staleness), ("max_backoff", max_backoff)]
            .into_iter()
            .find(|(_, value)| !(SHORTEST..=LONGEST).contains(value))
            .map_or(Ok(()), |(name, value)| {
                Err(Error::invalid(format!("a {name} of {value:?} is not between 10 ms and a day")))
            })
    }
}
