//! Snapshots beside Redis's: loading one, its size, and what writers feel of taking one.

use super::Group;
use anyhow::{Result, ensure};
use fastrand::Rng;
use larder::Store;
use larder_benches::child::{Job, resident_bytes};
use larder_benches::redis_server::Redis;
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::{Bench, Sample, median};
use larder_benches::workload::{name, value};
use larder_persist::Durable;
use larder_test_servers::redis::{Cmd, cmd};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const REOPEN_GROUP: Group = Group {
    name: "reopen",
    about: "Loading a snapshot on all cores. Half the keys are strings, and a tenth each counters and small hashes, lists, sets and sorted sets. Redis's time is that of `DEBUG RELOAD NOSAVE` in a new server",
    run: reopen,
    jobs: &[],
};

pub const PAUSE_GROUP: Group = Group {
    name: "snapshot",
    about: "The longest `set` of a random key during a snapshot, beside Redis's `latest_fork_usec`",
    run: pause,
    jobs: &[PAUSE],
};

const MIXED_KEYS: u64 = 1_000_000;
const MANY_KEYS: u64 = 10_000_000;
const DAY: Duration = Duration::from_secs(86_400);
const PAUSE_ROUNDS: usize = 3;
const PAUSE: Job = Job { name: "pauses during snapshots", work: write_during_snapshots };

/// Writes one of the mixed keys to `store`, and gives the command that does the same in Redis.
///
/// Texts are random letters and digits, which do not compress.
fn mixed_key(store: &Store, id: u64, rng: &mut Rng) -> Result<Cmd> {
    let key = &name(id)[..];
    let numbers: Vec<u32> = (0..5).map(|_| rng.u32(..1_000_000)).collect();
    let text = |len| (0..len).map(|_| rng.alphanumeric()).collect::<String>();
    let [long, a, b, c, d] = [32, 8, 8, 8, 8].map(text);
    let mut command = Cmd::new();
    match id % 10 {
        0..3 => {
            store.string(key).set(&long)?;
            command.arg("SET").arg(key).arg(&long)
        }
        3 | 4 => {
            store.string(key).set_with(&a, DAY)?;
            command.arg("SETEX").arg(key).arg(DAY.as_secs()).arg(&a)
        }
        5 => {
            store.counter(key).set(numbers[0].into())?;
            command.arg("SET").arg(key).arg(numbers[0])
        }
        6 => {
            let fields = [("name", a), ("town", b), ("gold", numbers[0].to_string())];
            store.hash(key).set_many(fields.clone())?;
            command.arg("HSET").arg(key).arg(&fields[..])
        }
        7 => {
            store.list(key).push_back_many([&a, &b, &c, &d])?;
            command.arg("RPUSH").arg(key).arg(&[a, b, c, d][..])
        }
        8 => {
            store.set(key).add_many(&numbers)?;
            command.arg("SADD").arg(key).arg(&numbers)
        }
        _ => {
            let scored: Vec<_> = numbers.into_iter().zip([a, b, c, d]).collect();
            store
                .zset(key)
                .add_many(scored.iter().map(|(score, name)| (name, f64::from(*score))))?;
            command.arg("ZADD").arg(key).arg(&scored)
        }
    };
    Ok(command)
}

/// Never frees `store`, so that the next is loaded into fresh memory, as in a new process.
fn keep(store: &Store) -> &Store {
    std::mem::forget(store.clone());
    store
}

fn size_of_files(dir: &Path) -> Result<u64> {
    dir.read_dir()?.map(|file| Ok(file?.metadata()?.len())).sum()
}

fn dump_of(redis: &mut Redis) -> Result<PathBuf> {
    let [_, dir]: [String; 2] = redis.query(cmd("CONFIG").arg("GET").arg("dir"))?;
    Ok(Path::new(&dir).join("dump.rdb"))
}

