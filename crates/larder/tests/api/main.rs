//! The public API's behaviour, in one binary so that it links once.

mod support;

mod backend;
mod bytes;
mod checkpoints;
mod contention;
mod dates;
mod events;
mod expiry;
mod insight;
mod keyspace;
mod limit;
mod lines;
mod long_transactions;
mod member_expiry;
mod messages;
mod namespace_limits;
mod namespace_timers;
mod namespaces;
mod object;
mod pitfalls;
mod serials;
mod staging;
mod transactions;
mod upkeep;
mod waits;

mod counter;

mod bitmap;
mod bloom;
mod string;
#[cfg(feature = "serde")]
mod typed;

mod hash;
mod list;
mod set;

mod board;
mod zset;

mod geo;
mod hll;
mod plane;

mod stream;
