//! Any page as a sequence of 64-bit words, on which searching and iteration are written once.
//!
//! The highest bit of such a word has the lowest offset.

use super::page::View;
use std::iter::{self, Peekable};

/// The words of a page that are not zero, each after its index.
pub(super) enum Words<'a> {
    Listed(Peekable<iter::Copied<std::slice::Iter<'a, u32>>>),
    Sparse(Peekable<roaring::bitmap::Iter<'a>>),
    Dense { words: &'a [u64], next: usize },
}

impl<'a> Words<'a> {
    /// Starts at the word with the index `first`.
    pub(super) fn new(page: View<'a>, first: u32) -> Self {
        match page {
            View::Listed(bits) => {
                Self::Listed(bits[page.rank(first * 64) as usize..].iter().copied().peekable())
            }
            View::Sparse(sparse) => Self::Sparse(sparse.bits().range(first * 64..).peekable()),
            View::Dense(dense) => Self::Dense { words: dense.words(), next: first as usize },
        }
    }
}

impl Iterator for Words<'_> {
    type Item = (u32, u64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Listed(bits) => gather(bits),
            Self::Sparse(bits) => gather(bits),
            Self::Dense { words, next } => {
                let at = *next + words.get(*next..)?.iter().position(|&word| word != 0)?;
                *next = at + 1;
                Some((at as u32, u64::from_be(words[at])))
            }
        }
    }
}

fn gather(bits: &mut Peekable<impl Iterator<Item = u32>>) -> Option<(u32, u64)> {
    let at = bits.peek()? / 64;
    let in_word = iter::from_fn(|| bits.next_if(|bit| bit / 64 == at));
    Some((at, in_word.fold(0, |word, bit| word | 1 << 63 >> (bit % 64))))
}

/// The offsets of the set bits within `word`, ascending.
#[inline]
pub(super) fn bits_of(word: u64) -> impl Iterator<Item = u32> {
    let mut rest = word.reverse_bits();
    iter::from_fn(move || {
        let bit = (rest != 0).then(|| rest.trailing_zeros())?;
        rest &= rest - 1;
        Some(bit)
    })
}
