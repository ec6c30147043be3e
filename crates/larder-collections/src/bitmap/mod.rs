//! A bitmap with 64-bit offsets that is also a string of bytes. As in Redis, offset 0 is the
//! highest bit of the first byte.
//!
//! A `directory` holds a `page` for each 2^20 bits that have any set.
//!
//! Invariants, verified by `check_invariants`:
//! - No bit is set at or beyond `len_bytes * 8`.
//! - Those of the directory and of each page.

mod algebra;
mod dense;
mod directory;
mod kernel;
mod page;
pub mod plain;
mod portable;
mod sparse;
#[cfg(test)]
mod tests;
mod words;

pub use algebra::BitOp;

use crate::{Shed, Structure};
use directory::Directory;
use page::{PAGE_BITS, PAGE_BYTES, Page};
use std::ops::{Range, RangeInclusive};
use words::{Words, bits_of};

/// A string of up to 2^64 bits, whose memory follows the bits that are set.
#[derive(Clone, Debug, Default)]
pub struct Bitmap {
    pages: Directory,
    len_bytes: u64,
}

/// The number of the page that holds `offset`, and the offset within it.
#[inline]
fn locate(offset: u64) -> (u64, u32) {
    (offset / u64::from(PAGE_BITS), (offset % u64::from(PAGE_BITS)) as u32)
}

/// Cuts `bytes` at pages: each page's number, then its part within `bytes` and within the page.
fn byte_spans(bytes: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut next = bytes.start;
    std::iter::from_fn(move || {
        let (number, start) = (next / PAGE_BYTES as u64, (next % PAGE_BYTES as u64) as usize);
        let len = bytes.end.saturating_sub(next).min((PAGE_BYTES - start) as u64) as usize;
        let done = (next - bytes.start) as usize;
        next += len as u64;
        (len > 0).then_some((number, done..done + len, start..start + len))
    })
}

impl Bitmap {
    /// The length at which every `u64` is an offset.
    pub const MAX_BYTES: u64 = 1 << 61;

    /// An empty bitmap.
    pub fn new() -> Self {
        Self::default()
    }

