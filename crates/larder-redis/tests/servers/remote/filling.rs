//! What L1 keeps, and for how long.

use super::tracking;
use crate::support::{Outcome, calls, l1_under, unhurried, until, until_copied};
use futures_util::future::try_join_all;
use futures_util::poll;
use larder::Store;
use larder_redis::{Command, ErrorKind, Script, Tiered};
use larder_test_servers::redis::{self, Commands};
use larder_test_servers::{Engine, Proxy, Release, Server};
use std::time::Duration;

fn fill_board(server: &Server, key: &str, members: u32) -> Outcome {
    let rows: Vec<(u32, u32)> = (0..members).map(|n| (n, n)).collect();
    Ok(server.connect().zadd_multiple(key, &rows)?)
}

#[tokio::test]
async fn many_readers_share_one_fill() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    server.run::<()>(&["SET", "k", "v"]);
    fill_board(&server, "board", 1_000)?;
    let l1 = l1_under(server.url()).await?;
    let (string, board) = (l1.string("k"), l1.zset("board"));
    let values = try_join_all((0..100).map(|_| string.get())).await?;
    assert!(values.iter().all(|value| value.as_ref().unwrap() == "v"));
    let ranks = try_join_all((0..100).map(|member| board.rank(member))).await?;
    assert_eq!(ranks, (0..100).map(Some).collect::<Vec<_>>());
    assert_eq!((l1.stats().fills, l1.stats().pass_throughs), (2, 0));
    assert_eq!(
        (calls(&server, "get"), calls(&server, "zcard"), calls(&server, "zrank")),
        (1, 1, 0)
    );
    Ok(())
}

#[tokio::test]
async fn collections_of_every_size_are_copied_whole() -> Outcome {
    for engine in Engine::each() {
        let server = tracking(engine, &[]);
        let l1 = l1_under(server.url()).await?;
        for size in [1, 127, 128, 129, 1_100] {
            let items: Vec<usize> = (0..size).collect();
            let pairs: Vec<(usize, usize)> = items.iter().map(|&n| (n, n)).collect();
            let mut write = redis::pipe();
            write.flushall().sadd("s", &items).rpush("l", &items);
            write
                .hset_multiple("h", &pairs)
                .zadd_multiple("z", &pairs)
                .exec(&mut server.connect())?;
            l1.barrier().await?;
            let read = async || {
                tokio::try_join!(
                    async { l1.set("s").len().await },
                    async { l1.list("l").len().await },
                    async { l1.hash("h").len().await },
                    async { l1.zset("z").len().await },
                )
            };
            assert_eq!(read().await?, (size, size, size, size));
            assert_eq!(l1.peek(read())?, Some((size, size, size, size)));
            // Otherwise the next flush would count against these keys.
            (0..50).try_for_each(|_| l1.peek(read()).map(drop))?;
        }
        assert_eq!(l1.stats().pass_throughs, 0);
    }
    Ok(())
}

#[tokio::test]
async fn an_absent_key_is_remembered_until_it_is_made() -> Outcome {
    for engine in Engine::each() {
        let server = tracking(engine, &[]);
        let l1 = l1_under(server.url()).await?;
        assert_eq!(l1.string("k").get().await?, None);
        assert_eq!(l1.zset("k").score("ann").await?, None);
        assert!(!l1.bitmap("bits").get(1).await?);
        assert_eq!(l1.string("bits").get().await?, None);
        assert_eq!((l1.stats().fills, l1.stats().hits), (2, 2));
        server.run::<()>(&["ZADD", "k", "1", "ann"]);
        server.run::<()>(&["SET", "bits", ""]);
        l1.barrier().await?;
        assert_eq!(l1.stats().invalidations, 2);
        assert_eq!(l1.zset("k").score("ann").await?, Some(1.0));
        assert!(!l1.bitmap("bits").get(1).await?);
        assert_eq!(l1.string("bits").get().await?.unwrap(), "");
    }
    Ok(())
}

#[tokio::test]
async fn a_fill_that_a_change_overtakes_is_not_kept() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    let l1 = l1_under(server.url()).await?;
    for change in [&["SET", "k", "new"][..], &["FLUSHALL"]] {
        server.run::<()>(&["SET", "k", "old"]);
        l1.barrier().await?;
        let (string, asked) = (l1.string("k"), calls(&server, "get"));
        let mut slow = Box::pin(string.get());
        assert!(poll!(&mut slow).is_pending());
        until("it is read", async || (calls(&server, "get") > asked).then_some(())).await;
        server.run::<()>(change);
        l1.barrier().await?;
        assert_eq!(slow.await?.unwrap(), "old");
        assert_eq!(string.get().await?.as_deref(), change.get(2).map(|value| value.as_bytes()));
    }
    Ok(())
}

#[tokio::test]
async fn a_cancelled_fill_passes_to_a_waiter() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    server.run::<()>(&["SET", "k", "v"]);
    let l1 = l1_under(server.url()).await?;
    let string = l1.string("k");
    let (mut first, mut second) = (Box::pin(string.get()), Box::pin(string.get()));
    assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
    drop(first);
    assert_eq!(second.await?.unwrap(), "v");
    assert_eq!(l1.peek(string.get())?, Some(Some("v".into())));
    Ok(())
}

