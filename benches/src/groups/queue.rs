//! How the cost of a delayed job grows with the queue.

use super::Group;
use anyhow::{Result, ensure};
use larder::{ManualClock, Store};
use larder_benches::runner::{Bench, Sample};
use larder_patterns::Queue;
use std::time::{Duration, Instant};

pub const GROUP: Group = Group {
    name: "queue",
    about: "The whole life of a delayed job, in a long queue and a short one",
    run,
    jobs: &[],
};

const LONGEST_DELAY_MILLIS: u64 = 3_600_000;

fn run(bench: &mut Bench) -> Result<()> {
    bench
        .row("push, claim and complete, 1,000,000 delayed jobs", |round| drain(1_000_000, round))
        .baseline("a queue of 100,000", 0.5, |round| drain(100_000, round))
        .run(3)
}

/// Each job's payload is its delay, by which they must come out.
fn drain(jobs: u32, seed: u64) -> Result<Sample> {
    let (clock, mut rng) = (ManualClock::new(), fastrand::Rng::with_seed(seed));
    let store = Store::builder().clock(clock.clone()).build();
    let (queue, start) = (Queue::builder(&store, "jobs").build(), Instant::now());
    for _ in 0..jobs {
        let delay = rng.u64(..LONGEST_DELAY_MILLIS);
        queue.push_after(delay, Duration::from_millis(delay))?;
    }
    clock.advance(Duration::from_millis(LONGEST_DELAY_MILLIS));
    let (mut done, mut last_delay) = (0, 0_u64);
    while let Some(job) = queue.try_claim()? {
        let delay = job.payload_as()?;
        ensure!(delay >= last_delay, "a job came out of order");
        (done, last_delay) = (done + 1, delay);
        queue.complete(&job)?;
    }
    ensure!(done == jobs && store.is_empty(), "{done} of {jobs} jobs were done");
    Ok(Sample { cost: start.elapsed().as_nanos() as f64 / f64::from(jobs), answer: 0 })
}
