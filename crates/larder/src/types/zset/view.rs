//! A sorted set on loan.

use super::range::{lex_range, score_bounds};
use crate::ToBytes;
use larder_collections::sorted::{Iter, Score, SortedSet};
use std::iter::FusedIterator;
use std::ops::RangeBounds;

/// A sorted set as [`Zset::read`](crate::Zset::read) lends it. Nothing is copied.
///
/// Its methods mean and cost what those of [`Zset`](crate::Zset) do.
#[derive(Clone, Copy, Debug)]
pub struct ZsetView<'a>(pub(super) &'a SortedSet<Score>);

impl<'a> ZsetView<'a> {
    /// How many members there are: at least one.
    #[expect(clippy::len_without_is_empty, reason = "an empty set is a missing key")]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// The score of `member`.
    pub fn score(self, member: impl ToBytes) -> Option<f64> {
        member.with_bytes(|member| self.0.score(member)).map(Score::get)
    }

    /// How many members are below `member`.
    pub fn rank(self, member: impl ToBytes) -> Option<usize> {
        member.with_bytes(|member| self.0.rank(member))
    }

    /// How many members are above `member`.
    pub fn rev_rank(self, member: impl ToBytes) -> Option<usize> {
        self.rank(member).map(|rank| self.len() - 1 - rank)
    }

    /// Every member.
    pub fn iter(self) -> ZsetIter<'a> {
        ZsetIter(self.0.iter())
    }

    /// The members with these ranks.
    pub fn range(self, ranks: impl RangeBounds<usize>) -> ZsetIter<'a> {
        ZsetIter(self.0.range(ranks))
    }

    /// The members with these scores: none if a bound is NaN.
    pub fn range_by_score(self, scores: impl RangeBounds<f64>) -> ZsetIter<'a> {
        score_bounds(&scores)
            .map_or(self.range(0..0), |scores| ZsetIter(self.0.range_by_score(scores)))
    }

    /// The members of [`ZsetRange::by_lex`](crate::ZsetRange::by_lex).
    pub fn range_by_lex<T: ToBytes>(self, members: impl RangeBounds<T>) -> ZsetIter<'a> {
        let [low, high] =
            [members.start_bound(), members.end_bound()].map(|bound| bound.map(T::to_blob));
        ZsetIter(lex_range(self.0, &low, &high))
    }
}

impl<'a> IntoIterator for ZsetView<'a> {
    type Item = (&'a [u8], f64);
    type IntoIter = ZsetIter<'a>;

    fn into_iter(self) -> ZsetIter<'a> {
        self.iter()
    }
}

/// Members of a [`ZsetView`] with their scores, lowest first, or highest first after `rev`.
///
/// `len` takes O(1) time; `nth` and `skip` take O(log n), from either end.
#[derive(Clone, Debug)]
pub struct ZsetIter<'a>(Iter<'a, Score>);

#[inline]
fn plain((member, score): (&[u8], Score)) -> (&[u8], f64) {
    (member, score.get())
}

impl<'a> Iterator for ZsetIter<'a> {
    type Item = (&'a [u8], f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(plain)
    }

    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        self.0.nth(n).map(plain)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }

    fn count(self) -> usize {
        self.len()
    }
}

impl DoubleEndedIterator for ZsetIter<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(plain)
    }

    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        self.0.nth_back(n).map(plain)
    }
}

impl ExactSizeIterator for ZsetIter<'_> {}
impl FusedIterator for ZsetIter<'_> {}
