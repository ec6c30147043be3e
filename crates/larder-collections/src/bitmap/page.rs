//! 2^20 bits, in the encoding that suits how many of them are set.
//!
//! Invariants, verified by `check_invariants`:
//! - Listed bits ascend, and every cached count is right.
//! - A roaring page is no fuller than a whole page that would turn dense, and a dense page has
//!   one bit in `LEAVE_DENSE` set, so memory is proportional to the bits that are set.

use super::dense::{BLOCK_BITS, Dense};
use super::kernel;
use super::sparse::Sparse;
use super::words::{Words, bits_of};
use crate::allocation_bytes;
use std::borrow::Cow;
use triomphe::{Arc, ThinArc};

pub(super) const PAGE_BITS: u32 = 1 << 20;
pub(super) const PAGE_BYTES: usize = PAGE_BITS as usize / 8;

const INLINE_MAX: usize = 3;
/// Below this, the headers of roaring's sixteen containers outweigh the bits.
const LISTED_MAX: u32 = 256;
/// A page turns dense when one bit in this many is set, up to its highest.
const ENTER_DENSE: u32 = 64;
/// Far from `ENTER_DENSE`, so that a page does not flap between encodings.
const LEAVE_DENSE: u32 = 256;

#[derive(Clone, Debug)]
pub(super) enum Page {
    /// Scattered ids are alone in their pages, and so allocate nothing.
    Inline {
        len: u8,
        bits: [u32; INLINE_MAX],
    },
    Listed(ThinArc<(), u32>),
    Sparse(Arc<Sparse>),
    Dense(Arc<Dense>),
}

/// A page as its readers see it.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Listed(&'a [u32]),
    Sparse(&'a Sparse),
    Dense(&'a Dense),
}

impl Default for Page {
    fn default() -> Self {
        Self::Inline { len: 0, bits: [0; _] }
    }
}

fn is_dense(ones: u32, span: u32, one_in: u32) -> bool {
    ones > 0 && ones * one_in >= span.next_multiple_of(BLOCK_BITS)
}

impl Page {
    /// Takes ascending bits.
    pub(super) fn from_bits(bits: &[u32]) -> Self {
        let (ones, span) = (bits.len() as u32, bits.last().map_or(0, |last| last + 1));
        if bits.len() <= INLINE_MAX {
            let padded = std::array::from_fn(|at| bits.get(at).copied().unwrap_or(0));
            Self::Inline { len: ones as u8, bits: padded }
        } else if is_dense(ones, span, ENTER_DENSE) {
            Self::Dense(Arc::new(Dense::from_bits(bits)))
        } else if ones <= LISTED_MAX {
            Self::Listed(ThinArc::from_header_and_slice((), bits))
        } else {
            Self::Sparse(Arc::new(Sparse::from_bits(bits)))
        }
    }

    pub(super) fn from_dense(dense: Dense) -> Self {
        // Listing the bits takes time, so words that are at hand are kept sooner.
        if is_dense(dense.ones(), dense.span(), ENTER_DENSE * 2) {
            return Self::Dense(Arc::new(dense));
        }
        Self::from_bits(&View::Dense(&dense).to_bits())
    }

    #[inline]
    pub(super) fn view(&self) -> View<'_> {
        match self {
            Self::Inline { len, bits } => View::Listed(&bits[..usize::from(*len)]),
            Self::Listed(bits) => View::Listed(&bits.slice),
            Self::Sparse(sparse) => View::Sparse(sparse),
            Self::Dense(dense) => View::Dense(dense),
        }
    }

    #[inline]
    pub(super) fn ones(&self) -> u32 {
        match self {
            Self::Inline { len, .. } => u32::from(*len),
            Self::Listed(bits) => bits.slice.len() as u32,
            Self::Sparse(sparse) => sparse.ones(),
            Self::Dense(dense) => dense.ones(),
        }
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Inline { .. } => 0,
            Self::Listed(bits) => allocation_bytes(16 + size_of_val(&bits.slice)),
            Self::Sparse(sparse) => sparse.heap_bytes(),
            Self::Dense(dense) => dense.heap_bytes(),
        }
    }

    /// Returns the bit's previous value.
    #[inline]
    pub(super) fn set(&mut self, bit: u32, value: bool) -> bool {
        match self {
            Self::Dense(dense) if dense.get(bit) == value => return value,
            Self::Dense(dense)
                if bit < dense.span() || is_dense(dense.ones(), bit + 1, LEAVE_DENSE) =>
            {
                Arc::make_mut(dense).flip_to(bit, value);
                self.leave_dense_if_thin();
            }
            Self::Sparse(sparse) => {
                let sparse = Arc::make_mut(sparse);
                if sparse.set(bit, value) == value {
                    return value;
                }
                // Looking only at powers of two spreads the cost of a change of encoding.
                let (ones, bits) = (sparse.ones(), sparse.bits());
                let span = || bits.max().map_or(0, |max| max + 1);
                if ones < LISTED_MAX / 2
                    || ones.is_power_of_two() && is_dense(ones, span(), ENTER_DENSE)
                {
                    self.encode_afresh();
                }
            }
            _ => return self.set_by_listing(bit, value),
        }
        !value
    }

    fn set_by_listing(&mut self, bit: u32, value: bool) -> bool {
        let old = self.view().to_bits();
        let (before, after) = match (old.binary_search(&bit), value) {
            (Err(at), true) => (&old[..at], &old[at..]),
            (Ok(at), false) => (&old[..at], &old[at + 1..]),
            _ => return value,
        };
        let mut bits = smallvec::SmallVec::<[u32; LISTED_MAX as usize]>::new();
        bits.extend_from_slice(before);
        bits.extend(value.then_some(bit));
        bits.extend_from_slice(after);
        *self = Self::from_bits(&bits);
        !value
    }

    #[inline]
    fn leave_dense_if_thin(&mut self) {
        if matches!(self, Self::Dense(dense) if !is_dense(dense.ones(), dense.span(), LEAVE_DENSE))
        {
            self.encode_afresh();
        }
    }

    #[cold]
    fn encode_afresh(&mut self) {
        *self = Self::from_bits(&self.view().to_bits());
    }

    /// Overwrites bytes from `start` on.
    pub(super) fn write(&mut self, start: usize, bytes: &[u8]) {
        /// Up to here, setting single bits is cheaper than going through plain words.
        const FEW_BYTES: usize = 64;
        match self {
            Self::Dense(dense) if bytes.len() > FEW_BYTES || start <= dense.bytes().len() => {
                Arc::make_mut(dense).write(start, bytes);
                self.leave_dense_if_thin();
            }
            _ if bytes.len() <= FEW_BYTES => {
                let mut old = [0; FEW_BYTES];
                self.view().read(start, &mut old[..bytes.len()]);
                for (at, (old, new)) in (start as u32..).zip(old.iter().zip(bytes)) {
                    for bit in bits_of(u64::from(old ^ new) << 56) {
                        self.set(at * 8 + bit, new << bit >= 0x80);
                    }
                }
            }
            _ => {
                let mut dense = self.view().to_dense().into_owned();
                dense.write(start, bytes);
                *self = Self::from_dense(dense);
            }
        }
    }

    /// Clears the byte that holds the set bit `first`, and all after it.
    pub(super) fn clear_from(&mut self, first: u32) {
        let end = self.view().span().div_ceil(8) as usize;
        let start = first as usize / 8;
        if self.view().rank(first) == 0 {
            *self = Self::default();
        } else {
            self.write(start, &vec![0; end - start]);
        }
    }

    /// The first clear bit from `first` on, or `PAGE_BITS`.
    pub(super) fn first_zero_from(&self, first: u32) -> u32 {
        if self.ones() == PAGE_BITS {
            return PAGE_BITS;
        }
        let mut candidate = first;
        for (at, word) in Words::new(self.view(), first / 64) {
            if at != candidate / 64 {
                break;
            }
            candidate += (word << (candidate % 64)).leading_ones();
        }
        candidate
    }

    pub(super) fn check_invariants(&self) {
        match self.view() {
            View::Listed(bits) => {
                assert!(bits.len() <= LISTED_MAX as usize && bits.is_sorted_by(|a, b| a < b));
            }
            View::Sparse(sparse) => {
                assert!(sparse.ones() < PAGE_BITS / ENTER_DENSE);
                sparse.check_invariants();
            }
            View::Dense(dense) => {
                assert_eq!(dense.ones(), kernel::count(dense.words()));
                assert!(is_dense(dense.ones(), dense.span(), LEAVE_DENSE));
            }
        }
        assert!(self.view().span() <= PAGE_BITS);
    }
}

