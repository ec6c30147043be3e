//! The recipes that people write by hand on Redis, on a Larder [`Store`](larder::Store).
//!
//! Each pattern goes by the store's clock, works from threads and from async code, and joins a
//! transaction with `within`. `docs/patterns.md` in the repository says what each guarantees.
//!
//! A pattern always uses the store or [namespace](larder::Store::namespace) that it was built on.
//! `within` takes a transaction of that or of a store around it. With any other, every call fails with
//! [`InvalidArgument`](larder::ErrorKind::InvalidArgument).
//!
//! A pattern of your own can name its keys with a [`namespace`], tell its holders apart by a
//! [`token`], and count days with a [`calendar`]. To keep one of these patterns somewhere other than
//! in a store, see [`backend`].

mod attendance;
pub mod backend;
mod cache;
pub mod calendar;
mod counters;
mod home;
mod joined;
mod latest;
mod leaderboard;
mod limiter;
mod lock;
pub mod namespace;
mod once;
mod queue;
mod report;
mod sessions;
mod stored_settings;
pub mod token;
mod uniques;

pub use attendance::{Attendance, AttendanceBuilder, AttendanceWithin, Day};
pub use cache::{Cache, CacheBuilder, CacheStats, CacheWithin, LoadError, Refresh, loading};
pub use counters::{CountBatch, Counters, CountersBuilder, CountersWithin, Flusher};
pub use latest::{Latest, LatestBuilder, LatestWithin};
pub use leaderboard::{
    Edition, Leader, Leaderboard, LeaderboardBuilder, LeaderboardWithin, Period, PeriodBoard,
    Schedule, SeasonEnd, Seasons, Today, TopAndStanding,
};
pub use limiter::{Decision, Quota, RateLimiter, RateLimiterWithin};
pub use lock::{Lease, Lock, LockBuilder, LockWithin, PendingLease};
pub use once::{Once, OnceBuilder, OnceOutcome, OnceWithin};
pub use queue::{
    DeadLetter, Job, JobOptions, Queue, QueueBuilder, QueueCounts, QueueWithin, Retry,
};
pub use sessions::{
    Session, SessionId, SessionSettings, SessionWithin, Sessions, SessionsBuilder, SessionsWithin,
    callers_session_fields, stored_session_field,
};
pub use stored_settings::StoredSettings;
pub use uniques::{Uniques, UniquesBuilder, UniquesWithin};
