//! Tiers: the runs of members that are tied.

use super::paged::unshare;
use super::{Encoding, Ordinal, SortedSet};

/// Which members are tied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiers {
    /// Those whose scores have the same [ordinal](Ordinal::ordinal).
    ByOrdinal,
    /// Those whose scores are equal.
    ByScore,
}

impl Tiers {
    pub(super) fn are_tied<S: Ordinal>(self, one: S, other: S) -> bool {
        match self {
            Self::ByOrdinal => one.ordinal() == other.ordinal(),
            Self::ByScore => one == other,
        }
    }
}

impl<S: Ordinal> SortedSet<S> {
    /// The number of the tier of the member at `rank`, counted from 1, if there is such a member.
    ///
    /// It takes O(log n) time if the set [counts](Self::counts_tiers) these tiers, and otherwise O(n).
    pub fn tier_at(&self, rank: usize, tiers: Tiers) -> Option<usize> {
        (rank < self.len()).then(|| match &self.encoding {
            Encoding::Indexed(indexed) if indexed.list.counts(tiers) => {
                indexed.list.tiers_through(rank)
            }
            _ => {
                let scores = self.range(..=rank).map(|(_, score)| score);
                let pairs = scores.clone().zip(scores.skip(1));
                1 + pairs.filter(|&(above, below)| !tiers.are_tied(above, below)).count()
            }
        })
    }

    /// Whether it keeps a count of these `tiers`, or is too small to need one.
    #[inline]
    pub fn counts_tiers(&self, tiers: Tiers) -> bool {
        match &self.encoding {
            Encoding::Packed(_) => true,
            Encoding::Indexed(indexed) => indexed.list.counts(tiers),
        }
    }

    /// Makes a set whose scores [have tiers](Ordinal::HAS_TIERS) count these, which takes O(n) time
    /// unless it does already.
    ///
    /// A set starts with [`Tiers::ByOrdinal`] whenever it outgrows its packed form, so for the other
    /// kind, call this after each insert.
    #[inline]
    pub fn count_tiers(&mut self, tiers: Tiers) {
        if let Encoding::Indexed(indexed) = &mut self.encoding
            && S::HAS_TIERS
            && !indexed.list.counts(tiers)
        {
            unshare(indexed).list.count_anew(tiers);
        }
    }
}
