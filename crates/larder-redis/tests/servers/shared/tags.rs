//! Tags and adopted keys on servers that refuse writes, are down, are full or evict.

use super::load;
use crate::suite::cache::row;
use crate::suite::tags::{Names, index_members, read, tagged};
use crate::suite::{BRIEF, Time, kind};
use crate::support::{Outcome, l1_under, unhurried, until};
use futures_util::future::try_join_all;
use larder_redis::{Cache, ErrorKind, Tiered};
use larder_test_servers::{Cluster, Engine, Proxy, Server};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

async fn until_gone(server: &Server, key: &str) {
    until("it is gone", async || (!server.run::<bool>(&["EXISTS", key])).then_some(())).await;
}

#[tokio::test]
async fn no_load_on_any_machine_brings_back_what_a_tag_has_dropped() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let mut caches = Vec::<Cache<u64, u64>>::new();
    for _ in 0..3 {
        let l1 = l1_under(cluster.url()).await?;
        caches.push(Cache::builder(&l1, "version").tags(|_| ["all"]).build());
    }
    let source = AtomicU64::new(0);
    let fetch = async || {
        let version = source.load(SeqCst);
        for _ in 0..fastrand::u8(..20) {
            tokio::task::yield_now().await;
        }
        anyhow::Ok(Some(version))
    };
    let readers = try_join_all((0..6).map(async |reader| -> Outcome {
        loop {
            caches[reader % 3].get_or_load(&fastrand::u64(..4), fetch()).await?;
            tokio::task::yield_now().await;
        }
    }));
    let writer = async {
        for version in 1..=60 {
            source.store(version, SeqCst);
            caches[0].invalidate_tag("all").await?;
            for node in cluster.nodes() {
                for key in node.run::<Vec<String>>(&["KEYS", "larder:cache:*}"]) {
                    assert!(node.run::<Option<u64>>(&["GET", &key]).is_none_or(|it| it == version));
                }
            }
            tokio::time::sleep(std::time::Duration::from_millis(version % 5)).await;
        }
        Ok(())
    };
    tokio::select! {
        failure = readers => failure.map(drop),
        outcome = writer => outcome,
    }
}

#[tokio::test]
async fn a_tag_is_not_served_until_its_invalidation_is_made() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let [names, twin] = [(); 2].map(|()| tagged(&l1, "name").build());
    for (id, text) in [(1, "old"), (2, "other")] {
        names.insert(&id, text.to_owned()).await?;
        assert!(read(&names, id).await?.is_some());
    }
    // Redis then refuses writes, and answers reads.
    server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "1"]);
    assert!(names.invalidate_tag("old").await.is_err());
    assert_eq!((read(&names, 1).await?, read(&twin, 1).await?), (None, None));
    assert_eq!(load(&twin, 1, row("new")).await?, "new");
    assert_eq!(read(&names, 2).await?.unwrap(), "other");

    drop((names, twin));
    server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "0"]);
    until_gone(&server, super::FIRST).await;
    Ok(())
}

#[tokio::test]
async fn a_tag_drops_what_was_loaded_while_redis_is_down() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let [names, twin] = [(); 2].map(|()| tagged(&l1, "name").build());
    server.kill();
    until("it is down", async || l1.barrier().await.err()).await;
    for (id, text) in [(1, "first"), (2, "other")] {
        load(&names, id, row(text)).await?;
    }
    assert!(twin.invalidate_tag("first").await.is_err());
    let overtaken = async {
        assert!(twin.invalidate_tag("second").await.is_err());
        row("second").await
    };
    assert_eq!(load(&names, 1, overtaken).await?, "second");
    assert_eq!(load(&names, 1, row("third")).await?, "third");
    assert_eq!(load(&names, 2, row("not asked")).await?, "other");
    Ok(())
}

#[tokio::test]
async fn many_failed_invalidations_delete_only_their_own_adopted_keys() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let l1 = l1_under(proxy.url()).await?;
    let names: Names = Cache::builder(&l1, "name").keys_under("user:").build();
    server.run::<()>(&["MSET", "user:0", "", "user:10049", "", "user:9999", "", "user:theirs", ""]);
    proxy.cut();
    until("it is down", async || l1.barrier().await.err()).await;
    for id in 0..10_050 {
        assert_eq!(kind(names.invalidate(&id).await), ErrorKind::Unavailable);
    }
    proxy.heal();
    until("they are gone", async || (server.run::<u64>(&["DBSIZE"]) == 1).then_some(())).await;
    assert!(server.run::<bool>(&["EXISTS", "user:theirs"]));
    Ok(())
}

