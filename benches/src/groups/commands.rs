use super::Group;
use anyhow::Result;
use larder::Store;
use larder_benches::redis_server::Redis;
use larder_benches::runner::{Bench, time};
use larder_benches::workload::{Name, checksum, name, random_names};
use larder_command::{Reply, Service};
use larder_test_servers::redis::{self, Cmd};

pub const GROUP: Group = Group {
    name: "commands",
    about: "Commands through a `Session`. Here Redis is timed by the whole loopback round trip",
    run,
    jobs: &[],
};

const KEYS: u64 = 10_000;
const CALLS: usize = 10_000;
const ROUNDS: usize = 7;

type Words = Vec<Vec<u8>>;

fn words(parts: &[&[u8]]) -> Words {
    parts.iter().map(|part| part.to_vec()).collect()
}

fn set(key: &Name, _: usize) -> Words {
    words(&[b"SET", key, key])
}

fn get(key: &Name, _: usize) -> Words {
    words(&[b"GET", key])
}

fn add(member: &Name, step: usize) -> Words {
    words(&[b"ZADD", b"scores", (step * 7_919 % 1_000_003).to_string().as_bytes(), member])
}

fn rank(member: &Name, _: usize) -> Words {
    words(&[b"ZREVRANK", b"scores", member])
}

fn for_redis(words: &Words) -> Cmd {
    Cmd::new().arg(words).take()
}

fn run(bench: &mut Bench) -> Result<()> {
    let (mut session, mut redis) = (Service::new(&Store::new()).session(), Redis::start());
    for command in
        (0..KEYS).map(name).zip(0..).flat_map(|(name, at)| [set(&name, at), add(&name, at)])
    {
        session.run(&command);
        redis.query::<()>(&for_redis(&command))?;
    }

    type Command = fn(&Name, usize) -> Words;
    let rows: [(_, Command); 4] = [("GET", get), ("SET", set), ("ZADD", add), ("ZREVRANK", rank)];
    for (work, make) in rows {
        let commands = |round: u64| -> Vec<Words> {
            let names = random_names(CALLS, KEYS, round);
            names
                .iter()
                .zip(round as usize * CALLS + 1..)
                .map(|(name, step)| make(name, step))
                .collect()
        };
        let larder = |round| {
            Ok(time(&commands(round), |command| match session.run(command) {
                Reply::Bulk(bytes) => checksum(&bytes),
                Reply::Integer(number) => number as u64,
                other => other.is_error().into(),
            }))
        };
        let peer = |round| {
            let commands: Vec<Cmd> = commands(round).iter().map(for_redis).collect();
            Ok(time(&commands, |command| match redis.query(command).unwrap() {
                redis::Value::BulkString(bytes) => checksum(&bytes),
                redis::Value::Int(number) => number as u64,
                _ => 0,
            }))
        };
        bench
            .row(format!("{work} as a command, 10,000 keys or members"), larder)
            .peer("Redis, round trip", 50.0, peer)
            .run(ROUNDS)?;
    }
    Ok(())
}
