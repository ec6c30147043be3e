//! Code written for the `redis` crate.

use larder_testkit::{Durability, Fault, Simulation};
use redis::{Commands, ConnectionLike, RedisResult, Script};

#[test]
fn pipelines_transactions_and_scripts_run() -> RedisResult<()> {
    let sim = Simulation::new(1);
    let (mut redis, mut rival) = (sim.redis_connection(), sim.redis_connection());
    let answers: (i64, String) =
        redis::pipe().set("n", 1).ignore().incr("n", 2).get("n").query(&mut redis)?;
    assert_eq!(answers, (3, "3".into()));

    let mut tries = 0;
    let (doubled,): (i64,) = redis::transaction(&mut redis, &["n"], |redis, pipe| {
        let count: i64 = redis.get("n")?;
        tries += 1;
        if tries == 1 {
            rival.set::<_, _, ()>("n", 10)?;
        }
        pipe.incr("n", count).query(redis)
    })?;
    assert_eq!((doubled, tries), (20, 2));

    assert_eq!(
        Script::new("return redis.call('DECRBY', KEYS[1], ARGV[1])")
            .key("n")
            .arg(5)
            .invoke(&mut redis),
        Ok(15)
    );
    assert_eq!(redis.llen::<_, i64>("n").unwrap_err().code(), Some("WRONGTYPE"));
    Ok(())
}

#[test]
fn only_a_timeout_after_the_command_has_run_it() {
    let sim = Simulation::new(1);
    let mut redis = sim.redis_connection();
    sim.inject([
        Some(Fault::Refused),
        None,
        Some(Fault::TimedOutBefore),
        Some(Fault::TimedOutAfter),
    ]);
    let mut incr = || redis.incr::<_, _, i64>("n", 1);
    assert!(incr().unwrap_err().is_connection_refusal());
    assert_eq!(incr(), Ok(1));
    assert!(incr().unwrap_err().is_timeout() && incr().unwrap_err().is_timeout());
    assert_eq!(incr(), Ok(3));
}

#[test]
fn a_crash_resets_the_connections() -> RedisResult<()> {
    let mut sim = Simulation::builder(1).durability(Durability::EveryWrite).build();
    let mut old = sim.redis_connection();
    old.set::<_, _, ()>("k", "v")?;
    sim.crash_and_recover();
    assert!(old.get::<_, String>("k").unwrap_err().is_connection_dropped() && !old.is_open());
    assert_eq!(sim.redis_connection().get("k"), Ok("v".to_owned()));
    Ok(())
}

#[tokio::test]
async fn async_code_blocks_pipelines_and_fails_alike() -> RedisResult<()> {
    use redis::AsyncCommands;
    let sim = Simulation::new(1);
    let (mut worker, mut producer) = (sim.async_redis_connection(), sim.async_redis_connection());
    let mut push = redis::pipe();
    push.atomic().rpush("jobs", "a").rpush("jobs", "b");
    let (job, lengths): ((String, String), (u8, u8)) = tokio::try_join!(
        AsyncCommands::blpop(&mut worker, "jobs", 0.0),
        push.query_async(&mut producer)
    )?;
    assert_eq!((job.1.as_str(), lengths), ("a", (1, 2)));

    sim.inject([Fault::TimedOutAfter]);
    assert!(push.exec_async(&mut producer).await.unwrap_err().is_timeout());
    assert_eq!(
        Script::new("return redis.call('LLEN', 'jobs')").invoke_async(&mut worker).await,
        Ok(3)
    );
    Ok(())
}
