//! Reading, counting, removing and storing a run of members.

use super::{Zset, checked_score};
use crate::base::Action;
use crate::engine::{Slot, View};
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::value::{Stored, ZsetValue};
use crate::{Blob, Result, Scope, SetOptions, ToBytes};
use larder_collections::sorted::{Iter, Score, SortedSet};
use std::ops::{Bound, Range, RangeBounds};

/// A run of a sorted set's members, in a direction: everything that Redis's `ZRANGE` can ask for.
///
/// # Examples
/// ```
/// use larder::{Store, ZsetRange};
///
/// let store = Store::new();
/// store.zset("prices").add_many([("a", 5.0), ("b", 12.0), ("c", 18.0), ("d", 40.0)])?;
/// let second_dearest_under_20 = ZsetRange::by_score(..20.0).rev().skip(1).take(1);
/// assert_eq!(store.zset("prices").range_with(&second_dearest_under_20)?, [("b".into(), 12.0)]);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct ZsetRange {
    /// Where it starts and ends.
    pub bounds: ZsetBounds,
    /// Whether it goes from the highest member down.
    pub is_reversed: bool,
    /// How many members it leaves out first.
    pub skip: usize,
    /// The most members that it keeps.
    pub take: usize,
}

/// Where a [`ZsetRange`] starts and ends.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ZsetBounds {
    /// These ranks, counted in its direction.
    Rank(Bound<usize>, Bound<usize>),
    /// The first rank and the last, where -1 is the last of all.
    Index(i64, i64),
    /// The lowest score and the highest.
    Score(Bound<f64>, Bound<f64>),
    /// The lowest member and the highest, by their bytes.
    Lex(Bound<Blob>, Bound<Blob>),
}

impl ZsetRange {
    /// The members with these ranks. Ranks past the end are ignored.
    pub fn by_rank(ranks: impl RangeBounds<usize>) -> Self {
        Self::new(ZsetBounds::Rank(ranks.start_bound().cloned(), ranks.end_bound().cloned()))
    }

    /// The ranks from `first` through `last`, where -1 is the last rank, as in Redis.
    pub fn by_index(first: i64, last: i64) -> Self {
        Self::new(ZsetBounds::Index(first, last))
    }

    /// The members with these scores.
    #[doc(alias = "BYSCORE")]
    pub fn by_score(scores: impl RangeBounds<f64>) -> Self {
        Self::new(ZsetBounds::Score(scores.start_bound().cloned(), scores.end_bound().cloned()))
    }

    /// The members whose bytes lie in `members`.
    ///
    /// As in Redis, it is meant for a set whose scores are all equal, and unspecified otherwise.
    #[doc(alias = "BYLEX")]
    pub fn by_lex<T: ToBytes>(members: impl RangeBounds<T>) -> Self {
        Self::new(ZsetBounds::Lex(
            members.start_bound().map(T::to_blob),
            members.end_bound().map(T::to_blob),
        ))
    }

    /// Goes from the highest member down. Ranks and indexes then count from there too, while
    /// bounds on scores and bytes are still given lowest first.
    #[doc(alias = "REV")]
    pub fn rev(self) -> Self {
        Self { is_reversed: true, ..self }
    }

    /// Leaves out the first `count` members, at no cost.
    #[doc(alias = "LIMIT")]
    pub fn skip(self, count: usize) -> Self {
        Self { skip: count, ..self }
    }

    /// Keeps at most `count` of the members that are not skipped.
    pub fn take(self, count: usize) -> Self {
        Self { take: count, ..self }
    }

    fn new(bounds: ZsetBounds) -> Self {
        Self { bounds, is_reversed: false, skip: 0, take: usize::MAX }
    }

    fn check(&self) -> Result<()> {
        if let ZsetBounds::Score(low, high) = self.bounds {
            score_bounds(&(low, high))?;
        }
        Ok(())
    }

