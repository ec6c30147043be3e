//! The shared patterns and subscriptions when servers fail.

use crate::suite::cache::row;
use crate::suite::{LONG, kind};
use crate::support::{Outcome, calls, l1_under, unhurried, until};
use futures_util::future::try_join_all;
use larder_patterns::Quota;
use larder_redis::{Cache, ErrorKind, Lock, Queue, RateLimiter};
use larder_test_servers::{Engine, Proxy, Server};

#[tokio::test]
async fn without_redis_a_cache_answers_from_its_loader_and_the_rest_fail() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let names: Cache<u64, String> = Cache::builder(&l1, "name").build();
    names.insert(&1, "old".to_owned()).await?;
    server.kill();
    until("it is down", async || l1.barrier().await.err()).await;
    assert_eq!(*names.get_or_load(&1, row("new")).await?.unwrap(), "new");
    assert_eq!(kind(names.invalidate(&1).await), ErrorKind::Unavailable);
    assert_eq!(
        kind(Lock::builder(l1.remote(), "l").build().acquire().await),
        ErrorKind::Unavailable
    );
    let limiter = RateLimiter::new(l1.remote(), "l", Quota::fixed_window(1, LONG));
    assert_eq!(kind(limiter.check("ann").await), ErrorKind::Unavailable);

    server.restart();
    until("it is back", async || l1.barrier().await.ok()).await;
    names.get_or_load(&1, row("newer")).await?;
    assert_eq!(server.run::<String>(&["GET", "larder:cache:{name:v1:1}"]), r#""newer""#);
    names.get(&1).await?;
    let copy = l1.peek(names.get(&1))?.flatten();
    assert_eq!(copy.as_deref().map(String::as_str), l1.stats().off.is_none().then_some("newer"));
    Ok(())
}

#[tokio::test]
async fn a_lock_that_its_server_forgets_gets_a_second_holder_with_a_greater_token() -> Outcome {
    let server = Server::redis();
    let lock = Lock::builder(&unhurried(server.url()).connect().await?, "l").lease(LONG).build();
    let first = lock.try_acquire().await?;
    server.restart();
    let second = until("it is back", async || lock.try_acquire().await.ok()).await;
    assert!(first.is_held() && second.fencing_token() > first.fencing_token());
    assert_eq!(kind(first.renew().await), ErrorKind::LeaseLost);
    assert!(!first.is_held());
    Ok(())
}

#[tokio::test]
async fn a_lock_whose_grant_was_lost_is_released() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let lock = Lock::builder(&unhurried(proxy.url()).connect().await?, "l").lease(LONG).build();
    lock.try_acquire().await?.release().await?;
    proxy.cut_before_reply_to("EVALSHA");
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::FateUnknown);
    assert!(lock.acquire().await?.release().await?);
    Ok(())
}

#[tokio::test]
async fn a_redlock_outlasts_one_of_three_servers() -> Outcome {
    let servers = Server::independent(Engine::Redis);
    let remotes =
        try_join_all(servers.iter().map(|server| unhurried(server.url()).connect())).await?;
    let lock = Lock::redlock(&remotes, "l").lease(LONG).build();
    let first = lock.try_acquire().await?;
    servers[0].restart();
    until("it is back", async || remotes[0].stream("any").len().await.ok()).await;
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::Busy);

    servers[0].freeze();
    first.renew().await?;
    let first_token = first.fencing_token();
    let (second, was_held) = tokio::try_join!(lock.acquire(), first.release())?;
    assert!(was_held && second.fencing_token() > first_token);

    servers[..2].iter().for_each(Server::kill);
    assert!(second.renew().await.unwrap_err().is_outage());
    assert!(lock.try_acquire().await.unwrap_err().is_outage());
    assert_eq!(
        kind(Lock::redlock(&remotes, "l").fair().build().try_acquire().await),
        ErrorKind::InvalidArgument
    );
    Ok(())
}

#[tokio::test]
async fn a_subscription_reports_its_gap_and_resumes() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let remote = unhurried(server.url()).connect().await?;
        let mut news = remote.subscribe("news").await?;
        server.run::<()>(&["PUBLISH", "news", "before"]);
        assert_eq!(news.recv().await?.payload, "before");
        server.restart();
        assert_eq!(kind(news.recv().await), ErrorKind::Lagged);
        server.run::<()>(&["PUBLISH", "news", "after"]);
        assert_eq!(news.recv().await?.payload, "after");
    }
    Ok(())
}

#[tokio::test]
async fn a_full_server_takes_no_job_but_lets_its_queue_drain() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let queue = Queue::builder(&unhurried(server.url()).connect().await?, "q").build();
        queue.push("first").await?;
        server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
        assert_eq!(kind(queue.push("second").await), ErrorKind::OutOfMemory);
        queue.complete(&queue.claim().await?).await?;
        assert_eq!(server.run::<u64>(&["DBSIZE"]), 0);
    }
    Ok(())
}

#[tokio::test]
async fn an_idle_worker_does_not_poll() -> Outcome {
    let server = Server::redis();
    let queue = Queue::builder(&unhurried(server.url()).connect().await?, "q").build();
    queue.push_after("later", LONG).await?;
    let before = calls(&server, "evalsha");
    assert_eq!(queue.claim().timeout(crate::suite::BRIEF).await?, None);
    assert!(calls(&server, "evalsha") - before <= 3);
    Ok(())
}
