use super::{Machines, Queue, go};
use crate::suite::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use futures_util::future::try_join_all;
use larder_patterns::{JobOptions, QueueCounts, Retry};
use larder_redis::ErrorKind;

pub(super) async fn check_all(machines: Machines<'_>, time: &Time) -> Result<()> {
    each_job_goes_to_one_of_the_waiting_workers(machines).await?;
    a_failing_job_is_retried_and_then_dead(machines, time).await?;
    a_job_is_pushed_once_and_can_be_cancelled(machines, time).await
}

async fn each_job_goes_to_one_of_the_waiting_workers(machines: Machines<'_>) -> Result<()> {
    let queues = machines.map(|machine| Queue::builder(machine, "mail").lease(LONG).build());
    let work = async |worker: usize| {
        let job = queues[worker % 2].claim().await?;
        go(queues[worker % 2].complete(&job)).await?;
        anyhow::Ok(job.payload_as::<usize>()?)
    };
    let produce = async {
        for number in 0..8 {
            go(queues[0].push(number)).await?;
        }
        Ok(())
    };
    let (mut done, ()) = tokio::try_join!(try_join_all((0..8).map(work)), produce)?;
    done.sort_unstable();
    assert_eq!(done, Vec::from_iter(0..8));
    assert_eq!(go(queues[1].counts()).await?, QueueCounts::default());
    Ok(())
}

async fn a_failing_job_is_retried_and_then_dead([a, b]: Machines<'_>, time: &Time) -> Result<()> {
    let queue = |machine, lease| {
        Queue::builder(machine, "flaky")
            .lease(lease)
            .max_attempts(3)
            .backoff(BRIEF / 10, LONG)
            .build()
    };
    let (hasty, patient) = (queue(a, BRIEF / 5), queue(b, LONG));
    let id = go(hasty.push_after("invoice", BRIEF / 5)).await?;
    let abandoned = time.during(hasty.claim()).await?;
    let second = time.during(patient.claim()).await?;
    assert_eq!((second.id(), second.attempt()), (&id, 2));
    assert_eq!(kind(go(hasty.complete(&abandoned)).await), ErrorKind::LeaseLost);
    go(patient.renew(&second)).await?;
    assert_eq!(go(patient.retry(&second)).await?, Retry::After(BRIEF / 5));

    let last = time.during(patient.claim()).await?;
    assert_eq!(go(patient.dead_letters(9)).await?, []);
    assert_eq!(go(patient.retry(&last)).await?, Retry::Dead);
    let letters = go(patient.dead_letters(9)).await?;
    assert!(matches!(&letters[..], [only] if only.payload == "invoice" && only.attempts == 3));
    assert!(go(patient.revive(&id)).await?);
    assert_eq!(patient.claim().await?.attempt(), 1);
    Ok(())
}

async fn a_job_is_pushed_once_and_can_be_cancelled(
    [a, b]: Machines<'_>,
    time: &Time,
) -> Result<()> {
    let [a, b] = [a, b].map(|machine| Queue::builder(machine, "unpaid").build());
    let order = || JobOptions::new().id(("order", 7)).after(LONG);
    assert_eq!(go(a.push_with("cancel it", order())).await?.unwrap(), "order:7");
    assert_eq!(go(b.push_with("again", order())).await?, None);
    assert_eq!(go(b.counts()).await?.delayed, 1);
    assert!(time.during(b.claim().timeout(BRIEF / 5)).await?.is_none());
    assert!(go(b.cancel(("order", 7))).await? && !go(a.cancel(("order", 7))).await?);
    Ok(())
}
