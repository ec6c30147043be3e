//! Counting and finding within part of a bitmap.

use crate::types::string::Span;
use crate::value::Text;
use larder_collections::bitmap::plain;
use std::ops::{Bound, RangeBounds, RangeInclusive};

/// A part of a [`Bitmap`](crate::Bitmap).
///
/// Any range of `u64` offsets converts into one, and may reach past the end of the string, where
/// bits are zero. [`bytes`](Self::bytes) and [`bits`](Self::bits) give Redis's ranges instead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum BitRange {
    /// These offsets, whatever the length of the string.
    Offsets(RangeInclusive<u64>),
    /// The start and end that were given to [`bytes`](Self::bytes).
    Bytes(Bound<i64>, Bound<i64>),
    /// The start and end that were given to [`bits`](Self::bits).
    Bits(Bound<i64>, Bound<i64>),
}

impl BitRange {
    /// The bytes of the string in `range`, where a negative bound counts from the end.
    ///
    /// As in Redis, a search for a zero passes the end of the string only if `range` has no end,
    /// and in a missing key it finds offset 0.
    #[doc(alias = "BYTE")]
    pub fn bytes(range: impl RangeBounds<i64>) -> Self {
        Self::Bytes(range.start_bound().cloned(), range.end_bound().cloned())
    }

    /// Like [`bytes`](Self::bytes), with bounds that count bits.
    #[doc(alias = "BIT")]
    pub fn bits(range: impl RangeBounds<i64>) -> Self {
        Self::Bits(range.start_bound().cloned(), range.end_bound().cloned())
    }

    /// The offsets that it means in a string of `len_bytes`, unless it means none.
    pub fn offsets(&self, len_bytes: u64) -> Option<RangeInclusive<u64>> {
        let (span, unit_bits) = match *self {
            Self::Offsets(ref offsets) => return (!offsets.is_empty()).then(|| offsets.clone()),
            Self::Bytes(start, end) => (Span { start, end }, 8),
            Self::Bits(start, end) => (Span { start, end }, 1),
        };
        let units = span.resolve((u128::from(len_bytes) * 8).min(1 << 64) / unit_bits);
        let (start, end) = (units.start * unit_bits, units.end * unit_bits);
        (start < end).then(|| start as u64..=(end - 1) as u64)
    }

    /// Whether both bounds count from the end, and in the wrong order. As in Redis, a count of such
    /// a range is zero, although it has [`offsets`](Self::offsets) in a string that is shorter.
    pub fn is_reversed(&self) -> bool {
        self.span().is_some_and(Span::is_reversed)
    }

    fn span(&self) -> Option<Span> {
        let (Self::Bytes(start, end) | Self::Bits(start, end)) = *self else { return None };
        Some(Span { start, end })
    }

    pub(super) fn count(&self, text: Text<'_>) -> u64 {
        self.offsets(text.len()).filter(|_| !self.is_reversed()).map_or(0, |offsets| {
            text.either(
                |bitmap| bitmap.count_in(offsets.clone()),
                |bytes| plain::count_in(bytes, offsets.clone()),
            )
        })
    }

    pub(super) fn find(&self, text: Option<Text<'_>>, value: bool) -> Option<u64> {
        if text.is_none() && self.span().is_some() {
            return (!value).then_some(0);
        }
        let text = text.unwrap_or_default();
        let (first, last) = self.offsets(text.len())?.into_inner();
        let last = if self.span().is_some_and(Span::is_open_ended) { u64::MAX } else { last };
        text.either(
            |bitmap| bitmap.find(value, first..=last),
            |bytes| plain::find(bytes, value, first..=last),
        )
    }
}

impl<R: RangeBounds<u64>> From<R> for BitRange {
    fn from(offsets: R) -> Self {
        let first = match offsets.start_bound() {
            Bound::Included(&offset) => Some(offset),
            Bound::Excluded(offset) => offset.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let last = match offsets.end_bound() {
            Bound::Included(&offset) => Some(offset),
            Bound::Excluded(offset) => offset.checked_sub(1),
            Bound::Unbounded => Some(u64::MAX),
        };
        let (first, last) = first.zip(last).unwrap_or((1, 0));
        Self::Offsets(first..=last)
    }
}
