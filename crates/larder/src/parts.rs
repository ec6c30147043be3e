//! The seam for `larder-redis`, which turns this crate's options into commands, and replies into
//! this crate's results.
//!
//! It is no part of the stable API.

pub use crate::types::bitmap::Extent;
pub use crate::types::geo::{Centre, Limit, Order, Shape};
pub use crate::types::stream::NewId;
pub use crate::types::string::{Span, Test};
pub use crate::types::zset::Bounds;
pub use larder_collections::stream::{Keep, Precision};

use crate::{
    Aggregate, BitRange, Blob, Cursor, End, Expiry, GeoOptions, GroupInfo, Message, OnOverflow,
    Page, PendingEntry, PendingSummary, Point, References, Result, Retention, StreamEntry,
    StreamId, StreamStart, Timestamp, When,
};
use larder_collections::stream::FieldsBuilder;
use std::time::Duration;

/// Defines the twin of each type, with its fields in the open.
macro_rules! opened {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Debug)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl From<crate::$name> for $name {
            fn from(crate::$name { $($field),* }: crate::$name) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

opened! {
    SetOptions { expiry: Expiry, retention: Option<Retention> }
    Condition { test: Test, outcome: bool }
    ListSearch { start: End, skipped: usize, limit: usize, compared: usize }
    ScoreOptions { when: When, expiry: Option<Expiry> }
    ZsetRange { bounds: Bounds, reversed: bool, skip: usize, take: usize }
    CombineOptions { weights: Option<Vec<f64>>, aggregate: Aggregate }
    BitField { offset: u128, width: u32, is_signed: bool, on_overflow: OnOverflow }
    GeoSearch { centre: Centre, shape: Shape, order: Order, limit: Limit }
    Trim { keep: Keep, precision: Precision, references: References }
    StreamAddOptions { id: NewId, trim: Option<crate::Trim>, needs_stream: bool }
    GroupStart { start: StreamStart, entries_read: Option<u64> }
    PendingOptions { consumer: Option<Blob>, min_idle: Duration }
}

impl From<GeoSearch> for crate::GeoSearch {
    fn from(GeoSearch { centre, shape, order, limit }: GeoSearch) -> Self {
        Self { centre, shape, order, limit }
    }
}

/// Defines a function that makes each type from its fields.
macro_rules! constructors {
    ($($function:ident $(<$item:ident>)? -> $name:ident { $($field:ident: $type:ty),* })*) => {$(
        pub fn $function $(<$item>)? ($($field: $type),*) -> $name $(<$item>)? {
            $name { $($field),* }
        }
    )*};
}

constructors! {
    page<T> -> Page { items: Vec<T>, next: Option<Cursor> }
    message -> Message { channel: Blob, payload: Blob, pattern: Option<Blob> }
    pending_entry -> PendingEntry {
        id: StreamId, consumer: Blob, delivered_at: Timestamp, idle: Duration, deliveries: u64
    }
    pending_summary -> PendingSummary {
        len: usize, first_id: Option<StreamId>, last_id: Option<StreamId>,
        consumers: Vec<(Blob, usize)>
    }
    group_info -> GroupInfo {
        name: Blob, consumer_count: usize, pending_len: usize, last_delivered: StreamId,
        entries_read: Option<u64>, lag: Option<u64>
    }
}

pub fn stream_entry(id: StreamId, fields: &[(Blob, Blob)]) -> StreamEntry {
    let mut packed = FieldsBuilder::default();
    fields.iter().for_each(|(name, value)| packed.push(name, value));
    StreamEntry::copied((id, packed.fields()))
}

pub fn extent(range: BitRange) -> Extent {
    range.0
}

pub fn score_options(options: GeoOptions) -> crate::ScoreOptions {
    options.0
}

/// The score under which a geo set keeps `point`.
///
/// # Errors
/// If the point is not [valid](Point::is_valid).
pub fn score_of(point: Point) -> Result<f64> {
    Ok(point.checked()?.score())
}

pub fn point_of(score: f64) -> Point {
    Point::from_score(score)
}
