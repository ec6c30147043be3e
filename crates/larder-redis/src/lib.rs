//! A coherent local cache under Redis or Valkey, and patterns shared between machines.

mod cache;
mod error;
mod leaderboard;
mod limiter;
mod lock;
mod messages;
mod queue;
mod remote;
mod sessions;
mod tiered;
mod verbs;

#[allow(unused_imports, unreachable_pub)]
pub use {
    cache::*, error::*, leaderboard::*, limiter::*, lock::*, messages::*, queue::*, remote::*,
    sessions::*, tiered::*, verbs::*,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis/remote.md")]
mod manual_redis_remote {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis/verbs.md")]
mod manual_redis_verbs {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis/cache.md")]
mod manual_redis_cache {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis/locks.md")]
mod manual_redis_locks {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/redis/queues.md")]
mod manual_redis_queues {}
