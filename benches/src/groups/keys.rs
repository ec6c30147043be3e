use super::Group;
use crate::sides::strings::{
    DashGuards, Lazy, Lending, Limited, Papaya, QuickCache, Shape, Strings, Timed, lazy, time_gets,
    time_sets,
};
use anyhow::Result;
use larder::Store;
use larder_benches::chain::Chain;
use larder_benches::runner::{Bench, Row, Sample};
use larder_benches::workload::{long_name, long_value, name, random_ids, value, zipf_ids};
use std::cell::LazyCell;
use thousands::Separable;

pub const GROUP: Group = Group {
    name: "keys",
    about: "`get` and `set` of keys that exist",
    run: |bench| {
        plain(bench, Shape::Short, 10_000, Targets { get: 1.1, set: 1.6 })?;
        plain(bench, Shape::Short, 1_000_000, Targets { get: 1.4, set: 1.6 })
    },
    jobs: &[],
};

pub const LARGE_GROUP: Group = Group {
    name: "keys-large",
    about: "The same among 10,000,000 keys",
    run: |bench| plain(bench, Shape::Short, 10_000_000, Targets { get: 1.2, set: 1.6 }),
    jobs: &[],
};

pub const LONG_GROUP: Group = Group {
    name: "keys-long",
    about: "The same with keys of 44 bytes and values of 200",
    run: |bench| {
        plain(bench, Shape::Long, 10_000, Targets { get: 0.9, set: 1.0 })?;
        plain(bench, Shape::Long, 1_000_000, Targets { get: 1.0, set: 1.0 })
    },
    jobs: &[],
};

pub const LIMITED_GROUP: Group = Group {
    name: "keys-limited",
    about: "Uniform keys with an hour to live, under a memory limit that is not reached, or both. The peers have neither",
    run: |bench| limited(bench, 10_000).and_then(|()| limited(bench, 1_000_000)),
    jobs: &[],
};

const CALLS: usize = 200_000;
const ROUNDS: usize = 9;
const THREADS: [(usize, &str); 2] = [(1, "1 thread"), (2, "2 threads")];

struct Targets {
    get: f64,
    set: f64,
}

#[derive(Clone, Copy)]
struct Work {
    verb: Verb,
    shape: Shape,
    keys: u64,
    draw: Draw,
    threads: usize,
}

#[derive(Clone, Copy)]
enum Verb {
    Get,
    Set,
}

#[derive(Clone, Copy)]
enum Draw {
    Uniform,
    Zipf,
}

impl Work {
    fn turn(self, map: &impl Strings, round: u64) -> Result<Sample> {
        match self.shape {
            Shape::Short => self.time(map, name, &value(!round), round),
            Shape::Long => self.time(map, long_name, &long_value(!round), round),
        }
    }

    fn time<K: AsRef<[u8]> + Sync>(
        self,
        map: &impl Strings,
        key: fn(u64) -> K,
        value: &[u8],
        round: u64,
    ) -> Result<Sample> {
        let seed = (self.threads as u64) << 32 | round;
        let keys: Vec<K> = match self.draw {
            Draw::Uniform => random_ids(CALLS, self.keys, seed).map(key).collect(),
            Draw::Zipf => zipf_ids(CALLS, self.keys, seed).map(key).collect(),
        };
        match self.verb {
            Verb::Get => time_gets(map, self.threads, &keys),
            Verb::Set => time_sets(map, self.threads, &keys, value),
        }
    }
}

struct Peers {
    dashmap: Lazy<DashGuards>,
    papaya: Lazy<Papaya>,
    quick: Lazy<QuickCache>,
    kevy: Lazy<kevy_embedded::Store>,
}

impl Peers {
    fn of(shape: Shape, keys: u64) -> Self {
        Self {
            dashmap: lazy(shape, keys),
            papaya: lazy(shape, keys),
            quick: lazy(shape, keys),
            kevy: lazy(shape, keys),
        }
    }

    fn join<'a>(&'a self, row: Row<'a>, work: Work, target: Option<f64>) -> Row<'a> {
        row.peer("dashmap through guards", target, move |round| work.turn(*self.dashmap, round))
            .peer("papaya", target, move |round| work.turn(*self.papaya, round))
            .peer("quick_cache", target, move |round| work.turn(*self.quick, round))
            .peer("kevy-embedded", target, move |round| work.turn(*self.kevy, round))
    }
}

fn plain(bench: &mut Bench, shape: Shape, keys: u64, targets: Targets) -> Result<()> {
    let (larder, peers) = (lazy::<Store>(shape, keys), Peers::of(shape, keys));
    let chain = LazyCell::new(|| Chain::like(*larder));
    let size = keys.separate_with_commas();
    let noun = match shape {
        Shape::Short => "keys",
        Shape::Long => "long keys",
    };
    // The reads come first, while every side has the same values.
    for (verb, verb_name, target) in
        [(Verb::Get, "get", targets.get), (Verb::Set, "set", targets.set)]
    {
        for (draw, draw_name) in [(Draw::Uniform, "uniform"), (Draw::Zipf, "Zipf")] {
            for (threads, threads_name) in THREADS {
                let work = Work { verb, shape, keys, draw, threads };
                let name = format!("{verb_name}, {size} {noun}, {draw_name}, {threads_name}");
                let mut row = bench.row(name, |round| work.turn(*larder, round));
                if let (Verb::Get, Shape::Long) = (verb, shape) {
                    let name = format!("read, {size} {noun}, {draw_name}, {threads_name}");
                    row = row.also(name, |round| work.turn(&Lending(Store::clone(*larder)), round));
                }
                if let Verb::Get = verb {
                    row = row.cache_miss(|| chain.walk(threads));
                }
                peers.join(row, work, Some(target)).run(ROUNDS)?;
            }
        }
    }
    Ok(())
}

fn limited(bench: &mut Bench, keys: u64) -> Result<()> {
    let (shape, size) = (Shape::Short, keys.separate_with_commas());
    let (timed, limited) = (lazy::<Timed<Store>>(shape, keys), lazy::<Limited>(shape, keys));
    let (both, peers) = (lazy::<Timed<Limited>>(shape, keys), Peers::of(shape, keys));
    let chain = LazyCell::new(|| Chain::like(both.store()));
    let work = |verb, threads| Work { verb, shape, keys, draw: Draw::Uniform, threads };
    for (threads, threads_name) in THREADS {
        let (get, among) = (work(Verb::Get, threads), format!("{size} keys, {threads_name}"));
        let row = bench
            .row(format!("get with a TTL and a limit, {among}"), |round| get.turn(*both, round))
            .cache_miss(|| chain.walk(threads));
        peers.join(row, get, None).run(ROUNDS)?;
    }
    for (threads, threads_name) in THREADS {
        let (set, among) = (work(Verb::Set, threads), format!("{size} keys, {threads_name}"));
        let row = bench
            .row(format!("set with a TTL, {among}"), |round| set.turn(*timed, round))
            .also(format!("set under a limit, {among}"), |round| set.turn(*limited, round));
        peers.join(row, set, Some(1.0)).run(ROUNDS)?;
        let row = bench
            .row(format!("set with a TTL and a limit, {among}"), |round| set.turn(*both, round));
        peers.join(row, set, None).run(ROUNDS)?;
    }
    Ok(())
}
