//! Servers whose invalidations cannot be had, or cannot be trusted.

use crate::support::{Outcome, unhurried};
use larder_redis::{L1Off, Remote, Tiered};
use larder_test_servers::{Engine, Release, Server};
use std::time::Duration;

async fn passes_through(remote: &Remote, server: &Server, reason: L1Off) -> Outcome {
    let l1 = Tiered::builder(remote).serve_stale(Duration::MAX).build();
    server.run::<()>(&["MSET", "a", "1", "b", "2", "c", "3"]);
    server.run::<()>(&["ZADD", "board", "1", "ann", "2", "bo"]);
    assert_eq!(l1.zset("board").len().await?, 2);
    assert_eq!(l1.zset("board").pop_min_many(2).await?, [("ann".into(), 1.0), ("bo".into(), 2.0)]);
    for (key, value) in [("a", 1), ("b", 2), ("c", 3)] {
        assert_eq!(l1.counter(key).get().await?, value);
    }
    server.run::<()>(&["FLUSHALL"]);
    l1.barrier().await?;
    for value in ["1", "2"] {
        server.run::<()>(&["SET", "a", value]);
        assert_eq!(l1.string("a").get().await?.unwrap(), value);
    }
    let stats = l1.stats();
    assert_eq!((stats.off, stats.hits, stats.keys), (Some(reason), 0, 0));
    Ok(())
}

#[tokio::test]
async fn before_redis_7_every_caller_gets_its_own_reply_from_redis() -> Outcome {
    let server = Server::start(Engine::Exactly(Release::Redis6_2), &[]);
    passes_through(&unhurried(server.url()).connect().await?, &server, L1Off::OldServer).await
}

#[tokio::test]
async fn without_the_commands_of_tracking_reads_go_to_redis() -> Outcome {
    let server = super::tracking(Engine::Redis, &["--rename-command", "CLIENT", "HIDDEN"]);
    let remote = unhurried(server.url()).connect().await?;
    passes_through(&remote, &server, L1Off::TrackingRefused).await?;

    let server = super::tracking(Engine::Valkey, &[]);
    for rule in ["-client|tracking", "-client|caching"] {
        server.run::<()>(&["ACL", "SETUSER", "ann", "reset", "on", ">pw", "~*", "+@all", rule]);
        let remote = unhurried(server.url()).login("ann", "pw").connect().await?;
        passes_through(&remote, &server, L1Off::TrackingRefused).await?;
    }
    assert_eq!(Tiered::new(&unhurried(server.url()).connect().await?).stats().off, None);
    Ok(())
}
