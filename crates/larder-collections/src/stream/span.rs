//! Ranges of ids.

use std::ops::{Bound, RangeBounds};

use super::StreamId;

/// The ids from `first` to `last`, both included. There are none if `first` is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub(super) first: StreamId,
    pub(super) last: StreamId,
}

impl Span {
    /// Every id.
    pub const ALL: Self = Self { first: StreamId::MIN, last: StreamId::MAX };
    const EMPTY: Self = Self { first: StreamId::MAX, last: StreamId::MIN };

    /// The ids in `range`.
    #[inline]
    pub fn new(range: impl RangeBounds<StreamId>) -> Self {
        let first = match range.start_bound() {
            Bound::Included(id) => Some(*id),
            Bound::Excluded(id) => id.successor(),
            Bound::Unbounded => Some(StreamId::MIN),
        };
        let last = match range.end_bound() {
            Bound::Included(id) => Some(*id),
            Bound::Excluded(id) => id.predecessor(),
            Bound::Unbounded => Some(StreamId::MAX),
        };
        first.zip(last).map_or(Self::EMPTY, |(first, last)| Self { first, last })
    }

    /// The ids greater than `id`.
    #[inline]
    pub fn after(id: StreamId) -> Self {
        Self::new((Bound::Excluded(id), Bound::Unbounded))
    }
}
