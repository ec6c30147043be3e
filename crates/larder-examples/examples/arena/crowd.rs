//! Runs an operation for many players at once, shows its progress and keeps its speed.

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;
use std::fmt;
use std::time::{Duration, Instant};

/// Operations between updates of the progress bar, which all threads share.
const BATCH: usize = 1_024;

#[derive(Default)]
pub(crate) struct Crowd {
    tallies: Vec<Tally>,
}

struct Tally {
    work: &'static str,
    operations: usize,
    time: Duration,
}

impl Crowd {
    /// Calls `operation` on every item, from all cores, and returns the replies in order.
    pub(crate) fn each<T: Sync, R: Send>(
        &mut self,
        work: &'static str,
        items: &[T],
        operation: impl Fn(&T) -> larder::Result<R> + Sync,
    ) -> anyhow::Result<Vec<R>> {
        let progress = ProgressBar::new(items.len() as u64)
            .with_style(ProgressStyle::with_template("  {msg} {wide_bar} {percent:>3}%")?)
            .with_message(work)
            .with_finish(ProgressFinish::AndClear);
        let start = Instant::now();
        let batches = items.par_chunks(BATCH).map(|batch| {
            progress.inc(batch.len() as u64);
            batch.iter().map(&operation).collect()
        });
        let replies: Vec<Vec<R>> = batches.collect::<larder::Result<_>>()?;
        let (operations, time) = (items.len(), start.elapsed());

        match self.tallies.iter_mut().find(|tally| tally.work == work) {
            Some(tally) => {
                tally.operations += operations;
                tally.time += time;
            }
            None => self.tallies.push(Tally { work, operations, time }),
        }
        Ok(replies.into_iter().flatten().collect())
    }
}

impl fmt::Display for Crowd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = Tally {
            work: "the whole day",
            operations: self.tallies.iter().map(|tally| tally.operations).sum(),
            time: self.tallies.iter().map(|tally| tally.time).sum(),
        };
        writeln!(f, "{:<24}{:>12}{:>10}{:>14}", "Work", "operations", "seconds", "a second")?;
        for &Tally { work, operations, time } in self.tallies.iter().chain([&total]) {
            let seconds = time.as_secs_f64();
            let rate = HumanCount((operations as f64 / seconds) as u64).to_string();
            let operations = HumanCount(operations as u64).to_string();
            writeln!(f, "{work:<24}{operations:>12}{seconds:>10.2}{rate:>14}")?;
        }
        Ok(())
    }
}
