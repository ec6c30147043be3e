//! What the features `metrics` and `tracing` tell. Without them, all of this compiles to nothing.
//!
//! Nothing here is given a key, a value or a server's own words about one, since a key may hold a
//! session's id.

#![cfg_attr(
    not(all(feature = "metrics", feature = "tracing")),
    allow(unused_variables, reason = "each feature tells a part")
)]

use crate::Error;
use std::fmt::Display;
use std::time::Duration;

/// One of the counts of an L1.
pub(crate) struct L1Counter(#[cfg(feature = "metrics")] metrics::Counter);

impl L1Counter {
    /// It is registered now, so that counting looks nothing up.
    pub(crate) fn new(name: &'static str) -> Self {
        Self(
            #[cfg(feature = "metrics")]
            metrics::counter!(name),
        )
    }

    #[inline]
    pub(crate) fn add_one(&self) {
        #[cfg(feature = "metrics")]
        self.0.increment(1);
    }
}

#[cfg(not(feature = "metrics"))]
const _: () = assert!(size_of::<L1Counter>() == 0);

pub(crate) fn stale_hit(staleness: Duration) {
    #[cfg(feature = "metrics")]
    metrics::histogram!("larder.l1.staleness_seconds").record(staleness);
    #[cfg(feature = "tracing")]
    tracing::debug!(?staleness, "served a stale copy");
}

pub(crate) fn connection_lost(server: &impl Display) {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.redis.connections_lost").increment(1);
    #[cfg(feature = "tracing")]
    tracing::warn!(%server, "lost the connection");
}

pub(crate) fn reconnected(server: &impl Display, outage: Duration) {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.redis.reconnections").increment(1);
    #[cfg(feature = "tracing")]
    tracing::info!(%server, ?outage, "reconnected");
}

/// Only the first of the `failures` in a row is a warning.
pub(crate) fn cannot_connect(error: &Error, failures: u32) {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.redis.failed_connections").increment(1);
    #[cfg(feature = "tracing")]
    {
        let (kind, cause) =
            (error.kind(), error.code().map_or_else(|| error.to_string(), Into::into));
        match failures {
            1 => tracing::warn!(?kind, cause, "cannot connect"),
            _ => tracing::debug!(?kind, cause, failures, "cannot connect"),
        }
    }
}

pub(crate) fn no_credentials(error: &Error) {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.redis.credential_failures").increment(1);
    #[cfg(feature = "tracing")]
    tracing::warn!(cause = %error, "cannot renew the credentials");
}

/// Another call has taken over an operation of a `Once` that was still running here.
pub(crate) fn operation_lost() {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.once.leases_lost").increment(1);
    #[cfg(feature = "tracing")]
    tracing::warn!("lost the lease on an operation");
}

/// What a dropped pop took may not have been put back.
pub(crate) fn return_failed(error: &Error) {
    #[cfg(feature = "metrics")]
    metrics::counter!("larder.redis.failed_returns").increment(1);
    #[cfg(feature = "tracing")]
    tracing::warn!(kind = ?error.kind(), "cannot put back what a dropped pop took");
}
