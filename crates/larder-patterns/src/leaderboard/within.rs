//! A leaderboard's verbs in any scope.

use super::{Layout, Leader, Period, PeriodBoard};
use larder::{Blob, Board, Result, Scope, ToBytes, Txn};

/// A [`Leaderboard`](super::Leaderboard) as a part of a transaction. Its methods mean and cost the
/// same.
#[derive(Debug)]
#[must_use]
pub struct LeaderboardWithin<'a, S: Scope> {
    pub(super) layout: &'a Layout,
    pub(super) scope: &'a S,
}

#[expect(clippy::missing_errors_doc, reason = "`Leaderboard` documents them")]
impl<'a, S: Scope> LeaderboardWithin<'a, S> {
    /// Adds `delta` to the score of `member` on each current board.
    pub fn incr(&self, member: impl ToBytes, delta: i64) -> Result<()> {
        self.write(member, |board, member| board.incr(member, delta).map(|_| true)).map(drop)
    }

    /// Gives `member` this score on each current board where it has none as good, and returns
    /// whether there was one.
    pub fn submit(&self, member: impl ToBytes, score: i64) -> Result<bool> {
        self.write(member, |board, member| board.submit(member, score))
    }

    /// Gives `member` this score on each current board.
    pub fn set(&self, member: impl ToBytes, score: i64) -> Result<()> {
        self.write(member, |board, member| board.set(member, score).map(|_| true)).map(drop)
    }

    /// Removes `member` from each current board, and returns whether it was on any.
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.write(member, |board, member| board.remove(member))
    }

    /// The board that `period` has now.
    pub fn current(&self, period: Period) -> Result<PeriodBoard<'a, S>> {
        self.previous(period, 0)
    }

    /// The board of `back` periods ago.
    pub fn previous(&self, period: Period, back: u32) -> Result<PeriodBoard<'a, S>> {
        let Layout { namespace, schedule, leader } = self.layout;
        let edition = schedule.edition(namespace, period, self.scope.now(), back)?;
        Ok(PeriodBoard { board: board(self.scope, &edition.key, *leader), label: edition.label })
    }

    /// Applies `change` to each current board, and returns whether it said that it changed any.
    fn write(
        &self,
        member: impl ToBytes,
        change: impl Fn(&Board<'_, Txn<'_>>, &Blob) -> Result<bool>,
    ) -> Result<bool> {
        let (Layout { namespace, schedule, leader }, member) = (self.layout, member.to_blob());
        self.scope.transact(|tx| {
            let mut changed = false;
            for edition in &schedule.today(namespace, tx.now())?.editions {
                let board = board(tx, &edition.key, *leader);
                changed |= change(&board, &member)?;
                // Reading first keeps a record of the deadline out of the log at every score.
                if let Some(deadline) = edition.deadline
                    && board.key().deadline()? != Some(deadline)
                {
                    board.expire(deadline)?;
                }
            }
            Ok(changed)
        })
    }
}

fn board<'a, S: Scope>(scope: &'a S, key: &Blob, leader: Leader) -> Board<'a, S> {
    match leader {
        Leader::Highest => scope.board(key),
        Leader::Lowest => scope.board(key).lowest_first(),
    }
}
