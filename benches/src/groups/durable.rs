//! Writes with a log. Files go in the system's temporary directory, which `TMPDIR` can move.

use super::Group;
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample};
use larder_benches::workload::{Name, checksum, name, random_names, value};
use larder_persist::{Durability, Durable};
use std::cell::LazyCell;
use std::time::Instant;
use tempfile::TempDir;

pub const GROUP: Group = Group {
    name: "durable",
    about: "sets with a log, synced every second and at every write",
    run,
    jobs: &[],
};

const KEYS: u64 = 1_000_000;
/// Enough for the log to pass 64 MiB, so that every turn pays for a snapshot or a rewrite.
const SETS_A_TURN: usize = 2_000_000;
const SYNCED_SETS_A_THREAD: usize = 300;
const MANY_THREADS: usize = 32;

trait Map: Sync + Sized {
    fn set(&self, key: &[u8], value: &[u8]);
    fn get(&self, key: &[u8]) -> u64;

    fn filled(self) -> Self {
        (0..KEYS).for_each(|id| self.set(&name(id), &value(id)));
        self
    }

    /// The wall time a set, when `threads` share them. The answer is what a last write reads as.
    fn time(&self, keys: &[Name], threads: usize, round: u64) -> Result<Sample> {
        let (start, value) = (Instant::now(), value(round));
        std::thread::scope(|scope| {
            for share in keys.chunks(keys.len() / threads) {
                scope.spawn(|| share.iter().for_each(|key| self.set(key, &value)));
            }
        });
        let cost = start.elapsed().as_nanos() as f64 / keys.len() as f64;
        Ok(Sample { cost, answer: self.get(&keys[keys.len() - 1]) })
    }
}

impl Map for Store {
    fn set(&self, key: &[u8], value: &[u8]) {
        self.string(key).set(value).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&self.string(key).get().unwrap().unwrap())
    }
}

impl Map for kevy_embedded::Store {
    fn set(&self, key: &[u8], value: &[u8]) {
        Self::set(self, key, value).unwrap();
    }

    fn get(&self, key: &[u8]) -> u64 {
        checksum(&Self::get(self, key).unwrap().unwrap())
    }
}

fn run(bench: &mut Bench) -> Result<()> {
    let dirs = [TempDir::new()?, TempDir::new()?, TempDir::new()?];
    let db = Durable::open(&dirs[0])?;
    let logged = LazyCell::new(|| db.store().clone().filled());
    let in_memory = LazyCell::new(|| Store::new().filled());
    let kevy = LazyCell::new(|| {
        let config = kevy_embedded::Config::default().with_shards(64).with_persist(dirs[1].path());
        kevy_embedded::Store::open(config).unwrap().filled()
    });
    let keys = |round| random_names(SETS_A_TURN, KEYS, round);
    for (threads, work) in [(1, "1 thread"), (2, "2 threads")] {
        bench
            .row(format!("set at EverySecond, 1,000,000 keys, {work}"), |round| {
                logged.time(&keys(round), threads, round)
            })
            .peer("Larder in memory", 0.5, |round| in_memory.time(&keys(round), threads, round))
            .peer("kevy-embedded with its log", 1.5, |round| {
                Map::time(&*kevy, &keys(round), threads, round)
            })
            .run(3)?;
    }

    let db = Durable::builder().durability(Durability::EveryWrite).open(&dirs[2])?;
    let synced = |threads, round| {
        db.store().time(&random_names(SYNCED_SETS_A_THREAD * threads, KEYS, round), threads, round)
    };
    bench
        .row("set at EveryWrite, 32 threads", |round| synced(MANY_THREADS, round))
        .peer("Larder on one thread", 8.0, |round| synced(1, round))
        .run(5)
}
