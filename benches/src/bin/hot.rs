//! Repeats one Larder call, for callgrind or a profiler. Hashes are seeded, so that counts repeat.
//!
//! All the calls, and nothing else, happen inside `hot::measured`. `scripts/instructions` counts
//! the instructions in there.

use clap::{Parser, ValueEnum};
use larder::{Distance, Maintenance, Point, Result, Retention, Store};
use larder_benches::workload::{
    Name, any_len, long_name, long_value, name, places, random_ids, random_names, score_changes,
    scored_members, value,
};
use std::hint::black_box;
use std::time::{Duration, Instant};

const TTL: Duration = Duration::from_secs(3_600);
const BATCH: usize = 64;
/// The keys that hold small collections, each of about ten members.
const SMALL: u64 = 10;
/// A limit that is never reached.
const MEMORY_LIMIT_BYTES: usize = 1 << 30;
/// Numbers from here on have ten digits, so that `("user", number)` is as long as a [`Name`].
const FIRST_NUMBER: u64 = 1_000_000_000;
/// The key of the one long list or big hash, which lies among strings.
const BIG: &Name = b"collection:0001";

/// Repeats one Larder call; with no CALL, lists them, each with the most instructions it should take
#[derive(Parser)]
struct Arguments {
    call: Option<Call>,
    /// How often to make the call
    #[arg(long, default_value_t = 10_000)]
    calls: usize,
    /// The keys, members or items that are there beforehand
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(SMALL..))]
    size: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Call {
    Get,
    Set,
    /// Keys of 44 bytes, with values of 200.
    GetLong,
    SetLong,
    GetTimed,
    SetTimed,
    /// Under a memory limit that is not reached.
    SetLimited,
    SetEvicting,
    /// One key of a batch.
    GetMany,
    /// One key of a batch.
    SetMany,
    Incr,
    /// The key is a word and a number.
    IncrTuple,
    /// A transaction that adds to three counters.
    Transaction,
    BigHashGet,
    HashGet,
    HashSet,
    SetAdd,
    /// Onto one list, which grows long.
    ListPush,
    ListPushLimited,
    SmallListPush,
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

impl Call {
    /// The most instructions that it should take, at the default size.
    fn target(self) -> Option<u32> {
        match self {
            Self::Get => Some(280),
            Self::Set => Some(300),
            Self::SetLimited | Self::IncrTuple => Some(420),
            Self::ListPush => Some(380),
            Self::BigHashGet => Some(320),
            _ => None,
        }
    }
}

fn main() -> Result<()> {
    let Arguments { call, calls, size } = Arguments::parse();
    let Some(call) = call else {
        for call in Call::value_variants() {
            let name = call.to_possible_value().expect("no call is skipped");
            let target = call.target().map(|most| format!(" {most}")).unwrap_or_default();
            println!("{}{target}", name.get_name());
        }
        return Ok(());
    };
    let settings = Store::builder().seed(1).maintenance(Maintenance::Manual);
    let store = match call {
        Call::SetEvicting => settings.max_keys(size as usize).build(),
        Call::SetLimited | Call::ListPushLimited => settings.max_memory(MEMORY_LIMIT_BYTES).build(),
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
            Get | Set | SetLimited | GetMany | SetMany | ListPush | ListPushLimited => {
                store.string(key).set(value)
            }
            GetLong | SetLong => store.string(&long_name(id)[..]).set(&long_value(id)[..]),
            GetTimed | SetTimed => store.string(key).set_with(value, TTL),
            SetEvicting => store.string(key).set_with(value, Retention::Evictable),
            Incr | Transaction => store.counter(key).set(1),
            IncrTuple => store.counter(("user", FIRST_NUMBER + id)).set(1),
            BigHashGet => {
                store.string(key).set(value)?;
                store.hash(BIG).set(key, value).map(drop)
            }
            HashGet | HashSet => {
                store.hash(name(id / SMALL)).set(name(id % SMALL), value).map(drop)
            }
            SetAdd | SmallListPush => Ok(()),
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
    let (ids, long_value) = (|| random_ids(calls, size, 0), long_value(size));
    let (value, long_value, big) = (any_len(&value), any_len(&long_value), any_len(BIG));
    let long_names = Vec::from_iter(ids().map(long_name));
    let new = || Vec::from_iter(scored_members(size + calls as u64).skip(size as usize));
    let members = |keys| -> Vec<(Name, Name)> {
        random_names(calls, keys, 1).into_iter().zip(random_names(calls, SMALL, 2)).collect()
    };
    let (old, fresh) = (members(size / SMALL), members(calls as u64 / SMALL + 1));
    let batches = Vec::from_iter(names.chunks(BATCH));
    match call {
        Call::Get | Call::GetTimed => measured(&names, |key| store.string(any_len(key)).get()),
        Call::Set | Call::SetLimited => {
            measured(&names, |key| store.string(any_len(key)).set(value))
        }
        Call::GetLong => measured(&long_names, |key| store.string(any_len(key)).get()),
        Call::SetLong => measured(&long_names, |key| store.string(any_len(key)).set(long_value)),
        Call::SetTimed => measured(&names, |key| store.string(any_len(key)).set_with(value, TTL)),
        Call::SetEvicting => measured(&new(), |(key, _)| {
            store.string(any_len(key)).set_with(value, Retention::Evictable)
        }),
        Call::GetMany => measured(&batches, |keys| store.get_many(keys.iter().map(any_len))),
        Call::SetMany => {
            measured(&batches, |keys| store.set_many(keys.iter().map(|key| (any_len(key), value))))
        }
        Call::Incr => measured(&names, |key| store.counter(any_len(key)).incr(1)),
        Call::IncrTuple => measured(&Vec::from_iter(ids().map(|id| FIRST_NUMBER + id)), |number| {
            store.counter(("user", *number)).incr(1)
        }),
        Call::Transaction => {
            measured(random_names(3 * calls, size, 0).as_chunks::<3>().0, |keys| {
                store.transact(|tx| {
                    keys.iter().try_for_each(|key| tx.counter(any_len(key)).incr(1).map(drop))
                })
            })
        }
        Call::BigHashGet => measured(&names, |field| store.hash(big).get(any_len(field))),
        Call::HashGet => {
            measured(&old, |(key, field)| store.hash(any_len(key)).get(any_len(field)))
        }
        Call::HashSet => {
            measured(&old, |(key, field)| store.hash(any_len(key)).set(any_len(field), value))
        }
        Call::SetAdd => measured(&fresh, |(key, item)| store.set(any_len(key)).add(any_len(item))),
        Call::ListPush | Call::ListPushLimited => {
            measured(&names, |_| store.list(big).push_back(value))
        }
        Call::SmallListPush => {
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

#[inline(never)]
fn measured<T, R>(inputs: &[T], call: impl Fn(&T) -> Result<R>) -> Result<Duration> {
    let start = Instant::now();
    for input in inputs {
        black_box(&call(input)?);
    }
    Ok(start.elapsed())
}
