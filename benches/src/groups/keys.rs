use super::Group;
use crate::sides::caches::Moka;
use crate::sides::strings::{
    Dash, DashGuards, InlineDash, QuickCache, Strings, Timed, lazy, time_gets, time_sets,
};
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample};
use larder_benches::workload::{Name, random_names, zipf_names};
use thousands::Separable;

pub const GROUP: Group = Group {
    name: "keys",
    about: "`get` and `set` of keys that exist",
    run: |bench| run(bench, 10_000).and_then(|()| run(bench, 1_000_000)),
    jobs: &[],
};

pub const LARGE_GROUP: Group = Group {
    name: "keys-large",
    about: "The same among 10,000,000 keys, which needs 14 GB of memory",
    run: |bench| run(bench, 10_000_000),
    jobs: &[],
};

const CALLS: usize = 200_000;
const ROUNDS: usize = 5;

#[derive(Clone, Copy)]
struct Work {
    verb: Verb,
    keys: u64,
    draw: fn(usize, u64, u64) -> Vec<Name>,
    threads: usize,
}

#[derive(Clone, Copy)]
enum Verb {
    Get,
    Set,
}

impl Work {
    fn turn(self, map: &impl Strings, round: u64) -> Result<Sample> {
        let keys = (self.draw)(CALLS, self.keys, (self.threads as u64) << 32 | round);
        match self.verb {
            Verb::Get => time_gets(map, self.threads, &keys),
            Verb::Set => time_sets(map, self.threads, &keys, round),
        }
    }
}

/// The reads come first, while every side has the same values.
fn works(keys: u64) -> Vec<(String, Work)> {
    let mut works = Vec::new();
    for (verb, verb_name) in [(Verb::Get, "get"), (Verb::Set, "set")] {
        for (draw, draw_name) in
            [(random_names as fn(_, _, _) -> _, "uniform"), (zipf_names, "Zipf")]
        {
            for (threads, threads_name) in [(1, "1 thread"), (2, "2 threads")] {
                let size = keys.separate_with_commas();
                let name = format!("{verb_name}, {size} keys, {draw_name}, {threads_name}");
                works.push((name, Work { verb, keys, draw, threads }));
            }
        }
    }
    works
}

fn run(bench: &mut Bench, keys: u64) -> Result<()> {
    let (larder, quick, moka) = (lazy::<Store>(keys), lazy::<QuickCache>(keys), lazy::<Moka>(keys));
    let (dash, guards) = (lazy::<Dash>(keys), lazy::<DashGuards>(keys));
    let (yo, kevy) = (lazy::<yo_kv::Db>(keys), lazy::<kevy_embedded::Store>(keys));
    let inline = lazy::<InlineDash>(keys);
    for (name, work) in works(keys) {
        bench
            .row(name, |round| work.turn(*larder, round))
            .peer("dashmap", 1.1, |round| work.turn(*dash, round))
            .peer("dashmap through guards", 1.1, |round| work.turn(*guards, round))
            .peer("inline dashmap", 0.9, |round| work.turn(*inline, round))
            .peer("quick_cache", 1.3, |round| work.turn(*quick, round))
            .peer("moka", 3.0, |round| work.turn(*moka, round))
            .peer("yo-kv", 1.5, |round| work.turn(*yo, round))
            .peer("kevy-embedded", 1.5, |round| work.turn(*kevy, round))
            .run(ROUNDS)?;
    }
    Ok(())
}

pub const TTL_GROUP: Group = Group {
    name: "ttl",
    about: "The rows of `keys`, with an hour to live on every key",
    run: with_ttls,
    jobs: &[],
};

fn with_ttls(bench: &mut Bench) -> Result<()> {
    for keys in [10_000, 1_000_000, 10_000_000] {
        let (timed, plain) = (lazy::<Timed>(keys), lazy::<Store>(keys));
        for (name, work) in works(keys) {
            bench
                .row(name, |round| work.turn(*timed, round))
                .peer("Larder without TTLs", 0.85, |round| work.turn(*plain, round))
                .run(ROUNDS)?;
        }
    }
    Ok(())
}
