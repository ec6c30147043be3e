//! An L1 beside the `redis` crate, on one task and one loopback server.

use super::Group;
use anyhow::Result;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, checksum, name, random_names, value, zipf_names};
use larder_redis::{Remote, Tiered};
use larder_test_servers::Server;
use redis::aio::MultiplexedConnection;
use redis::caching::CacheConfig;
use redis::{AsyncCommands, AsyncConnectionConfig, Commands};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;

pub const GROUP: Group = Group {
    name: "tiered",
    about: "An L1 on 10,000 keys, from one task. A round trip is a blocking connection's, which is the shortest",
    run,
    jobs: &[],
};

const KEYS: u64 = 10_000;
const ROUNDS: usize = 5;
const READS_A_WRITE: usize = 99;
const BOARD: &str = "board";

struct Setting {
    server: Server,
    runtime: Runtime,
    remote: Remote,
}

fn run(bench: &mut Bench) -> Result<()> {
    let server = Server::redis();
    let mut fill = redis::pipe();
    for id in 0..KEYS {
        fill.set(&name(id), &value(id)).zadd(BOARD, &name(id), id * 7_919 % KEYS);
    }
    fill.exec(&mut server.connect())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let remote = runtime.block_on(Remote::connect(server.url()))?;
    let setting = Setting { server, runtime, remote };
    setting.hits(bench)?;
    setting.misses(bench)?;
    setting.mixed(bench)
}

impl Setting {
    /// The peer is a blocking connection, whose round trip is the shortest.
    fn hits(&self, bench: &mut Bench) -> Result<()> {
        let (l1, mut connection) = (Tiered::builder(&self.remote).build(), self.server.connect());
        let names = |round| random_names(KEYS as usize, KEYS, round);
        bench
            .row("L1 hit, GET", |round| {
                self.time(&names(round), async |name| get(&l1, name).await)?;
                self.time(&names(round), async |name| get(&l1, name).await)
            })
            .peer("a round trip", 100.0, |round| {
                Ok(time(&names(round), |name| {
                    checksum(&connection.get::<_, Vec<u8>>(name).unwrap())
                }))
            })
            .run(ROUNDS)?;
        let rank = async |name: &Name| Ok(l1.zset(BOARD).rev_rank(name).await?.unwrap() as u64);
        bench
            .row("L1 hit, ZREVRANK among 10,000", |round| {
                self.time(&names(round), rank)?;
                self.time(&names(round), rank)
            })
            .peer("a round trip", 100.0, |round| {
                Ok(time(&names(round), |name| connection.zrevrank(BOARD, name).unwrap()))
            })
            .run(ROUNDS)
    }

    fn misses(&self, bench: &mut Bench) -> Result<()> {
        let (names, mut plain) = (Vec::from_iter((0..KEYS).map(name)), self.connect(None)?);
        bench
            .row("L1 miss, GET", |_| {
                let l1 = Tiered::builder(&self.remote).build();
                self.time(&names, async |name| get(&l1, name).await)
            })
            .peer("the redis crate", 1.0 / 1.5, |_| {
                self.time(&names, async |name| ask(&mut plain, name).await)
            })
            .run(ROUNDS)
    }

    fn mixed(&self, bench: &mut Bench) -> Result<()> {
        let room = NonZeroUsize::new(2 * KEYS as usize).unwrap();
        let caching =
            CacheConfig::new().set_size(room).set_default_client_ttl(Duration::from_hours(1));
        let (mut plain, mut caching) = (self.connect(None)?, self.connect(Some(caching))?);
        let l1 = Tiered::builder(&self.remote).build();
        bench
            .row("Zipf GETs, 1% writes by another client", |round| {
                self.beside_writes(round, async |name| get(&l1, name).await)
            })
            .peer("the redis crate", 10.0, |round| {
                self.beside_writes(round, async |name| ask(&mut plain, name).await)
            })
            .peer("the redis crate's own cache", 1.0, |round| {
                self.beside_writes(round, async |name| ask(&mut caching, name).await)
            })
            .run(ROUNDS)
    }

    /// Every side starts warm and waits for the writes. They append nothing, so answers stay the same.
    fn beside_writes(
        &self,
        round: u64,
        mut read: impl AsyncFnMut(&Name) -> Result<u64>,
    ) -> Result<Sample> {
        self.time(&Vec::from_iter((0..KEYS).map(name)), &mut read)?;
        let (mut writer, mut reads) = (self.server.connect(), 0);
        self.time(&zipf_names(50_000, KEYS, round), async |name| {
            reads += 1;
            if reads > READS_A_WRITE {
                reads = 0;
                return Ok(writer.append(name, "")?);
            }
            read(name).await
        })
    }

    fn connect(&self, cache: Option<CacheConfig>) -> Result<MultiplexedConnection> {
        let client = redis::Client::open(format!("{}?protocol=resp3", self.server.url()))?;
        let config = cache
            .into_iter()
            .fold(AsyncConnectionConfig::new(), |config, cache| config.set_cache_config(cache));
        Ok(self.runtime.block_on(client.get_multiplexed_async_connection_with_config(&config))?)
    }

    fn time(
        &self,
        names: &[Name],
        mut call: impl AsyncFnMut(&Name) -> Result<u64>,
    ) -> Result<Sample> {
        self.runtime.block_on(async {
            // The runtime has stood still, and its heartbeats with it.
            Tiered::builder(&self.remote).build().barrier().await?;
            let (start, mut answer) = (Instant::now(), 0_u64);
            for name in names {
                answer = answer.wrapping_add(call(name).await?);
            }
            Ok(Sample { cost: start.elapsed().as_nanos() as f64 / names.len() as f64, answer })
        })
    }
}

async fn get(l1: &Tiered, name: &Name) -> Result<u64> {
    Ok(checksum(&l1.string(name).get().await?.unwrap_or_default()))
}

async fn ask(connection: &mut MultiplexedConnection, name: &Name) -> Result<u64> {
    Ok(checksum(&connection.get::<_, Vec<u8>>(name).await?))
}
