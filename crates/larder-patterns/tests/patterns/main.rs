//! The patterns, through their public API.

mod attendance;
mod cache;
mod counters;
mod dates;
mod latest;
mod leaderboard;
mod limiter;
mod lock;
mod namespaces;
mod once;
mod queue;
mod restores;
mod sessions;
mod support;
mod tour;
mod uniques;
mod waiters;
