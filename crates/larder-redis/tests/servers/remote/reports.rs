//! What the way to Redis tells `metrics` and `tracing`.

use super::tracking;
use crate::suite::observer::Observer;
use crate::support::{Outcome, info, l1_under, unhurried, until, until_copied};
use larder_redis::{Cache, Credentials, Lock, Sessions, Tiered};
use larder_test_servers::{Engine, Proxy, Server};
use std::time::Duration;

#[tokio::test]
async fn an_outage_is_told_with_no_password_id_key_or_value() -> Outcome {
    let (observer, server) = (Observer::default(), tracking(Engine::Redis, &[]));
    let _listening = observer.listen();
    server.run::<()>(&["ACL", "SETUSER", "ann", "on", ">s3cret", "~*", "&*", "+@all"]);
    let proxy = Proxy::to(&server);
    let remote = unhurried(proxy.url()).login("ann", "s3cret").connect().await?;
    let l1 = Tiered::builder(&remote).serve_stale(Duration::from_secs(60)).build();
    let session = Sessions::builder(&remote, "web").build().create([("card", "s3cret")]).await?;
    let rows: Cache<String, String> = Cache::builder(&l1, "row").build();
    for _ in 0..2 {
        rows.get_or_load(session.id(), async { anyhow::Ok(Some("s3cret".to_owned())) }).await?;
    }
    let lock = Lock::builder(&remote, session.id()).build();
    lock.acquire().await?.release().await?;
    let lease = lock.acquire().await?;
    l1.string("s3cret key").set("s3cret").await?;
    until_copied(&l1, "s3cret key", "s3cret").await;

    proxy.cut();
    let has =
        async |metric| until(metric, async || (observer.count(metric) > 0).then_some(())).await;
    has("larder.redis.failed_connections").await;
    assert!(l1.served(l1.string("s3cret key").get()).await?.staleness.is_some());
    server.run::<()>(&["FLUSHALL"]);
    proxy.heal();
    has("larder.redis.reconnections").await;
    assert!(lease.renew().await.is_err() && !lease.release().await?);

    let wrong = unhurried(server.url()).login("ann", "s3cret too").connect_lazy()?;
    let failing = unhurried(server.url()).credentials(async || Err::<Credentials, _>("s3cret"));
    assert!(wrong.subscribe("news").await.is_err() && failing.connect().await.is_err());
    has("larder.redis.credential_failures").await;
    remote.close().await;

    let once = [
        "larder.cache.hits row",
        "larder.cache.loads row",
        "larder.l1.stale_hits",
        "larder.l1.staleness_seconds",
        "larder.lock.leases_lost",
        "larder.redis.connections_lost",
        "larder.redis.reconnections",
    ];
    assert_eq!(once.map(|metric| observer.count(metric)), [1; 7]);
    let counts = ["hits", "misses"].map(|name| observer.count(&format!("larder.l1.{name}")));
    assert_eq!(counts, [l1.stats().hits, l1.stats().misses]);
    let events = ["lost the connection", "reconnected", "stale copy", "lease on a lock", "Denied"];
    observer.assert_told(&events, &[session.id()]);
    Ok(())
}

#[tokio::test]
async fn an_item_that_a_dropped_pop_may_have_lost_is_told() -> Outcome {
    let (observer, server) = (Observer::default(), Server::redis());
    let _listening = observer.listen();
    let proxy = Proxy::to(&server);
    let l1 = l1_under(proxy.url()).await?;
    let list = l1.list("s3cret key");
    let told = async |count| {
        let is_told = || (observer.count("larder.redis.failed_returns") == count).then_some(());
        until("it is told", async || is_told()).await;
    };

    // The item has no list to go back to.
    list.push_back("s3cret").await?;
    let mut pop = Box::pin(list.pop_front());
    assert!(futures_util::poll!(&mut pop).is_pending());
    until("it has run", async || (server.run::<u64>(&["DBSIZE"]) == 0).then_some(())).await;
    server.run::<()>(&["SET", "s3cret key", ""]);
    drop(pop);
    told(1).await;

    // Nobody learns whether there was an item.
    let mut wait = Box::pin(l1.list("empty").next_front());
    let is_blocked = || (info(&server, "blocked_clients:") == 1).then_some(());
    tokio::select! {
        item = &mut wait => panic!("{item:?}"),
        () = until("it waits", async || is_blocked()) => proxy.cut(),
    }
    drop(wait);
    told(2).await;
    observer.assert_told(&["cannot put back"], &[]);
    Ok(())
}
