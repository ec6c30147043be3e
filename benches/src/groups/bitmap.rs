use super::Group;
use anyhow::Result;
use larder::Store;
use larder_benches::redis_server::Redis;
use larder_benches::runner::{Bench, Sample, time};
use larder_test_servers::redis::cmd;
use std::hint::black_box;

pub const GROUP: Group = Group {
    name: "bitmap",
    about: "Bitmaps over 100,000,000 ids. The AND is stored under a fourth key",
    run,
    jobs: &[],
};

const IDS: u64 = 100_000_000;
const DAYS: [&str; 3] = ["mon", "tue", "wed"];
const CALLS: usize = 10;
const ROUNDS: usize = 7;

fn run(bench: &mut Bench) -> Result<()> {
    for (share, share_name, target) in [(0.001, "0.1%", 10.0), (0.3, "30%", 1.0)] {
        let (store, mut redis, mut rng) =
            (Store::new(), Redis::start(), fastrand::Rng::with_seed(1));
        let mut plain = Vec::new();
        for day in DAYS {
            store.bitmap(day).set_many((0..IDS).filter(|_| rng.f64() < share), true)?;
            store.bitmap(day).set(IDS - 1, true)?;
            let bytes = store.string(day).get()?.unwrap_or_default().to_vec();
            redis.query::<()>(cmd("SET").arg((day, &bytes)))?;
            plain.push(bytes);
        }
        bench
            .row(format!("count, {share_name} set"), |_| {
                Ok(time(&[(); CALLS], |()| store.bitmap(DAYS[0]).count().unwrap()))
            })
            .peer("Redis", target, |_| {
                let counts = (0..CALLS).map(|_| cmd("BITCOUNT").arg(DAYS[0]).take());
                redis.time("BITCOUNT", counts, |count: u64| count)
            })
            .run(ROUNDS)?;

        let mut all = vec![0; plain[0].len()];
        bench
            .row(format!("AND of three, {share_name} set"), |_| {
                let sample = time(&[(); CALLS], |()| store.bitmap("all").store_and(DAYS).unwrap());
                Ok(Sample { answer: store.bitmap("all").count()?, ..sample })
            })
            .peer("Redis", target, |_| {
                let ands = (0..CALLS).map(|_| cmd("BITOP").arg(("AND", "all", &DAYS)).take());
                let sample = redis.time("BITOP", ands, |_: u64| 0)?;
                Ok(Sample { answer: redis.query(cmd("BITCOUNT").arg("all"))?, ..sample })
            })
            .limit("a loop over plain bytes", || {
                time(&[(); CALLS], |()| {
                    let sources = plain[0].iter().zip(&plain[1]).zip(&plain[2]);
                    all.iter_mut().zip(sources).for_each(|(all, ((a, b), c))| *all = a & b & c);
                    black_box(&mut all).len() as u64
                })
            })
            .run(ROUNDS)?;
    }
    Ok(())
}
