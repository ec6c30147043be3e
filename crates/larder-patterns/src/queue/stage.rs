//! The jobs in one stage of their life, in order of a time and then of arrival.

use larder::{Blob, Board, Result, Scope, Timestamp};

pub(super) struct Stage<'a, S: Scope>(Board<'a, S>);

impl<'a, S: Scope> Stage<'a, S> {
    pub(super) fn new(scope: &'a S, key: &Blob) -> Self {
        Self(scope.board(key).lowest_first())
    }

    pub(super) fn add(&self, id: &Blob, time: Timestamp) -> Result<()> {
        if self.0.set(id, time.as_unix_millis().cast_signed())? {
            self.0.key().pin()?;
        }
        Ok(())
    }

    pub(super) fn remove(&self, id: &Blob) -> Result<bool> {
        self.0.remove(id)
    }

    pub(super) fn time_of(&self, id: &Blob) -> Result<Option<Timestamp>> {
        Ok(self.0.score(id)?.map(time_of_score))
    }

    /// The first `count` jobs.
    pub(super) fn first(&self, count: usize) -> Result<impl Iterator<Item = (Blob, Timestamp)>> {
        Ok(self.0.top(count)?.into_iter().map(|row| (row.member, time_of_score(row.score))))
    }

    /// How many jobs' times have come by `now`, and how many have not.
    pub(super) fn split_at(&self, now: Timestamp) -> Result<(usize, usize)> {
        let split = self.0.read(|board| {
            let (mut come, mut to_come) = (0, board.len());
            while come < to_come {
                let middle = come.midpoint(to_come);
                if time_of_score(board.range(middle..=middle)[0].score) <= now {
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

fn time_of_score(score: i64) -> Timestamp {
    Timestamp::from_unix_millis(score.cast_unsigned())
}