#[tokio::test]
async fn a_copy_expires_without_a_word_from_redis() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine.at_least(Release::Redis7_4), &[]);
        let clock = larder::ManualClock::new();
        let remote = unhurried(server.url()).connect().await?;
        let l1 = Tiered::builder(&remote).store(Store::builder().clock(clock.clone())).build();
        server.run::<()>(&["SET", "string", "v", "EX", "1000"]);
        server.run::<()>(&["ZADD", "zset", "1", "ann"]);
        server.run::<()>(&["EXPIRE", "zset", "1000"]);
        for hash in ["lasting", "hash"] {
            server.run::<()>(&["HSET", hash, "stays", "1", "goes", "2"]);
        }
        server.run::<()>(&["HEXPIRE", "hash", "1000", "FIELDS", "1", "goes"]);
        let read = async |key| match key {
            "string" => l1.string(key).get().await.map(drop),
            "zset" => l1.zset(key).len().await.map(drop),
            _ => l1.hash(key).get("goes").await.map(drop),
        };
        let keys = ["string", "zset", "hash", "lasting"];
        try_join_all(keys.map(read)).await?;
        let copied = || keys.map(|key| l1.peek(read(key)).unwrap().is_some());
        clock.advance(Duration::from_secs(900));
        assert_eq!(copied(), [true; 4]);
        clock.advance(Duration::from_secs(100));
        assert_eq!(copied(), [false, false, false, true]);
        assert_eq!(calls(&server, "hpttl"), 1, "a small hash without deadlines takes one trip");
    }
    Ok(())
}

#[tokio::test]
async fn what_is_over_a_cap_passes_through() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    fill_board(&server, "fits", 200)?;
    fill_board(&server, "long", 201)?;
    server.run::<()>(&["SETBIT", "wide", "80000000", "1"]);
    server.run::<()>(&["RPUSH", "heavy", &"x".repeat(10_001)]);
    let remote = unhurried(server.url()).connect().await?;
    let l1 = Tiered::builder(&remote).max_members(200).max_value_bytes(10_000).build();
    for _ in 0..10 {
        assert_eq!(l1.zset("fits").rank(199).await?, Some(199));
        assert_eq!(l1.zset("long").rank(200).await?, Some(200));
        assert!(l1.bitmap("wide").get(80_000_000).await?);
        assert_eq!(l1.list("heavy").len().await?, 1);
    }
    assert_eq!((l1.stats().fills, l1.stats().pass_throughs, l1.stats().keys), (1, 30, 1));
    assert_eq!((calls(&server, "zcard"), calls(&server, "getrange")), (2, 1));
    assert!(crate::support::info(&server, "total_net_output_bytes:") < 1_000_000);
    Ok(())
}

#[tokio::test]
async fn a_collection_that_changes_faster_than_it_is_read_passes_through() -> Outcome {
    for members in [3, 1_000] {
        let server = tracking(Engine::Redis, &[]);
        fill_board(&server, "board", members)?;
        let (l1, mut other) = (l1_under(server.url()).await?, server.connect());
        let board = l1.zset("board");
        for score in 0..60 {
            other.zadd::<_, _, _, ()>("board", "ann", score)?;
            l1.barrier().await?;
            assert_eq!(board.score("ann").await?, Some(score.into()));
            assert_eq!(board.score("ann").await?, Some(score.into()));
        }
        assert_eq!(l1.stats().fills, 2);

        for _ in 0..100 {
            assert_eq!(board.score("ann").await?, Some(59.0));
        }
        assert_eq!((l1.stats().fills, l1.peek(board.score("ann"))?), (3, Some(Some(59.0))));
    }
    Ok(())
}

#[tokio::test]
async fn l1_stays_within_its_memory_limit() -> Outcome {
    const LIMIT: usize = 256 << 10;
    let server = tracking(Engine::Redis, &[]);
    let value = "x".repeat(2_000);
    let mut write = redis::pipe();
    (0..300).for_each(|n| _ = write.set(format!("s:{n}"), &value).rpush(format!("l:{n}"), &value));
    write.exec(&mut server.connect())?;
    let remote = unhurried(server.url()).connect().await?;
    let l1 = Tiered::builder(&remote).store(Store::builder().max_memory(LIMIT)).build();
    for n in 0..300 {
        assert_eq!(l1.string(("s", n)).get().await?.unwrap(), value.as_str());
        assert_eq!(l1.list(("l", n)).len().await?, 1);
        assert!(l1.stats().memory_bytes <= LIMIT);
    }
    assert!(l1.stats().evicted > 400 && l1.stats().keys > 20, "{:?}", l1.stats());
    assert_eq!(l1.stats().pass_throughs, 0);

    let roomless = Tiered::builder(&remote).store(Store::builder().max_keys(0)).build();
    assert_eq!(roomless.string("s:0").get().await?.unwrap(), value.as_str());
    assert_eq!(roomless.list("l:0").len().await?, 1);
    assert_eq!(roomless.stats().keys, 0);
    Ok(())
}

