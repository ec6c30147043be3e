//! The verbs of a store's handles, on Redis's keys.
//!
//! A read of one key is written twice: as the store's own verb, for a copy in L1, and as the command
//! that asks Redis the same. Tests hold both to a store's answer.

#![expect(clippy::missing_errors_doc, reason = "`Key` documents those of all handles")]

#[macro_use]
mod handle;

mod bitmap;
mod counter;
mod deadline;
mod geo;
mod group;
mod hash;
mod hll;
mod key;
mod keyspace;
mod list;
mod pop_first;
mod set;
mod stream;
mod string;
mod words;
mod zset;

pub use bitmap::Bitmap;
pub use counter::Counter;
pub use geo::Geo;
pub use group::ConsumerGroup;
pub use hash::Hash;
pub use hll::Hll;
pub use key::Key;
pub use list::List;
pub use set::Set;
pub use stream::Stream;
pub use string::Str;
pub use zset::Zset;
