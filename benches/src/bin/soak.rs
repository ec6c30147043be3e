//! Runs mixed types with expiry, eviction, snapshots and subscribers, and prints each minute's
//! throughput and resident memory. Both should stay flat.

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use larder::{Distance, ErrorKind, Eviction, Point, Store, Subscription, Trim};
use larder_benches::child::resident_bytes;
use larder_persist::Durable;
use std::time::{Duration, Instant};

const MAX_MEMORY_BYTES: usize = 32 << 20;
const KEYS_A_TYPE: u64 = 50_000;
const SNAPSHOT_EVERY: Duration = Duration::from_secs(20);
const SNAPSHOTS_A_MINUTE: u32 = 3;

#[derive(Parser)]
struct Options {
    /// How long to run
    #[arg(default_value_t = 30)]
    minutes: u32,
}

fn main() -> Result<()> {
    let (Options { minutes }, directory) = (Options::parse(), tempfile::tempdir()?);
    let settings = Store::builder().max_memory(MAX_MEMORY_BYTES).eviction(Eviction::AnyKey);
    let db = Durable::builder().store(settings).open(directory.path())?;
    let (store, mut rng) = (db.store(), Rng::with_seed(1));
    let events = store.events("*").subscribe();
    // It never reads, and must cost no more than its queue.
    let _stalled = store.subscribe_matching("*");

    println!(
        "| Minute | Calls a second | Resident MiB | Keys | Expired | Evicted | Received |\n|---|---|---|---|---|---|---|"
    );
    for minute in 1..=minutes {
        let (start, mut calls, mut received) = (Instant::now(), 0, 0);
        for _ in 0..SNAPSHOTS_A_MINUTE {
            let (until, messages) = (Instant::now() + SNAPSHOT_EVERY, store.subscribe("news"));
            std::thread::scope(|threads| {
                let snapshot = threads.spawn(|| db.snapshot());
                while Instant::now() < until {
                    (0..100).try_for_each(|_| call(store, &mut rng))?;
                    (calls, received) =
                        (calls + 100, received + drain(&events)? + drain(&messages)?);
                }
                anyhow::Ok(snapshot.join().expect("a snapshot does not panic")?)
            })?;
        }
        let (stats, rate) = (store.stats(), f64::from(calls) / start.elapsed().as_secs_f64());
        let resident = resident_bytes()? >> 20;
        println!(
            "| {minute} | {rate:.0} | {resident} | {} | {} | {} | {received} |",
            stats.keys, stats.expired, stats.evicted
        );
    }
    db.snapshot()?;
    ensure!(store.stats().memory_bytes <= MAX_MEMORY_BYTES * 5 / 4, "the store is over its limit");
    Ok(db.close()?)
}

fn drain<T: Send>(subscription: &Subscription<T>) -> Result<u64> {
    let mut received = 0;
    loop {
        match subscription.try_recv() {
            Ok(Some(_)) => received += 1,
            Ok(None) => return Ok(received),
            Err(error) => ensure!(error.kind() == ErrorKind::Lagged, error),
        }
    }
}

fn call(store: &Store, rng: &mut Rng) -> larder::Result<()> {
    // Some keys are hot and grow large, and most are rarely seen again.
    let among = if rng.bool() { 20 } else { KEYS_A_TYPE };
    let (kind, member) = (rng.u8(..12), rng.u32(..1_000));
    let (key, ttl) = ((kind, rng.u64(..among)), Duration::from_millis(rng.u64(1..20_000)));
    let point = Point::lon_lat(rng.f64(), rng.f64());
    match kind {
        0 => store.string(key).set_with(&[0_u8; 300][..rng.usize(..300)], ttl),
        1 => store.hash(key).set_with(member, member, ttl).map(drop),
        2 => store.set(key).add(member).and(store.set(key).expire(ttl)).map(drop),
        3 => store.list(key).push_back(member).and(store.list(key).trim(-200..)).map(drop),
        4 => store
            .zset(key)
            .add_with(member, rng.f64(), ttl)
            .and(store.zset(key).rev_range(..5))
            .map(drop),
        5 => store.board(key).incr(member, 1).and(store.board(key).standing(member)).map(drop),
        6 => store.bitmap(key).set(rng.u64(..1 << 14), rng.bool()).map(drop),
        7 => store.hll(key).add(member).map(drop),
        8 => store
            .geo(key)
            .add(member, point)
            .and(store.geo(key).within(point, Distance::km(3.0)))
            .map(drop),
        9 => store.stream(key).add_with([("n", member)], Trim::max_len(100)).map(drop),
        10 => store
            .transact(|tx| tx.counter(key).incr(1).and(tx.key((member % 10, key.1)).delete()))
            .map(drop),
        _ => store.channel("news").publish(member).map(drop),
    }
}
