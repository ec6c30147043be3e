//! Idempotency keys on a server that is out of reach, full or evicts.

use super::eviction::evict_all_that_may_go;
use super::in_time;
use crate::suite::{BRIEF, LONG, kind};
use crate::support::{Outcome, info, unhurried, until};
use larder_redis::{ErrorKind, Once, OnceBuilder};
use larder_test_servers::{Cluster, Engine, Proxy, Server};

async fn payments(url: &str) -> Outcome<OnceBuilder> {
    Ok(Once::builder(&unhurried(url).connect().await?, "pay"))
}

async fn charge(once: &Once, key: &str, cents: u32) -> larder_redis::Result<u32> {
    Ok(once.run(key, async { Ok::<_, larder_redis::Error>(cents) }).await?.into_value())
}

#[tokio::test]
async fn a_waiter_takes_over_from_a_machine_that_is_cut_off() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let here = payments(proxy.url()).await?.lease(BRIEF).build();
    let there = payments(server.url()).await?.build();
    let cut_off = async {
        proxy.cut();
        assert_eq!(in_time(charge(&there, "k", 2)).await?, 2);
        Ok(1)
    };
    let error: larder_redis::Error = here.run("k", cut_off).await.unwrap_err();
    assert!(error.is_outage() && error.to_string().contains("the operation ran"), "{error}");
    Ok(())
}

#[tokio::test]
async fn a_result_reaches_a_server_that_was_down_when_the_operation_ended() -> Outcome {
    let server = Server::redis();
    let once = payments(server.url()).await?.lease(BRIEF / 5).build();
    let operation = async {
        server.kill();
        Ok(1)
    };
    assert_eq!(kind(once.run("k", operation).await), ErrorKind::FateUnknown);
    server.restart();
    assert_eq!(until("it is stored", async || once.get::<u32>("k").await.ok()?).await, 1);
    Ok(())
}

#[tokio::test]
async fn a_full_server_refuses_an_operation_before_it_runs_and_not_after() -> Outcome {
    let server = Server::redis();
    let once = payments(server.url()).await?.build();
    let filling = async {
        server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
        anyhow::Ok(1)
    };
    once.run("k", filling).await?;
    assert_eq!(charge(&once, "k", 2).await?, 1);
    assert_eq!(kind(charge(&once, "new", 2).await), ErrorKind::OutOfMemory);
    Ok(())
}

#[tokio::test]
async fn no_policy_of_eviction_lets_an_operation_run_twice_unasked() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let node = &cluster.nodes()[cluster.owner(cluster.slot("larder:once:pay:v1:k"))];
    let once = payments(cluster.url()).await?;
    node.run::<()>(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru"]);
    assert_eq!(charge(&once.clone().build(), "k", 1).await?, 1);
    assert_eq!(node.run::<i64>(&["PTTL", "larder:once:pay:v1:k"]), -1);
    assert!(once.clone().build().forget("k").await?);
    assert_eq!(node.run::<u64>(&["DBSIZE"]), 0);

    let server = Server::redis_with(&["--maxmemory-policy", "volatile-lru"]);
    let once = payments(server.url()).await?;
    assert_eq!(charge(&once.clone().build(), "k", 1).await?, 1);
    evict_all_that_may_go(&server);
    assert_eq!(charge(&once.clone().build(), "k", 2).await?, 1);

    server.run::<()>(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    assert_eq!(kind(charge(&once.clone().build(), "new", 3).await), ErrorKind::Unsupported);
    assert_eq!(charge(&once.accept_eviction().build(), "new", 3).await?, 3);
    Ok(())
}

#[tokio::test]
async fn a_result_is_sent_again_to_a_server_that_is_read_only_but_not_to_one_that_denies_it()
-> Outcome {
    let server = Server::redis();
    let once = payments(server.url()).await?.lease(LONG).build();
    let errors = || info(&server, "total_error_replies:");
    let (demotion, earlier_errors) = tokio::sync::oneshot::channel();
    let demoted = async {
        demotion.send(errors()).unwrap();
        server.run::<()>(&["REPLICAOF", "127.0.0.1", "0"]);
        anyhow::Ok(1)
    };
    let promotion = async {
        let before = earlier_errors.await.unwrap();
        until("it has refused", async || (errors() > before).then_some(())).await;
        server.run::<()>(&["REPLICAOF", "NO", "ONE"]);
    };
    tokio::join!(once.run("k", demoted), promotion).0?;
    assert_eq!(charge(&once, "k", 2).await?, 1);

    let denied = async {
        server.run::<()>(&["ACL", "SETUSER", "default", "-@scripting"]);
        Ok(1)
    };
    assert_eq!(kind(in_time(once.run("other", denied)).await), ErrorKind::Denied);
    Ok(())
}
