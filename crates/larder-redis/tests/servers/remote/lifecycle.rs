//! Starting without Redis, and closing.

use super::sentinel::url_of;
use super::tracking;
use crate::support::{Outcome, connect, hasty, info, unhurried, until, until_copied};
use futures_util::FutureExt;
use larder_redis::{Cache, Command, ErrorKind, Lock, Remote, Tiered};
use larder_test_servers::{Cluster, Engine, Proxy, Release, Sentinel, Server};
use std::time::Duration;

const LONG: Duration = Duration::from_secs(3_600);

#[tokio::test]
async fn a_lazy_remote_does_without_redis_until_it_is_there() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    server.kill();
    let l1 = Tiered::new(&unhurried(server.url()).connect_lazy()?);
    let rows: Cache<u8, u8> = Cache::builder(&l1, "row").build();
    let row = rows.get_or_load(&1, async { anyhow::Ok(Some(7)) }).await?;
    assert_eq!(row.as_deref(), Some(&7));
    let failures = [
        l1.string("k").set("v").await.unwrap_err(),
        l1.barrier().await.unwrap_err(),
        l1.remote().subscribe("news").await.unwrap_err(),
        Lock::builder(l1.remote(), "payout").build().try_acquire().await.unwrap_err(),
        l1.hash("h").set_many_with([("f", "v")], LONG).await.unwrap_err(),
    ];
    assert_eq!(failures.map(|error| error.kind()), [ErrorKind::Unavailable; 5]);

    server.restart();
    server.run::<()>(&["SET", "k", "v"]);
    until_copied(&l1, "k", "v").await;
    assert_eq!(l1.stats().off, None);
    Ok(())
}

#[tokio::test]
async fn the_first_call_of_a_lazy_remote_knows_what_the_server_can_do() -> Outcome {
    let server = Server::start(Engine::Redis.at_least(Release::Redis7_4), &[]);
    let l1 = Tiered::new(&unhurried(server.url()).connect_lazy()?);
    assert_eq!(l1.peek(l1.hash("h").set_many_with([("f", "v")], LONG))?, None);
    assert_eq!(l1.hash("h").set_many_with([("f", "v")], LONG).await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_lazy_remote_finds_a_cluster_and_a_primary_behind_sentinels() -> Outcome {
    let (cluster, group) = (Cluster::start(Engine::Redis), Sentinel::start(Engine::Redis));
    for url in [cluster.url(), &url_of(&group, Sentinel::SERVICE)] {
        let lazy = || Outcome::Ok(Tiered::new(&unhurried(url).connect_lazy()?));
        let rows = |l1| -> Cache<u8, u8> { Cache::builder(&l1, "row").build() };
        let (l1, reader) = (lazy()?, lazy()?);
        let written = rows(l1.clone());
        for id in 0..20 {
            written.insert(&id, id).await?;
        }
        rows(lazy()?).invalidate_all().await?;
        let read = rows(reader);
        for id in 0..20 {
            assert_eq!(read.get(&id).await?, None);
        }
        l1.string("k").set("v").await?;
        until_copied(&l1, "k", "v").await;
    }
    Ok(())
}

#[test]
fn a_lazy_remote_still_refuses_bad_settings() {
    let refusal = |url| Remote::builder(url).connect_lazy().unwrap_err().kind();
    assert_eq!(refusal("127.0.0.1"), ErrorKind::InvalidArgument);
    // There is no runtime, so nothing is connected to.
    assert_eq!(refusal("redis://127.0.0.1:0"), ErrorKind::InvalidArgument);
}

#[tokio::test]
async fn closing_waits_for_writes_and_invalidations_and_then_hangs_up() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let remote = unhurried(proxy.url()).connect().await?;
    let rows: Cache<u8, u8> = Cache::builder(&Tiered::new(&remote), "row").build();
    rows.insert(&1, 1).await?;
    let _messages = remote.subscribe("news").await?;

    proxy.delay(Duration::from_millis(20));
    assert!(rows.invalidate(&1).now_or_never().is_none());
    let count = remote.run::<u64>(Command::new("INCR").key("count"));
    let (count, ()) = tokio::join!(biased; count, remote.close());
    assert_eq!(count?, 1);
    assert_eq!(server.run::<Vec<String>>(&["KEYS", "*"]), ["count"]);

    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    until("only the asker is connected", async || {
        (tasks() == 0 && info(&server, "connected_clients:") == 1).then_some(())
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn closing_gives_up_a_place_in_line_that_is_not_being_polled() -> Outcome {
    let server = Server::redis();
    let (here, there) =
        (connect(hasty(server.url())).await, unhurried(server.url()).connect().await?);
    let lock = |remote| Lock::builder(remote, "payout").lease(LONG).fair().build();
    let (lease, mut wait) = (lock(&there).acquire().await?, lock(&here).acquire());
    let entries = || server.run::<u64>(&["ZCARD", "larder:lock:{payout:v1}:roster"]);
    tokio::select! {
        _ = &mut wait => panic!("the lock is taken"),
        () = until("it is in line", async || (entries() == 2).then_some(())) => {}
    }
    // A call whose answer is unread would hold the closing up for a whole timeout.
    assert!(tokio::time::timeout(Duration::from_millis(20), &mut wait).await.is_err());
    here.close().await;
    assert_eq!(entries(), 1);
    assert!(lease.release().await?);
    assert_eq!(wait.await.unwrap_err().kind(), ErrorKind::Closed);
    Ok(())
}

#[tokio::test]
async fn closing_ends_though_redis_is_gone() -> Outcome {
    let server = Server::redis();
    let remote = hasty(server.url()).timeout(Duration::from_millis(200)).connect_lazy()?;
    let rows: Cache<u8, u8> = Cache::builder(&Tiered::new(&remote), "row").build();
    let lock = Lock::builder(&remote, "payout").build();
    let lease = until("it has the lock", async || lock.try_acquire().await.ok()).await;
    server.kill();
    assert!(rows.invalidate(&1).await.is_err());
    remote.close().await;
    assert!(!lease.is_held() && !lease.release().await?);
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    until("every task has ended", async || (tasks() == 0).then_some(())).await;
    Ok(())
}
