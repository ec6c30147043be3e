//! Replies that a fresh and healthy server does not give.

use crate::suite::kind;
use crate::support::{BOUND, Outcome, info, l1_under, unhurried, until, until_copied};
use larder::{BitRange, Blob};
use larder_redis::{Command, ErrorKind, Remote, Reply, Script, Tiered};
use larder_test_servers::{Engine, Server};
use std::time::Duration;

async fn eval(remote: &Remote, source: &str) -> larder_redis::Result<Reply> {
    remote.run(Script::from(source.to_owned()).call().key("k")).await
}

#[tokio::test]
async fn an_error_that_quotes_a_binary_key_keeps_the_connection() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let l1 = l1_under(server.url()).await?;
        let (remote, key) = (l1.remote(), &b"orders:\xf3\x9a"[..]);
        let client_id = || remote.run::<u64>(Command::new("CLIENT").arg("ID"));
        let before = client_id().await?;
        assert_eq!(
            kind(remote.stream(key).group("none").pending_summary().await),
            ErrorKind::NotFound
        );
        assert_eq!(
            kind(remote.run::<()>(Command::new("NOSUCH").key(key)).await),
            ErrorKind::Unsupported
        );
        // It is too long for a listpack, so L1 wants to know its deadline.
        l1.hash(key).set(key, "x".repeat(100)).await?;
        assert_eq!(l1.hash(key).len().await?, 1);

        let status = eval(remote, r"return {ok = '\255'}").await?;
        assert_eq!(status, Reply::Bytes(Blob::from(b"\xff")));
        let deep = eval(remote, "local t = {} for i = 1, 150 do t = {t} end return t").await;
        assert_eq!(kind(deep), ErrorKind::TooLarge);
        assert_eq!(client_id().await?, before);
    }
    Ok(())
}

#[tokio::test]
async fn every_type_of_resp3_is_read() -> Outcome {
    let server = Server::redis();
    let remote = unhurried(server.url()).connect().await?;
    let sample = |name| remote.run::<Reply>(Command::new("DEBUG").args(["PROTOCOL", name]));
    assert!(sample("bignum").await?.decode::<String>()?.starts_with("1234567"));
    assert!(sample("attrib").await?.decode::<String>()?.starts_with("Some real reply"));
    assert!(sample("verbatim").await?.decode::<String>()?.starts_with("This is"));
    assert_eq!(sample("true").await?, Reply::Integer(1));
    assert!(sample("push").await?.decode::<String>()?.starts_with("Some real reply"));
    assert_eq!(sample("set").await?.decode::<Vec<u8>>()?, [0, 1, 2]);
    Ok(())
}

#[tokio::test]
async fn a_server_that_cannot_save_is_still_read() -> Outcome {
    let server = Server::redis();
    server.run::<()>(&["CONFIG", "SET", "save", "3600 1"]);
    let connect = || unhurried(server.url()).max_staleness(BOUND).connect();
    let before = Tiered::new(&connect().await?);
    server.run::<()>(&["SET", "k", "v"]);
    let (_, directory): (String, String) = server.run(&["CONFIG", "GET", "dir"]);
    std::fs::create_dir(format!("{directory}/dump.rdb"))?;
    server.run::<()>(&["BGSAVE"]);
    let has_failed = || server.run::<String>(&["INFO"]).contains("rdb_last_bgsave_status:err");
    until("the save has failed", async || has_failed().then_some(())).await;

    tokio::time::sleep(BOUND).await;
    for l1 in [before, Tiered::new(&connect().await?)] {
        l1.barrier().await?;
        until_copied(&l1, "k", "v").await;
        assert_eq!(kind(l1.string("k").set("w").await), ErrorKind::ReadOnly);
        assert_eq!(kind(l1.string("k").compare_and_delete("v").await), ErrorKind::ReadOnly);
    }
    Ok(())
}

