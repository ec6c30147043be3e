//! Claiming a job, at once or when one is due.

use super::Queue;
use crate::remote::Topic;
use crate::wait::WaitLimit;
use crate::wakeup::Wakeup;
use crate::{Error, ErrorKind, Remote, Result};
use larder::Blob;
use larder_patterns::Job;
use larder_patterns::calendar::whole_millis;
use larder_patterns::token::random_token;
use std::time::Duration;

pub(super) async fn wait(queue: Queue, patience: WaitLimit) -> Result<Option<Job>> {
    // A busy worker finds a job at once, and is spared the subscription.
    if let Some(job) = queue.try_claim().await? {
        return Ok(Some(job));
    }
    let mut wakeup = Wakeup::on(&queue.remote, Topic::channel(&queue.layout.namespace)).await?;
    loop {
        let asked = patience.clock.now();
        let idle = match look(&queue).await? {
            Found::Job(job) => return job.deliver().map(Some),
            Found::Nothing { until_due } => until_due,
        };
        let news = async {
            tokio::select! {
                notice = wakeup.next() => notice,
                () = patience.clock.sleep_until(asked + idle) => Ok(()),
            }
        };
        if patience.during(news).await.transpose()?.is_none() {
            return queue.try_claim().await;
        }
        // One look answers all the notices so far.
        wakeup.clear()?;
    }
}

pub(super) enum Found {
    Job(Undelivered),
    Nothing { until_due: Duration },
}

/// Runs on a task of its own, which sees the answer even if the caller has gone.
pub(super) async fn look(queue: &Queue) -> Result<Found> {
    let (queue, token) = (queue.clone(), random_token());
    let settings = queue.settings()?;
    let risk = queue.risk_now();
    let call = queue.step_at_risk("claim", risk)?.arg(&token);
    let call = call.arg(whole_millis(settings.lease)).arg(settings.max_attempts);
    crate::remote::leave_process().await;
    let remote = queue.remote.clone();
    let claim = remote.as_duty(async move {
        let (now, due, job): (u64, Option<u64>, Option<(Blob, Blob, u32)>) =
            queue.run_at_risk(risk, call).await?;
        let due = due.unwrap_or(u64::MAX);
        Ok(match job {
            None => Found::Nothing { until_due: Duration::from_millis(due.saturating_sub(now)) },
            Some((id, payload, attempt)) => {
                let unclaim = queue.step("unclaim")?.arg(&id).arg(&token).arg(due);
                queue.remote.hold_token(&token, settings.lease, unclaim);
                let job = Some(Job::new(id, payload, attempt, token));
                Found::Job(Undelivered { remote: queue.remote, job })
            }
        })
    });
    remote.check_open()?;
    tokio::spawn(claim).await.unwrap_or_else(|stopped| {
        Err(Error::new(ErrorKind::FateUnknown, "the claim was cut short").caused_by(stopped))
    })
}

/// A claimed job on its way to the caller. Dropping it puts the job back.
pub(super) struct Undelivered {
    remote: Remote,
    job: Option<Job>,
}

impl Undelivered {
    pub(super) fn deliver(mut self) -> Result<Job> {
        self.remote.check_open()?;
        Ok(self.job.take().expect("a job is delivered once"))
    }
}

impl Drop for Undelivered {
    fn drop(&mut self) {
        // If this cannot be done, the job comes back when its lease runs out.
        self.job.iter().for_each(|job| self.remote.give_back_token(job.token()));
    }
}