    /// The members, lowest first whatever the direction.
    fn select<'a>(&self, set: &'a SortedSet<Score>) -> Result<Iter<'a, Score>> {
        let turn = |ranks: Range<usize>| match self.is_reversed {
            true => set.len() - ranks.end..set.len() - ranks.start,
            false => ranks,
        };
        // Counted in the direction of travel.
        let ranks = match &self.bounds {
            &ZsetBounds::Rank(start, end) => set.range((start, end)).ranks(),
            &ZsetBounds::Index(first, last) => {
                let rank = |index: i64| if index < 0 { index + set.len() as i64 } else { index };
                let clamp = |rank: i64| rank.clamp(0, set.len() as i64) as usize;
                set.range(clamp(rank(first))..clamp(rank(last).saturating_add(1))).ranks()
            }
            &ZsetBounds::Score(low, high) => {
                turn(set.range_by_score(score_bounds(&(low, high))?).ranks())
            }
            ZsetBounds::Lex(low, high) => turn(lex_range(set, low, high).ranks()),
        };
        let start = ranks.start + self.skip.min(ranks.len());
        Ok(set.range(turn(start..start + self.take.min(ranks.end - start))))
    }

    /// The members in the key that `view` shows, if it exists.
    fn members<'a>(&self, view: View<'a>) -> Result<Option<Iter<'a, Score>>> {
        self.check()?;
        view.get::<ZsetValue>()?.map(|set| self.select(set)).transpose()
    }
}

pub(super) fn score_bounds(scores: &impl RangeBounds<f64>) -> Result<(Bound<Score>, Bound<Score>)> {
    let checked = |bound: Bound<&f64>| match bound {
        Bound::Included(&number) => checked_score("a bound", number).map(Bound::Included),
        Bound::Excluded(&number) => checked_score("a bound", number).map(Bound::Excluded),
        Bound::Unbounded => Ok(Bound::Unbounded),
    };
    Ok((checked(scores.start_bound())?, checked(scores.end_bound())?))
}

pub(super) fn lex_range<'a>(
    set: &'a SortedSet<Score>,
    low: &Bound<Blob>,
    high: &Bound<Blob>,
) -> Iter<'a, Score> {
    set.range_by_lex(low.as_ref().map(Blob::as_bytes), high.as_ref().map(Blob::as_bytes))
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Zset<'_, S> {
    /// The members with these ranks, lowest first. Takes O(log n + k) time.
    #[doc(alias = "ZRANGE")]
    pub fn range(&self, ranks: impl RangeBounds<usize>) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_rank(ranks))
    }

    /// The members with these ranks from the top, highest first. Takes O(log n + k) time.
    #[doc(alias = "ZREVRANGE")]
    pub fn rev_range(&self, ranks: impl RangeBounds<usize>) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_rank(ranks).rev())
    }

    /// The members with these scores, lowest first. Takes O(log n + k) time.
    #[doc(alias = "ZRANGEBYSCORE")]
    pub fn range_by_score(&self, scores: impl RangeBounds<f64>) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_score(scores))
    }

    /// The members of [`ZsetRange::by_lex`], lowest first. Takes O(log n + k) time.
    #[doc(alias = "ZRANGEBYLEX")]
    pub fn range_by_lex<T: ToBytes>(
        &self,
        members: impl RangeBounds<T>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_lex(members))
    }

    /// The members of `range`, in its direction. Takes O(log n + k) time.
    #[doc(alias = "ZREVRANGEBYSCORE", alias = "ZREVRANGEBYLEX")]
    pub fn range_with(&self, range: &ZsetRange) -> Result<Vec<(Blob, f64)>> {
        self.key.read(|view| read(view, range))
    }

    /// How many members have these scores. Takes O(log n) time.
    #[doc(alias = "ZCOUNT")]
    pub fn count_by_score(&self, scores: impl RangeBounds<f64>) -> Result<usize> {
        self.count(&ZsetRange::by_score(scores))
    }

    /// How many members [`ZsetRange::by_lex`] covers. Takes O(log n) time.
    #[doc(alias = "ZLEXCOUNT")]
    pub fn count_by_lex<T: ToBytes>(&self, members: impl RangeBounds<T>) -> Result<usize> {
        self.count(&ZsetRange::by_lex(members))
    }

    /// Removes the members with these ranks, and returns how many. Takes O(k log n) time.
    #[doc(alias = "ZREMRANGEBYRANK")]
    pub fn remove_range(&self, ranks: impl RangeBounds<usize>) -> Result<usize> {
        self.remove_range_with(&ZsetRange::by_rank(ranks))
    }

    /// Removes the members with these scores, and returns how many. Takes O(k log n) time.
    #[doc(alias = "ZREMRANGEBYSCORE")]
    pub fn remove_range_by_score(&self, scores: impl RangeBounds<f64>) -> Result<usize> {
        self.remove_range_with(&ZsetRange::by_score(scores))
    }

    /// Removes the members of `range`, and returns how many. Takes O(k log n) time.
    #[doc(alias = "ZREMRANGEBYLEX")]
    pub fn remove_range_with(&self, range: &ZsetRange) -> Result<usize> {
        self.key.write(|slot| remove(slot, range))
    }

    /// Replaces this key with `range` of the set `source`, without deadlines. Returns its length.
    ///
    /// An empty range deletes the key. Takes O(log n + k log k) time.
    #[doc(alias = "ZRANGESTORE")]
    pub fn store_range(&self, source: impl ToBytes, range: &ZsetRange) -> Result<usize> {
        store(self.key.scope(), &self.key.and([source]), range)
    }

    fn count(&self, range: &ZsetRange) -> Result<usize> {
        self.key.read(|view| Ok(range.members(view)?.map_or(0, |members| members.len())))
    }
}

