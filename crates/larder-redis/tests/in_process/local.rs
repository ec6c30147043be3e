//! The patterns of `larder-patterns` themselves, in the words of the suite.

#[allow(clippy::duplicate_mod, reason = "one suite is compiled for two sets of types")]
#[path = "../suite/patterns/mod.rs"]
pub(crate) mod patterns;

use larder::{FromBytes, Store as Backend, ToBytes};
use larder_patterns::{
    Attendance, Leaderboard, Lock, Once, OnceOutcome, Queue, RateLimiter, Sessions, Uniques,
};

async fn go<T>(result: larder::Result<T>) -> larder_redis::Result<T> {
    Ok(result?)
}

async fn run_once<T: ToBytes + FromBytes>(
    once: &Once,
    key: impl ToBytes,
    operation: impl Future<Output = larder_redis::Result<T>>,
) -> larder_redis::Result<OnceOutcome<T>> {
    once.run_async(key, operation).await
}
