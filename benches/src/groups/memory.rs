//! Memory is the growth in resident size of a new process, so it includes the allocator's waste.
//! Tables double, and 1,000,000 is just short of a doubling for Redis, so the mean over one whole
//! doubling is reported too.

use super::Group;
use anyhow::{Result, ensure};
use larder::Store;
use larder_benches::child::{Job, resident_bytes};
use larder_benches::redis_server::Redis;
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::Bench;
use larder_benches::workload::{Name, name, scored_members, value};
use larder_test_servers::redis::{Cmd, cmd};
use std::time::Duration;

pub const GROUP: Group =
    Group { name: "memory", about: "Resident bytes", run, jobs: &[KEYS, MEMBERS, HASHES] };

const SIZES: [u64; 5] = [1_000_000, 1_200_000, 1_400_000, 1_600_000, 1_800_000];
const LARGEST: u64 = SIZES[SIZES.len() - 1];
const TTL: Duration = Duration::from_secs(3_600);

const KEYS: Job = Job {
    name: "memory of keys",
    work: || {
        let store = Store::new();
        let growth = grow_larder(0..LARGEST, |id| {
            store.string(name(id).as_slice()).set_with(value(id).as_slice(), TTL).map(drop)
        })?;
        ensure!(store.len() as u64 == LARGEST, "the store has {} keys", store.len());
        Ok(growth)
    },
};

const MEMBERS: Job = Job {
    name: "memory of members",
    work: || {
        let store = Store::new();
        let set = store.zset("scores");
        let growth = grow_larder(scored_members(LARGEST), |(member, score)| {
            set.add(member.as_slice(), score).map(drop)
        })?;
        ensure!(set.len()? as u64 == LARGEST, "the set has {} members", set.len()?);
        Ok(growth)
    },
};

const HASHES: Job = Job {
    name: "memory of hashes",
    work: || {
        let store = Store::new();
        let growth =
            grow_larder(0..LARGEST, |id| store.hash(name(id)).set_many(fields(id)).map(drop))?;
        ensure!(store.len() as u64 == LARGEST, "the store has {} keys", store.len());
        Ok(growth)
    },
};

/// `field0` to `field9`, each with six letters.
fn fields(id: u64) -> [([u8; 6], [u8; 6]); 10] {
    let mut rng = fastrand::Rng::with_seed(id);
    std::array::from_fn(|at| {
        ([b'f', b'i', b'e', b'l', b'd', b'0' + at as u8], [(); 6].map(|()| rng.u8(b'a'..=b'z')))
    })
}

fn run(bench: &mut Bench) -> Result<()> {
    let set = |id| cmd("SET").arg((&name(id), &value(id), "EX", TTL.as_secs())).take();
    compare(bench, "a key with a TTL", 0.9, &KEYS, (0..LARGEST).map(set), &cmd("DBSIZE"))?;

    let add = |(member, score): (Name, f64)| cmd("ZADD").arg(("scores", score, &member)).take();
    let adds = scored_members(LARGEST).map(add);
    compare(bench, "a zset member", 0.8, &MEMBERS, adds, cmd("ZCARD").arg("scores"))?;

    let set = |id| {
        let mut command = cmd("HSET").arg(&name(id)).take();
        fields(id).iter().for_each(|(field, value)| _ = command.arg(field).arg(value));
        command
    };
    compare(bench, "a hash of 10 short fields", 1.0, &HASHES, (0..LARGEST).map(set), &cmd("DBSIZE"))
}

fn compare(
    bench: &mut Bench,
    what: &str,
    share_of_redis: f64,
    job: &Job,
    inserts: impl Iterator<Item = Cmd>,
    count: &Cmd,
) -> Result<()> {
    let work = format!("memory of {what}");
    if !bench.wants(&work) {
        return Ok(());
    }
    // Nothing here is timed, so both grow at once.
    let (larder, redis) = std::thread::scope(|scope| {
        let larder = scope.spawn(|| job.run_in_child());
        let redis = grow_redis(inserts, count)?;
        anyhow::Ok((larder.join().expect("waiting for a child does not panic")?, redis))
    })?;
    for (sizes, which, target) in [
        (&SIZES[..1], "at 1,000,000", None),
        (&SIZES[..], "mean over a doubling", Some(1.0 / share_of_redis)),
    ] {
        let mean = |growth: &[u64]| {
            let each = sizes.iter().zip(growth).map(|(&size, &bytes)| bytes as f64 / size as f64);
            each.sum::<f64>() / sizes.len() as f64
        };
        bench.record(Comparison {
            work: format!("{work}, {which}"),
            unit: Unit::Bytes,
            larder_cost: mean(&larder),
            peer: "Redis".into(),
            role: Role::Peer,
            peer_cost: mean(&redis),
            target,
        });
    }
    Ok(())
}

/// This process's growth at each of [`SIZES`].
fn grow_larder<T>(
    inputs: impl Iterator<Item = T>,
    insert: impl Fn(T) -> larder::Result<()>,
) -> Result<Vec<u64>> {
    let empty = resident_bytes()?;
    let mut growth = Vec::new();
    for (size, input) in (1..).zip(inputs) {
        insert(input)?;
        if SIZES.contains(&size) {
            growth.push(resident_bytes()? - empty);
        }
    }
    Ok(growth)
}

/// A new server's growth at each of [`SIZES`].
fn grow_redis(mut inserts: impl Iterator<Item = Cmd>, count: &Cmd) -> Result<Vec<u64>> {
    let mut redis = Redis::start();
    let empty = redis.resident_bytes()?;
    let mut growth = Vec::new();
    let mut held = 0;
    for size in SIZES {
        redis.load(inserts.by_ref().take((size - held) as usize))?;
        held = redis.query(count)?;
        ensure!(held == size, "Redis holds {held} of {size}");
        growth.push(redis.resident_bytes()? - empty);
    }
    Ok(growth)
}
