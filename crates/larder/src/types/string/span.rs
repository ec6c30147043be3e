//! Ranges whose negative bounds count from the end of a string or list.

use std::ops::{Bound, Range, RangeBounds};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: Bound<i64>,
    pub(crate) end: Bound<i64>,
}

impl Span {
    pub(crate) fn new(range: impl RangeBounds<i64>) -> Self {
        Self { start: range.start_bound().cloned(), end: range.end_bound().cloned() }
    }

    pub(crate) fn is_open_ended(self) -> bool {
        self.end == Bound::Unbounded
    }

    /// Whether both bounds count from the end, and in the wrong order.
    pub(crate) fn is_reversed(self) -> bool {
        match (self.start, self.end) {
            (Bound::Included(start), Bound::Included(end)) => end < start && start < 0,
            (Bound::Excluded(start), Bound::Included(end)) => end <= start && start < 0,
            _ => false,
        }
    }

    /// The indexes that it means among `len`. As in Redis, an inclusive end that lies before the
    /// first index means the first.
    pub(crate) fn resolve(self, len: u128) -> Range<u128> {
        self.clamp(len, 1)
    }

    /// The indexes that it means in a list of `len`, where such an end means none.
    pub(crate) fn resolve_in_list(self, len: usize) -> Range<usize> {
        let Range { start, end } = self.clamp(len as u128, 0);
        start as usize..end as usize
    }

    fn clamp(self, len: u128, least_inclusive_end: i128) -> Range<u128> {
        let place = |index: i64| i128::from(index) + if index < 0 { len as i128 } else { 0 };
        let start = match self.start {
            Bound::Included(index) => place(index),
            Bound::Excluded(index) => place(index) + 1,
            Bound::Unbounded => 0,
        };
        let end = match self.end {
            Bound::Included(index) => (place(index) + 1).max(least_inclusive_end),
            Bound::Excluded(index) => place(index),
            Bound::Unbounded => len as i128,
        };
        let end = end.clamp(0, len as i128);
        start.clamp(0, end) as u128..end as u128
    }
}
