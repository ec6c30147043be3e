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

#[macro_use]
mod base;

mod admin;
mod engine;
#[cfg(test)]
mod interleavings;
mod keyspace;
mod notify;
mod scope;
mod types;
mod value;

pub use admin::journal;
pub use admin::{Checkpoint, KeySize, Staging, Stats, StoreBuilder, StoredSize};
#[cfg(feature = "serde")]
pub use base::codec::{self, Json};
pub use base::{
    Clock, Cursor, Error, ErrorKind, Eviction, Expiry, FromBytes, Kind, MAX_KEY_BYTES,
    MAX_NAMESPACE_DEPTH, MAX_NAMESPACE_NAME_BYTES, MAX_VALUE_BYTES, ManualClock, NotificationClass,
    Page, Result, Retention, SetOptions, SteadyTime, Time, Timestamp, ToBytes, Ttl, When,
    escape_pattern,
};
pub use engine::{CallKind, Limits, Maintenance, SlowCall, Tick};
pub use larder_collections::{Blob, End, TrimPrecision, TrimThreshold};
pub use notify::{Event, EventKind, Message, Notifications, WaitActivity};
pub use scope::{
    AllKeys, DeclaredKeys, Events, KeyFilter, KeySet, NamespaceOptions, Notifier, OwnKeys, Scan,
    Store, StoreId, Subscription, Timeout, Timer, Txn, Wait, Watch, WeakStore,
};
pub use types::*;
pub use value::Digest;
