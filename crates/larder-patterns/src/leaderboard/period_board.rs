//! Reading the board of one period.

use larder::{Board, Result, Row, Scope, Standing, Store, ToBytes};
use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;

/// The leaders of a board, and where one member stands on it, at one instant.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TopAndStanding {
    /// The best members, best first.
    pub top: Vec<Row>,
    /// The member that was asked about, if it is on the board.
    pub standing: Option<Standing>,
}

/// The board of one day, week, month or season, or of all time.
///
/// It stays with that period after the next has begun, and is empty once it has expired. Each call
/// sees the board at one instant. Costs are for n members, of which a call returns k.
///
/// # Errors
/// Every method passes on the store's errors.
///
/// # Examples
/// ```
/// use larder_patterns::{Leaderboard, Period};
///
/// let arena = Leaderboard::builder(&larder::Store::new(), "arena").build()?;
/// arena.incr("ann", 5)?;
/// assert_eq!(arena.current(Period::AllTime)?.score("ann")?, Some(5));
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use]
pub struct PeriodBoard<'a, S: Scope = Store> {
    pub(super) board: Board<'a, S>,
    pub(super) label: Arc<str>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> PeriodBoard<'_, S> {
    /// The period's name: `2026-03-08`, `2026-W10`, `2026-03`, `season-4` or `all-time`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// How many members there are. Takes O(1) time.
    pub fn len(&self) -> Result<usize> {
        self.board.len()
    }

    /// Whether there are no members. Takes O(1) time.
    pub fn is_empty(&self) -> Result<bool> {
        self.board.is_empty()
    }

    /// The score of `member`. Takes O(1) time.
    pub fn score(&self, member: impl ToBytes) -> Result<Option<i64>> {
        self.board.score(member)
    }

    /// The score, rank, place and percentile of `member`. Takes O(log n) time.
    pub fn standing(&self, member: impl ToBytes) -> Result<Option<Standing>> {
        self.board.standing(member)
    }

    /// The best `count` members. Takes O(log n + k) time.
    pub fn top(&self, count: usize) -> Result<Vec<Row>> {
        self.board.top(count)
    }

    /// The best `count` members and the standing of `member`, which agree. Takes O(log n + k) time.
    pub fn top_and_standing(&self, count: usize, member: impl ToBytes) -> Result<TopAndStanding> {
        let member = member.to_blob();
        let both = self.board.read(|board| TopAndStanding {
            top: board.top(count),
            standing: board.standing(&member),
        })?;
        Ok(both.unwrap_or_default())
    }

    /// Page `index`, counted from 0, when a page has `rows` rows. Takes O(log n + k) time.
    pub fn page(&self, index: usize, rows: usize) -> Result<Vec<Row>> {
        self.board.page(index, rows)
    }

    /// How many members have one of these scores. Takes O(log n) time.
    pub fn count_by_score(&self, scores: impl RangeBounds<i64>) -> Result<usize> {
        self.board.count_by_score(scores)
    }

    /// The best `count` members of those with these scores. Takes O(log n + k) time.
    pub fn range_by_score(&self, scores: impl RangeBounds<i64>, count: usize) -> Result<Vec<Row>> {
        self.board.range_by_score(scores, count)
    }

    /// `member`, with up to `each_side` members above it and as many below; nothing if it is
    /// missing. Takes O(log n + k) time.
    pub fn around(&self, member: impl ToBytes, each_side: usize) -> Result<Vec<Row>> {
        self.board.around(member, each_side)
    }

    /// The board as it would be with only `members` on it, such as a player's friends. Takes
    /// O(k log k) time.
    pub fn among(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Row>> {
        self.board.among(members)
    }

    /// Removes `member` from this board alone, and returns whether it was there. Takes O(log n)
    /// time.
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.board.remove(member)
    }
}

impl<S: Scope> fmt::Debug for PeriodBoard<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PeriodBoard").field(&self.board).finish()
    }
}
