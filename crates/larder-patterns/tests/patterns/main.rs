//! The patterns, through their public API.

mod attendance;
mod cache;
mod counters;
mod latest;
mod leaderboard;
mod limiter;
mod lock;
mod once;
mod queue;
mod sessions;
mod support;
mod tour;
mod uniques;
