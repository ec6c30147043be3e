//! A queue's verbs in any scope.

use super::state::{Layout, State};
use super::{DeadLetter, Job, JobOptions, QueueCounts, Retry};
use crate::joined::Joined;
use larder::{Blob, Result, Scope, ToBytes};
use std::time::Duration;

/// A [`Queue`](super::Queue) as a part of a transaction. Its methods mean and cost the same.
#[derive(Debug)]
#[must_use]
pub struct QueueWithin<'a, S: Scope> {
    pub(super) layout: &'a Layout,
    pub(super) scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "`Queue` documents them")]
impl<S: Scope> QueueWithin<'_, S> {
    /// Adds a job that is due at once, and returns its id.
    pub fn push(&self, payload: impl ToBytes) -> Result<Blob> {
        self.push_after(payload, Duration::ZERO)
    }

    /// Adds a job that is due after `delay`, and returns its id.
    pub fn push_after(&self, payload: impl ToBytes, delay: Duration) -> Result<Blob> {
        // It goes round again only if the random id is taken.
        loop {
            if let Some(id) = self.push_with(&payload, JobOptions::new().after(delay))? {
                return Ok(id);
            }
        }
    }

    /// Adds a job and returns its id, unless the queue has one with that id.
    pub fn push_with(&self, payload: impl ToBytes, options: JobOptions) -> Result<Option<Blob>> {
        let ((id, due), payload) = (options.resolve()?, payload.to_blob());
        Ok(self.step(|queue| queue.push(&id, &payload, due))?.then_some(id))
    }

    /// Claims the job that has been due for longest, if there is one.
    pub fn try_claim(&self) -> Result<Option<Job>> {
        self.step(|queue| queue.claim())
    }

    /// Removes a job that is done.
    pub fn complete(&self, job: &Job) -> Result<()> {
        self.step(|queue| queue.complete(job))
    }

    /// Gives back a job that has failed.
    pub fn retry(&self, job: &Job) -> Result<Retry> {
        self.step(|queue| queue.retry(job))
    }

    /// Makes a job a dead letter at once.
    pub fn bury(&self, job: &Job) -> Result<()> {
        self.step(|queue| queue.bury(job))
    }

    /// Starts a job's lease afresh.
    pub fn renew(&self, job: &Job) -> Result<()> {
        self.step(|queue| queue.renew(job))
    }

    /// Removes a job in any state, and returns whether it was there.
    pub fn cancel(&self, id: impl ToBytes) -> Result<bool> {
        let id = id.to_blob();
        self.step(|queue| queue.cancel(&id))
    }

    /// The `count` oldest dead letters.
    pub fn dead_letters(&self, count: usize) -> Result<Vec<DeadLetter>> {
        self.step(|queue| queue.dead_letters(count))
    }

    /// Makes a dead letter due again, and returns whether it was one.
    pub fn revive(&self, id: impl ToBytes) -> Result<bool> {
        let id = id.to_blob();
        self.step(|queue| queue.revive(&id))
    }

    /// How many jobs are in each state.
    pub fn counts(&self) -> Result<QueueCounts> {
        self.step(|queue| queue.counts())
    }

    fn step<R>(&self, step: impl Fn(State<'_, '_>) -> Result<R>) -> Result<R> {
        self.scope.transact(|tx| step(self.layout.open(tx)?))
    }
}
