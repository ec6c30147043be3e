//! Repeats one Larder call, for callgrind or a profiler. Hashes are seeded, so that counts repeat.
//!
//! All the calls, and nothing else, happen inside `hot::measured`. `scripts/instructions` counts
//! the instructions in there.

use clap::{Parser, ValueEnum};
use larder::{Distance, Maintenance, Point, Result, Retention, Store};
use larder_benches::workload::{
    Name, name, places, random_names, score_changes, scored_members, value,
};
use std::hint::black_box;
use std::time::{Duration, Instant};

const TTL: Duration = Duration::from_secs(3_600);
const BATCH: usize = 64;
/// The keys that hold small collections, each of about ten members.
const SMALL: u64 = 10;

/// Repeats one Larder call; with no CALL, lists them
#[derive(Parser)]
struct Arguments {
    call: Option<Call>,
    /// How often to make the call
    #[arg(long, default_value_t = 10_000)]
    calls: usize,
    /// The keys, members or items that are there beforehand
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(SMALL..))]
    size: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Call {
    Get,
    Set,
    GetTimed,
    SetTimed,
    SetEvicting,
    /// One key of a batch.
    GetMany,
    /// One key of a batch.
    SetMany,
    Incr,
    /// A transaction that adds to three counters.
    Transaction,
    HashGet,
    HashSet,
    SetAdd,
    ListPush,
    ZsetAdd,
    ZsetIncr,
    ZsetRank,
    ZsetTop,
    BoardIncr,
    BoardAround,
    HllAdd,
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
    let settings = Store::builder().seed(1).maintenance(Maintenance::Manual);
    let store = match call {
        Call::SetEvicting => settings.max_keys(size as usize).build(),
        _ => settings.build(),
    };
    fill(&store, call, size)?;
    let took = repeat(&store, call, calls, size)?;
    eprintln!("{:.1} ns a call", took.as_nanos() as f64 / calls as f64);
    Ok(())
}

fn fill(store: &Store, call: Call, size: u64) -> Result<()> {
    use Call::*;
    let mut homes = places(size as usize, 1).into_iter();
    (0..).zip(scored_members(size)).try_for_each(|(id, (key, score))| {
        let (key, value) = (&key[..], &value(id)[..]);
        match call {
            Get | Set | GetMany | SetMany => store.string(key).set(value),
            GetTimed | SetTimed => store.string(key).set_with(value, TTL),
            SetEvicting => store.string(key).set_with(value, Retention::Evictable),
            Incr | Transaction => store.counter(key).set(1),
            HashGet | HashSet => {
                store.hash(name(id / SMALL)).set(name(id % SMALL), value).map(drop)
            }
            SetAdd | ListPush => Ok(()),
            ZsetAdd | ZsetIncr | ZsetRank | ZsetTop => store.zset("k").add(key, score).map(drop),
            BoardIncr | BoardAround => store.board("k").set(key, score as i64).map(drop),
            HllAdd | HllCount => store.hll("k").add(key).map(drop),
            GeoSearch => homes.next().into_iter().try_for_each(|(lon, lat)| {
                store.geo("k").add(key, Point::lon_lat(lon, lat)).map(drop)
            }),
        }
    })
}

fn repeat(store: &Store, call: Call, calls: usize, size: u64) -> Result<Duration> {
    let (names, value) = (random_names(calls, size, 0), value(size));
    let value = black_box(&value[..]);
    let new = || Vec::from_iter(scored_members(size + calls as u64).skip(size as usize));
    let members = |keys| -> Vec<(Name, Name)> {
        random_names(calls, keys, 1).into_iter().zip(random_names(calls, SMALL, 2)).collect()
    };
    let (old, fresh) = (members(size / SMALL), members(calls as u64 / SMALL + 1));
    let batches = Vec::from_iter(names.chunks(BATCH));
    match call {
        Call::Get | Call::GetTimed => measured(&names, |key| store.string(any_len(key)).get()),
        Call::Set => measured(&names, |key| store.string(any_len(key)).set(value)),
        Call::SetTimed => measured(&names, |key| store.string(any_len(key)).set_with(value, TTL)),
        Call::SetEvicting => measured(&new(), |(key, _)| {
            store.string(any_len(key)).set_with(value, Retention::Evictable)
        }),
        Call::GetMany => measured(&batches, |keys| store.get_many(keys.iter().map(any_len))),
        Call::SetMany => {
            measured(&batches, |keys| store.set_many(keys.iter().map(|key| (any_len(key), value))))
        }
        Call::Incr => measured(&names, |key| store.counter(any_len(key)).incr(1)),
        Call::Transaction => {
            measured(random_names(3 * calls, size, 0).as_chunks::<3>().0, |keys| {
                store.transact(|tx| {
                    keys.iter().try_for_each(|key| tx.counter(any_len(key)).incr(1).map(drop))
                })
            })
        }
        Call::HashGet => {
            measured(&old, |(key, field)| store.hash(any_len(key)).get(any_len(field)))
        }
        Call::HashSet => {
            measured(&old, |(key, field)| store.hash(any_len(key)).set(any_len(field), value))
        }
        Call::SetAdd => measured(&fresh, |(key, item)| store.set(any_len(key)).add(any_len(item))),
        Call::ListPush => {
            measured(&fresh, |(key, item)| store.list(any_len(key)).push_back(any_len(item)))
        }
        Call::ZsetAdd => measured(&new(), |(key, score)| store.zset("k").add(any_len(key), *score)),
        Call::ZsetIncr => measured(&score_changes(calls, size, 0), |(member, delta)| {
            store.zset("k").incr(any_len(member), *delta)
        }),
        Call::ZsetRank => measured(&names, |member| store.zset("k").rank(any_len(member))),
        Call::ZsetTop => measured(&names, |_| store.zset("k").rev_range(..10)),
        Call::BoardIncr => measured(&score_changes(calls, size, 0), |(member, delta)| {
            store.board("k").incr(any_len(member), *delta as i64)
        }),
        Call::BoardAround => measured(&names, |member| store.board("k").around(any_len(member), 5)),
        Call::HllAdd => measured(&names, |item| store.hll("k").add(any_len(item))),
        Call::HllCount => measured(&names, |_| store.hll("k").count()),
        Call::GeoSearch => measured(&places(calls, 0), |&(lon, lat)| {
            store.geo("k").within(Point::lon_lat(lon, lat), Distance::km(1.0))
        }),
    }
}

/// Hides the length from the compiler, as most programs do.
fn any_len(name: &Name) -> &[u8] {
    &name[..black_box(name.len())]
}

#[inline(never)]
fn measured<T, R>(inputs: &[T], call: impl Fn(&T) -> Result<R>) -> Result<Duration> {
    let start = Instant::now();
    for input in inputs {
        black_box(call(black_box(input))?);
    }
    Ok(start.elapsed())
}
