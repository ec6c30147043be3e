//! The public API's behaviour, in one binary so that it links once.

mod support;

mod bytes;
mod events;
mod expiry;
mod insight;
mod keyspace;
mod limit;
mod messages;
mod object;
mod parts;
mod pitfalls;
mod transactions;
mod upkeep;
mod waits;

mod counter;

mod bitmap;
mod bloom;
mod string;

mod hash;
mod list;
mod set;

mod board;
mod zset;

mod geo;
mod hll;

mod stream;
