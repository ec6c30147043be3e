//! Claiming a job, at once or when one is due.

use super::Queue;
use crate::remote::Topic;
use crate::wait::Patience;
use crate::{Error, ErrorKind, Result};
use futures_util::FutureExt;
use larder::{Blob, Timestamp};
use larder_patterns::Job;
use larder_patterns::calendar::whole_millis;
use larder_patterns::token::random_token;
use std::time::Duration;

/// A message between the nodes of a cluster can be lost with no one told.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub(super) async fn wait(queue: Queue, patience: Patience) -> Result<Option<Job>> {
    // A busy worker finds a job at once, and is spared the subscription.
    if let Some(job) = queue.try_claim().await? {
        return Ok(Some(job));
    }
    let mut listener = queue.remote.listen([Topic::channel(&queue.layout.namespace)]).await?;
    loop {
        let asked = patience.clock.now();
        let idle = match look(&queue).await? {
            Found::Job(job) => return Ok(Some(job.deliver())),
            Found::Nothing { now, next_due } => next_due.duration_since(now).min(LONGEST_SLEEP),
        };
        let news = async {
            tokio::select! {
                notice = listener.next() => notice.map(drop),
                () = patience.clock.sleep_until(asked + idle) => Ok(()),
            }
        };
        if patience.during(news).await.transpose()?.is_none() {
            return queue.try_claim().await;
        }
        // One look answers all the notices so far.
        while listener.next().now_or_never().transpose()?.is_some() {}
    }
}

pub(super) enum Found {
    Job(Undelivered),
    Nothing { now: Timestamp, next_due: Timestamp },
}

/// Runs on a task of its own, which sees the answer even if the caller has gone.
pub(super) async fn look(queue: &Queue) -> Result<Found> {
    let (queue, token) = (queue.clone(), random_token());
    let settings = queue.settings()?;
    let call = queue.step("claim")?.arg(&token);
    let call = call.arg(whole_millis(settings.lease)).arg(settings.max_attempts);
    crate::remote::leave_process().await;
    let task = tokio::spawn(async move {
        let (now, due, job): (u64, Option<u64>, Option<(Blob, Blob, u32)>) =
            queue.remote.run(call).await?;
        let due = due.map_or(Timestamp::MAX, Timestamp::from_unix_millis);
        Ok(match job {
            None => Found::Nothing { now: Timestamp::from_unix_millis(now), next_due: due },
            Some((id, payload, attempt)) => {
                let job = Some(Job::new(id, payload, attempt, token));
                Found::Job(Undelivered { queue, job, due })
            }
        })
    });
    task.await.unwrap_or_else(|stopped| {
        Err(Error::new(ErrorKind::FateUnknown, "the claim was cut short").caused_by(stopped))
    })
}

/// A claimed job on its way to the caller. Dropping it puts the job back.
pub(super) struct Undelivered {
    queue: Queue,
    job: Option<Job>,
    due: Timestamp,
}

impl Undelivered {
    pub(super) fn deliver(mut self) -> Job {
        self.job.take().expect("a job is delivered once")
    }
}

impl Drop for Undelivered {
    fn drop(&mut self) {
        // If this cannot be done, the job comes back when its lease runs out.
        if let Some(job) = self.job.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (queue, due) = (self.queue.clone(), self.due.as_unix_millis());
            runtime.spawn(async move { queue.under_lease("unclaim", &job, Some(due)).await });
        }
    }
}
