//! The jobs in one stage of their life, in order of a time and then of arrival.

use larder::{Blob, Board, Result, Scope, SteadyTime};

pub(super) struct Stage<'a, S: Scope> {
    board: Board<'a, S>,
    /// How far its scores are ahead of steady time.
    offset_millis: i64,
}

impl<'a, S: Scope> Stage<'a, S> {
    pub(super) fn new(scope: &'a S, key: &Blob) -> Self {
        Self { board: scope.board(key).lowest_first(), offset_millis: 0 }
    }

    /// A stage whose scores are dates, so that they stay with those dates.
    pub(super) fn dated(scope: &'a S, key: &Blob) -> Self {
        let millis = [scope.now().as_unix_millis(), scope.steady_now().as_millis()];
        let [date, steady] = millis.map(u64::cast_signed);
        Self { offset_millis: date - steady, ..Self::new(scope, key) }
    }

    fn time_of_score(&self, score: i64) -> SteadyTime {
        SteadyTime::from_millis(score.saturating_sub(self.offset_millis).max(0).cast_unsigned())
    }

    pub(super) fn add(&self, id: &Blob, time: SteadyTime) -> Result<()> {
        if self.board.set(id, time.as_millis().cast_signed() + self.offset_millis)? {
            self.board.key().pin()?;
        }
        Ok(())
    }

    pub(super) fn remove(&self, id: &Blob) -> Result<bool> {
        let was_there = self.board.remove(id)?;
        // A board that is lowest first would keep its key.
        if was_there && self.board.is_empty()? {
            self.board.delete()?;
        }
        Ok(was_there)
    }

    pub(super) fn time_of(&self, id: &Blob) -> Result<Option<SteadyTime>> {
        Ok(self.board.score(id)?.map(|score| self.time_of_score(score)))
    }

    /// The first `count` jobs.
    pub(super) fn first(&self, count: usize) -> Result<impl Iterator<Item = (Blob, SteadyTime)>> {
        Ok(self
            .board
            .top(count)?
            .into_iter()
            .map(|row| (row.member, self.time_of_score(row.score))))
    }

    /// How many jobs' times have come by `now`, and how many have not.
    pub(super) fn split_at(&self, now: SteadyTime) -> Result<(usize, usize)> {
        let split = self.board.read(|board| {
            let (mut come, mut to_come) = (0, board.len());
            while come < to_come {
                let middle = come.midpoint(to_come);
                if self.time_of_score(board.range(middle..=middle)[0].score) <= now {
                    come = middle + 1;
                } else {
                    to_come = middle;
                }
            }
            (come, board.len() - come)
        })?;
        Ok(split.unwrap_or_default())
    }
}
