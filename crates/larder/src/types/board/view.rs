//! What a leaderboard is asked, and how it answers.

use crate::base::blobs;
use crate::value::{Ranking, SortKey};
use crate::{Blob, ToBytes};
use std::ops::RangeBounds;

/// A line of a leaderboard.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Who it is.
    pub member: Blob,
    /// The member's score.
    pub score: i64,
    /// The member's subscore, on a board whose ties go by subscore.
    pub subscore: Option<i64>,
    /// How many members are listed before this one. No two share a rank.
    pub rank: usize,
    /// What a player is shown: one more than the number of better results, as in 1, 1, 3. With
    /// [`dense_places`](crate::Board::dense_places), equal results count once, as in 1, 1, 2.
    pub place: usize,
}

impl Row {
    /// A row without a subscore, for a board that is kept outside a store.
    pub fn new(member: Blob, score: i64, rank: usize, place: usize) -> Self {
        Self { member, score, subscore: None, rank, place }
    }
}

/// Where one member stands on a leaderboard.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// The member's score.
    pub score: i64,
    /// The member's subscore, on a board whose ties go by subscore.
    pub subscore: Option<i64>,
    /// As [`Row::rank`].
    pub rank: usize,
    /// As [`Row::place`].
    pub place: usize,
    /// How many members the board has.
    pub total: usize,
    /// The percentage of members that did no better than this one: 100 in first place.
    pub percentile: f64,
}

impl Standing {
    /// A standing without a subscore, for a board that is kept outside a store. `place` is from 1
    /// to `total`.
    pub fn new(score: i64, rank: usize, place: usize, total: usize) -> Self {
        let percentile = 100.0 * (total as f64 + 1.0 - place as f64) / total as f64;
        Self { score, subscore: None, rank, place, total, percentile }
    }
}

/// A leaderboard as [`Board::read`](crate::Board::read) lends it, for several answers that agree.
///
/// Its methods mean and cost what those of [`Board`](crate::Board) do.
#[derive(Clone, Copy, Debug)]
pub struct BoardView<'a>(pub(super) &'a Ranking, pub(super) Places);

/// Which place follows a tie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Places {
    /// 1, 1, 3.
    #[default]
    Skipping,
    /// 1, 1, 2.
    Dense,
}

impl Places {
    /// The place of a row at `rank` that is not tied with the one above, which has `place`.
    #[inline]
    fn after(self, place: usize, rank: usize) -> usize {
        1 + if self == Self::Dense { place } else { rank }
    }
}

impl BoardView<'_> {
    /// How many members there are: at least one.
    #[expect(clippy::len_without_is_empty, reason = "an empty board is not lent")]
    pub fn len(self) -> usize {
        self.0.entries.len()
    }

    /// The score of `member`.
    pub fn score(self, member: impl ToBytes) -> Option<i64> {
        member.with_bytes(|member| self.0.entries.score(member)).map(|key| self.0.rules.score(key))
    }

    /// The rank of `member`.
    pub fn rank(self, member: impl ToBytes) -> Option<usize> {
        member.with_bytes(|member| self.0.entries.rank(member))
    }

    /// Where `member` stands.
    pub fn standing(self, member: impl ToBytes) -> Option<Standing> {
        let (rank, key) = member.with_bytes(|member| self.0.entries.rank_and_score(member))?;
        let rules = self.0.rules;
        let standing = Standing::new(rules.score(key), rank, self.place(key), self.len());
        let place = self.dense_place(rank).unwrap_or(standing.place);
        Some(Standing { subscore: rules.subscore(key), place, ..standing })
    }

    /// The best `count` members.
    pub fn top(self, count: usize) -> Vec<Row> {
        self.range(..count)
    }

    /// The members with these ranks.
    pub fn range(self, ranks: impl RangeBounds<usize>) -> Vec<Row> {
        let (members, rules) = (self.0.entries.range(ranks), self.0.rules);
        let first_rank = members.ranks().start;
        let mut rows = members.collect_owned(move |member, key| {
            let (score, subscore) = (rules.score(key), rules.subscore(key));
            Row { member, score, subscore, rank: 0, place: 0 }
        });
        let Some(first) = rows.first() else { return rows };
        let mut result = (first.score, first.subscore);
        let mut place = if first_rank == 0 { 1 } else { self.place_at(first_rank, first) };
        for (row, rank) in rows.iter_mut().zip(first_rank..) {
            if (row.score, row.subscore) != result {
                (result, place) = ((row.score, row.subscore), self.1.after(place, rank));
            }
            (row.rank, row.place) = (rank, place);
        }
        rows
    }

    /// The place of `row`, whose `rank` is not 0. The member above mostly spares it a search.
    fn place_at(self, rank: usize, row: &Row) -> usize {
        if let Some(place) = self.dense_place(rank) {
            return place;
        }
        let rules = self.0.rules;
        let above = self.0.entries.range(rank - 1..).next().map(|(_, key)| key);
        let tied = above
            .filter(|&key| (rules.score(key), rules.subscore(key)) == (row.score, row.subscore));
        tied.map_or(rank + 1, |key| self.place(key))
    }

    /// How many members have one of these scores.
    pub fn count_by_score(self, scores: impl RangeBounds<i64>) -> usize {
        self.0.entries.range_by_score(self.0.rules.keys_of(scores)).len()
    }

    /// The best `count` members of those with these scores.
    pub fn range_by_score(self, scores: impl RangeBounds<i64>, count: usize) -> Vec<Row> {
        let ranks = self.0.entries.range_by_score(self.0.rules.keys_of(scores)).ranks();
        self.range(ranks.start..ranks.start + count.min(ranks.len()))
    }

    /// `member`, with up to `each_side` members above it and as many below.
    pub fn around(self, member: impl ToBytes, each_side: usize) -> Vec<Row> {
        let Some(rank) = self.rank(member) else { return Vec::new() };
        self.range(rank.saturating_sub(each_side)..=rank.saturating_add(each_side))
    }

    /// The board as it would be with only `members` on it.
    pub fn among(self, members: impl IntoIterator<Item: ToBytes>) -> Vec<Row> {
        self.among_these(&blobs(members))
    }

    pub(super) fn among_these(self, members: &[Blob]) -> Vec<Row> {
        let present =
            members.iter().filter_map(|member| Some((&member[..], self.0.entries.score(member)?)));
        let mut present: Vec<_> = present.collect();
        present.sort_unstable_by_key(|&(member, key)| (key, member));
        present.dedup();
        let (tier, mut rows) = (|key| self.0.rules.tier(key), Vec::with_capacity(present.len()));
        let mut place = 0;
        for tied in present.chunk_by(|above, below| tier(above.1) == tier(below.1)) {
            place = self.1.after(place, rows.len());
            tied.iter().for_each(|&(member, key)| {
                rows.push(self.row(member.into(), key, rows.len(), place))
            });
        }
        rows
    }

    /// The place at `rank`, if places are dense.
    #[inline]
    fn dense_place(self, rank: usize) -> Option<usize> {
        (self.1 == Places::Dense).then(|| self.0.entries.tier_at(rank, self.0.rules.tiers()))?
    }

    fn place(self, key: SortKey) -> usize {
        1 + self.0.entries.range_by_score(..self.0.rules.tier(key)).len()
    }

    fn row(self, member: Blob, key: SortKey, rank: usize, place: usize) -> Row {
        let (score, subscore) = (self.0.rules.score(key), self.0.rules.subscore(key));
        Row { member, score, subscore, rank, place }
    }
}
