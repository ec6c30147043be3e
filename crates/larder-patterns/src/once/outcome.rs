//! What a call with an idempotency key returns.

use larder::{FromBytes, Result};

/// The result for a key of [`Once`](super::Once), and whether an earlier call made it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OnceOutcome<T> {
    value: T,
    is_repeat: bool,
}

impl<T> OnceOutcome<T> {
    /// The outcome of the call that made `value`.
    pub fn first(value: T) -> Self {
        Self { value, is_repeat: false }
    }

    /// The outcome of a later call.
    ///
    /// # Errors
    /// [`Parse`](larder::ErrorKind::Parse) if what is `remembered` is no `T`.
    pub fn repeat(remembered: &[u8]) -> Result<Self>
    where
        T: FromBytes,
    {
        Ok(Self { value: T::from_bytes(remembered)?, is_repeat: true })
    }

    /// The result.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The result, owned.
    pub fn into_value(self) -> T {
        self.value
    }

    /// Whether an earlier call made the result, so that this one ran nothing.
    pub fn is_repeat(&self) -> bool {
        self.is_repeat
    }
}
