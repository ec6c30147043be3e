//! A leaderboard's verbs in any scope.

use super::{Edition, Layout, Leader, Period, PeriodBoard, Seasons};
use crate::joined::Joined;
use larder::{Blob, Board, Result, Retention, Scope, ToBytes, Txn};

/// A [`Leaderboard`](super::Leaderboard) as a part of a transaction. Its methods mean and cost the
/// same.
#[derive(Debug)]
#[must_use]
pub struct LeaderboardWithin<'a, S: Scope> {
    pub(super) layout: &'a Layout,
    pub(super) scope: Joined<'a, S>,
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
        let (Layout { namespace, schedule, leader, settings }, member) =
            (self.layout, member.to_blob());
        self.scope.transact(|tx| {
            settings.check(tx)?;
            let (mut was_there, mut is_any_left) = (false, false);
            let (today, season) =
                (schedule.today(namespace, tx.now())?, self.layout.current_season(tx)?);
            for edition in today.editions.iter().chain(&season) {
                let board = board(tx, &edition.key, *leader);
                was_there |= board.remove(&member)?;
                is_any_left |= board.exists()?;
            }
            if was_there && !is_any_left && season.is_none() {
                // The boards of earlier periods are gone by the time that today's would be.
                match today.editions.iter().filter_map(|edition| edition.deadline).max() {
                    Some(deadline) => tx.key(settings.key()).expire(deadline)?,
                    None => tx.key(settings.key()).delete()?,
                };
            }
            Ok(was_there)
        })
    }

    /// The board that `period` has now.
    pub fn current(&self, period: Period) -> Result<PeriodBoard<'a, S>> {
        self.previous(period, 0)
    }

    /// The board of `back` periods ago.
    pub fn previous(&self, period: Period, back: u32) -> Result<PeriodBoard<'a, S>> {
        let Layout { namespace, schedule, settings, .. } = self.layout;
        if period == Period::Season {
            let seasons = self.layout.checked_seasons(self.scope.reach()?)?;
            return self.open(seasons.edition(namespace, seasons.back(back)?)?);
        }
        let scope = self.scope.reach()?;
        settings.check(scope)?;
        self.open(schedule.edition(namespace, period, scope.now(), back)?)
    }

    /// The number of the season that takes scores now.
    pub fn season_number(&self) -> Result<u64> {
        Ok(self.layout.checked_seasons(self.scope.reach()?)?.current())
    }

    /// The board of season `number`.
    pub fn season(&self, number: u64) -> Result<PeriodBoard<'a, S>> {
        let seasons = self.layout.checked_seasons(self.scope.reach()?)?;
        self.open(seasons.edition(&self.layout.namespace, number)?)
    }

    /// Ends season `number` and begins the next. Returns `false` if it had ended already.
    pub fn end_season(&self, number: u64) -> Result<bool> {
        let Layout { namespace, schedule, .. } = self.layout;
        self.scope.transact(|tx| {
            let seasons = self.layout.checked_seasons(tx)?;
            let Some(end) = seasons.end(number, schedule.keep_seasons()?)? else {
                return Ok(false);
            };
            for number in end.dropped {
                tx.key(seasons.edition(namespace, number)?.key).delete()?;
            }
            // If it were evicted, scores would go to the first season again.
            tx.string(Seasons::key(namespace)).set_with(end.next, Retention::Pinned)?;
            Ok(true)
        })
    }

    fn open(&self, edition: Edition) -> Result<PeriodBoard<'a, S>> {
        let board = board(self.scope.reach()?, &edition.key, self.layout.leader);
        Ok(PeriodBoard { board, label: edition.label })
    }

    /// Applies `change` to each current board, and returns whether it said that it changed any.
    fn write(
        &self,
        member: impl ToBytes,
        change: impl Fn(&Board<'_, Txn<'_>>, &Blob) -> Result<bool>,
    ) -> Result<bool> {
        let (Layout { namespace, schedule, leader, settings }, member) =
            (self.layout, member.to_blob());
        self.scope.transact(|tx| {
            let (today, mut changed) = (schedule.today(namespace, tx.now())?, false);
            settings.keep_until(tx, today.last_deadline())?;
            for edition in today.editions.iter().chain(&self.layout.current_season(tx)?) {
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

impl Layout {
    fn seasons(&self, scope: &impl Scope) -> Result<Seasons> {
        Seasons::parse(scope.string(Seasons::key(&self.namespace)).get()?.as_ref())
    }

    /// For a call that needs seasons, and has not yet compared the settings.
    fn checked_seasons(&self, scope: &impl Scope) -> Result<Seasons> {
        self.schedule.keep_seasons()?;
        self.settings.check(scope)?;
        self.seasons(scope)
    }

    /// Reading it in the write's transaction puts that write before or after a season's end.
    fn current_season(&self, tx: &Txn<'_>) -> Result<Option<Edition>> {
        if !self.schedule.has_seasons() {
            return Ok(None);
        }
        Ok(Some(Edition::of_season(&self.namespace, self.seasons(tx)?.current())))
    }
}

fn board<'a, S: Scope>(scope: &'a S, key: &Blob, leader: Leader) -> Board<'a, S> {
    match leader {
        Leader::Highest => scope.board(key).highest_first(),
        Leader::Lowest => scope.board(key).lowest_first(),
    }
}
