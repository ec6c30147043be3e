//! Behaviour that is the same wherever the data lives. Both test targets run it.

mod adoption;
pub(crate) mod cache;
pub(crate) mod closing;
pub(crate) mod commands;
#[cfg(all(feature = "metrics", feature = "tracing"))]
pub(crate) mod observer;
pub(crate) mod patterns;
pub(crate) mod tags;
pub(crate) mod verbs;
pub(crate) mod waits;

use larder::{FromBytes, ManualClock, ToBytes};
use larder_redis::Remote as Backend;
use larder_redis::{
    Attendance, ErrorKind, Leaderboard, Lock, Once, OnceOutcome, Queue, RateLimiter, Sessions,
    Uniques,
};
use std::fmt::Debug;
use std::time::Duration;

/// What the suite lets run out.
pub(crate) const BRIEF: Duration = Duration::from_millis(250);
/// What it does not, however slow the machine.
pub(crate) const LONG: Duration = Duration::from_secs(3_600);

#[allow(dead_code, reason = "each test target has one kind of time")]
pub(crate) enum Time {
    Manual(ManualClock),
    /// A server's clock cannot be moved.
    Real,
}

impl Time {
    pub(crate) async fn pass(&self, span: Duration) {
        match self {
            Self::Manual(clock) => clock.advance(span),
            Self::Real => tokio::time::sleep(span + Duration::from_millis(2)).await,
        }
    }

    /// The outcome of `wait`, while time passes.
    pub(crate) async fn during<T>(&self, wait: impl Future<Output = T>) -> T {
        let ticking = async {
            loop {
                tokio::task::yield_now().await;
                self.pass(BRIEF / 25).await;
            }
        };
        tokio::select! {
            biased;
            outcome = wait => outcome,
            never = ticking => never,
        }
    }
}

/// Makes a call to a shared pattern. Its twin for the local ones has nothing to wait for.
async fn go<T>(call: impl Future<Output = larder_redis::Result<T>>) -> larder_redis::Result<T> {
    call.await
}

/// Its twin for the local `Once` calls `run_async`.
async fn run_once<T: ToBytes + FromBytes>(
    once: &Once,
    key: impl ToBytes,
    operation: impl Future<Output = larder_redis::Result<T>>,
) -> larder_redis::Result<OnceOutcome<T>> {
    once.run(key, operation).await
}

#[track_caller]
pub(crate) fn kind<T: Debug>(result: larder_redis::Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}
