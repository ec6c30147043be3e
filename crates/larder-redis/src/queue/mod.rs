//! Jobs that workers on many machines claim under a lease.

mod claim;

use crate::timepiece::Timepiece;
use crate::{Command, Remote, Result, Script, Wait};
use claim::Found;
use larder::{Blob, Timestamp, ToBytes};
use larder_patterns::calendar::whole_millis;
use larder_patterns::namespace::Namespace;
use larder_patterns::{
    DeadLetter, Job, JobOptions, QueueBuilder, QueueCounts, QueueSettings, Retry,
};
use std::sync::Arc;
use std::time::Duration;

static STEPS: Script = script!("queue", "whole", "clock");

/// In the order in which the script takes them.
const KEY_PARTS: [&str; 7] =
    ["payloads", "attempts", "arrivals", "counter", "waiting", "claimed", "dead"];

/// A [`larder_patterns::Queue`] in Redis, for producers and workers on any machine.
///
/// Each call is one script, on the server's clock, and takes O(log n) time for n jobs unless it says
/// otherwise. A job may run more than once.
///
/// # Errors
/// Every method fails as [`Remote::run`] does, and with [`InvalidArgument`] if a setting is bad.
/// Those that take a [`Job`] fail with [`LeaseLost`], and change nothing, if its lease has run out
/// or it has been completed, retried, buried or cancelled.
///
/// [`InvalidArgument`]: crate::ErrorKind::InvalidArgument
/// [`LeaseLost`]: crate::ErrorKind::LeaseLost
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let mail = larder_redis::Queue::builder(&remote, "mail").max_attempts(3).build();
/// mail.push("welcome ann").await?;
/// let job = mail.claim().await?;
/// assert_eq!(job.payload(), "welcome ann");
/// mail.complete(&job).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Queue {
    remote: Remote,
    layout: Arc<Layout>,
}

#[derive(Debug)]
struct Layout {
    /// Also the channel on which workers hear of an earlier job.
    namespace: Namespace,
    keys: [Blob; KEY_PARTS.len()],
    settings: larder::Result<QueueSettings>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Queue {
    /// Sets up the queue called `name`. Queues of one name on one server share their jobs.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> QueueBuilder<Self> {
        let (remote, namespace) = (remote.clone(), Namespace::in_one_slot("queue", name));
        let keys = KEY_PARTS.map(|part| (&namespace, part).to_blob());
        QueueBuilder::new(move |settings| Self {
            remote,
            layout: Arc::new(Layout { namespace, keys, settings }),
        })
    }

    /// Adds a job that is due at once, and returns its id, which is random.
    pub async fn push(&self, payload: impl ToBytes) -> Result<Blob> {
        self.push_after(payload, Duration::ZERO).await
    }

    /// Adds a job that is due after `delay`, and returns its id, which is random.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a delay over 1,000 years.
    pub async fn push_after(&self, payload: impl ToBytes, delay: Duration) -> Result<Blob> {
        let payload = payload.to_blob();
        // It goes round again only if the random id is taken.
        loop {
            if let Some(id) = self.push_with(&payload, JobOptions::new().after(delay)).await? {
                return Ok(id);
            }
        }
    }

    /// Adds a job and returns its id. If the queue has one with that id, it stays as it is, and
    /// this gives `None`. So a push with an id can be repeated when its fate is unknown.
    pub async fn push_with(
        &self,
        payload: impl ToBytes,
        options: JobOptions,
    ) -> Result<Option<Blob>> {
        let (id, due) = options.resolve()?;
        let call = self.step("push")?.arg(&id).arg(payload);
        let call = call.arg(whole_millis(due.delay)).arg(due.not_before.as_unix_millis());
        Ok(self.remote.run::<bool>(call).await?.then_some(id))
    }

    /// Waits until a job is due, and claims it.
    ///
    /// The waiter sleeps until the next job is due, or it hears of an earlier one. Which of several
    /// waiters gets a job is not defined. If the wait is dropped just as the server hands it a job,
    /// that job is put back with no attempt counted.
    pub fn claim(&self) -> Wait<Job> {
        Wait::new(Timepiece::of(&self.remote), self.clone(), claim::wait)
    }

    /// Claims the job that has been due for longest, if there is one.
    pub async fn try_claim(&self) -> Result<Option<Job>> {
        Ok(match claim::look(self).await? {
            Found::Job(job) => Some(job.deliver()),
            Found::Nothing { .. } => None,
        })
    }

    /// Removes a job that is done.
    #[doc(alias = "ack")]
    pub async fn complete(&self, job: &Job) -> Result<()> {
        self.under_lease("complete", job, None).await.map(drop)
    }

    /// Gives back a job that has failed. It is due again after its backoff, unless that was its
    /// last attempt.
    #[doc(alias = "nack", alias = "fail")]
    pub async fn retry(&self, job: &Job) -> Result<Retry> {
        let backoff = self.settings()?.backoff_after(job.attempt());
        let stage = self.under_lease("retry", job, Some(whole_millis(backoff))).await?;
        Ok(if stage == "dead" { Retry::Dead } else { Retry::After(backoff) })
    }

    /// Makes a job that can never succeed a dead letter at once.
    pub async fn bury(&self, job: &Job) -> Result<()> {
        self.under_lease("bury", job, None).await.map(drop)
    }

    /// Starts a job's lease afresh, for work that takes longer than one.
    #[doc(alias = "extend")]
    pub async fn renew(&self, job: &Job) -> Result<()> {
        let lease = whole_millis(self.settings()?.lease);
        self.under_lease("renew", job, Some(lease)).await.map(drop)
    }

    /// Removes a job, whether waiting, claimed or dead, and returns whether it was there.
    pub async fn cancel(&self, id: impl ToBytes) -> Result<bool> {
        self.remote.run(self.step("cancel")?.arg(id)).await
    }

    /// The `count` oldest dead letters, which stay until they are revived or cancelled. Takes
    /// O(log n + count) time.
    pub async fn dead_letters(&self, count: usize) -> Result<Vec<DeadLetter>> {
        let call = self.step("dead_letters")?.arg(i64::try_from(count).unwrap_or(i64::MAX));
        let letters: Vec<(Blob, Blob, u32, u64)> = self.remote.run(call.read_only()).await?;
        let letter = |(id, payload, attempts, death)| {
            DeadLetter::new(id, payload, attempts, Timestamp::from_unix_millis(death))
        };
        Ok(letters.into_iter().map(letter).collect())
    }

    /// Makes a dead letter due at once, with all its attempts, and returns whether it was one.
    pub async fn revive(&self, id: impl ToBytes) -> Result<bool> {
        self.remote.run(self.step("revive")?.arg(id)).await
    }

    /// How many jobs are in each state.
    pub async fn counts(&self) -> Result<QueueCounts> {
        let (waiting, claimed, dead) = self.remote.run(self.step("counts")?.read_only()).await?;
        Ok(QueueCounts::of_stages([waiting, claimed, dead]))
    }

    fn settings(&self) -> Result<QueueSettings> {
        Ok(self.layout.settings.clone()?)
    }

    fn step(&self, name: &str) -> Result<Command> {
        self.settings()?;
        Ok(STEPS.call().keys(&self.layout.keys).arg(name).arg(&self.layout.namespace))
    }

    async fn under_lease(&self, step: &str, job: &Job, millis: Option<u64>) -> Result<Blob> {
        let call = self.step(step)?.arg(job.id()).arg(job.token()).args(millis);
        self.remote.run::<Option<Blob>>(call).await?.ok_or_else(|| job.lease_lost().into())
    }
}
