//! Jobs that workers claim under a lease.

mod job;
mod settings;
mod stage;
mod state;
mod within;

pub use job::{DeadLetter, Due, Job, JobOptions, QueueCounts, Retry};
pub use settings::{QueueBuilder, QueueSettings};
pub use within::QueueWithin;

use crate::joined::Joined;
use crate::namespace::Namespace;
use larder::{Blob, Result, Scope, Store, ToBytes, Wait};
use state::{Layout, State};
use std::sync::Arc;
use std::time::Duration;

/// Jobs, due now or later, that workers claim under a lease and then complete or retry.
///
/// Jobs are handed out in order of their due times, and then of arrival. One whose lease runs out
/// is handed out again, so a job may run more than once. After its last attempt it stays as a dead
/// letter. Each call is atomic and, unless it says otherwise, takes O(log n) time for n jobs.
///
/// # Errors
/// Every method fails with [`InvalidArgument`] if a setting is bad, and passes on the store's
/// errors. Those that take a [`Job`] fail with [`LeaseLost`], and change nothing, if its lease has
/// run out or it has been completed, retried, buried or cancelled.
///
/// [`InvalidArgument`]: larder::ErrorKind::InvalidArgument
/// [`LeaseLost`]: larder::ErrorKind::LeaseLost
///
/// # Examples
/// ```
/// let mail = larder_patterns::Queue::builder(&larder::Store::new(), "mail").build();
/// mail.push("welcome ann")?;
/// let job = mail.claim().wait()?;
/// assert_eq!(job.payload(), "welcome ann");
/// mail.complete(&job)?;
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Queue {
    store: Store,
    layout: Arc<Layout>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Queue {
    /// Sets up the queue called `name`. Queues of one name on one store share their jobs.
    pub fn builder(store: &Store, name: impl ToBytes) -> QueueBuilder {
        let (store, namespace) = (store.clone(), Namespace::new("queue", name));
        QueueBuilder::new(move |settings| Self {
            store,
            layout: Arc::new(Layout::new(&namespace, settings)),
        })
    }

    /// The same queue, as a part of a transaction on its store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> QueueWithin<'a, S> {
        QueueWithin { layout: &self.layout, scope: Joined::new(scope, &self.store) }
    }

    /// Adds a job that is due at once, and returns its id, which is random.
    pub fn push(&self, payload: impl ToBytes) -> Result<Blob> {
        self.within(&self.store).push(payload)
    }

    /// Adds a job that is due after `delay`, and returns its id, which is random.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) for a delay over 1,000 years.
    pub fn push_after(&self, payload: impl ToBytes, delay: Duration) -> Result<Blob> {
        self.within(&self.store).push_after(payload, delay)
    }

    /// Adds a job and returns its id. If the queue has one with that id, it stays as it is, and
    /// this gives `None`.
    pub fn push_with(&self, payload: impl ToBytes, options: JobOptions) -> Result<Option<Blob>> {
        self.within(&self.store).push_with(payload, options)
    }

    /// Waits until a job is due, and claims it. Dropping the wait loses no job.
    ///
    /// Workers sleep until a job is due, and it wakes the one that has waited longest. A worker that
    /// is awake can take it first.
    pub fn claim(&self) -> Wait<Job> {
        let layout = Arc::clone(&self.layout);
        self.store.wait_for(move |tx| {
            // A worker that finds a job takes it whoever waits, so busy workers form no convoy.
            tx.join_line(layout.line());
            layout.open_for_worker(tx)?.claim()
        })
    }

    /// Claims the job that has been due for longest, if there is one.
    pub fn try_claim(&self) -> Result<Option<Job>> {
        self.workers_step(|queue| queue.claim())
    }

    /// Removes a job that is done.
    #[doc(alias = "ack")]
    pub fn complete(&self, job: &Job) -> Result<()> {
        self.within(&self.store).complete(job)
    }

    /// Gives back a job that has failed. It is due again after its backoff, unless that was its
    /// last attempt.
    #[doc(alias = "nack", alias = "fail")]
    pub fn retry(&self, job: &Job) -> Result<Retry> {
        self.workers_step(|queue| queue.retry(job))
    }

    /// Makes a job that can never succeed a dead letter at once.
    pub fn bury(&self, job: &Job) -> Result<()> {
        self.workers_step(|queue| queue.bury(job))
    }

    /// Starts a job's lease afresh, for work that takes longer than one.
    #[doc(alias = "extend")]
    pub fn renew(&self, job: &Job) -> Result<()> {
        self.workers_step(|queue| queue.renew(job))
    }

    /// Removes a job, whether waiting, claimed or dead, and returns whether it was there.
    pub fn cancel(&self, id: impl ToBytes) -> Result<bool> {
        self.within(&self.store).cancel(id)
    }

    /// The `count` oldest dead letters, which stay until they are revived or cancelled. Takes
    /// O(log n + count) time.
    pub fn dead_letters(&self, count: usize) -> Result<Vec<DeadLetter>> {
        self.within(&self.store).dead_letters(count)
    }

    /// Makes a dead letter due at once, with all its attempts, and returns whether it was one.
    pub fn revive(&self, id: impl ToBytes) -> Result<bool> {
        self.within(&self.store).revive(id)
    }

    /// How many jobs are in each state. Takes O(log² n) time.
    pub fn counts(&self) -> Result<QueueCounts> {
        self.within(&self.store).counts()
    }

    fn workers_step<R>(&self, step: impl Fn(State<'_, '_>) -> Result<R>) -> Result<R> {
        self.store.transact(|tx| step(self.layout.open_for_worker(tx)?))
    }
}