fn read(view: View<'_>, range: &ZsetRange) -> Result<Vec<(Blob, f64)>> {
    let Some(members) = range.members(view)? else { return Ok(Vec::new()) };
    let mut found = members.collect_owned(|member, score| (member, score.get()));
    if range.is_reversed {
        found.reverse();
    }
    Ok(found)
}

fn remove(slot: &mut Slot<'_>, range: &ZsetRange) -> Result<usize> {
    slot.remove_expired_members();
    let ranks = range.members(slot.view())?.map_or(0..0, |members| members.ranks());
    if ranks.is_empty() {
        return Ok(0);
    }
    slot.notify(match range.bounds {
        ZsetBounds::Rank(..) | ZsetBounds::Index(..) => Action::ZRemRangeByRank,
        ZsetBounds::Score(..) => Action::ZRemRangeByScore,
        ZsetBounds::Lex(..) => Action::ZRemRangeByLex,
    });
    if slot.view().get::<ZsetValue>()?.is_some_and(|set| set.len() == ranks.len()) {
        slot.remove();
    } else if let Some(mut set) = slot.edit::<ZsetValue>()? {
        let doomed: Vec<_> =
            set.range(ranks.clone()).map(|(member, _)| Blob::from(member)).collect();
        for member in doomed {
            set.remove(&member);
        }
    }
    Ok(ranks.len())
}

/// Makes the key hold `set`, whatever it held, and returns the length.
pub(crate) fn replace(slot: &mut Slot<'_>, set: &SortedSet<Score>, action: Action) -> usize {
    slot.stand_for(action);
    slot.put_value(ZsetValue::new(set.clone()).into_value(), SetOptions::new());
    set.len()
}

fn store(scope: &impl Access, keys: &[KeyName], range: &ZsetRange) -> Result<usize> {
    scope.write_many(keys, |tx| {
        let copy = tx.read(&keys[1], |view| {
            let mut copy = SortedSet::new(view.seed());
            for (member, score) in range.members(view)?.into_iter().flatten() {
                copy.insert(member, score);
            }
            Ok(copy)
        })?;
        tx.write(&keys[0], |slot| Ok(replace(slot, &copy, Action::ZRangeStore)))
    })
}
