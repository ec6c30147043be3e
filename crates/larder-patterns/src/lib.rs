//! The recipes that people write by hand on Redis, on a Larder [`Store`](larder::Store).

mod attendance;
mod cache;
#[doc(hidden)]
pub mod calendar;
mod counters;
mod latest;
mod leaderboard;
mod limiter;
mod lock;
#[doc(hidden)]
pub mod namespace;
mod once;
mod queue;
mod sessions;
#[doc(hidden)]
pub mod token;
mod uniques;

#[allow(unused_imports, unreachable_pub)]
pub use {
    attendance::*, cache::*, counters::*, latest::*, leaderboard::*, limiter::*, lock::*, once::*,
    queue::*, sessions::*, uniques::*,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/patterns/cache.md")]
mod manual_patterns_cache {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/patterns/locks.md")]
mod manual_patterns_locks {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/patterns/queues.md")]
mod manual_patterns_queues {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/patterns/counts.md")]
mod manual_patterns_counts {}
