//! A local L1 under a real Redis or Valkey.
use larder::Store;
use larder_patterns::Quota;
use larder_redis::{Cache, Lock, RateLimiter, Remote, Tiered};
use larder_test_servers::redis::Commands;
use larder_test_servers::{Engine, Server};
use std::time::Duration;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[tokio::test]
async fn reads_are_local_until_another_client_writes() -> Outcome {
    for engine in Engine::each() {
        read_and_write(&super::tracking(engine, &[])).await?;
    }
    Ok(())
}

async fn read_and_write(server: &Server) -> Outcome {
    let mut other = server.connect();
    let () = other.zadd("tour:board", "ann", 1)?;

    let remote = Remote::connect(server.url()).await?;
    let l1 = Tiered::builder(&remote).store(Store::builder().max_memory(64 << 20)).build();
    for _ in 0..100 {
        assert_eq!(l1.zset("tour:board").score("ann").await?, Some(1.0));
    }
    assert_eq!(l1.stats().fills, 1);

    let () = other.zadd("tour:board", "ann", 2)?;
    l1.barrier().await?;
    assert_eq!(l1.zset("tour:board").score("ann").await?, Some(2.0));
    l1.zset("tour:board").incr("ann", 1.0).await?;
    assert_eq!(l1.zset("tour:board").score("ann").await?, Some(3.0));
    Ok(())
}

#[tokio::test]
async fn two_machines_share_patterns_through_redis() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        share(Remote::connect(server.url()).await?, Remote::connect(server.url()).await?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_same_code_runs_with_no_redis() -> Outcome {
    let store = Store::new();
    share(Remote::in_process(&store), Remote::in_process(&store)).await
}

async fn share(a: Remote, b: Remote) -> Outcome {
    let lease = Lock::builder(&a, "tour:payout").build().try_acquire().await?;
    assert!(Lock::builder(&b, "tour:payout").build().try_acquire().await.is_err());
    assert!(lease.release().await?);

    let users = |remote| -> Cache<u64, String> {
        let l1 = Tiered::builder(remote).build();
        Cache::builder(&l1, "tour:user").ttl(Duration::from_secs(60)).build()
    };
    let row = |name: &'static str| async move { std::io::Result::Ok(Some(name.to_owned())) };
    assert_eq!(*users(&a).get_or_load(&1, row("Ann")).await?.unwrap(), "Ann");
    assert_eq!(*users(&b).get_or_load(&1, row("not asked")).await?.unwrap(), "Ann");

    let quota = Quota::sliding_window(1, Duration::from_secs(60));
    let limiter = |remote| RateLimiter::new(remote, "tour:login", quota);
    assert!(limiter(&a).check("ann").await?.is_allowed());
    assert!(!limiter(&b).check("ann").await?.is_allowed());
    Ok(())
}