impl<'a> View<'a> {
    #[inline]
    pub(super) fn get(self, bit: u32) -> bool {
        match self {
            Self::Listed(bits) => bits.binary_search(&bit).is_ok(),
            Self::Sparse(sparse) => sparse.bits().contains(bit),
            Self::Dense(dense) => dense.get(bit),
        }
    }

    /// No bit is set from here on.
    fn span(self) -> u32 {
        match self {
            Self::Listed(bits) => bits.last().map_or(0, |last| last + 1),
            Self::Sparse(sparse) => sparse.bits().max().map_or(0, |max| max + 1),
            Self::Dense(dense) => dense.span(),
        }
    }

    /// Counts the set bits below `end`.
    pub(super) fn rank(self, end: u32) -> u32 {
        match self {
            Self::Listed(bits) => bits.partition_point(|&bit| bit < end) as u32,
            Self::Sparse(sparse) => sparse.bits().range_cardinality(..end) as u32,
            Self::Dense(dense) => dense.rank(end),
        }
    }

    /// Copies bytes from `start` on into `output`, which holds zeros.
    pub(super) fn read(self, start: usize, output: &mut [u8]) {
        let (first, end) = (start as u32 * 8, (start + output.len()) as u32 * 8);
        let mut mark = |bit: u32| output[bit as usize / 8 - start] |= 0x80 >> (bit % 8);
        match self {
            Self::Listed(bits) => {
                bits[self.rank(first) as usize..self.rank(end) as usize]
                    .iter()
                    .for_each(|&bit| mark(bit));
            }
            Self::Sparse(sparse) => sparse.bits().range(first..end).for_each(mark),
            Self::Dense(dense) => {
                let bytes = dense.bytes().get(start..).unwrap_or_default();
                let len = bytes.len().min(output.len());
                output[..len].copy_from_slice(&bytes[..len]);
            }
        }
    }

    pub(super) fn to_bits(self) -> Cow<'a, [u32]> {
        match self {
            Self::Listed(bits) => Cow::Borrowed(bits),
            Self::Sparse(sparse) => Cow::Owned(sparse.to_bits()),
            Self::Dense(_) => Words::new(self, 0)
                .flat_map(|(at, word)| bits_of(word).map(move |bit| at * 64 + bit))
                .collect(),
        }
    }

    pub(super) fn to_dense(self) -> Cow<'a, Dense> {
        match self {
            Self::Dense(dense) => Cow::Borrowed(dense),
            _ => Cow::Owned(Dense::from_bits(&self.to_bits())),
        }
    }
}
