//! What idempotency keys have in common, on a store or on Redis.

use larder::{Error, ErrorKind, Result};
use std::time::Duration;

/// The settings of a [`Once`](super::Once), unchecked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OnceSettings {
    /// As [`OnceBuilder::keep`](super::OnceBuilder::keep).
    pub keep: Duration,
    /// As [`OnceBuilder::max_wait`](super::OnceBuilder::max_wait).
    pub max_wait: Duration,
}

impl Default for OnceSettings {
    fn default() -> Self {
        Self { keep: Duration::from_hours(24), max_wait: Duration::from_secs(30) }
    }
}

impl OnceSettings {
    /// Checks them, and a call's idempotency key.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if `keep` is zero or `key` is empty.
    pub fn check(&self, key: &[u8]) -> Result<()> {
        if self.keep.is_zero() {
            let cause = "the time to keep a result is zero";
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        // A missing header tends to arrive as an empty one, which all such requests would share.
        if key.is_empty() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the idempotency key is empty"));
        }
        Ok(())
    }

    /// The error of a call that has waited in vain.
    pub fn busy() -> Error {
        Error::new(ErrorKind::Busy, "an earlier call with this idempotency key is still running")
    }
}
