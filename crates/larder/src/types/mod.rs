//! A typed handle for each data type.
//!
//! A handle checks its arguments, and runs a plain function of a `View` or a `Slot` in its scope.

#[macro_use]
mod handle;
#[macro_use]
mod member_expiry;
#[macro_use]
mod rows;

mod bitmap;
mod bloom;
mod board;
mod channel;
mod copy;
mod counter;
mod geo;
mod hash;
mod hll;
mod key;
mod list;
mod object;
mod plane;
mod scope;
mod set;
mod stream;
mod string;
#[cfg(feature = "serde")]
mod typed;
mod zset;

pub use bitmap::{BitField, BitOp, BitRange, Bitmap, FieldOp, OnOverflow};
pub use bloom::{Bloom, BloomInfo, BloomOptions};
pub use board::{Board, BoardOptions, BoardView, Row, Standing};
pub use channel::Channel;
pub use counter::Counter;
pub use geo::{
    Distance, Geo, GeoCentre, GeoHit, GeoLimit, GeoOptions, GeoOrder, GeoSearch, GeoShape, Point,
};
pub use hash::{Hash, HashView};
pub use hll::Hll;
pub use key::Key;
pub use list::{List, ListSearch, ListView};
pub use object::{Object, ObjectOptions};
pub use plane::{Plane, PlaneView};
pub use scope::Scope;
pub use set::{Set, SetView};
pub use stream::{
    ClaimIdleOptions, ClaimOptions, Claimed, ConsumerGroup, ConsumerInfo, Deliveries, FetchOptions,
    Fetched, GroupDetails, GroupInfo, GroupStart, NewStreamId, ParseStreamIdError, PendingEntry,
    PendingOptions, PendingSummary, References, Removal, Stream, StreamAddOptions, StreamDetails,
    StreamEntry, StreamHistory, StreamId, StreamInfo, StreamStart, StreamView, Trim,
};
pub use string::{CommonRun, CommonSubsequence, Condition, Str, StrUpdate};
#[cfg(feature = "serde")]
pub use typed::TypedValue;
pub use zset::{
    Aggregate, Changes, CombineOptions, ScoreOptions, Zset, ZsetBounds, ZsetIter, ZsetRange,
    ZsetView,
};