#[tokio::test]
async fn a_refusal_inside_a_script_keeps_its_kind() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        server.run::<()>(&["SET", "k", "text"]);
        server.run::<()>(&["ACL", "SETUSER", "default", "-strlen"]);
        server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
        let remote = unhurried(server.url()).connect().await?;
        for (command, expected) in [
            ("LLEN", ErrorKind::WrongType),
            ("INCR", ErrorKind::OutOfMemory),
            ("STRLEN", ErrorKind::Denied),
            ("NOSUCH", ErrorKind::Unsupported),
        ] {
            let error =
                eval(&remote, &format!("redis.call('{command}', KEYS[1])")).await.unwrap_err();
            assert_eq!(error.kind(), expected, "{error}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_full_server_is_still_read_and_trimmed() -> Outcome {
    let server = Server::start(Engine::Redis, &[]);
    let l1 = Tiered::builder(&unhurried(server.url()).connect().await?).max_value_bytes(0).build();
    l1.list("list").push_back_many(["a", "b", "c"]).await?;
    l1.zset("board").add("ann", 1.5).await?;
    l1.string("k").set("text").await?;
    server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    assert_eq!(l1.string("k").get_range(1..3).await?, "ex");
    assert_eq!(l1.bitmap("k").find(true, BitRange::bits(2..)).await?, Some(2));
    assert_eq!(l1.zset("board").rank_and_score("ann").await?, Some((0, 1.5)));
    assert_eq!(l1.list("list").trim(..1).await?, 2);
    assert_eq!(kind(l1.list("list").set(0, "longer").await), ErrorKind::OutOfMemory);
    Ok(())
}

#[tokio::test]
async fn a_user_without_multi_runs_no_part_of_a_transaction() -> Outcome {
    let server = Server::redis();
    server.run::<()>(&["ACL", "SETUSER", "default", "-multi", "-ping"]);
    let remote = unhurried(server.url()).connect().await?;
    assert_eq!(kind(remote.atomic::<()>([Command::new("INCR").key("n")]).await), ErrorKind::Denied);
    assert_eq!(server.run::<u64>(&["DBSIZE"]), 0);
    Ok(())
}

#[tokio::test]
async fn a_server_that_is_busy_or_short_of_replicas_is_an_outage() -> Outcome {
    let server = Server::redis_with(&["--lua-time-limit", "10"]);
    let url = format!("{}/1", server.url());
    let l1 = l1_under(&url).await?;
    server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "1"]);
    assert_eq!(kind(l1.string("k").set("v").await), ErrorKind::Unavailable);

    let other = unhurried(&url).connect().await?;
    let endless = tokio::spawn(async move { eval(&other, "while true do end").await });
    let error = until("it is busy", async || l1.key("k").exists().await.err()).await;
    assert_eq!((error.kind(), error.code()), (ErrorKind::Unavailable, Some("BUSY")));
    assert_eq!(kind(unhurried(&url).connect().await), ErrorKind::Unavailable);
    server.run::<()>(&["SCRIPT", "KILL"]);
    assert!(endless.await?.is_err());
    assert!(!l1.key("k").exists().await?);
    Ok(())
}

#[tokio::test]
async fn waiting_for_replicas_is_refused_in_every_form() -> Outcome {
    let server = Server::redis();
    let remote = unhurried(server.url()).connect().await?;
    for wait in [Command::new("wait").args([0, 1]), Command::new("WAITAOF").args([0, 0, 1])] {
        let blocking = wait.clone().blocking(Duration::from_secs(1));
        assert_eq!(kind(remote.run::<()>(blocking).await), ErrorKind::InvalidArgument);
        assert_eq!(kind(remote.atomic::<()>([wait.clone()]).await), ErrorKind::InvalidArgument);
        assert_eq!(kind(remote.run::<()>(wait).await), ErrorKind::InvalidArgument);
    }
    assert_eq!(info(&server, "cmdstat_wait:calls="), 0);
    Ok(())
}
