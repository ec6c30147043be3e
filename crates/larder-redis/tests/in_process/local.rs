//! The patterns of `larder-patterns` themselves, in the words of the suite.

#[allow(clippy::duplicate_mod, reason = "one suite is compiled for two sets of types")]
#[path = "../suite/patterns/mod.rs"]
pub(crate) mod patterns;

use larder::Store as Backend;
use larder_patterns::{Leaderboard, Lock, Queue, RateLimiter, Sessions};

async fn go<T>(result: larder::Result<T>) -> larder_redis::Result<T> {
    Ok(result?)
}
