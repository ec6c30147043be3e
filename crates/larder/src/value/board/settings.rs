//! A board's settings, and the order that they give its members.

use larder_collections::sorted::{Ordinal, Tiers};
use std::cmp::Ordering;
use std::ops::{Bound, RangeBounds};

/// How a board orders its members. They are fixed when it is created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules {
    pub(crate) lowest_first: bool,
    pub(crate) by_subscore: bool,
}

/// What a board stores beside its members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BoardSettings {
    pub(crate) rules: Rules,
    /// How many members stay after a score is written.
    pub(crate) cap: Option<usize>,
}

/// What a board's members are sorted by. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SortKey {
    pub(super) score: i64,
    /// The subscore, or the number of the write that reached the score.
    pub(super) tie: i64,
}

impl Ord for SortKey {
    // As one wide integer, two keys compare without a branch.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let wide = |key: &Self| {
            i128::from(key.score) << 64 | i128::from((key.tie ^ i64::MIN).cast_unsigned())
        };
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for SortKey {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ordinal for SortKey {
    const HAS_TIERS: bool = true;

    #[inline]
    fn ordinal(self) -> i64 {
        self.score
    }

    #[inline]
    fn from_ordinal(_: i64) -> Option<Self> {
        None
    }
}

impl Rules {
    /// Converts between a score and its part of a key, either way. `!` reverses without overflow.
    #[inline]
    pub(super) fn orient(self, number: i64) -> i64 {
        if self.lowest_first { number } else { !number }
    }

    #[inline]
    pub(crate) fn score(self, key: SortKey) -> i64 {
        self.orient(key.score)
    }

    #[inline]
    pub(crate) fn subscore(self, key: SortKey) -> Option<i64> {
        self.by_subscore.then(|| self.orient(key.tie))
    }

    /// The keys that have one of these scores.
    pub(crate) fn keys_of(self, scores: impl RangeBounds<i64>) -> (Bound<SortKey>, Bound<SortKey>) {
        let (low, high) = (scores.start_bound(), scores.end_bound());
        let (best, worst) = if self.lowest_first { (low, high) } else { (high, low) };
        let bound = |score: Bound<&i64>, outermost_tie: i64| {
            let tie =
                if matches!(score, Bound::Included(_)) { outermost_tie } else { !outermost_tie };
            score.map(|&score| SortKey { score: self.orient(score), tie })
        };
        (bound(best, i64::MIN), bound(worst, i64::MAX))
    }

    /// Which keys share a place.
    #[inline]
    pub(crate) fn tiers(self) -> Tiers {
        if self.by_subscore { Tiers::ByScore } else { Tiers::ByOrdinal }
    }

    /// The least key that shares a place with `key`.
    #[inline]
    pub(crate) fn tier(self, key: SortKey) -> SortKey {
        if self.by_subscore { key } else { SortKey { tie: i64::MIN, ..key } }
    }
}
