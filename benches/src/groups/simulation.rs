//! What a property test pays for a case: a fresh store and 100 operations.

use super::Group;
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, checksum, random_names};
use larder_test_servers::Server;
use larder_testkit::Simulation;
use redis::{Commands, ConnectionLike, RedisResult};
use std::hint::black_box;

pub const GROUP: Group = Group {
    name: "simulation",
    about: "A fresh store and 100 operations, as one case of a property test has them",
    run,
    jobs: &[],
};

const CASES: u64 = 100;
const OPERATIONS_A_NAME: usize = 5;
const ROUNDS: usize = 7;

fn run(bench: &mut Bench) -> Result<()> {
    let server = Server::redis();
    let mut connection = server.connect();
    let case = |seed| random_names(100 / OPERATIONS_A_NAME, 8, seed);
    let cases = Vec::from_iter((0..CASES).map(case));
    let mut on_redis = |_| {
        Ok(time(&cases, |names| {
            connection.flushall::<()>().unwrap();
            by_commands(&mut connection, names).unwrap()
        }))
    };
    bench
        .row("a fresh simulation and 100 calls", |round| {
            Ok(time(&cases, |names| by_calls(Simulation::new(round).store(), names).unwrap()))
        })
        .peer("Redis with FLUSHALL", 50.0, &mut on_redis)
        .run(ROUNDS)?;
    bench
        .row("a fresh simulation and 100 commands of the redis crate", |round| {
            Ok(time(&cases, |names| {
                let sim = Simulation::new(round);
                by_commands(&mut sim.redis_connection(), names).unwrap()
            }))
        })
        .peer("Redis with FLUSHALL", None, &mut on_redis)
        .run(ROUNDS)?;
    bench
        .row("making a simulation", |round| {
            Ok(time(&cases, |_| black_box(Simulation::new(round)).store().len() as u64))
        })
        .baseline("100 calls on one", 1.0, |round| {
            let sim = Simulation::new(round);
            Ok(Sample { answer: 0, ..time(&cases, |names| by_calls(sim.store(), names).unwrap()) })
        })
        .run(ROUNDS)
}

fn by_calls(store: &Store, names: &[Name]) -> larder::Result<u64> {
    names.iter().try_fold(0_u64, |sum, name| {
        store.string(name).set(name)?;
        let answers = [
            checksum(&store.string(name).get()?.unwrap_or_default()),
            store.hash("counts").incr(name, 1)? as u64,
            store.list("log").push_back(name)? as u64,
            store.zset("board").incr(name, 1.0)? as u64,
        ];
        Ok(answers.into_iter().fold(sum, u64::wrapping_add))
    })
}

fn by_commands(redis: &mut impl ConnectionLike, names: &[Name]) -> RedisResult<u64> {
    names.iter().try_fold(0_u64, |sum, name| {
        redis.set::<_, _, ()>(name, name)?;
        let answers = [
            checksum(&redis.get::<_, Vec<u8>>(name)?),
            redis.hincr("counts", name, 1)?,
            redis.rpush("log", name)?,
            redis.zincr("board", name, 1)?,
        ];
        Ok(answers.into_iter().fold(sum, u64::wrapping_add))
    })
}
