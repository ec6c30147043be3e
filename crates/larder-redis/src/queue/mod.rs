//! Jobs that workers on many machines claim under a lease.

mod claim;

use crate::eviction::{self, Risk};
use crate::timer::Timer;
use crate::{Command, FromReply, Remote, Result, Script, Wait, naming};
use claim::Found;
use larder::{Blob, SteadyTime, Timestamp, ToBytes};
use larder_patterns::backend::QueueSettings;
use larder_patterns::calendar::whole_millis;
use larder_patterns::namespace::Namespace;
use larder_patterns::{DeadLetter, Job, JobOptions, QueueBuilder, QueueCounts, Retry};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

static STEPS: Script = script!("queue", "whole", "clock", "memory", "eviction");

/// Asking for the server's policy of eviction costs it about as much as a push.
const POLICY_TRUSTED_FOR: Duration = Duration::from_secs(1);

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
/// or it has been completed, retried, buried or cancelled. A push or a claim fails with
/// [`Unsupported`](crate::ErrorKind::Unsupported) if the server [may evict any key](Self::accept_eviction).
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
    clock: Timer,
    layout: Arc<Layout>,
    risk: Risk,
    /// When the server's policy of eviction was last found to be safe.
    checked_at: Arc<Mutex<Option<SteadyTime>>>,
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
        let (remote, namespace) = (remote.clone(), naming::in_one_slot(remote, "queue", name));
        let keys = KEY_PARTS.map(|part| (&namespace, part).to_blob());
        QueueBuilder::new(move |settings| Self {
            clock: Timer::of(&remote),
            remote,
            layout: Arc::new(Layout { namespace, keys, settings }),
            risk: Risk::Refused,
            checked_at: Arc::default(),
        })
    }

    /// Pushes and claims even on a server whose policy is `allkeys-*`, which is otherwise refused.
    /// When such a server is full it may evict the queue's keys, and so lose jobs.
    #[must_use]
    pub fn accept_eviction(self) -> Self {
        Self { risk: Risk::Accepted, ..self }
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
        let risk = self.risk_now();
        let call = self.step_at_risk("push", risk)?.arg(&id).arg(payload);
        let call = call.arg(whole_millis(due.delay)).arg(due.not_before.as_unix_millis());
        Ok(self.run_at_risk::<bool>(risk, call).await?.then_some(id))
    }

    /// Waits until a job is due, and claims it.
    ///
    /// The waiter sleeps until the next job is due, or it hears of an earlier one, and polls if the
    /// user may not subscribe. Which of several waiters gets a job is not defined. If the wait is dropped just as the server hands it a job,
    /// that job is put back with no attempt counted.
    pub fn claim(&self) -> Wait<Job> {
        Wait::new(self.clock.clone(), self.clone(), claim::wait)
    }

    /// Claims the job that has been due for longest, if there is one.
    pub async fn try_claim(&self) -> Result<Option<Job>> {
        Ok(match claim::look(self).await? {
            Found::Job(job) => Some(job.deliver()?),
            Found::Nothing { .. } => None,
        })
    }

    /// Removes a job that is done.
    #[doc(alias = "ack")]
    pub async fn complete(&self, job: &Job) -> Result<()> {
        self.end_lease("complete", job, None).await.map(drop)
    }

    /// Gives back a job that has failed. It is due again after its backoff, unless that was its
    /// last attempt.
    #[doc(alias = "nack", alias = "fail")]
    pub async fn retry(&self, job: &Job) -> Result<Retry> {
        let backoff = self.settings()?.backoff_after(job.attempt());
        let stage = self.end_lease("retry", job, Some(whole_millis(backoff))).await?;
        Ok(if stage == "dead" { Retry::Dead } else { Retry::After(backoff) })
    }

    /// Makes a job that can never succeed a dead letter at once.
    pub async fn bury(&self, job: &Job) -> Result<()> {
        self.end_lease("bury", job, None).await.map(drop)
    }

    /// Starts a job's lease afresh, for work that takes longer than one.
    #[doc(alias = "extend")]
    pub async fn renew(&self, job: &Job) -> Result<()> {
        let lease = self.settings()?.lease;
        self.under_lease("renew", job, Some(whole_millis(lease))).await?;
        self.remote.prolong_token(job.token(), lease);
        Ok(())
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
        /// How many jobs of a stage have reached their times, and how many have not.
        type Split = (usize, usize);
        let ((due, delayed), (lapsed, claimed), (dead, on_last_attempt)): (Split, Split, Split) =
            self.remote.run(self.step("counts")?.read_only()).await?;
        let mut counts = QueueCounts::default();
        counts.ready = due + lapsed;
        counts.delayed = delayed;
        counts.claimed = claimed + on_last_attempt;
        counts.dead = dead;
        Ok(counts)
    }

    fn settings(&self) -> Result<QueueSettings> {
        Ok(self.layout.settings.clone()?)
    }

    fn step(&self, name: &str) -> Result<Command> {
        self.step_at_risk(name, Risk::Accepted)
    }

    fn step_at_risk(&self, name: &str, risk: Risk) -> Result<Command> {
        self.settings()?;
        let call = STEPS.call().keys(&self.layout.keys).arg(name);
        Ok(call.arg(&self.layout.namespace).arg(risk.word()))
    }

    /// What the next push or claim is to do about eviction.
    fn risk_now(&self) -> Risk {
        let is_trusted =
            self.checked_at.lock().is_some_and(|at| self.clock.now() < at + POLICY_TRUSTED_FOR);
        if is_trusted { Risk::Accepted } else { self.risk }
    }

    async fn run_at_risk<T: FromReply>(&self, risk: Risk, call: Command) -> Result<T> {
        let answer = eviction::run(&self.remote, risk, call).await?;
        if risk == Risk::Refused {
            *self.checked_at.lock() = Some(self.clock.now());
        }
        Ok(answer)
    }

    async fn end_lease(&self, step: &str, job: &Job, millis: Option<u64>) -> Result<Blob> {
        let stage = self.under_lease(step, job, millis).await?;
        self.remote.disown_token(job.token());
        Ok(stage)
    }

    async fn under_lease(&self, step: &str, job: &Job, millis: Option<u64>) -> Result<Blob> {
        let call = self.step(step)?.arg(job.id()).arg(job.token()).args(millis);
        self.remote.run::<Option<Blob>>(call).await?.ok_or_else(|| job.lease_lost().into())
    }
}
