use super::Group;
use anyhow::{Result, ensure};
use hyperloglogplus::{HyperLogLog, HyperLogLogPlus};
use larder::Store;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, name};

pub const GROUP: Group =
    Group { name: "hll", about: "count, in a sketch of 1,000,000 items", run, jobs: &[] };

const ITEMS: u64 = 1_000_000;
const CALLS: u64 = 5_000;
const ROUNDS: usize = 9;
/// As in Larder and Redis: 2^14 registers, for a standard error of 0.81%.
const PRECISION: u8 = 14;

fn run(bench: &mut Bench) -> Result<()> {
    let store = Store::new();
    let mut peer = HyperLogLogPlus::<Name, _>::new(PRECISION, ahash::RandomState::new())?;
    for item in (0..ITEMS).map(name) {
        store.hll("seen").add(item.as_slice())?;
        peer.insert(&item);
    }

    bench
        .row("HLL count", |round| count(round, |_| store.hll("seen").count().unwrap()))
        .peer("hyperloglogplus", 50.0, |round| count(round, |_| peer.count() as u64))
        .run(ROUNDS)?;

    // A remembered count would win the row above, but not this one.
    let mut add_and_count = |item: &Name| {
        store.hll("seen").add(item.as_slice()).unwrap();
        store.hll("seen").count().unwrap()
    };
    let mut peer_add_and_count = |item: &Name| {
        peer.insert(item);
        peer.count() as u64
    };
    bench
        .row("HLL add, then count", |round| count(round, &mut add_and_count))
        .peer("hyperloglogplus", None, |round| count(round, &mut peer_add_and_count))
        .run(ROUNDS)
}

/// Times `call`, which is offered an item that is new in this round.
fn count(round: u64, call: impl FnMut(&Name) -> u64) -> Result<Sample> {
    let first = ITEMS + round % ROUNDS as u64 * CALLS;
    let sample = time(&(first..first + CALLS).map(name).collect::<Vec<_>>(), call);
    // The sides hash differently, so each is checked against the truth, not against the other.
    let estimate = sample.answer / CALLS;
    let truth = ITEMS..=ITEMS + ROUNDS as u64 * CALLS;
    let plausible = truth.start() * 96 / 100..=truth.end() * 104 / 100;
    ensure!(plausible.contains(&estimate), "it counted {estimate} items of {truth:?}");
    Ok(Sample { answer: 0, ..sample })
}
