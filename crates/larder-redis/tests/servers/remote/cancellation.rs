//! Pops whose futures are dropped.

use crate::support::{Outcome, info, l1_under, until};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use larder::{End, StreamEntry, StreamId, StreamStart};
use larder_redis::{Command, Tiered};
use larder_test_servers::Server;
use std::time::Duration;

/// Starts `call`, lets Redis answer it after `feed`, and drops it with the answer unread.
async fn drop_when_served(server: &Server, mut call: BoxFuture<'_, ()>, feed: impl FnOnce()) {
    tokio::select! {
        () = &mut call => panic!("there is nothing to take yet"),
        () = until_blocked(server, 1) => {}
    }
    feed();
    until_blocked(server, 0).await;
}

async fn until_blocked(server: &Server, clients: u64) {
    let is_right = || (info(server, "blocked_clients:") == clients).then_some(());
    until("the count is right", async || is_right()).await;
}

fn call<'a, T: 'a>(call: impl Future<Output = T> + Send + 'a) -> BoxFuture<'a, ()> {
    call.map(drop).boxed()
}

/// One on which `CLIENT UNBLOCK` works, and one on which it is refused.
fn servers() -> [Server; 2] {
    let servers = [Server::redis(), Server::valkey()];
    servers[1].run::<()>(&["ACL", "SETUSER", "default", "-client"]);
    servers
}

#[tokio::test]
async fn what_a_dropped_wait_was_given_goes_back_where_it_came_from() -> Outcome {
    for server in servers() {
        let l1 = l1_under(server.url()).await?;
        let (list, zset) = (l1.list("list"), l1.zset("zset"));
        let own = Command::new("brpoplpush").keys(["list", "done"]).arg(0).blocking(Duration::MAX);
        server.run::<()>(&["RPUSH", "done", "a", "c"]);
        for wait in [
            call(list.next_front()),
            call(list.next_back().timeout(Duration::from_secs(600))),
            call(l1.list("none").next_front_or(["list"], 2)),
            call(l1.list("none").next_back_or(["list"], 9)),
            call(list.next_move_to("done", End::Front, End::Back)),
            call(list.next_move_to("list", End::Back, End::Front)),
            call(l1.remote().run::<()>(own)),
        ] {
            drop_when_served(&server, wait, || server.run(&["RPUSH", "list", "a", "b", "c"])).await;
            assert_eq!(list.pop_front_many(9).await?, ["a", "b", "c"]);
            assert_eq!(l1.list("done").range(..).await?, ["a", "c"]);
        }
        for wait in [
            call(zset.next_min()),
            call(zset.next_max()),
            call(l1.zset("none").next_min_or(["zset"], 2)),
        ] {
            let feed = || server.run(&["ZADD", "zset", "0.1", "ann", "inf", "bo"]);
            drop_when_served(&server, wait, feed).await;
            let members = [("ann".into(), 0.1), ("bo".into(), f64::INFINITY)];
            assert_eq!(zset.pop_min_many(9).await?, members);
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_dropped_wait_ends_in_the_server_and_leaves_no_connection_behind() -> Outcome {
    for server in servers() {
        let l1 = l1_under(server.url()).await?;
        for _ in 0..3 {
            tokio::select! {
                item = l1.list("list").next_front() => panic!("{item:?}"),
                () = until_blocked(&server, 1) => {}
            }
            l1.barrier().await?;
            assert_eq!(info(&server, "blocked_clients:"), 0);
        }
        let is_tidy = || (info(&server, "connected_clients:") == 3).then_some(());
        until("one spare connection is left", async || is_tidy()).await;
        assert_eq!(l1.list("list").next_front().timeout(Duration::from_millis(1)).await?, None);
    }
    Ok(())
}

#[tokio::test]
async fn an_item_goes_back_to_a_full_server_after_the_last_clone_has_gone() -> Outcome {
    let server = Server::redis();
    let wait = call(l1_under(server.url()).await?.list("list").next_front());
    drop_when_served(&server, wait, || {
        server.run::<()>(&["RPUSH", "list", "a"]);
        server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    })
    .await;
    until("it is back", async || server.run::<Option<String>>(&["LPOP", "list"])).await;
    Ok(())
}

#[tokio::test]
async fn a_pop_that_does_not_wait_may_be_dropped_too() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let (list, set, zset) = (l1.list("list"), l1.set("set"), l1.zset("zset"));
    let items = Vec::from_iter((0..2_500).map(|item| item.to_string()));
    list.push_back_many(&items).await?;
    set.add("a").await?;
    zset.add("a", 1.0).await?;
    // Where this takes a script, the server now has it.
    assert_eq!(l1.list("none").pop_front_or(["none"], 1).await?, None);
    for (key, mut pop) in [
        ("list", call(list.pop_back_many(9_999))),
        ("list", call(list.pop_front_or(["none"], 9_999))),
        ("set", call(set.pop())),
        ("zset", call(zset.pop_min())),
        ("zset", call(zset.pop_max_or(["none"], 2))),
    ] {
        assert!(futures_util::poll!(&mut pop).is_pending());
        until("it has run", async || (!server.run::<bool>(&["EXISTS", key])).then_some(())).await;
        drop(pop);
        assert!(l1.key(key).exists().await?);
    }
    assert_eq!(server.run::<Vec<String>>(&["LRANGE", "list", "0", "-1"]), items);
    Ok(())
}

#[tokio::test]
async fn a_groups_entries_go_back_to_it_or_else_come_with_the_consumers_next_read() -> Outcome {
    let ids = |entries: Vec<StreamEntry>| Vec::from_iter(entries.iter().map(|entry| entry.id));
    for server in servers() {
        let l1 = l1_under(server.url()).await?;
        let group = l1.remote().stream("orders").group("billing");
        group.create(StreamStart::End).await?;
        let add = |id| server.run::<()>(&["XADD", "orders", id, "item", "tea"]);

        drop_when_served(&server, call(group.next("ann", 9)), || add("1-0")).await;
        assert_eq!(ids(group.fetch("bo", 9).await?), [StreamId::new(1, 0)]);
        assert!(group.ack(StreamId::new(1, 0)).await?);

        drop_when_served(&server, call(group.next("ann", 9)), || {
            add("2-0");
            add("3-0");
            server.run::<()>(&["XREADGROUP", "GROUP", "billing", "bo", "STREAMS", "orders", ">"]);
        })
        .await;
        let next = group.next("ann", 9).timeout(Duration::from_secs(5)).await?;
        assert_eq!(next.map(ids), Some(vec![StreamId::new(2, 0)]));
        assert_eq!(group.fetch("ann", 9).await?, []);
        let pending = group.pending(.., 9).await?;
        assert_eq!(Vec::from_iter(pending.iter().map(|entry| entry.deliveries)), [1, 1]);
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_consumer_that_keeps_dropping_its_wait_gets_every_item_in_order() -> Outcome {
    const ITEMS: u32 = 100;
    let server = Server::redis();
    let (l1, producer): (Tiered, _) =
        tokio::try_join!(l1_under(server.url()), l1_under(server.url()))?;
    let producing = tokio::spawn(async move {
        for item in 0..ITEMS {
            producer.list("list").push_back(item).await.unwrap();
            tokio::time::sleep(Duration::from_millis((item % 5).into())).await;
        }
    });
    let (mut expected, mut patience) = (0, Duration::ZERO);
    while expected < ITEMS {
        // It grows, since a wait that is always shorter than a round trip would get nothing.
        match tokio::time::timeout(patience, l1.list("list").next_front()).await {
            Ok(item) => {
                assert_eq!(item?, expected.to_string().as_str());
                (expected, patience) = (expected + 1, Duration::ZERO);
            }
            Err(_) => patience += Duration::from_millis(1),
        }
        assert!(patience < Duration::from_millis(200), "item {expected} is lost");
    }
    Ok(producing.await?)
}

#[tokio::test]
async fn an_item_goes_back_once_the_server_takes_writes_again() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    drop_when_served(&server, call(l1.list("list").next_front()), || {
        server.run::<()>(&["RPUSH", "list", "a"]);
        server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "1"]);
    })
    .await;
    let has_refused = || (info(&server, "errorstat_NOREPLICAS:count=") > 2).then_some(());
    until("it has refused three times", async || has_refused()).await;
    server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "0"]);
    until("it is back", async || server.run::<Option<String>>(&["LPOP", "list"])).await;
    Ok(())
}