fn reopen(bench: &mut Bench) -> Result<()> {
    let (dir, mut redis, rng) = (TempDir::new()?, Redis::start(), &mut Rng::with_seed(1));
    let db = Durable::open(&dir)?;
    redis.load((0..MIXED_KEYS).map(|id| mixed_key(db.store(), id, rng).unwrap()))?;
    db.snapshot()?;
    keep(db.store());
    db.close()?;
    redis.query::<()>(&cmd("SAVE"))?;
    let dump = dump_of(&mut redis)?;
    bench.record(Comparison {
        work: "bytes of files a key, 1,000,000 mixed keys".into(),
        unit: Unit::Bytes,
        larder_cost: size_of_files(dir.path())? as f64 / MIXED_KEYS as f64,
        peer: "Redis".into(),
        role: Role::Peer,
        peer_cost: dump.metadata()?.len() as f64 / MIXED_KEYS as f64,
        target: Some(1.0),
    });
    bench
        .row("reopen 1,000,000 mixed keys", |_| {
            let (start, db) = (Instant::now(), Durable::open(&dir)?);
            let cost = start.elapsed().as_nanos() as f64;
            Ok(Sample { cost, answer: keep(db.store()).len() as u64 })
        })
        .peer("Redis", 1.0, |_| {
            let mut redis = Redis::start();
            std::fs::copy(&dump, dump_of(&mut redis)?)?;
            let start = Instant::now();
            redis.query::<()>(cmd("DEBUG").arg("RELOAD").arg("NOSAVE"))?;
            let cost = start.elapsed().as_nanos() as f64;
            Ok(Sample { cost, answer: redis.query(&cmd("DBSIZE"))? })
        })
        .run(5)
}

/// The resident size before and at its peak, then the longest set of each round in nanoseconds.
fn write_during_snapshots() -> Result<Vec<u64>> {
    let dir = TempDir::new()?;
    let db = Durable::builder().snapshot_after_bytes(u64::MAX).open(&dir)?;
    let store = db.store();
    (0..MANY_KEYS).try_for_each(|id| store.string(name(id)).set(value(id)))?;
    db.sync()?;
    let (mut figures, mut rng) = (vec![resident_bytes()?, 0], Rng::with_seed(1));
    for _ in 0..PAUSE_ROUNDS {
        thread::scope(|scope| {
            let (snapshot, mut longest) = (scope.spawn(|| db.snapshot()), Duration::ZERO);
            while !snapshot.is_finished() {
                for _ in 0..20_000 {
                    let (id, start) = (rng.u64(..MANY_KEYS), Instant::now());
                    store.string(name(id)).set(value(id))?;
                    longest = longest.max(start.elapsed());
                }
                figures[1] = figures[1].max(resident_bytes()?);
            }
            figures.push(longest.as_nanos() as u64);
            anyhow::Ok(snapshot.join().expect("a snapshot does not panic")?)
        })?;
    }
    ensure!(keep(store).len() as u64 == MANY_KEYS, "keys were lost");
    Ok(figures)
}

fn redis_fork_nanos() -> Result<f64> {
    let mut redis = Redis::start();
    redis.query::<()>(cmd("DEBUG").arg("POPULATE").arg(MANY_KEYS).arg("user:00").arg(16))?;
    redis.query::<()>(&cmd("BGSAVE"))?;
    Ok(redis.info("stats", "latest_fork_usec")?.parse::<f64>()? * 1e3)
}

fn pause(bench: &mut Bench) -> Result<()> {
    let figures: Vec<f64> = PAUSE.run_in_child()?.into_iter().map(|figure| figure as f64).collect();
    bench.record(Comparison {
        work: "longest set during a snapshot of 10,000,000 keys".into(),
        unit: Unit::Nanoseconds,
        larder_cost: median(figures[2..].to_vec()),
        peer: "Redis's fork".into(),
        role: Role::Peer,
        peer_cost: redis_fork_nanos()?,
        target: Some(1.0),
    });
    bench.record(Comparison {
        work: "peak bytes a key during those snapshots".into(),
        unit: Unit::Bytes,
        larder_cost: figures[1] / MANY_KEYS as f64,
        peer: "Larder before them".into(),
        role: Role::Baseline,
        peer_cost: figures[0] / MANY_KEYS as f64,
        target: None,
    });
    Ok(())
}