#[tokio::test]
async fn a_full_server_serves_and_invalidates_tagged_values() -> Outcome {
    let server = Server::redis();
    let names = tagged(&l1_under(server.url()).await?, "name").build();
    names.insert(&1, "old".to_owned()).await?;
    let overtaken = async {
        server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
        assert_eq!(read(&names, 1).await?.unwrap(), "old");
        names.invalidate_tag("old").await?;
        assert_eq!(load(&names, 1, row("new")).await?, "new");
        server.run::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
        anyhow::Ok(Some("old".to_owned()))
    };
    names.get_or_load(&2, overtaken).await?;
    until("no key is left", async || (server.run::<u64>(&["DBSIZE"]) == 0).then_some(())).await;
    Ok(())
}

#[tokio::test]
async fn the_rows_of_evicted_values_do_not_pile_up() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let names = tagged(&l1, "name").build();
    for round in 0..40 {
        let ids = 50 * round..50 * (round + 1);
        try_join_all(ids.map(async |id| names.insert(&id, "tag".to_owned()).await)).await?;
        let values: Vec<String> = server.run(&["KEYS", "larder:cache:*"]);
        server
            .run::<()>(&Vec::from_iter(["DEL"].into_iter().chain(values.iter().map(|key| &**key))));
    }
    let rows = index_members(&l1, "name", "r").await?;
    assert!(rows < 1_200, "{rows} of 2,000 rows are left");
    Ok(())
}

#[tokio::test]
async fn only_the_values_of_an_adopted_cache_lie_outside_the_patterns_prefix() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let under = async |prefix| unhurried(cluster.url()).pattern_prefix(prefix).connect().await;
    let l1 = Tiered::new(&under("shop:").await?);
    let names = tagged(&l1, "name").keys_under("user:").negative_ttl(crate::suite::LONG).build();
    let outside = || {
        let keys = cluster.nodes().iter().flat_map(|node| node.run::<Vec<String>>(&["KEYS", "*"]));
        Vec::from_iter(keys.filter(|key| !key.starts_with("shop:larder:")))
    };
    load(&names, 1, row("Ann")).await?;
    let missing = async {
        assert_eq!(outside(), ["user:1"]);
        anyhow::Ok(None)
    };
    names.get_or_load(&2, missing).await?;
    assert_eq!(outside(), ["user:1"]);

    let pinned = tagged(&Tiered::new(&under("{shop}:").await?), "name").keys_under("user:").build();
    assert!(pinned.get(&1).await.unwrap_err().to_string().contains("needs the hash tag"));
    Ok(())
}

#[tokio::test]
async fn anothers_value_escapes_no_invalidation_whose_record_is_evicted() -> Outcome {
    let server = Server::redis();
    let names = tagged(&l1_under(server.url()).await?, "name").keys_under("user:").build();
    server.run::<()>(&["SET", "user:1", r#""fresh""#]);
    assert_eq!(read(&names, 1).await?.unwrap(), "fresh");
    names.invalidate_tag("old").await?;

    server.run::<()>(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    until("no key is left", async || (server.run::<u64>(&["DBSIZE"]) == 0).then_some(())).await;
    server.run::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    // These stand for values from before the invalidation that the eviction has spared.
    server.run::<()>(&["MSET", "user:2", r#""old""#, "user:3", r#""old""#, "user:4", r#""""#]);
    assert_eq!(read(&names, 2).await?, None);
    names.invalidate_tag("other").await?;
    assert_eq!((read(&names, 3).await?, read(&names, 4).await?), (None, Some(String::new())));
    assert_eq!(load(&names, 2, row("new")).await?, "new");
    assert_eq!(read(&names, 2).await?.unwrap(), "new");
    Ok(())
}

#[tokio::test]
async fn l1_trusts_the_index_no_longer_than_that_lists_a_value() -> Outcome {
    let server = Server::redis();
    let names =
        tagged(&l1_under(server.url()).await?, "name").keys_under("user:").ttl(BRIEF).build();
    // These keep every shard of the index in its generation.
    for id in 100..200 {
        server.run::<()>(&["SET", &format!("user:{id}"), r#""lasting""#, "EX", "3600"]);
        assert!(read(&names, id).await?.is_some());
    }
    server.run::<()>(&["SET", "user:1", r#""old""#]);
    assert_eq!(read(&names, 1).await?.unwrap(), "old");
    Time::Real.pass(BRIEF).await;
    // The first clears out the value's row, so that the second does not find it.
    for tag in ["other", "old"] {
        names.invalidate_tag(tag).await?;
    }
    assert_eq!(read(&names, 1).await?, None);
    Ok(())
}