#[tokio::test]
async fn a_write_drops_its_keys_from_every_l1_even_if_it_is_cancelled() -> Outcome {
    static SET: Script = Script::new("redis.call('SET', KEYS[2], ARGV[1])");
    let server = tracking(Engine::Redis, &[]);
    server.run::<()>(&["SET", "k", "old"]);
    let proxy = Proxy::to(&server);
    let remote = unhurried(proxy.url()).connect().await?;
    let both = [(); 2].map(|()| Tiered::builder(&remote).build());
    for l1 in &both {
        until_copied(l1, "k", "old").await;
    }
    remote.run::<()>(Command::new("GET").key("k").read_only()).await?;
    assert!(both.iter().all(|l1| l1.stats().keys == 1));

    proxy.black_hole();
    assert!(
        poll!(Box::pin(remote.run::<()>(SET.call().keys(["other", "k"]).arg("new")))).is_pending()
    );
    assert!(both.iter().all(|l1| l1.stats().keys == 0));
    Ok(())
}

#[tokio::test]
async fn peek_reads_l1_alone_from_any_thread() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    fill_board(&server, "board", 10)?;
    let l1 = l1_under(server.url()).await?;
    let peek = || {
        let peek = || l1.peek(l1.zset("board").rank(3));
        std::thread::scope(|scope| scope.spawn(peek).join().unwrap())
    };
    assert_eq!(peek()?, None);
    assert!(l1.peek(l1.string("k").set("v"))?.is_none());
    l1.barrier().await?;
    assert_eq!((calls(&server, "zcard"), calls(&server, "set")), (0, 0));
    l1.zset("board").len().await?;
    assert_eq!(peek()?, Some(Some(3)));
    // More than a task may do before it has to yield.
    for _ in 0..1_000 {
        assert_eq!(l1.peek(l1.zset("board").rank("nobody"))?, Some(None));
    }
    Ok(())
}

#[tokio::test]
async fn a_loop_of_hits_lets_invalidations_in() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    server.run::<()>(&["SET", "k", "old"]);
    let l1 = l1_under(server.url()).await?;
    until_copied(&l1, "k", "old").await;
    server.run::<()>(&["SET", "k", "new"]);
    while l1.string("k").get().await?.unwrap() == "old" {
        assert!(l1.stats().hits < 1_000_000);
    }
    Ok(())
}

#[tokio::test]
async fn an_error_names_the_key_whether_or_not_it_is_copied() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    server.run::<()>(&["SET", "k", "text"]);
    let l1 = l1_under(server.url()).await?;
    for _ in 0..2 {
        let errors = [
            (l1.zset("k").len().await.unwrap_err(), ErrorKind::WrongType),
            (l1.counter("k").get().await.unwrap_err(), ErrorKind::Parse),
            (l1.hll("k").count().await.unwrap_err(), ErrorKind::Parse),
        ];
        for (error, kind) in errors {
            assert_eq!(error.kind(), kind, "{error}");
            assert!(error.to_string().starts_with("key \"k\": "), "{error}");
        }
        until_copied(&l1, "k", "text").await;
    }
    Ok(())
}

#[tokio::test]
async fn a_changed_string_that_was_in_use_comes_back_with_the_next_miss() -> Outcome {
    let server = tracking(Engine::Redis, &[]);
    let l1 = l1_under(server.url()).await?;
    let (long, keys) = ("x".repeat(2_000), ["used", "retyped", "long", "unused"]);
    for key in keys {
        server.run::<()>(&["SET", key, if key == "long" { &long } else { "old" }]);
        for _ in 0..if key == "unused" { 1 } else { 2 } {
            l1.string(key).get().await?;
        }
    }
    // Gives how many `GET`s a miss brings with it.
    let change_and_miss = async |missed: &str| {
        keys.iter().for_each(|key| server.run(&["SET", key, missed]));
        server.run::<()>(&["DEL", "retyped"]);
        server.run::<()>(&["RPUSH", "retyped", "item"]);
        l1.barrier().await?;
        let before = calls(&server, "get");
        assert_eq!(l1.string(missed).get().await?, None);
        l1.barrier().await?;
        Outcome::Ok(calls(&server, "get") - before - 1)
    };
    assert_eq!(change_and_miss("first").await?, 2);
    let copy = |key| l1.peek(l1.string(key).get()).map(Option::flatten);
    assert_eq!(keys.map(|key| copy(key).unwrap()), [Some("first".into()), None, None, None]);
    assert_eq!(l1.list("retyped").len().await?, 1);

    // The new copy has served one read, and the one after it none.
    assert_eq!(change_and_miss("second").await?, 1);
    assert_eq!(change_and_miss("third").await?, 0);
    assert_eq!(l1.string("used").get().await?.unwrap(), "third");
    Ok(())
}
