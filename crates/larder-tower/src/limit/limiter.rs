//! One face for the local and the shared limiter.

use larder::Blob;
use larder_patterns::Decision;
use std::fmt;

/// A `RateLimiter` of `larder-patterns`, or with the feature `redis` one of `larder-redis`.
#[derive(Clone, Debug)]
pub struct Limiter(Place);

#[derive(Clone, Debug)]
enum Place {
    Local(larder_patterns::RateLimiter),
    #[cfg(feature = "redis")]
    Shared(larder_redis::RateLimiter),
}

impl From<larder_patterns::RateLimiter> for Limiter {
    fn from(limiter: larder_patterns::RateLimiter) -> Self {
        Self(Place::Local(limiter))
    }
}

#[cfg(feature = "redis")]
impl From<larder_redis::RateLimiter> for Limiter {
    fn from(limiter: larder_redis::RateLimiter) -> Self {
        Self(Place::Shared(limiter))
    }
}

impl Limiter {
    pub(super) async fn check(&self, key: Blob) -> Result<Decision, LimitFailure> {
        match &self.0 {
            Place::Local(limiter) => limiter.check(key).map_err(|error| {
                use larder::ErrorKind::{NotDurable, OutOfMemory, ReadOnly};
                let is_outage = matches!(error.kind(), NotDurable | OutOfMemory | ReadOnly);
                LimitFailure::of_kind(error.kind(), is_outage)
            }),
            #[cfg(feature = "redis")]
            Place::Shared(limiter) => limiter.check(key).await.map_err(|error| {
                use larder_redis::ErrorKind::{Closed, NotDurable, OutOfMemory, ReadOnly};
                let is_outage = error.is_outage()
                    || matches!(error.kind(), Closed | NotDurable | OutOfMemory | ReadOnly);
                LimitFailure::of_kind(error.kind(), is_outage)
            }),
        }
    }
}

/// Why a request could not be counted. It is among the extensions of the response, for your log.
///
/// It names no key, since that may be a secret.
#[derive(Clone, Debug)]
pub struct LimitFailure {
    cause: String,
    pub(super) is_outage: bool,
}

impl LimitFailure {
    fn of_kind(kind: impl fmt::Debug, is_outage: bool) -> Self {
        Self { cause: format!("the limiter failed with {kind:?}"), is_outage }
    }

    pub(super) fn no_address() -> Self {
        let cause = "the request has no address: give it a `SocketAddr` as an extension, or turn on \
                     the feature `axum` and serve with `into_make_service_with_connect_info`";
        Self { cause: cause.into(), is_outage: false }
    }
}

impl fmt::Display for LimitFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for LimitFailure {}
