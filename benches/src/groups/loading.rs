//! Hits of the loading cache. Every side returns an `Arc` of the value, and loads on a miss.

use super::Group;
use anyhow::Result;
use larder::{Store, ToBytes};
use larder_benches::runner::{Bench, time_on};
use larder_benches::workload::{Value, checksum, value};
use larder_patterns::Cache;
use std::convert::Infallible;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

pub const GROUP: Group = Group {
    name: "loading",
    about: "Hits of a `Cache` with a TTL, through `get_or_load`, on keys chosen uniformly",
    run,
    jobs: &[],
};

const CALLS: usize = 200_000;
const ROUNDS: usize = 9;
const TTL: Duration = Duration::from_secs(3_600);

fn run(bench: &mut Bench) -> Result<()> {
    for (keys, size) in [(10_000, "10,000"), (200_000, "200,000")] {
        hits(bench, &format!("{size} numbers"), keys, |id| id)?;
        hits(bench, &format!("{size} strings"), keys, |id| format!("/products/{id}"))?;
    }
    Ok(())
}

fn hits<K>(bench: &mut Bench, what: &str, keys: u64, key: fn(u64) -> K) -> Result<()>
where
    K: ToBytes + Hash + Eq + Clone + Send + Sync + 'static,
{
    let rows = [(format!("hit, {what}"), 1), (format!("hit, {what}, two threads"), 2)];
    if !rows.iter().any(|(work, _)| bench.wants(work)) {
        return Ok(());
    }
    // Twice the room, so that no side evicts from a shard that has more than its share.
    let (room, hasher) = (2 * keys as usize, ahash::RandomState::new);
    let store = Store::builder().max_keys(room).build();
    let larder: Cache<K, Value> = Cache::builder(&store, "page").ttl(TTL).build();
    let moka = moka::sync::Cache::builder().max_capacity(room as u64).time_to_live(TTL);
    let moka = moka.build_with_hasher(hasher());
    let quick = quick_cache::sync::Cache::new(room);
    (0..keys).try_for_each(|id| larder.insert(&key(id), value(id)))?;
    (0..keys).for_each(|id| moka.insert(key(id), Arc::new(value(id))));
    (0..keys).for_each(|id| quick.insert(key(id), Arc::new(value(id))));
    moka.run_pending_tasks();

    for (work, threads) in rows {
        let inputs = |round| {
            let mut rng = fastrand::Rng::with_seed(round);
            (0..CALLS).map(|_| key(rng.u64(..keys))).collect::<Vec<_>>()
        };
        bench
            .row(work, |round| {
                Ok(time_on(threads, &inputs(round), |key| {
                    checksum(&*larder.get_or_load(key, || miss().map(Some)).unwrap().unwrap())
                }))
            })
            .peer("moka", 2.0, |round| {
                Ok(time_on(threads, &inputs(round), |key| {
                    checksum(&*moka.try_get_with_by_ref(key, || miss().map(Arc::new)).unwrap())
                }))
            })
            .peer("quick_cache", if keys > 10_000 { 1.0 } else { 0.6 }, |round| {
                Ok(time_on(threads, &inputs(round), |key| {
                    checksum(&*quick.get_or_insert_with(key, || miss().map(Arc::new)).unwrap())
                }))
            })
            .run(ROUNDS)?;
    }
    Ok(())
}

fn miss() -> Result<Value, Infallible> {
    panic!("every call should be a hit")
}
