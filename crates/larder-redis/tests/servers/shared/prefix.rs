//! Services that share a Redis, each under its own `pattern_prefix`.

use super::{in_time, load};
use crate::suite::cache::row;
use crate::suite::tags::tagged;
use crate::suite::{self, LONG, Time, kind};
use crate::support::{Outcome, unhurried};
use larder_redis::{Cache, ErrorKind, Lock, Once, Remote, Tiered, Uniques};
use larder_test_servers::{Cluster, Engine, Server};
use std::collections::HashMap;

async fn under(url: &str, prefix: &str) -> Outcome<Remote> {
    Ok(unhurried(url).pattern_prefix(prefix).connect().await?)
}

#[tokio::test]
async fn a_user_needs_only_the_keys_and_channels_of_the_prefix() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let rules = r"ACL SETUSER shop on >sesame resetchannels ~}\[a\]\*:* &}\[a\]\*:* +@all";
    cluster.nodes().iter().for_each(|node| node.run::<()>(&Vec::from_iter(rules.split(' '))));
    let machine = || unhurried(cluster.url()).login("shop", "sesame").pattern_prefix("}[a]*:");
    let machines = [&machine().connect().await?, &machine().connect().await?];
    tokio::try_join!(
        suite::patterns::check_all(machines, &Time::Real),
        suite::cache::check_all(machines, &Time::Real),
    )?;
    for node in cluster.nodes() {
        // What falls back when it is denied leaves its only trace here.
        let denied: Vec<HashMap<String, redis::Value>> = node.run(&["ACL", "LOG"]);
        assert_eq!(denied, []);
    }
    Ok(())
}

#[tokio::test]
async fn a_prefix_with_a_hash_tag_keeps_every_pattern_in_one_slot() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let remote = under(cluster.url(), "{shop}:").await?;
    let l1 = Tiered::new(&remote);
    let _lease = Lock::builder(&remote, "payout").build().try_acquire().await?;
    Once::builder(&remote, "pay").build().run("{k}", async { anyhow::Ok(1) }).await?;
    Uniques::builder(&remote, "site").build()?.add("ann").await?;
    let names = tagged(&l1, "name").build();
    let adopted = tagged(&l1, "user").keys_under("{shop}:user:").build();
    for cache in [&names, &adopted] {
        load(cache, 1, row("old")).await?;
        cache.invalidate_tag("old").await?;
        assert_eq!(load(cache, 1, row("new")).await?, "new");
    }
    names.invalidate_all().await?;
    assert_eq!((names.get(&1).await?.is_some(), adopted.get(&1).await?.is_some()), (false, true));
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
