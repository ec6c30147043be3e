//! Ranges by rank, by score and by name. Each takes O(log n) time to find, and may be empty.

use std::ops::{Bound, RangeBounds};

use super::{Cut, Encoding, Iter, Ordinal, SortedSet};

/// Which side of a bound's value a range starts or ends on.
#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

impl<S: Ordinal> SortedSet<S> {
    /// The members with these ranks. Ranks past the end are ignored.
    #[inline]
    pub fn range(&self, ranks: impl RangeBounds<usize>) -> Iter<'_, S> {
        self.between(&ranks, |&rank, side| match side {
            Side::Before => rank.min(self.len()),
            Side::After => rank.saturating_add(1).min(self.len()),
        })
    }

    /// The members with these scores.
    pub fn range_by_score(&self, scores: impl RangeBounds<S>) -> Iter<'_, S> {
        self.between(&scores, |&score, side| match side {
            Side::Before => self.rank_of(score, Cut::Below),
            Side::After => self.rank_of(score, Cut::Above),
        })
    }

    /// The members with names between `start` and `end`.
    ///
    /// Meant for a set whose scores are all equal. Otherwise it takes O(log² n) time, and which
    /// members it gives is unspecified unless names ascend along with scores.
    pub fn range_by_lex(&self, start: Bound<&[u8]>, end: Bound<&[u8]>) -> Iter<'_, S> {
        let ends = self.first().zip(self.last());
        let common = ends.and_then(|((_, low), (_, high))| (low == high).then_some(low));
        self.between::<[u8]>(&(start, end), |name, side| {
            let through = match common {
                Some(score) => self.rank_of(score, Cut::After(name)),
                None => self.bisect_names(name),
            };
            match side {
                Side::Before if self.score(name).is_some() => through.saturating_sub(1),
                _ => through,
            }
        })
    }

    #[inline]
    fn between<T: ?Sized>(
        &self,
        bounds: &impl RangeBounds<T>,
        rank_at: impl Fn(&T, Side) -> usize,
    ) -> Iter<'_, S> {
        let start = match bounds.start_bound() {
            Bound::Included(value) => rank_at(value, Side::Before),
            Bound::Excluded(value) => rank_at(value, Side::After),
            Bound::Unbounded => 0,
        };
        let end = match bounds.end_bound() {
            Bound::Included(value) => rank_at(value, Side::After),
            Bound::Excluded(value) => rank_at(value, Side::Before),
            Bound::Unbounded => self.len(),
        };
        Iter::new(self, start..end.max(start))
    }

    /// How many members come before the `cut` at `score`.
    fn rank_of(&self, score: S, cut: Cut<'_>) -> usize {
        match &self.encoding {
            Encoding::Packed(packed) => packed.rank_of(score, cut),
            Encoding::Indexed(indexed) => indexed.list.rank_of(score, cut),
        }
    }

    /// How many names are not above `name`, if names ascend with rank.
    fn bisect_names(&self, name: &[u8]) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.iter().nth(middle).is_some_and(|(other, _)| other <= name) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}
