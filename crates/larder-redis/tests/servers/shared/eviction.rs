//! Locks and queues on a server that evicts.

use crate::suite::{LONG, kind};
use crate::support::{Outcome, info, unhurried, until};
use larder_redis::{ErrorKind, Lock, Queue};
use larder_test_servers::{Cluster, Engine, Server};
use std::time::Duration;

pub(super) fn evict_all_that_may_go(server: &Server) {
    server.run::<()>(&["SET", "bystander", "", "EX", "600"]);
    server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    larder_test_servers::wait_until("no key has a deadline", || info(server, ",expires=") == 0);
    server.run::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
}

#[tokio::test]
async fn a_held_lock_is_out_of_reach_of_a_volatile_policy() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &["--maxmemory-policy", "volatile-lru"]);
        let remote = unhurried(server.url()).connect().await?;
        let lock = |owner| Lock::builder(&remote, "payout").lease(LONG).owner(owner).build();
        // The second round finds the key that the first leaves for a day.
        for _ in 0..2 {
            let outer = lock("ann").try_acquire().await?;
            evict_all_that_may_go(&server);
            assert_eq!(kind(lock("bo").try_acquire().await), ErrorKind::Busy);
            let inner = lock("ann").try_acquire().await?;
            assert_eq!(inner.fencing_token(), outer.fencing_token());
            assert!(inner.release().await? && outer.release().await?);
            assert_eq!((info(&server, "db0:keys="), info(&server, ",expires=")), (1, 1));
        }
    }
    Ok(())
}

/// Takes the lock `name` as a program that then dies.
async fn abandon(url: &str, name: &str) -> Outcome {
    let remote = unhurried(url).connect().await?;
    let lock = Lock::builder(&remote, name).lease(Duration::from_millis(200)).renew(false).build();
    std::mem::forget(until("it is taken", async || lock.try_acquire().await.ok()).await);
    Ok(())
}

#[tokio::test]
async fn the_keys_of_a_holder_that_died_go_when_another_lock_is_taken() -> Outcome {
    let (server, cluster) = (Server::redis(), Cluster::start(Engine::Redis));
    let slot = cluster.slot("{dead:v1}");
    let in_that_slot = |name: &u32| {
        let tag = format!("{name}:v1");
        crc16::State::<crc16::XMODEM>::calculate(tag.as_bytes()) % 16_384 == slot
    };
    let neighbour = (0..).find(in_that_slot).unwrap();
    for node in [&server, &cluster.nodes()[cluster.owner(slot)]] {
        abandon(node.url(), "dead").await?;
        let lock = Lock::builder(&unhurried(node.url()).connect().await?, neighbour).build();
        until("only keys that expire are left", async || {
            lock.try_acquire().await.unwrap().release().await.unwrap();
            (info(node, "db0:keys=") == info(node, ",expires=")).then_some(())
        })
        .await;
    }
    Ok(())
}

#[tokio::test]
async fn a_lock_that_version_0_1_holds_keeps_others_out() -> Outcome {
    let server = Server::redis();
    let lock = Lock::builder(&unhurried(server.url()).connect().await?, "payout").build();
    let (seconds, _): (u64, u64) = server.run(&["TIME"]);
    let (deadline, entry) = (((seconds + 600) * 1_000).to_string(), "w::0123456789abcdef");
    let keys = ["roster", "deadlines"].map(|part| format!("larder:lock:{{payout:v1}}:{part}"));
    for (key, score) in keys.iter().zip(["0", &deadline]) {
        server.run::<()>(&["ZADD", key, score, entry]);
        server.run::<()>(&["PEXPIREAT", key, &deadline]);
    }
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::Busy);
    keys.iter().for_each(|key| server.run::<()>(&["ZREM", key, entry]));

    // That version counts the exclusive holders like this.
    let _lease = lock.try_acquire().await?;
    assert_eq!(server.run::<u64>(&["ZLEXCOUNT", &keys[0], "[w:", "(w;"]), 1);
    assert_eq!(server.run::<u64>(&["ZCOUNT", &keys[1], &(seconds * 1_000).to_string(), "+inf"]), 1);
    Ok(())
}

#[tokio::test]
async fn locks_and_queues_are_refused_where_any_key_may_be_evicted() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &["--maxmemory-policy", "allkeys-lru"]);
        let remote = unhurried(server.url()).connect().await?;
        let (lock, queue) = (Lock::builder(&remote, "l"), Queue::builder(&remote, "q").build());
        let errors = [
            lock.clone().build().try_acquire().await.unwrap_err(),
            lock.clone().build().acquire().await.unwrap_err(),
            queue.push("job").await.unwrap_err(),
            queue.try_claim().await.unwrap_err(),
        ];
        for error in errors {
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
            assert!(error.to_string().contains("allkeys-lru"), "{error}");
        }
        assert_eq!(server.run::<u64>(&["DBSIZE"]), 0);

        assert!(lock.accept_eviction().build().try_acquire().await?.release().await?);
        let queue = queue.accept_eviction();
        queue.push("lost").await?;
        server.run::<()>(&["DEL", "larder:queue:{q:v1}:payloads"]);
        queue.push("kept").await?;
        assert_eq!(queue.claim().await?.payload(), "kept");
    }
    Ok(())
}