    /// The bitmap that reads as `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut bitmap = Self::new();
        bitmap.write_bytes(0, bytes);
        bitmap
    }

    /// Its length as a string. Writing a bit, even a zero, extends the string to hold it.
    #[inline]
    pub fn len_bytes(&self) -> u64 {
        self.len_bytes
    }

    /// Extends the string with zeros, or cuts it.
    ///
    /// # Panics
    /// If `len_bytes` exceeds [`Bitmap::MAX_BYTES`].
    pub fn resize(&mut self, len_bytes: u64) {
        assert!(len_bytes <= Self::MAX_BYTES);
        if len_bytes < self.len_bytes {
            while let Some(offset) = self.find(true, len_bytes * 8..=u64::MAX) {
                let (number, bit) = locate(offset);
                self.pages.update(number, |page| page.clear_from(bit));
            }
        }
        self.len_bytes = len_bytes;
    }

    /// The bit at `offset`, which is zero beyond the end.
    #[inline]
    pub fn get(&self, offset: u64) -> bool {
        let (number, bit) = locate(offset);
        self.pages.get(number).is_some_and(|page| page.view().get(bit))
    }

    /// Sets the bit at `offset` and returns its previous value.
    #[inline]
    pub fn set(&mut self, offset: u64, value: bool) -> bool {
        let (number, bit) = locate(offset);
        self.len_bytes = self.len_bytes.max(offset / 8 + 1);
        self.pages.update(number, |page| page.set(bit, value))
    }

    /// How many bits are set. Takes O(1) time.
    #[inline]
    pub fn count(&self) -> u64 {
        self.pages.ones()
    }

    /// How many bits are set among `offsets`. Visits each page in use among them.
    pub fn count_in(&self, offsets: RangeInclusive<u64>) -> u64 {
        if *offsets.start() == 0 && offsets.end().saturating_add(1) / 8 >= self.len_bytes {
            return self.count();
        }
        let ones = self.pages_in(offsets).map(|(_, page, bits)| match bits {
            Range { start: 0, end: PAGE_BITS } => page.ones(),
            _ => page.view().rank(bits.end) - page.view().rank(bits.start),
        });
        ones.map(u64::from).sum()
    }

    /// The first of `offsets` whose bit has `value`. Bits beyond the end are zero.
    pub fn find(&self, value: bool, offsets: RangeInclusive<u64>) -> Option<u64> {
        if value {
            return self.ones_in(offsets).next();
        }
        let mut candidate = *offsets.start();
        for (base, page, bits) in self.pages_in(offsets.clone()) {
            if candidate < base {
                break;
            }
            let zero = page.first_zero_from(bits.start);
            candidate = base.checked_add(zero.into())?;
            if zero < PAGE_BITS {
                break;
            }
        }
        offsets.contains(&candidate).then_some(candidate)
    }

    /// The set bits among `offsets`, ascending.
    pub fn ones_in(&self, offsets: RangeInclusive<u64>) -> impl Iterator<Item = u64> + '_ {
        let (first, last) = (*offsets.start(), *offsets.end());
        self.words_in(offsets)
            .flat_map(|(base, word)| bits_of(word).map(move |bit| base + u64::from(bit)))
            .skip_while(move |&offset| offset < first)
            .take_while(move |&offset| offset <= last)
    }

    /// The index and value of each byte that is not zero, ascending.
    pub fn nonzero_bytes(&self) -> impl Iterator<Item = (u64, u8)> + '_ {
        self.words_in(0..=u64::MAX)
            .flat_map(|(base, word)| (base / 8..).zip(word.to_be_bytes()))
            .filter(|&(_, byte)| byte != 0)
    }

    /// The bytes in `range`, cut at the end of the string. The caller bounds its size.
    pub fn to_bytes(&self, range: Range<u64>) -> Vec<u8> {
        let len = range.end.min(self.len_bytes).saturating_sub(range.start);
        let mut bytes = vec![0; usize::try_from(len).expect("the caller bounds the range")];
        self.read_into_zeros(range.start, &mut bytes);
        bytes
    }

    /// The `N` bytes from `start` on, which are zeros beyond the end.
    pub fn to_array<const N: usize>(&self, start: u64) -> [u8; N] {
        let mut bytes = [0; N];
        self.read_into_zeros(start.min(self.len_bytes), &mut bytes);
        bytes
    }

    fn read_into_zeros(&self, start: u64, output: &mut [u8]) {
        for (number, part, within) in byte_spans(start..start + output.len() as u64) {
            if let Some(page) = self.pages.get(number) {
                page.view().read(within.start, &mut output[part]);
            }
        }
    }

    /// Overwrites the bytes from `start` on, extending the string to their end.
    ///
    /// # Panics
    /// If they would end beyond [`Bitmap::MAX_BYTES`].
    pub fn write_bytes(&mut self, start: u64, bytes: &[u8]) {
        let end = start.saturating_add(bytes.len() as u64);
        self.resize(self.len_bytes.max(end));
        for (number, part, within) in byte_spans(start..end) {
            self.pages.update(number, |page| page.write(within.start, &bytes[part]));
        }
    }

    /// The pages that meet `offsets`: each one's first offset, the page, and the bits that meet.
    fn pages_in(
        &self,
        offsets: RangeInclusive<u64>,
    ) -> impl Iterator<Item = (u64, &Page, Range<u32>)> {
        let (first, last) = (locate(*offsets.start()), locate(*offsets.end()));
        (self.pages.pages_from(first.0))
            .take_while(move |&(number, _)| first <= last && number <= last.0)
            .map(move |(number, page)| {
                let start = if number == first.0 { first.1 } else { 0 };
                let end = if number == last.0 { last.1 + 1 } else { PAGE_BITS };
                (number * u64::from(PAGE_BITS), page, start..end)
            })
    }

    /// The words that are not zero and cover `offsets`, each after its first offset.
    fn words_in(&self, offsets: RangeInclusive<u64>) -> impl Iterator<Item = (u64, u64)> + '_ {
        self.pages_in(offsets).flat_map(|(base, page, bits)| {
            let words = Words::new(page.view(), bits.start / 64);
            words.map(move |(at, word)| (base + u64::from(at) * 64, word))
        })
    }
}

impl Structure for Bitmap {
    fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes()
    }

    fn shed(&mut self) -> Shed {
        self.pages.shed()
    }

    fn check_invariants(&self) {
        self.pages.check_invariants();
        assert!(self.len_bytes <= Self::MAX_BYTES);
        if let Some(end) = self.len_bytes.checked_mul(8) {
            assert_eq!(self.find(true, end..=u64::MAX), None);
        }
    }
}
