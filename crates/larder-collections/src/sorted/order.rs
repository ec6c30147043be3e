//! How scores compare, and points in that order.

/// A score of a [`SortedSet`](super::SortedSet), which searches by one word of it.
pub trait Ordinal: Copy + Ord {
    /// Whether a set keeps a count of its [tiers](super::Tiers), at a small cost to each write.
    const HAS_TIERS: bool = false;

    /// A number that never falls as the score rises. Scores that share one are slower to tell apart.
    fn ordinal(self) -> i64;

    /// The score that has `ordinal`, for a type in which no two scores share one.
    fn from_ordinal(ordinal: i64) -> Option<Self>;
}

impl Ordinal for i64 {
    #[inline]
    fn ordinal(self) -> i64 {
        self
    }

    #[inline]
    fn from_ordinal(ordinal: i64) -> Option<Self> {
        Some(ordinal)
    }
}

/// A point in the order, relative to the members that have some score.
#[derive(Clone, Copy)]
pub(super) enum Cut<'a> {
    /// Before them all.
    Below,
    /// After them all.
    Above,
    /// After those whose names are not above this one.
    After(&'a [u8]),
}

impl Cut<'_> {
    /// Whether this cut at `score` comes after a member with `other` and `name`.
    #[inline]
    pub(super) fn follows<'a, S: Ord>(
        self,
        score: S,
        other: S,
        name: impl FnOnce() -> &'a [u8],
    ) -> bool {
        if other != score {
            return other < score;
        }
        match self {
            Self::Below => false,
            Self::Above => true,
            Self::After(own) => name() <= own,
        }
    }
}
