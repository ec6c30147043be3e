//! Repeats one Larder call, for callgrind or a profiler. Hashes are seeded, so that counts repeat.
//!
//! All the calls, and nothing else, happen inside `hot::measured`. `scripts/instructions` counts
//! the instructions in there.

use clap::{Parser, ValueEnum};
use larder::{Distance, Point, Result, Store};
use larder_benches::workload::{name, places, random_names, score_changes, scored_members, value};
use std::hint::black_box;

/// Repeats one Larder call; with no CALL, lists them
#[derive(Parser)]
struct Arguments {
    call: Option<Call>,
    /// How often to make the call
    #[arg(long, default_value_t = 10_000)]
    calls: usize,
    /// The keys, members or items that are there beforehand
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..))]
    size: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Call {
    Get,
    Set,
    ZsetAdd,
    ZsetIncr,
    ZsetRank,
    HllCount,
    GeoSearch,
}

fn main() -> Result<()> {
    let Arguments { call, calls, size } = Arguments::parse();
    let Some(call) = call else {
        for call in Call::value_variants().iter().filter_map(Call::to_possible_value) {
            println!("{}", call.get_name());
        }
        return Ok(());
    };

    let store = Store::builder().seed(1).build();
    fill(&store, call, size)?;
    let names = random_names(calls, size, 0);
    match call {
        Call::Get => measured(&names, |key| store.string(&key[..]).get()),
        Call::Set => {
            let value = value(size);
            measured(&names, |key| store.string(&key[..]).set(&value[..]))
        }
        Call::ZsetAdd => {
            let new: Vec<_> = scored_members(size + calls as u64).skip(size as usize).collect();
            measured(&new, |(member, score)| store.zset("k").add(&member[..], *score))
        }
        Call::ZsetIncr => measured(&score_changes(calls, size, 0), |(member, delta)| {
            store.zset("k").incr(&member[..], *delta)
        }),
        Call::ZsetRank => measured(&names, |member| store.zset("k").rank(&member[..])),
        Call::HllCount => measured(&names, |_| store.hll("k").count()),
        Call::GeoSearch => measured(&places(calls, 0), |&(lon, lat)| {
            store.geo("k").within(Point::lon_lat(lon, lat), Distance::km(1.0))
        }),
    }
}

fn fill(store: &Store, call: Call, size: u64) -> Result<()> {
    match call {
        Call::Get | Call::Set => {
            (0..size).try_for_each(|id| store.string(&name(id)[..]).set(&value(id)[..]).map(drop))
        }
        Call::ZsetAdd | Call::ZsetIncr | Call::ZsetRank => scored_members(size)
            .try_for_each(|(member, score)| store.zset("k").add(&member[..], score).map(drop)),
        Call::HllCount => (0..size).try_for_each(|id| store.hll("k").add(&name(id)[..]).map(drop)),
        Call::GeoSearch => (0..).zip(places(size as usize, 1)).try_for_each(|(id, (lon, lat))| {
            store.geo("k").add(&name(id)[..], Point::lon_lat(lon, lat)).map(drop)
        }),
    }
}

#[inline(never)]
fn measured<T, R>(inputs: &[T], call: impl Fn(&T) -> Result<R>) -> Result<()> {
    for input in inputs {
        black_box(call(black_box(input))?);
    }
    Ok(())
}
