//! A server that has reached its memory limit.

use super::{FIRST, load, names};
use crate::suite::cache::row;
use crate::suite::{LONG, kind};
use crate::support::{Outcome, l1_under, until};
use larder_redis::{ErrorKind, Leaderboard, Lock, Period, Queue, Quota, RateLimiter, Sessions};
use larder_test_servers::{Engine, Server};
use std::time::Duration;

fn fill(server: &Server) {
    server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
}

#[tokio::test]
async fn work_that_is_under_way_goes_on() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let l1 = l1_under(server.url()).await?;
        let lock = Lock::builder(l1.remote(), "payout").lease(LONG).build();
        let queue = Queue::builder(l1.remote(), "mail").build();
        let sessions = Sessions::builder(l1.remote(), "web").build();
        let lease = lock.try_acquire().await?;
        let session = sessions.create_empty().await?.login("ann").await?;
        queue.push("first").await?;
        let ladder = Leaderboard::builder(l1.remote(), "cup").periods([Period::Season]);
        let ladder = ladder.keep_seasons(0).build()?;
        ladder.incr("ann", 1).await?;
        fill(&server);

        lease.renew().await?;
        assert_eq!(kind(lock.try_acquire().await), ErrorKind::Busy);
        assert!(lease.release().await?);
        assert_eq!(kind(lock.try_acquire().await), ErrorKind::OutOfMemory);

        assert_eq!(kind(queue.push("second").await), ErrorKind::OutOfMemory);
        let job = queue.claim().await?;
        queue.renew(&job).await?;
        queue.bury(&job).await?;
        assert!(queue.revive(job.id()).await?);
        queue.complete(&queue.claim().await?).await?;

        assert!(ladder.end_season(1).await? && ladder.season(1).await?.is_empty().await?);

        assert!(sessions.open(session.id()).await?.is_some());
        assert!(session.logout().await?);
    }
    Ok(())
}

#[tokio::test]
async fn a_value_that_is_refused_does_not_leave_the_old_one() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let names = names(server.url()).await?.build();
        for id in [1, 2] {
            names.insert(&id, "old".to_owned()).await?;
        }
        fill(&server);
        assert_eq!(kind(names.insert(&1, "new".to_owned()).await), ErrorKind::OutOfMemory);
        assert_eq!(server.run::<u64>(&["EXISTS", FIRST]), 0);
        assert_eq!(load(&names, 1, row("new")).await?, "new");
        assert_eq!(*names.get(&2).await?.unwrap(), "old");
    }
    Ok(())
}

#[tokio::test]
async fn a_waiter_in_line_keeps_its_place_and_gets_the_lock() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let lock = Lock::builder(l1.remote(), "payout").lease(LONG).fair().build();
    let first = lock.try_acquire().await?;
    let release = async {
        let entries = || server.run::<u64>(&["ZCARD", "larder:lock:{payout:v1}:roster"]);
        until("it is in line", async || (entries() == 2).then_some(())).await;
        fill(&server);
        first.release().await
    };
    assert!(tokio::try_join!(lock.acquire(), release)?.0.is_held());
    Ok(())
}

#[tokio::test]
async fn a_full_redis_does_not_take_a_lock_from_its_holder() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let lock = Lock::builder(l1.remote(), "payout").lease(Duration::from_secs(3)).build();
    let lease = lock.acquire().await?;
    fill(&server);
    let deadline = || {
        let key = "larder:lock:{payout:v1}:deadlines";
        server.run::<(String, f64)>(&["ZRANGE", key, "0", "0", "WITHSCORES"]).1
    };
    let first = deadline();
    until("the watchdog renews it", async || (deadline() > first).then_some(())).await;
    assert!(lease.is_held());
    Ok(())
}

#[tokio::test]
async fn a_limiter_goes_on_counting_and_takes_no_new_key() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let limiters = [Quota::fixed_window, Quota::sliding_window, Quota::token_bucket]
        .map(|quota| RateLimiter::new(l1.remote(), "login", quota(2, LONG)));
    for limiter in &limiters {
        assert!(limiter.check("ann").await?.is_allowed());
    }
    fill(&server);
    for limiter in &limiters {
        assert!(limiter.check("ann").await?.is_allowed());
        assert!(!limiter.check("ann").await?.is_allowed());
        assert_eq!(kind(limiter.check("bo").await), ErrorKind::OutOfMemory);
    }
    Ok(())
}
