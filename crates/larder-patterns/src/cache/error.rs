//! Why a load gave no answer.

use larder::Blob;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Why a cache has no answer. `E` is the loader's error, and `C` the cache's own.
///
/// It is a [`std::error::Error`] for any `E` that can be printed, `anyhow::Error` included, so `?`
/// works on it. Its message includes the loader's.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadError<E, C = larder::Error> {
    /// The loader failed. All who waited for that load share its error.
    Loader(Arc<E>),
    /// The load took longer than the cache's `load_timeout`.
    #[non_exhaustive]
    TimedOut {
        /// The key that the entry is stored under.
        key: Blob,
        /// The limit.
        timeout: Duration,
    },
    /// The circuit breaker is open, so the loader was not called.
    #[non_exhaustive]
    CircuitOpen {
        /// The key that the entry is stored under.
        key: Blob,
        /// How long it is until a load is let through.
        retry_after: Duration,
    },
    /// The cache itself failed, as on a bad setting, a key that holds something else, or loads that
    /// need each other.
    Cache(C),
}

impl<E, C> LoadError<E, C> {
    /// The loader's error, if that is the cause.
    pub fn loader_error(&self) -> Option<&E> {
        match self {
            Self::Loader(error) => Some(error),
            _ => None,
        }
    }
}

impl<E, C> From<C> for LoadError<E, C> {
    fn from(error: C) -> Self {
        Self::Cache(error)
    }
}

impl<E: fmt::Display, C: fmt::Display> fmt::Display for LoadError<E, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // The alternate form of an error with a chain of causes shows them all.
            Self::Loader(error) => write!(f, "the loader failed: {error:#}"),
            Self::TimedOut { key, timeout } => {
                write!(f, "key {key:?}: its load took more than the limit of {timeout:?}")
            }
            Self::CircuitOpen { key, retry_after } => {
                write!(f, "key {key:?}: the circuit breaker is open for {retry_after:?} more")
            }
            Self::Cache(error) => error.fmt(f),
        }
    }
}

impl<E, C> std::error::Error for LoadError<E, C>
where
    E: fmt::Debug + fmt::Display,
    C: fmt::Debug + fmt::Display,
{
}
