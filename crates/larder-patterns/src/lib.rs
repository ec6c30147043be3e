//! The recipes that people write by hand on Redis, on a Larder [`Store`](larder::Store).
//!
//! Each pattern goes by the store's clock, works from threads and from async code, and joins a
//! transaction with `within`. `docs/patterns.md` in the repository says what each guarantees.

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

pub use attendance::{Attendance, AttendanceBuilder, AttendanceWithin, Day};
pub use cache::{Cache, CacheBuilder, CacheStats, CacheWithin, LoadError, Refresh};
pub use counters::{CountBatch, Counters, CountersBuilder, CountersWithin, Flusher};
pub use latest::{Latest, LatestBuilder, LatestWithin};
pub use leaderboard::{
    Leaderboard, LeaderboardBuilder, LeaderboardWithin, Period, PeriodBoard, TopAndStanding,
};
pub use limiter::{Decision, Quota, RateLimiter, RateLimiterWithin};
pub use lock::{Lease, Lock, LockBuilder, LockWithin, PendingLease};
pub use once::{Once, OnceBuilder, OnceOutcome, OnceWithin};
pub use queue::{
    DeadLetter, Job, JobOptions, Queue, QueueBuilder, QueueCounts, QueueWithin, Retry,
};
pub use sessions::{Session, SessionWithin, Sessions, SessionsBuilder, SessionsWithin};
pub use uniques::{Uniques, UniquesBuilder, UniquesWithin};

// What `larder-redis` shares with this crate. It is no part of the stable API.
#[doc(hidden)]
pub use {
    cache::loading,
    leaderboard::{Edition, Leader, Schedule, Today},
    limiter::{Algorithm, Refill, Window},
    lock::{LockAccess, LockSettings},
    queue::{Due, QueueSettings},
    sessions::{SessionId, SessionSettings, callers_session_fields, stored_session_field},
};
