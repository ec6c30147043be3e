//! The calls of the `arena` example, in its proportions, as data that each side carries out.

use super::Group;
use crate::sides::kevy_in_one_shard;
use anyhow::Result;
use larder::{ErrorKind, Point, Store};
use larder_benches::redis_server::Redis;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{checksum, places, scored_members};
use larder_test_servers::redis::{self, Cmd, Pipeline, Value, cmd};
use std::time::{Duration, Instant};

pub const GROUP: Group = Group {
    name: "arena",
    about: "A call of the arena's day, for 200,000 players on one thread. Redis is timed with pipelines of 1,000, encoded beforehand",
    run,
    jobs: &[],
};

const PLAYERS: u64 = 200_000;
const SESSION: Duration = Duration::from_secs(3 * 3_600);
const PRICE: i64 = 50;
const NEAREST: usize = 6;
const ROUNDS: usize = 3;
const BUY: &str = "if tonumber(redis.call('GET', KEYS[1])) < 50 or redis.call('GET', KEYS[2]) == '0' \
    then return 0 end redis.call('DECRBY', KEYS[1], 50) redis.call('DECR', KEYS[2]) \
    return redis.call('SADD', KEYS[3], ARGV[1])";

/// Every key and member is spelled beforehand.
enum Step {
    LogIn { key: String },
    LookUp { key: String },
    Score { player: String, points: i64 },
    Rank { player: String },
    CheckIn { day: String, id: u64 },
    CountVisitor { day: String, player: String },
    Settle { player: String, home: (f64, f64) },
    FindNearest { home: (f64, f64) },
    Pay { key: String, amount: i64 },
    Buy { gold: String, player: String },
    Audit { player: String },
}

fn day() -> Vec<Step> {
    let (mut steps, mut rng) = (Vec::new(), fastrand::Rng::with_seed(7));
    let (ids, player) = (|| 0..PLAYERS, |id: u64| format!("player:{id}"));
    steps.extend(ids().map(|id| Step::LogIn { key: format!("session:{id}") }));
    steps.extend(ids().map(|id| Step::LookUp { key: format!("session:{id}") }));
    for round in 0..3 {
        // Each adds the player's number to the low bits, so no two totals tie.
        let scores = ids().zip(scored_members(PLAYERS + round));
        steps.extend(
            scores
                .map(|(id, (_, points))| Step::Score { player: player(id), points: points as i64 }),
        );
    }
    steps.extend(ids().map(|id| Step::Rank { player: player(id) }));
    let visits = ids().flat_map(|id| (0..7).map(move |day| (id, day)));
    let visits = Vec::from_iter(visits.filter(|&(_, day)| day == 6 || rng.bool()));
    steps.extend(visits.iter().map(|&(id, day)| Step::CheckIn { day: format!("came:{day}"), id }));
    steps.extend(visits.iter().map(|&(id, day)| Step::CountVisitor {
        day: format!("visitors:{day}"),
        player: player(id),
    }));
    let homes = places(PLAYERS as usize, 1);
    steps.extend(ids().zip(&homes).map(|(id, &home)| Step::Settle { player: player(id), home }));
    steps.extend(homes[..homes.len() / 10].iter().map(|&home| Step::FindNearest { home }));
    steps.extend(ids().map(|id| Step::Pay { key: format!("gold:{id}"), amount: rng.i64(0..200) }));
    steps.push(Step::Pay { key: "swords".into(), amount: PLAYERS as i64 / 4 });
    steps.extend(ids().map(|id| Step::Buy { gold: format!("gold:{id}"), player: player(id) }));
    steps.extend(ids().map(|id| Step::Audit { player: player(id) }));
    steps
}

fn run(bench: &mut Bench) -> Result<()> {
    let on_larder = |steps: &[Step]| {
        let store = Store::new();
        Ok(time(steps, |step| larder(&store, step).unwrap()))
    };
    let mut steps = day();
    bench
        .row("the whole day", |_| on_larder(&steps))
        .peer("Redis, pipelined", 10.0, |_| on_redis(&steps))
        .run(ROUNDS)?;

    steps.retain(|step| {
        !matches!(step, Step::CountVisitor { .. } | Step::Settle { .. } | Step::FindNearest { .. })
    });
    bench
        .row("the day without HyperLogLogs and places", |_| on_larder(&steps))
        .peer("kevy-embedded", 2.0, |_| {
            let store = kevy_in_one_shard();
            Ok(time(&steps, |step| kevy(&store, step).unwrap()))
        })
        .run(ROUNDS)
}

