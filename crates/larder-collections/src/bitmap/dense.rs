//! A page as plain words, which lie in memory as the bytes of the string do.
//!
//! It is only as long as its highest bit has needed, so a small bitmap stays small.

use super::kernel::{self, Block, EMPTY_BLOCK};
use crate::allocation_bytes;
use bytemuck::{cast_slice, cast_slice_mut};

pub(super) const BLOCK_BITS: u32 = size_of::<Block>() as u32 * 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Dense {
    blocks: Vec<Block>,
    ones: u32,
}

/// The stored word in which only `bit` is set.
#[inline]
fn mask(bit: u32) -> u64 {
    (1_u64 << 63 >> (bit % 64)).to_be()
}

impl Dense {
    /// Takes `blocks`, which have `ones` bits set.
    pub(super) fn new(mut blocks: Vec<Block>, ones: u32) -> Self {
        while blocks.pop_if(|last| *last == EMPTY_BLOCK).is_some() {}
        blocks.shrink_to_fit();
        Self { blocks, ones }
    }

    /// Takes ascending bits.
    pub(super) fn from_bits(bits: &[u32]) -> Self {
        let mut blocks =
            vec![EMPTY_BLOCK; bits.last().map_or(0, |last| last / BLOCK_BITS + 1) as usize];
        let words = blocks.as_flattened_mut();
        for &bit in bits {
            words[bit as usize / 64] |= mask(bit);
        }
        Self { blocks, ones: bits.len() as u32 }
    }

    pub(super) fn ones(&self) -> u32 {
        self.ones
    }

    /// How many bits it has room for.
    pub(super) fn span(&self) -> u32 {
        self.blocks.len() as u32 * BLOCK_BITS
    }

    pub(super) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(super) fn words(&self) -> &[u64] {
        self.blocks.as_flattened()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        cast_slice(self.words())
    }

    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes(8 + size_of::<Self>()) + allocation_bytes(self.bytes().len())
    }

    #[inline]
    pub(super) fn get(&self, bit: u32) -> bool {
        self.words().get(bit as usize / 64).is_some_and(|word| word & mask(bit) != 0)
    }

    /// Gives `bit` the `value` that it does not have.
    #[inline]
    pub(super) fn flip_to(&mut self, bit: u32, value: bool) {
        self.reach(bit + 1);
        self.blocks.as_flattened_mut()[bit as usize / 64] ^= mask(bit);
        self.ones = if value { self.ones + 1 } else { self.ones - 1 };
    }

    #[inline]
    fn reach(&mut self, span: u32) {
        if span > self.span() {
            // Steps of at most an eighth bound both the copying and the unused room.
            let needed = span.div_ceil(BLOCK_BITS) as usize;
            let len = needed.next_multiple_of((needed.next_power_of_two() / 16).max(1));
            self.blocks.reserve_exact(len - self.blocks.len());
            self.blocks.resize(len, EMPTY_BLOCK);
        }
    }

    /// Counts the set bits below `end`.
    pub(super) fn rank(&self, end: u32) -> u32 {
        let (words, at) = (self.words(), end as usize / 64);
        let Some(word) = words.get(at) else { return self.ones };
        let from_end = (u64::from_be(*word) << (end % 64)).count_ones();
        if at < words.len() / 2 {
            kernel::count(&words[..=at]) - from_end
        } else {
            self.ones - kernel::count(&words[at + 1..]) - from_end
        }
    }

    pub(super) fn write(&mut self, start: usize, bytes: &[u8]) {
        let end = start + bytes.len();
        self.reach(end as u32 * 8);
        let words = &mut self.blocks.as_flattened_mut()[start / 8..end.div_ceil(8)];
        self.ones -= kernel::count(words);
        cast_slice_mut(words)[start % 8..][..bytes.len()].copy_from_slice(bytes);
        self.ones += kernel::count(words);
    }
}
