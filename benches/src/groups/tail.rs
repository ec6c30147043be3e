use super::Group;
use crate::sides::strings::{Dash, QuickCache, Strings};
use crate::sides::{PEER_STRIPES, kevy, kevy_with_log};
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample};
use larder_benches::workload::{any_len, name, value};
use larder_persist::Durable;
use std::cell::LazyCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const GROUP: Group = Group {
    name: "tail",
    about: "The 99.99th percentile of 1,000,000 writes",
    run: |bench| [growing, expiring, snapshotting].iter().try_for_each(|row| row(bench)),
    jobs: &[],
};

const WRITES: u64 = 1_000_000;
const TTL: Duration = Duration::from_millis(100);
const ROUNDS: usize = 5;

/// Times `write` of each of the first names, with its number.
fn percentile(mut write: impl FnMut(u64, &[u8], &[u8])) -> f64 {
    let mut times = Vec::from_iter((0..WRITES).map(|id| {
        let (key, value, start) = (name(id), value(id), Instant::now());
        write(id, any_len(&key), any_len(&value));
        start.elapsed()
    }));
    times.select_nth_unstable((WRITES - WRITES / 10_000) as usize).1.as_nanos() as f64
}

/// The answer is what the last key reads as.
fn turn<S: Strings>(map: &S, write: impl FnMut(u64, &[u8], &[u8])) -> Result<Sample> {
    Ok(Sample { cost: percentile(write), answer: map.get(&name(WRITES - 1)) })
}

fn set_each(map: &impl Strings) -> Result<Sample> {
    turn(map, |_, key, value| map.set(key, value))
}

fn growing(bench: &mut Bench) -> Result<()> {
    fn grow<S: Strings>(_round: u64) -> Result<Sample> {
        set_each(&S::open(WRITES as usize))
    }
    bench
        .row("while growing from empty", grow::<Store>)
        .peer("dashmap", 1.0, grow::<Dash>)
        .peer("quick_cache", 1.0, grow::<QuickCache>)
        .peer("yo-kv", 1.0, grow::<yo_kv::Db>)
        .peer("kevy-embedded", 1.0, grow::<kevy_embedded::Store>)
        .run(ROUNDS)
}

fn expiring(bench: &mut Bench) -> Result<()> {
    bench
        .row("while new keys expire after 100 ms", |_| {
            let store = Store::new();
            turn(&store, |_, key, value| store.string(key).set_with(value, TTL).unwrap())
        })
        .peer("yo-kv", 1.0, |_| {
            // It has no thread, so the writer moves its clock and reclaims, in small steps.
            let clock = yo_kv::Clock::system();
            let db = yo_kv::Db::with_clock(clock.clone(), PEER_STRIPES);
            turn(&db, |id, key, value| {
                let mut stripe = db.hold(key);
                stripe.psetex(key, TTL.as_millis() as i64, value).unwrap();
                if id % 16 == 0 {
                    clock.refresh();
                    stripe.expire_cycle(64);
                }
            })
        })
        .peer("kevy-embedded", 1.0, |_| {
            let store = kevy();
            turn(&store, |_, key, value| _ = store.set_with_ttl(key, value, TTL).unwrap())
        })
        .run(ROUNDS)
}

fn snapshotting(bench: &mut Bench) -> Result<()> {
    fn beside(map: &impl Strings, snapshot: impl Fn() + Sync) -> Result<Sample> {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    snapshot();
                }
            });
            let sample = set_each(map);
            is_done.store(true, Ordering::Relaxed);
            sample
        })
    }
    let dirs = [TempDir::new()?, TempDir::new()?];
    let db = Durable::open(&dirs[0])?;
    let store = LazyCell::new(|| db.store().clone().filled(WRITES));
    let kevy = LazyCell::new(|| kevy_with_log(dirs[1].path()).filled(WRITES));
    bench
        .row("while 1,000,000 keys are saved over and over", |_| {
            beside(&*store, || db.snapshot().unwrap())
        })
        .peer("kevy-embedded", 1.0, |_| {
            let kevy = &*kevy;
            beside(kevy, || assert!(kevy.save_snapshot().unwrap()))
        })
        .run(ROUNDS)
}
