//! What a leaderboard is asked, and how it answers.

use crate::bytes::blobs;
use crate::slot::{Ranking, SortKey};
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
    /// What a player is shown: one more than the number of better results, as in 1, 1, 3.
    pub place: usize,
}

impl Row {
    /// A row of a board that is kept elsewhere, and has no subscores.
    #[doc(hidden)]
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
    /// A standing without a subscore. `place` is from 1 to `total`.
    #[doc(hidden)]
    pub fn new(score: i64, rank: usize, place: usize, total: usize) -> Self {
        let percentile = 100.0 * (total + 1 - place) as f64 / total as f64;
        Self { score, subscore: None, rank, place, total, percentile }
    }
}

/// A leaderboard as [`Board::read`](crate::Board::read) lends it, for several answers that agree.
///
/// Its methods mean and cost what those of [`Board`](crate::Board) do.
#[derive(Clone, Copy, Debug)]
pub struct BoardView<'a>(pub(super) &'a Ranking);

impl BoardView<'_> {
    /// How many members there are: at least one.
    #[expect(clippy::len_without_is_empty, reason = "an empty board is a missing key")]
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
        Some(Standing { subscore: rules.subscore(key), ..standing })
    }

    /// The best `count` members.
    pub fn top(self, count: usize) -> Vec<Row> {
        self.range(..count)
    }

    /// The members with these ranks.
    pub fn range(self, ranks: impl RangeBounds<usize>) -> Vec<Row> {
        let ranks = self.0.entries.range(ranks).ranks();
        let (mut rows, mut rank) = (Vec::with_capacity(ranks.len()), ranks.start.saturating_sub(1));
        // The member above the first tells whether that one is tied, which mostly spares a search.
        let mut tier_above = None;
        self.0.entries.range(rank..ranks.end).for_each_owned(|member, key| {
            if rank >= ranks.start {
                let is_tied = tier_above == Some(self.0.rules.tier(key));
                let place = match rows.last() {
                    _ if !is_tied => rank + 1,
                    Some(&Row { place, .. }) => place,
                    None => self.place(key),
                };
                rows.push(self.row(member, key, rank, place));
            }
            (tier_above, rank) = (Some(self.0.rules.tier(key)), rank + 1);
        });
        rows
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
        for tied in present.chunk_by(|above, below| tier(above.1) == tier(below.1)) {
            let place = rows.len() + 1;
            tied.iter().for_each(|&(member, key)| {
                rows.push(self.row(member.into(), key, rows.len(), place))
            });
        }
        rows
    }

    fn place(self, key: SortKey) -> usize {
        1 + self.0.entries.range_by_score(..self.0.rules.tier(key)).len()
    }

    #[inline(always)]
    fn row(self, member: Blob, key: SortKey, rank: usize, place: usize) -> Row {
        let (score, subscore) = (self.0.rules.score(key), self.0.rules.subscore(key));
        Row { member, score, subscore, rank, place }
    }
}
