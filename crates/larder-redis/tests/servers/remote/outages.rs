//! When Redis is down or silent, and when it comes back.

use super::tracking;
use crate::support::{
    BOUND, Outcome, calls, connect, hasty, l1_under, unhurried, until, until_copied,
};
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use larder_redis::{ErrorKind, Tiered};
use larder_test_servers::{Engine, Proxy, Server};
use std::time::{Duration, Instant};
use tokio::time::sleep;

fn server_with_a_key() -> (Server, Proxy) {
    let server = tracking(Engine::Redis, &[]);
    server.run::<()>(&["SET", "k", "old"]);
    let proxy = Proxy::to(&server);
    (server, proxy)
}

#[tokio::test]
async fn in_silence_nothing_past_the_bound_is_served_and_then_calls_fail_at_once() -> Outcome {
    let (server, proxy) = server_with_a_key();
    let l1 = Tiered::builder(&connect(hasty(proxy.url())).await).build();
    until_copied(&l1, "k", "old").await;
    proxy.black_hole();
    server.run::<()>(&["SET", "k", "new"]);
    // Blocks the runtime: the bound must not depend on any task.
    std::thread::sleep(BOUND);
    let string = l1.string("k");
    assert_eq!(l1.peek(string.get())?, None);
    assert_eq!(string.get().await.unwrap_err().kind(), ErrorKind::Unavailable);

    let error = until("a read fails in one poll", async || string.get().now_or_never()).await;
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(string.set("unsent").await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(l1.barrier().await.unwrap_err().kind(), ErrorKind::Unavailable);
    proxy.heal();
    until_copied(&l1, "k", "new").await;
    assert_eq!(l1.stats().stale_hits, 0);
    Ok(())
}

#[tokio::test]
async fn heartbeats_keep_an_idle_copy_in_use() {
    let (server, _) = server_with_a_key();
    let remote = connect(unhurried(server.url()).max_staleness(BOUND)).await;
    let l1 = Tiered::builder(&remote).build();
    until_copied(&l1, "k", "old").await;
    sleep(2 * BOUND).await;
    until("it is served", async || l1.peek(l1.string("k").get()).unwrap()).await;
    assert_eq!(l1.stats().fills, 1);
}

#[tokio::test]
async fn a_lost_connection_ends_the_copies_at_once() -> Outcome {
    let (server, proxy) = server_with_a_key();
    let l1 = l1_under(proxy.url()).await?;
    until_copied(&l1, "k", "old").await;
    proxy.cut();
    let error = until("reads fail", async || l1.string("k").get().await.err()).await;
    assert_eq!((error.kind(), error.key().unwrap()), (ErrorKind::Unavailable, &"k".into()));
    server.run::<()>(&["SET", "k", "new"]);
    proxy.heal();
    until("it is back", async || l1.barrier().await.ok()).await;
    assert_eq!(l1.stats().keys, 0);

    let (string, before) = (l1.string("k"), calls(&server, "get"));
    let values = try_join_all((0..200).map(|_| string.get())).await?;
    assert!(values.iter().all(|value| value.as_ref().unwrap() == "new"));
    assert_eq!(calls(&server, "get"), before + 1);
    Ok(())
}

#[tokio::test]
async fn attempts_to_reconnect_slow_down_however_many_calls_are_made() -> Outcome {
    let (_server, proxy) = server_with_a_key();
    let remote = unhurried(proxy.url()).max_backoff(Duration::from_secs(60)).connect().await?;
    let (l1, before, start) =
        (Tiered::builder(&remote).build(), proxy.connections(), Instant::now());
    proxy.cut();
    until("six attempts have failed", async || {
        assert!(l1.string("k").get().await.is_err());
        (proxy.connections() >= before + 6).then_some(())
    })
    .await;
    // The shortest pauses are 10, 20, 40, 80 and 160 ms.
    assert!(start.elapsed() >= Duration::from_millis(310));
    Ok(())
}

#[tokio::test]
async fn stale_copies_are_served_on_request_and_say_so() -> Outcome {
    let (server, proxy) = server_with_a_key();
    let remote = unhurried(proxy.url()).connect().await?;
    let l1 = Tiered::builder(&remote).serve_stale(Duration::MAX).build();
    until_copied(&l1, "k", "old").await;
    let string = l1.string("k");
    assert_eq!(l1.served(string.get()).await?.staleness, None);

    proxy.cut();
    until("it is down", async || l1.barrier().await.err()).await;
    server.run::<()>(&["SET", "k", "new"]);
    let served = l1.served(string.get()).await?;
    assert!(served.value.unwrap() == "old" && served.staleness.is_some());
    assert!(l1.peek(l1.served(string.get()))?.unwrap().staleness.is_some());
    assert_eq!(l1.stats().stale_hits, 2);
    assert_eq!(l1.string("other").get().await.unwrap_err().kind(), ErrorKind::Unavailable);

    proxy.heal();
    until("it is back", async || l1.barrier().await.ok()).await;
    let served = l1.served(string.get()).await?;
    assert!(served.value.unwrap() == "new" && served.staleness.is_none());
    Ok(())
}

#[tokio::test]
async fn stale_copies_are_served_no_longer_than_asked() -> Outcome {
    let (_server, proxy) = server_with_a_key();
    let remote = connect(hasty(proxy.url())).await;
    let [brief, long] =
        [BOUND, Duration::MAX].map(|window| Tiered::builder(&remote).serve_stale(window).build());
    until_copied(&brief, "k", "old").await;
    until_copied(&long, "k", "old").await;
    proxy.black_hole();
    sleep(2 * BOUND).await;
    assert_eq!(brief.peek(brief.string("k").get())?, None);
    assert!(long.served(long.string("k").get()).await?.staleness.unwrap() >= 2 * BOUND);
    Ok(())
}

#[tokio::test]
async fn a_copy_goes_with_its_key_however_the_key_goes() -> Outcome {
    for engine in Engine::each() {
        let server = tracking(engine, &["--maxmemory-policy", "allkeys-random"]);
        let l1 = l1_under(server.url()).await?;
        let evict = || {
            server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
            larder_test_servers::wait_until("it is evicted", || {
                server.run::<u64>(&["DBSIZE"]) == 0
            });
            server.run::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
        };
        let ways: [&dyn Fn(); 5] = [
            &|| server.run(&["FLUSHALL"]),
            &|| server.run(&["FLUSHDB", "ASYNC"]),
            &|| server.run(&["RENAME", "k", "other"]),
            &evict,
            &|| server.restart(),
        ];
        for remove in ways {
            server.run::<()>(&["SET", "k", "v"]);
            until_copied(&l1, "k", "v").await;
            remove();
            until("it has caught up", async || l1.barrier().await.ok()).await;
            assert_eq!(l1.string("k").get().await?, None);
        }
    }
    Ok(())
}
