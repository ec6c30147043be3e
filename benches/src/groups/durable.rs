//! Writes with a log. Files go in the system's temporary directory, which `TMPDIR` can move.

use super::Group;
use crate::sides::kevy_with_log;
use crate::sides::strings::{Strings, time_sets};
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample};
use larder_benches::workload::{random_names, value};
use larder_persist::{Durability, Durable};
use std::cell::LazyCell;
use tempfile::TempDir;

pub const GROUP: Group = Group {
    name: "durable",
    about: "`set` with a log. A turn at `EverySecond` is 2,000,000 sets, so that snapshots count",
    run,
    jobs: &[],
};

const KEYS: u64 = 1_000_000;
/// Enough for the log to pass 64 MiB, so that every turn pays for a snapshot or a rewrite.
const SETS_A_TURN: usize = 2_000_000;
const SYNCED_SETS_A_THREAD: usize = 300;
const MANY_THREADS: usize = 32;

fn run(bench: &mut Bench) -> Result<()> {
    let dirs = [TempDir::new()?, TempDir::new()?, TempDir::new()?];
    let db = Durable::open(&dirs[0])?;
    let logged = LazyCell::new(|| db.store().clone().filled(KEYS));
    let in_memory = LazyCell::new(|| Store::new().filled(KEYS));
    let kevy = LazyCell::new(|| kevy_with_log(dirs[1].path()).filled(KEYS));
    let keys = |round| random_names(SETS_A_TURN, KEYS, round);
    for (threads, work) in [(1, "1 thread"), (2, "2 threads")] {
        bench
            .row(format!("set at EverySecond, 1,000,000 keys, {work}"), |round| {
                time_sets(&*logged, threads, &keys(round), &value(!round))
            })
            .baseline("Larder in memory", 0.4, |round| {
                time_sets(&*in_memory, threads, &keys(round), &value(!round))
            })
            .peer("kevy-embedded with its log", 1.5, |round| {
                time_sets(&*kevy, threads, &keys(round), &value(!round))
            })
            .run(3)?;
    }

    let db = Durable::builder().durability(Durability::EveryWrite).open(&dirs[2])?;
    let synced = |threads, round| {
        let keys = random_names(SYNCED_SETS_A_THREAD * threads, KEYS, round);
        let writes = time_sets(db.store(), threads, &keys, &value(!round))?;
        Ok(Sample { answer: Strings::get(db.store(), &keys[0]), ..writes })
    };
    bench
        .row("set at EveryWrite, 32 threads", |round| synced(MANY_THREADS, round))
        .baseline("Larder on one thread", 8.0, |round| synced(1, round))
        .run(5)
}
