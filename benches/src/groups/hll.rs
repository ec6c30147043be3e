use super::Group;
use anyhow::{Result, ensure};
use hyperloglogplus::{HyperLogLog, HyperLogLogPlus};
use larder::Store;
use larder_benches::redis_server::Redis;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, name};
use larder_test_servers::redis::cmd;

pub const GROUP: Group = Group {
    name: "hll",
    about: "Sketches of 1,000,000 items. The peer is a bare sketch, with no key or lock",
    run,
    jobs: &[],
};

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
        .run(ROUNDS)?;

    add(bench)?;
    merge(bench)
}

/// The peer is a bare sketch, while each of Larder's calls also finds and locks a key.
fn add(bench: &mut Bench) -> Result<()> {
    let items: Vec<Name> = (0..ITEMS).map(name).collect();
    for (work, at_once) in [("HLL add", 1), ("HLL add, 64 items a call", 64)] {
        let batches: Vec<&[Name]> = items.chunks(at_once).collect();
        let larder = |_| {
            let store = Store::new();
            let sample = time(&batches, |batch| match batch {
                [item] => store.hll("seen").add(item.as_slice()).unwrap().into(),
                _ => store.hll("seen").add_many(batch.iter().map(Name::as_slice)).unwrap().into(),
            });
            Ok(Sample { answer: is_close(store.hll("seen").count()? as f64), ..sample })
        };
        let peer = |_| {
            let mut seen = HyperLogLogPlus::<Name, _>::new(PRECISION, ahash::RandomState::new())?;
            let sample = time(&batches, |batch| {
                batch.iter().for_each(|item| seen.insert(item));
                0
            });
            Ok(Sample { answer: is_close(seen.count()), ..sample })
        };
        bench.row(work, larder).peer("hyperloglogplus", 1.0, peer).run(ROUNDS)?;
    }
    Ok(())
}

fn is_close(estimate: f64) -> u64 {
    ((estimate / ITEMS as f64 - 1.0).abs() < 0.04).into()
}

fn merge(bench: &mut Bench) -> Result<()> {
    const WORK: &str = "HLL merge of 30 dense sketches";
    const MERGES: usize = 500;
    if !bench.wants(WORK) {
        return Ok(());
    }
    let (store, mut redis) = (Store::new(), Redis::start());
    let days: Vec<u64> = (0..30).collect();
    for &day in &days {
        let visitors = (day * 20_000..).take(50_000);
        store.hll(day).add_many(visitors)?;
        redis.query::<()>(cmd("SET").arg((day, store.string(day).get()?.as_deref())))?;
    }
    let larder = |_| {
        let sample =
            time(&[(); MERGES], |()| store.hll("month").merge_from(&days).map_or(1, |()| 0));
        Ok(Sample { answer: sample.answer + store.hll("month").count()?, ..sample })
    };
    let peer = |_| {
        let merges = (0..MERGES).map(|_| cmd("PFMERGE").arg(("month", &days)).take());
        let sample = redis.time("PFMERGE", merges, |()| 0)?;
        Ok(Sample { answer: redis.query(cmd("PFCOUNT").arg("month"))?, ..sample })
    };
    bench.row(WORK, larder).peer("Redis", 1.0, peer).run(ROUNDS)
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
