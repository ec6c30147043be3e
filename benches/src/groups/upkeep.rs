//! How long a frame is held up by expiry, and by freeing a big value.

use super::Group;
use anyhow::{Result, ensure};
use larder::{Maintenance, ManualClock, Store};
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::{Bench, median};
use larder_benches::workload::{name, scored_members, value};
use std::time::{Duration, Instant};

pub const GROUP: Group = Group {
    name: "upkeep",
    about: "`tick` with a budget of 500 µs, and freeing a large value",
    run,
    jobs: &[],
};

const BUDGET: Duration = Duration::from_micros(500);
/// A slice is the least that a tick does, so this shows the longest one.
const FREEING_BUDGET: Duration = Duration::ZERO;

fn run(bench: &mut Bench) -> Result<()> {
    let work = "99th percentile of ticks, a million keys due";
    if bench.wants(work) {
        let rounds: Result<_> = (0..bench.rounds(3)).map(|_| tick_percentile()).collect();
        let peer_cost = BUDGET.as_nanos() as f64;
        bench.record(compare(work, median(rounds?), "the budget", peer_cost, 1.0 / 1.5));
    }
    let work = "longest call, freeing 5,000,000 zset members";
    if bench.wants(work) {
        let (mut sliced, mut at_once) = (Vec::new(), Vec::new());
        for _ in 0..bench.rounds(3) {
            sliced.push(longest_call_while_freeing(&big_zset()?)?);
            let store = big_zset()?;
            at_once.push(nanos(|| drop(store)).0);
        }
        bench.record(compare(work, median(sliced), "dropping it at once", median(at_once), 100.0));
    }
    Ok(())
}

fn compare(
    work: &str,
    larder_cost: f64,
    peer: &'static str,
    peer_cost: f64,
    target: f64,
) -> Comparison {
    Comparison {
        work: work.into(),
        unit: Unit::Nanoseconds,
        larder_cost,
        peer: peer.into(),
        role: Role::Baseline,
        peer_cost,
        target: Some(target),
    }
}

fn nanos<R>(call: impl FnOnce() -> R) -> (f64, R) {
    let start = Instant::now();
    let reply = call();
    (start.elapsed().as_nanos() as f64, reply)
}

/// How long each tick takes, until no work is left.
fn ticks(store: &Store, budget: Duration) -> Vec<f64> {
    let mut times = Vec::with_capacity(1 << 20);
    loop {
        let (time, tick) = nanos(|| store.tick(budget));
        times.push(time);
        if !tick.has_more() {
            return times;
        }
    }
}

fn tick_percentile() -> Result<f64> {
    let (clock, ttl) = (ManualClock::new(), Duration::from_secs(60));
    let store = Store::builder().clock(clock.clone()).build();
    (0..1_000_000).try_for_each(|id| store.string(name(id)).set_with(value(id), ttl))?;
    clock.advance(ttl);
    let mut times = ticks(&store, BUDGET);
    ensure!(store.is_empty(), "the ticks left expired keys");
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() * 99 / 100])
}

fn big_zset() -> Result<Store> {
    let store = Store::builder().maintenance(Maintenance::Manual).build();
    scored_members(5_000_000)
        .try_for_each(|(member, score)| store.zset("big").add(member, score).map(drop))?;
    Ok(store)
}

fn longest_call_while_freeing(store: &Store) -> Result<f64> {
    let (delete, existed) = nanos(|| store.key("big").delete());
    ensure!(existed?, "the set was not there");
    Ok(ticks(store, FREEING_BUDGET).into_iter().fold(delete, f64::max))
}