/// The board gets negated points, so that it ranks as a sorted set does.
fn larder(store: &Store, step: &Step) -> larder::Result<u64> {
    let point = |&(lon, lat): &(f64, f64)| Point::lon_lat(lon, lat);
    Ok(match step {
        Step::LogIn { key } => store.string(key).set_with(key, SESSION).map(|()| 0)?,
        Step::LookUp { key } => store.string(key).get()?.map_or(0, |held| checksum(&held)),
        Step::Score { player, points } => -store.board("arena").incr(player, -points)? as u64,
        Step::Rank { player } => store.board("arena").rank(player)?.unwrap_or(0) as u64,
        Step::CheckIn { day, id } => store.bitmap(day).set(*id, true)?.into(),
        Step::CountVisitor { day, player } => store.hll(day).add(player)?.into(),
        Step::Settle { player, home } => store.geo("homes").add(player, point(home))?.into(),
        Step::FindNearest { home } => {
            checksum(&store.geo("homes").nearest(point(home), NEAREST)?[0].member)
        }
        Step::Pay { key, amount } => store.counter(key).incr(*amount)? as u64,
        Step::Buy { gold, player } => {
            let bought = store.transact(|tx| {
                tx.counter(gold).take(PRICE.unsigned_abs())?;
                tx.counter("swords").take(1)?;
                tx.set("armed").add(player)
            });
            match bought {
                Err(error) if error.kind() == ErrorKind::Insufficient => 0,
                bought => bought?.into(),
            }
        }
        Step::Audit { player } => store.set("armed").contains(player)?.into(),
    })
}

fn kevy(store: &kevy_embedded::Store, step: &Step) -> Result<u64> {
    Ok(match step {
        Step::LogIn { key } => {
            store.set_with_ttl(key.as_bytes(), key.as_bytes(), SESSION).map(|_| 0)?
        }
        Step::LookUp { key } => store.get_with(key.as_bytes(), |held| held.map_or(0, checksum))?,
        Step::Score { player, points } => {
            store.zincrby(b"arena", *points as f64, player.as_bytes())? as u64
        }
        Step::Rank { player } => store.zrank(b"arena", player.as_bytes())?.unwrap_or(0) as u64,
        Step::CheckIn { day, id } => store.setbit(day.as_bytes(), *id, 1)?.into(),
        Step::Pay { key, amount } => store.incr_by(key.as_bytes(), *amount)? as u64,
        // It looks first, which spares it every rollback.
        Step::Buy { gold, player } => store.atomic(|tx| {
            let mut count = |key: &[u8]| {
                tx.get(key).map(|text| {
                    text.and_then(|text| str::from_utf8(&text).ok()?.parse::<i64>().ok())
                })
            };
            if count(gold.as_bytes())? < Some(PRICE) || count(b"swords")? == Some(0) {
                return Ok(0);
            }
            tx.incr_by(gold.as_bytes(), -PRICE)?;
            tx.incr_by(b"swords", -1)?;
            Ok(tx.sadd(b"armed", &[player.as_bytes()])? as u64)
        })?,
        Step::Audit { player } => store.sismember(b"armed", player.as_bytes())?.into(),
        Step::CountVisitor { .. } | Step::Settle { .. } | Step::FindNearest { .. } => {
            anyhow::bail!("kevy-embedded has no such type")
        }
    })
}

fn command(step: &Step, buy: &str) -> Cmd {
    match step {
        Step::LogIn { key } => cmd("SETEX").arg((key, SESSION.as_secs(), key)).take(),
        Step::LookUp { key } => cmd("GET").arg(key).take(),
        Step::Score { player, points } => cmd("ZINCRBY").arg(("arena", points, player)).take(),
        Step::Rank { player } => cmd("ZRANK").arg(("arena", player)).take(),
        Step::CheckIn { day, id } => cmd("SETBIT").arg((day, id, 1)).take(),
        Step::CountVisitor { day, player } => cmd("PFADD").arg((day, player)).take(),
        Step::Settle { player, home } => cmd("GEOADD").arg(("homes", home, player)).take(),
        // A radius that holds about twice as many as are wanted.
        Step::FindNearest { home } => cmd("GEOSEARCH")
            .arg(("homes", "FROMLONLAT", home, "BYRADIUS", 500, "m", "ASC", "COUNT", NEAREST))
            .take(),
        Step::Pay { key, amount } => cmd("INCRBY").arg((key, amount)).take(),
        Step::Buy { gold, player } => {
            cmd("EVALSHA").arg((buy, 3, gold, "swords", "armed", player)).take()
        }
        Step::Audit { player } => cmd("SISMEMBER").arg(("armed", player)).take(),
    }
}

fn answer(step: &Step, reply: Value) -> Result<u64> {
    Ok(match step {
        Step::LogIn { .. } => 0,
        Step::LookUp { .. } => checksum(&redis::from_redis_value::<Vec<u8>>(reply)?),
        Step::Score { .. } => redis::from_redis_value::<f64>(reply)? as u64,
        Step::FindNearest { .. } => checksum(&redis::from_redis_value::<Vec<Vec<u8>>>(reply)?[0]),
        _ => redis::from_redis_value(reply)?,
    })
}

fn on_redis(steps: &[Step]) -> Result<Sample> {
    let mut redis = Redis::start();
    let buy: String = redis.query(cmd("SCRIPT").arg(("LOAD", BUY)))?;
    let (mut took, mut sum) = (Duration::ZERO, 0_u64);
    for steps in steps.chunks(1_000) {
        let mut pipeline = Pipeline::new();
        steps.iter().for_each(|step| _ = pipeline.add_command(command(step, &buy)));
        let (encoded, start) = (pipeline.get_packed_pipeline(), Instant::now());
        let replies = redis.send_encoded(&encoded, steps.len())?;
        took += start.elapsed();
        for (step, reply) in steps.iter().zip(replies) {
            sum = sum.wrapping_add(answer(step, reply)?);
        }
    }
    Ok(Sample { cost: took.as_nanos() as f64 / steps.len() as f64, answer: sum })
}
