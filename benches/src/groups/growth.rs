//! Among millions of timed inserts, the longest is often one that the operating system interrupted.
//! So each side grows several times, with the same inputs and hash seeds, and every insert counts
//! with the shortest of its times. A rehash comes at the same insert in each run and stays; an
//! interruption does not. The plain maximum is reported too.

use super::Group;
use crate::sides::strings::{Dash, Strings};
use crate::sides::zsets::SortedSet;
use anyhow::{Result, ensure};
use dashmap::DashMap;
use larder::Store;
use larder_benches::child::Job;
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::{Bench, median};
use larder_benches::workload::{Name, any_len, checksum, name, scored_members, value};
use std::time::Instant;

pub const GROUP: Group = Group {
    name: "growth",
    about: "The longest insert while growing",
    run,
    jobs: &[DASHMAP, KEYS, MEMBERS],
};

const SIZE: u64 = 5_000_000;
const ROUNDS: usize = 2;
const SEED: u64 = 1;

const DASHMAP: Job = Job {
    name: "growth of dashmap",
    work: || grow_keys(Dash(DashMap::with_hasher(ahash::RandomState::with_seeds(SEED, 2, 3, 4)))),
};
const KEYS: Job = Job { name: "growth of keys", work: || grow_keys(seeded_store()) };
const MEMBERS: Job = Job { name: "growth of members", work: || grow_members(seeded_store()) };

fn run(bench: &mut Bench) -> Result<()> {
    let mut rows: Vec<_> = [("keys", KEYS), ("zset members", MEMBERS)]
        .map(|(what, job)| (format!("longest insert of 5,000,000 {what}"), Runs::of(job)))
        .into_iter()
        .filter(|(work, _)| bench.wants(work))
        .collect();
    if rows.is_empty() {
        return Ok(());
    }
    let mut dashmap = Runs::of(DASHMAP);
    for _ in 0..bench.rounds(ROUNDS) {
        dashmap.run_again()?;
        rows.iter_mut().try_for_each(|(_, larder)| larder.run_again())?;
    }
    for (work, larder) in rows {
        let compare = |work, longest: fn(&Runs) -> f64, target| Comparison {
            work,
            unit: Unit::Nanoseconds,
            larder_cost: longest(&larder),
            peer: "dashmap".into(),
            role: Role::Peer,
            peer_cost: longest(&dashmap),
            target,
        };
        bench.record(compare(work.clone(), Runs::longest_in_every_run, Some(30.0)));
        bench.record(compare(format!("{work}, with noise"), Runs::longest_with_noise, None));
    }
    Ok(())
}

/// What the runs of one job have shown so far, in nanoseconds.
struct Runs {
    job: Job,
    shortest_by_insert: Vec<u64>,
    longest_by_run: Vec<f64>,
}

impl Runs {
    fn of(job: Job) -> Self {
        Self { job, shortest_by_insert: vec![u64::MAX; SIZE as usize], longest_by_run: Vec::new() }
    }

    fn run_again(&mut self) -> Result<()> {
        let times = self.job.run_in_child()?;
        self.longest_by_run.push(longest(&times));
        for (shortest, time) in self.shortest_by_insert.iter_mut().zip(times) {
            *shortest = time.min(*shortest);
        }
        Ok(())
    }

    fn longest_in_every_run(&self) -> f64 {
        longest(&self.shortest_by_insert)
    }

    fn longest_with_noise(&self) -> f64 {
        median(self.longest_by_run.clone())
    }
}

fn longest(times: &[u64]) -> f64 {
    times.iter().copied().max().unwrap_or(0) as f64
}

fn seeded_store() -> Store {
    Store::builder().seed(SEED).build()
}

fn grow_keys(map: impl Strings) -> Result<Vec<u64>> {
    let times = time_each((0..SIZE).map(|id| (name(id), value(id))), |key, value| {
        map.set(any_len(key), any_len(&value));
    });
    let intact = (0..SIZE).step_by(100).all(|id| map.get(&name(id)) == checksum(&value(id)));
    ensure!(intact, "a value changed while the map grew");
    // The process is about to end, which frees it sooner.
    std::mem::forget(map);
    Ok(times)
}

fn grow_members(set: impl SortedSet) -> Result<Vec<u64>> {
    let times = time_each(scored_members(SIZE), |member, score| set.add(any_len(member), score));
    let (last, _) = scored_members(SIZE).max_by(|a, b| a.1.total_cmp(&b.1)).expect("SIZE > 0");
    ensure!(set.rank(&last) as u64 == SIZE - 1, "the highest score does not have the last rank");
    Ok(times)
}

fn time_each<T>(inputs: impl Iterator<Item = (Name, T)>, insert: impl Fn(&Name, T)) -> Vec<u64> {
    let mut times = Vec::with_capacity(SIZE as usize);
    for (name, content) in inputs {
        let start = Instant::now();
        insert(&name, content);
        times.push(start.elapsed().as_nanos() as u64);
    }
    times
}
