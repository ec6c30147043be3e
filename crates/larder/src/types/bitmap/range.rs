//! Counting and finding within part of a bitmap.

use crate::keyspace::Text;
use crate::types::string::Span;
use larder_collections::bitmap::plain;
use std::ops::{Bound, Range, RangeBounds, RangeInclusive};

/// A part of a [`Bitmap`](crate::Bitmap).
///
/// Any range of `u64` offsets converts into one, and may reach past the end of the string, where
/// bits are zero. [`bytes`](Self::bytes) and [`bits`](Self::bits) give Redis's ranges instead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct BitRange(pub(crate) Extent);

#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Extent {
    /// Wider than an offset, so that it can end after the last.
    Offsets(Range<u128>),
    OfString {
        span: Span,
        unit_bits: u128,
    },
}

impl BitRange {
    /// The bytes of the string in `range`, where a negative bound counts from the end.
    ///
    /// As in Redis, a search for a zero passes the end of the string only if `range` has no end,
    /// and in a missing key it finds offset 0.
    #[doc(alias = "BYTE")]
    pub fn bytes(range: impl RangeBounds<i64>) -> Self {
        Self(Extent::OfString { span: Span::new(range), unit_bits: 8 })
    }

    /// Like [`bytes`](Self::bytes), with bounds that count bits.
    #[doc(alias = "BIT")]
    pub fn bits(range: impl RangeBounds<i64>) -> Self {
        Self(Extent::OfString { span: Span::new(range), unit_bits: 1 })
    }

    fn offsets(&self, text: Text<'_>) -> Option<RangeInclusive<u64>> {
        let Range { start, end } = match self.0 {
            Extent::Offsets(ref offsets) => offsets.clone(),
            Extent::OfString { span, unit_bits } => {
                let units = span.resolve(u128::from(text.len()) * 8 / unit_bits);
                units.start * unit_bits..units.end * unit_bits
            }
        };
        (start < end).then(|| start as u64..=(end - 1) as u64)
    }

    pub(super) fn count(&self, text: Text<'_>) -> u64 {
        let is_reversed = matches!(self.0, Extent::OfString { span, .. } if span.is_reversed());
        self.offsets(text).filter(|_| !is_reversed).map_or(0, |offsets| {
            text.either(
                |bitmap| bitmap.count_in(offsets.clone()),
                |bytes| plain::count_in(bytes, offsets.clone()),
            )
        })
    }

    pub(super) fn find(&self, text: Option<Text<'_>>, value: bool) -> Option<u64> {
        if text.is_none() && matches!(self.0, Extent::OfString { .. }) {
            return (!value).then_some(0);
        }
        let text = text.unwrap_or_default();
        let (first, last) = self.offsets(text)?.into_inner();
        let is_open = matches!(self.0, Extent::OfString { span, .. } if span.is_open_ended());
        let last = if is_open { u64::MAX } else { last };
        text.either(
            |bitmap| bitmap.find(value, first..=last),
            |bytes| plain::find(bytes, value, first..=last),
        )
    }
}

impl<R: RangeBounds<u64>> From<R> for BitRange {
    fn from(offsets: R) -> Self {
        let start = match offsets.start_bound().map(|&offset| u128::from(offset)) {
            Bound::Included(offset) => offset,
            Bound::Excluded(offset) => offset + 1,
            Bound::Unbounded => 0,
        };
        let end = match offsets.end_bound().map(|&offset| u128::from(offset)) {
            Bound::Included(offset) => offset + 1,
            Bound::Excluded(offset) => offset,
            Bound::Unbounded => 1 << 64,
        };
        Self(Extent::Offsets(start..end))
    }
}
