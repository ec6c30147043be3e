//! Iterators over a run of ranks.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use super::list::Run;
use super::member::Member;
use super::packed::occupant;
use super::{Encoding, SortedSet};
use crate::blob::Blob;

/// A member whose name has not been read yet. Reading it may cost a cache miss; the score does not.
#[derive(Clone, Copy)]
pub struct Entry<'a, S> {
    set: &'a SortedSet<S>,
    score: S,
    id: u32,
}

impl<'a, S: Copy + Ord> Entry<'a, S> {
    /// The member's score.
    #[inline]
    pub fn score(&self) -> S {
        self.score
    }

    /// The member's bytes.
    #[inline]
    pub fn member(&self) -> &'a [u8] {
        self.stored().name()
    }

    #[inline]
    pub(super) fn stored(&self) -> &'a Member<S> {
        self.set.stored(self.id)
    }

    #[inline]
    fn pair(self) -> (&'a [u8], S) {
        (self.member(), self.score)
    }
}

impl<S: Copy + Ord + fmt::Debug> fmt::Debug for Entry<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\": {:?}", self.member().escape_ascii(), self.score)
    }
}

/// Yields an [`Entry`] for each member in a range. Made by [`Iter::entries`].
#[derive(Clone)]
pub struct Entries<'a, S> {
    set: &'a SortedSet<S>,
    ranks: Range<usize>,
    /// The block that was read last, and the rank of its first member.
    scores: &'a [S],
    ids: &'a [u32],
    block_rank: usize,
}

impl<'a, S: Copy + Ord> Entries<'a, S> {
    #[inline]
    fn at(&mut self, rank: usize) -> Entry<'a, S> {
        let slot = rank.wrapping_sub(self.block_rank);
        match (self.scores.get(slot), self.ids.get(slot)) {
            (Some(&score), Some(&id)) => Entry { set: self.set, score, id },
            _ => self.seek(rank),
        }
    }

    fn seek(&mut self, rank: usize) -> Entry<'a, S> {
        let (score, id) = match &self.set.encoding {
            Encoding::Packed(_) => (self.set.stored(rank as u32).score, rank as u32),
            Encoding::Indexed(indexed) => {
                let (Run { scores, ids }, slot) = indexed.list.seek(rank);
                (self.scores, self.ids, self.block_rank) = (scores, ids, rank - slot);
                (scores[slot], ids[slot])
            }
        };
        Entry { set: self.set, score, id }
    }
}

impl<'a, S: Copy + Ord> Iterator for Entries<'a, S> {
    type Item = Entry<'a, S>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.ranks.next().map(|rank| self.at(rank))
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        self.ranks.nth(n).map(|rank| self.at(rank))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl<S: Copy + Ord> DoubleEndedIterator for Entries<'_, S> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.ranks.next_back().map(|rank| self.at(rank))
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        self.ranks.nth_back(n).map(|rank| self.at(rank))
    }
}

impl<S: Copy + Ord> ExactSizeIterator for Entries<'_, S> {}
impl<S: Copy + Ord> FusedIterator for Entries<'_, S> {}

impl<S> fmt::Debug for Entries<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entries").field("ranks", &self.ranks).finish_non_exhaustive()
    }
}

/// Yields the members in a range with their scores, lowest first.
///
/// `len` takes O(1) time; `nth`, `nth_back` and so `skip` take O(log n).
#[derive(Clone, Debug)]
pub struct Iter<'a, S>(Entries<'a, S>);

impl<'a, S: Copy + Ord> Iter<'a, S> {
    /// `ranks` ends within `set`, and does not start after its end.
    #[inline]
    pub(super) fn new(set: &'a SortedSet<S>, ranks: Range<usize>) -> Self {
        Self(Entries { set, ranks, scores: &[], ids: &[], block_rank: 0 })
    }

    /// The ranks of the members that are left. When none is, its start says where they would be.
    #[inline]
    pub fn ranks(&self) -> Range<usize> {
        self.0.ranks.clone()
    }

    /// Gives `take` each member as a [`Blob`], lowest first, in half the time that copying what
    /// `next` lends would take.
    #[inline]
    pub fn for_each_owned(self, mut take: impl FnMut(Blob, S)) {
        let Entries { set, mut ranks, .. } = self.0;
        let mut take = |member: &Member<S>| take(member.to_blob(), member.score);
        let list = match &set.encoding {
            Encoding::Packed(packed) => {
                return packed.slots()[ranks].iter().map(occupant).for_each(take);
            }
            Encoding::Indexed(indexed) => &indexed.list,
        };
        while !ranks.is_empty() {
            let (Run { ids, .. }, slot) = list.seek(ranks.start);
            let ids = &ids[slot..ids.len().min(slot + ranks.len())];
            ranks.start += ids.len();
            ids.iter().for_each(|&id| take(list.member(id)));
        }
    }

    /// The same members, for a caller that looks at every score but at few names.
    #[inline]
    pub fn entries(self) -> Entries<'a, S> {
        self.0
    }
}

impl<'a, S: Copy + Ord> Iterator for Iter<'a, S> {
    type Item = (&'a [u8], S);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(Entry::pair)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        self.0.nth(n).map(Entry::pair)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }

    fn count(self) -> usize {
        self.len()
    }

    fn last(mut self) -> Option<Self::Item> {
        self.next_back()
    }
}

impl<S: Copy + Ord> DoubleEndedIterator for Iter<'_, S> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(Entry::pair)
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        self.0.nth_back(n).map(Entry::pair)
    }
}

impl<S: Copy + Ord> ExactSizeIterator for Iter<'_, S> {}
impl<S: Copy + Ord> FusedIterator for Iter<'_, S> {}
