//! Services that share a Redis, each under its own `pattern_prefix`.

use super::{in_time, load};
use crate::suite::cache::row;
use crate::suite::{self, LONG, Time, kind};
use crate::support::{Outcome, unhurried};
use larder_redis::{Cache, ErrorKind, Lock, Remote, Tiered};
use larder_test_servers::{Cluster, Engine, Server};
use std::collections::HashMap;

async fn under(url: &str, prefix: &str) -> Outcome<Remote> {
    Ok(unhurried(url).pattern_prefix(prefix).connect().await?)
}

/// Runs the suite as a user who may name nothing outside `prefix`, whose glob is `escaped`.
async fn keeps_to_its_prefix(nodes: &[Server], prefix: &str, escaped: &str) -> Outcome {
    let rules = format!("ACL SETUSER shop on >sesame resetchannels ~{escaped}* &{escaped}* +@all");
    nodes.iter().for_each(|node| node.run::<()>(&Vec::from_iter(rules.split(' '))));
    let machine = || unhurried(nodes[0].url()).login("shop", "sesame").pattern_prefix(prefix);
    let machines = [&machine().connect().await?, &machine().connect().await?];
    suite::patterns::check_all(machines, &Time::Real).await?;
    suite::cache::check_all(machines, &Time::Real).await?;
    for node in nodes {
        // What falls back when it is denied leaves its only trace here.
        let denied: Vec<HashMap<String, redis::Value>> = node.run(&["ACL", "LOG"]);
        assert_eq!(denied, []);
    }
    Ok(())
}

#[tokio::test]
async fn a_user_needs_only_the_keys_and_channels_of_the_prefix() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    keeps_to_its_prefix(cluster.nodes(), "}[a]*:", r"}\[a\]\*:").await
}

#[tokio::test]
async fn a_prefix_with_a_hash_tag_keeps_every_pattern_in_one_slot() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    keeps_to_its_prefix(cluster.nodes(), "{shop}:", "{shop}:").await?;
    let used = cluster.nodes().iter().filter(|node| node.run::<u64>(&["DBSIZE"]) > 0);
    assert_eq!(used.count(), 1);
    Ok(())
}

#[tokio::test]
async fn services_under_different_prefixes_leave_each_other_alone() -> Outcome {
    let server = Server::redis();
    let (mut caches, mut leases) = (Vec::new(), Vec::new());
    for prefix in ["s*:", "shop:", ""] {
        let remote = under(server.url(), prefix).await?;
        leases.push(Lock::builder(&remote, "payout").lease(LONG).build().try_acquire().await?);
        let names = Cache::builder(&Tiered::new(&remote), "name").build();
        assert_eq!(load(&names, 1, row(prefix)).await?, prefix);
        caches.push(names);
    }
    caches[0].invalidate_all().await?;
    let mut left: Vec<String> = server.run(&["KEYS", "*cache*"]);
    left.sort();
    assert_eq!(left, ["larder:cache:{name:v1:1}", "shop:larder:cache:{name:v1:1}"]);
    Ok(())
}

#[tokio::test]
async fn a_redlock_uses_the_prefix_of_each_server() -> Outcome {
    let (servers, prefixes) = (Server::independent(Engine::Redis), ["a:", "b:", "c:"]);
    let mut remotes = Vec::new();
    for (server, prefix) in servers.iter().zip(prefixes) {
        remotes.push(under(server.url(), prefix).await?);
    }
    let lock = Lock::redlock(&remotes, "payout").lease(LONG).build();
    let first = lock.try_acquire().await?;
    assert!(in_time(async { tokio::try_join!(lock.acquire(), first.release()) }).await?.1);
    for (server, prefix) in servers.iter().zip(prefixes) {
        let keys: Vec<String> = server.run(&["KEYS", "*"]);
        assert!(!keys.is_empty() && keys.iter().all(|key| key.starts_with(prefix)), "{keys:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_brace_that_opens_no_hash_tag_is_refused() {
    let server = Server::redis();
    for prefix in ["shop{", "{}:", "{}{shop}:"] {
        let refused = unhurried(server.url()).pattern_prefix(prefix).connect().await;
        assert_eq!(kind(refused), ErrorKind::InvalidArgument, "{prefix}");
    }
}
