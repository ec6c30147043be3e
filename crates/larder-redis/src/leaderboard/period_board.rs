//! Reading the board of one period.

use super::{MAX_EXACT, explain, keys_of};
use crate::{Command, FromReply, Remote, Result, Script};
use larder::{Blob, Row, Standing, ToBytes};
use larder_patterns::{Edition, Leader, TopAndStanding};
use std::ops::{Bound, RangeBounds};

static STEPS: Script =
    script!("leaderboard/period_board", "whole", "migration", "leaderboard/board");

type RawRows = Vec<(Blob, i64, usize, usize)>;

/// The board of one day, week, month or season, or of all time, in Redis.
///
/// It stays with that period after the next has begun, and is empty once it has expired. Each call
/// is one script, and takes O(log n + k) time for n members, of which it returns k.
///
/// # Errors
/// Every method fails as [`Remote::run`] does.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// use larder_redis::{Leaderboard, Period};
///
/// let arena = Leaderboard::builder(&remote, "arena").build()?;
/// arena.incr("ann", 5).await?;
/// assert_eq!(arena.current(Period::AllTime).await?.score("ann").await?, Some(5));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PeriodBoard {
    pub(super) remote: Remote,
    pub(super) edition: Edition,
    pub(super) leader: Leader,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl PeriodBoard {
    /// The period's name: `2026-03-08`, `2026-W10`, `2026-03`, `season-4` or `all-time`.
    pub fn label(&self) -> &str {
        &self.edition.label
    }

    /// How many members there are.
    pub async fn len(&self) -> Result<usize> {
        self.read(self.step("len")).await
    }

    /// Whether there are no members.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// The score of `member`.
    pub async fn score(&self, member: impl ToBytes) -> Result<Option<i64>> {
        self.read(self.step("score").arg(member)).await
    }

    /// The score, rank, place and percentile of `member`.
    pub async fn standing(&self, member: impl ToBytes) -> Result<Option<Standing>> {
        Ok(self.top_and_standing(0, member).await?.standing)
    }

    /// The best `count` members.
    pub async fn top(&self, count: usize) -> Result<Vec<Row>> {
        self.page(0, count).await
    }

    /// The best `count` members and the standing of `member`, which agree.
    pub async fn top_and_standing(
        &self,
        count: usize,
        member: impl ToBytes,
    ) -> Result<TopAndStanding> {
        let (top, standing): (RawRows, Option<(i64, usize, usize, usize)>) =
            self.read(self.step("top_and_standing").arg(count).arg(member)).await?;
        let mut both = TopAndStanding::default();
        both.top = rows(top);
        both.standing =
            standing.map(|(score, rank, place, total)| Standing::new(score, rank, place, total));
        Ok(both)
    }

    /// Page `index`, counted from 0, when a page has `rows` rows.
    pub async fn page(&self, index: usize, rows: usize) -> Result<Vec<Row>> {
        let start = index.saturating_mul(rows);
        let call = self.step("range").arg(start).arg(start.saturating_add(rows));
        self.read(call).await.map(self::rows)
    }

    /// How many members have one of these scores.
    pub async fn count_by_score(&self, scores: impl RangeBounds<i64>) -> Result<usize> {
        self.read(self.step("count_by_score").args(limits(scores))).await
    }

    /// The best `count` members of those with these scores.
    pub async fn range_by_score(
        &self,
        scores: impl RangeBounds<i64>,
        count: usize,
    ) -> Result<Vec<Row>> {
        self.read(self.step("range_by_score").args(limits(scores)).arg(count)).await.map(rows)
    }

    /// `member`, with up to `each_side` members above it and as many below; nothing if it is
    /// missing.
    pub async fn around(&self, member: impl ToBytes, each_side: usize) -> Result<Vec<Row>> {
        self.read(self.step("around").arg(member).arg(each_side)).await.map(rows)
    }

    /// The board as it would be with only `members` on it, such as a player's friends. Takes
    /// O(k log n) time.
    pub async fn among(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Row>> {
        self.read(self.step("among").args(members)).await.map(rows)
    }

    /// Removes `member` from this board alone, and returns whether it was there.
    pub async fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.remote.run(self.step("remove").arg(member)).await
    }

    fn step(&self, name: &str) -> Command {
        STEPS.call().keys(keys_of(&self.edition)).arg(name).arg(self.leader.as_str())
    }

    async fn read<T: FromReply>(&self, call: Command) -> Result<T> {
        self.remote.run(call.read_only()).await.map_err(explain)
    }
}

/// The lowest and the highest of `scores`, which Redis must not round into the scores' range.
fn limits(scores: impl RangeBounds<i64>) -> [Blob; 2] {
    let limit = |bound: Bound<&i64>, inwards: i64| {
        let score = match bound {
            Bound::Included(&score) => score,
            Bound::Excluded(&score) => score.saturating_add(inwards),
            Bound::Unbounded => -inwards * i64::MAX,
        };
        match score {
            _ if score.unsigned_abs() <= MAX_EXACT => score.to_blob(),
            ..0 => "-inf".into(),
            _ => "+inf".into(),
        }
    };
    [limit(scores.start_bound(), 1), limit(scores.end_bound(), -1)]
}

fn rows(raw: RawRows) -> Vec<Row> {
    raw.into_iter()
        .map(|(member, score, rank, place)| Row::new(member, score, rank, place))
        .collect()
}
