//! A string that may be mostly zeros, and far too long to write out.

use super::{Outcome, require};
use larder::ErrorKind;
use larder::MAX_VALUE_BYTES;
use std::collections::BTreeMap;
use std::ops::{Bound, Range};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub(super) len: u64,
    pub(super) nonzero: BTreeMap<u64, u8>,
}

pub(super) fn check_len(len: impl Into<u128>) -> Outcome<()> {
    require(len.into() <= MAX_VALUE_BYTES as u128, ErrorKind::TooLarge)
}

impl Text {
    pub(super) fn of(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let nonzero = (0..).zip(bytes.iter().copied()).filter(|&(_, byte)| byte != 0);
        Self { len: bytes.len() as u64, nonzero: nonzero.collect() }
    }

    pub(super) fn to_vec(&self) -> Outcome<Vec<u8>> {
        self.part(0..self.len)
    }

    pub(super) fn part(&self, range: Range<u64>) -> Outcome<Vec<u8>> {
        check_len(range.end - range.start)?;
        let mut part = vec![0; (range.end - range.start) as usize];
        for (at, &byte) in self.nonzero.range(range.clone()) {
            part[(at - range.start) as usize] = byte;
        }
        Ok(part)
    }

    pub(super) fn byte(&self, at: u64) -> u8 {
        self.nonzero.get(&at).copied().unwrap_or(0)
    }

    pub(super) fn set_byte(&mut self, at: u64, byte: u8) {
        self.len = self.len.max(at + 1);
        if byte == 0 {
            self.nonzero.remove(&at)
        } else {
            self.nonzero.insert(at, byte)
        };
    }

    pub(super) fn bit(&self, offset: u64) -> bool {
        self.byte(offset / 8) & mask(offset) != 0
    }

    /// Returns the old bit.
    pub(super) fn set_bit(&mut self, offset: u64, value: bool) -> bool {
        let (old, others) = (self.bit(offset), self.byte(offset / 8) & !mask(offset));
        self.set_byte(offset / 8, if value { others | mask(offset) } else { others });
        old
    }

    pub(super) fn ones_from(&self, first: u64) -> impl Iterator<Item = u64> {
        let bytes = self.nonzero.range(first / 8..);
        let ones = bytes.flat_map(|(at, byte)| {
            (at * 8..=at * 8 + 7).filter(move |&offset| byte & mask(offset) != 0)
        });
        ones.filter(move |&offset| offset >= first)
    }
}

fn mask(offset: u64) -> u8 {
    0x80 >> (offset % 8)
}

/// The places among `len` between two bounds, which count from the end if they are negative.
pub(super) fn places((start, end): (Bound<i64>, Bound<i64>), len: u128) -> Range<u128> {
    let len = len as i128;
    let place = |index: i64| if index < 0 { len + i128::from(index) } else { index.into() };
    let start = match start {
        Bound::Included(index) => place(index),
        Bound::Excluded(index) => place(index) + 1,
        Bound::Unbounded => 0,
    };
    let end = match end {
        Bound::Included(index) => place(index) + 1,
        Bound::Excluded(index) => place(index),
        Bound::Unbounded => len,
    };
    let (start, end) = (start.max(0), end.min(len));
    if start < end { start as u128..end as u128 } else { 0..0 }
}

/// Like `places`, with a quirk of Redis's strings: a last index before the start means the first.
pub(super) fn string_places((start, end): (Bound<i64>, Bound<i64>), len: u128) -> Range<u128> {
    let is_before_start = matches!(end, Bound::Included(last) if i128::from(last) < -(len as i128));
    places((start, if is_before_start { Bound::Included(0) } else { end }), len)
}

/// Redis sees at once that such a range is empty, before its quirk can apply.
pub(super) fn is_backwards_from_end(range: (Bound<i64>, Bound<i64>)) -> bool {
    let first = match range.0 {
        Bound::Included(first @ ..0) => first,
        Bound::Excluded(before @ ..0) => before + 1,
        _ => return false,
    };
    matches!(range.1, Bound::Included(last) if last < first)
}
