//! Redis's data structures as a library: one [`Store`] inside your process, shared by all threads.
//!
//! ```
//! use larder::Store;
//! use std::time::Duration;
//!
//! let store = Store::new();
//! store.string(("session", 42)).set_with("ann", Duration::from_secs(1_800))?;
//! store.counter("stock:tea").set(100)?;
//! let order = store.transact(|tx| {
//!     tx.counter("stock:tea").take(1)?;
//!     tx.counter("order:next").incr(1)
//! })?;
//! assert_eq!(order, 1);
//! # Ok::<(), larder::Error>(())
//! ```
//!
//! A store hands out a handle for each data type. Keys, members and values go in as [`ToBytes`]
//! and come out as [`Blob`]. Meaning follows Redis 8, and searching these docs for a command's
//! name finds its method.

mod bytes;
mod digest;
mod error;
mod features;
mod insight;
#[cfg(test)]
mod interleavings;
#[doc(hidden)]
pub mod journal;
mod keyspace;
mod limit;
mod messages;
mod options;
mod page;
#[doc(hidden)]
pub mod parts;
mod pattern;
mod scope;
mod sizes;
mod slot;
mod store;
mod sync;
mod time;
mod types;
mod upkeep;
mod wait;

pub use bytes::{FromBytes, ToBytes};
pub use digest::Digest;
pub use error::{Error, ErrorKind, Result};
pub use insight::{CallKind, KeySize, SlowCall, Stats};
pub use keyspace::Kind;
pub use larder_collections::blob::Blob;
pub use limit::{Eviction, Limits};
pub use messages::{Channel, Event, EventKind, Events, Message, Subscription};
pub use options::{Retention, SetOptions, When};
pub use page::{Cursor, Page};
pub use pattern::escape_pattern;
pub use scope::{AllKeys, KeySet, Scope, Txn};
pub use sizes::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
pub use store::{KeyFilter, Scan, Store, StoreBuilder, WeakStore};
pub use time::{Clock, Expiry, ManualClock, Timestamp, Ttl};
pub use upkeep::{Maintenance, Tick, Timer};
pub use wait::{Timeout, Wait, Watch};

pub use types::key::Key;
pub use types::object::{Object, ObjectOptions};

pub use types::bitmap::{BitField, BitOp, BitRange, Bitmap, FieldOp, OnOverflow};
pub use types::bloom::{Bloom, BloomInfo, BloomOptions};
pub use types::counter::Counter;
pub use types::string::{CommonRun, CommonSubsequence, Condition, Str};

pub use larder_collections::deque::End;
pub use types::hash::{Hash, HashView};
pub use types::list::{List, ListSearch, ListView};
pub use types::set::{Set, SetView};

pub use types::board::{Board, BoardOptions, BoardView, Row, Standing};
pub use types::zset::{
    Aggregate, Changes, CombineOptions, ScoreOptions, Zset, ZsetIter, ZsetRange, ZsetView,
};

pub use types::geo::{Distance, Geo, GeoHit, GeoOptions, GeoSearch, Point};
pub use types::hll::Hll;

pub use types::stream::{
    ClaimIdleOptions, ClaimOptions, Claimed, ConsumerGroup, ConsumerInfo, Deliveries, FetchOptions,
    Fetched, GroupDetails, GroupInfo, GroupStart, ParseStreamIdError, PendingEntry, PendingOptions,
    PendingSummary, References, Removal, Stream, StreamAddOptions, StreamDetails, StreamEntry,
    StreamHistory, StreamId, StreamInfo, StreamStart, StreamView, Trim,
};
