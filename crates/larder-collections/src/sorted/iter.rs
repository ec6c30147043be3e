//! Iterators over a run of ranks.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use super::list::Run;
use super::member::Member;
use super::{Encoding, Ordinal, SortedSet};
use crate::blob::Blob;

/// A member whose name has not been read yet. Reading it may cost a cache miss. The score does
/// not, if its ordinal tells it.
#[derive(Clone, Copy)]
pub struct Entry<'a, S> {
    set: &'a SortedSet<S>,
    score: S,
    id: u32,
}

impl<'a, S: Ordinal> Entry<'a, S> {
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

impl<S: Ordinal + fmt::Debug> fmt::Debug for Entry<'_, S> {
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
    run: Run<'a>,
    block_rank: usize,
}

impl<'a, S: Ordinal> Entries<'a, S> {
    #[inline]
    fn at(&mut self, rank: usize) -> Entry<'a, S> {
        match self.run.slots.get(rank.wrapping_sub(self.block_rank)) {
            Some(&slot) => self.in_slot(slot),
            None => self.seek(rank),
        }
    }

    #[inline]
    fn in_slot(&self, slot: u8) -> Entry<'a, S> {
        let (ordinal, id) = self.run.block.get(slot);
        let score = S::from_ordinal(ordinal).unwrap_or_else(|| self.set.stored(id).score);
        Entry { set: self.set, score, id }
    }

    fn seek(&mut self, rank: usize) -> Entry<'a, S> {
        let Encoding::Indexed(indexed) = &self.set.encoding else {
            let id = rank as u32;
            return Entry { set: self.set, score: self.set.stored(id).score, id };
        };
        let (run, position) = indexed.list.seek(rank);
        (self.run, self.block_rank) = (run, rank - position);
        self.in_slot(run.slots[position])
    }
}

impl<'a, S: Ordinal> Iterator for Entries<'a, S> {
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

impl<S: Ordinal> DoubleEndedIterator for Entries<'_, S> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.ranks.next_back().map(|rank| self.at(rank))
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        self.ranks.nth_back(n).map(|rank| self.at(rank))
    }
}

impl<S: Ordinal> ExactSizeIterator for Entries<'_, S> {}
impl<S: Ordinal> FusedIterator for Entries<'_, S> {}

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

impl<'a, S: Ordinal> Iter<'a, S> {
    /// `ranks` ends within `set`, and does not start after its end.
    #[inline]
    pub(super) fn new(set: &'a SortedSet<S>, ranks: Range<usize>) -> Self {
        Self(Entries { set, ranks, run: Run::EMPTY, block_rank: 0 })
    }

    /// The ranks of the members that are left. When none is, its start says where they would be.
    #[inline]
    pub fn ranks(&self) -> Range<usize> {
        self.0.ranks.clone()
    }

    /// What `own` makes of each member as a [`Blob`], lowest first, in half the time that copying
    /// what `next` lends would take.
    #[inline(always)]
    pub fn collect_owned<T>(self, own: impl Fn(Blob, S) -> T + Copy) -> Vec<T> {
        let Entries { set, ranks, .. } = self.0;
        let own = move |member: &Member<S>| own(member.to_blob(), member.score);
        let list = match &set.encoding {
            Encoding::Packed(packed) => return packed.members()[ranks].iter().map(own).collect(),
            Encoding::Indexed(indexed) => &indexed.list,
        };
        let mut owned = Vec::with_capacity(ranks.len());
        while owned.len() < ranks.len() {
            let (Run { block, slots }, position) = list.seek(ranks.start + owned.len());
            let slots = &slots[position..slots.len().min(position + ranks.len() - owned.len())];
            list.gather(Run { block, slots }, &mut owned, own);
        }
        owned
    }

    /// The same members, for a caller that looks at every score but at few names.
    #[inline]
    pub fn entries(self) -> Entries<'a, S> {
        self.0
    }
}

impl<'a, S: Ordinal> Iterator for Iter<'a, S> {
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

impl<S: Ordinal> DoubleEndedIterator for Iter<'_, S> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(Entry::pair)
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        self.0.nth_back(n).map(Entry::pair)
    }
}

impl<S: Ordinal> ExactSizeIterator for Iter<'_, S> {}
impl<S: Ordinal> FusedIterator for Iter<'_, S> {}
