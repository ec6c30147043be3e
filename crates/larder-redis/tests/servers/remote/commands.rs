//! Users' own commands and scripts, and what becomes of them when the connection breaks.

use crate::support::{Outcome, calls, info, unhurried, until};
use larder_redis::{Command, ErrorKind, Remote, Script};
use larder_test_servers::{Engine, Proxy, Server};
use std::time::Duration;

static INCR: Script = Script::new("return redis.call('INCR', KEYS[1])");

#[tokio::test]
async fn commands_behave_as_in_process() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        crate::suite::commands::check_all(&unhurried(server.url()).connect().await?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_script_is_sent_whole_only_to_a_server_that_lacks_it() -> Outcome {
    let server = Server::redis();
    let remote = unhurried(server.url()).connect().await?;
    for expected in 1..=6 {
        if expected == 4 {
            server.run::<()>(&["SCRIPT", "FLUSH"]);
        }
        assert_eq!(remote.run::<i64>(INCR.call().key("n")).await?, expected);
    }
    assert_eq!(calls(&server, "eval"), 2);
    Ok(())
}

#[tokio::test]
async fn a_script_that_fails_with_a_servers_code_is_not_run_twice() -> Outcome {
    static LIAR: Script =
        Script::new("redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])");
    let server = Server::redis();
    let remote = unhurried(server.url()).connect().await?;
    let moved = format!("MOVED 1 127.0.0.1:{}", server.port());
    for (runs, text) in (1..).zip(["TRYAGAIN later", "NOSCRIPT of mine", "READONLY mine", &moved]) {
        let error = remote.run::<()>(LIAR.call().key("n").arg(text)).await.unwrap_err();
        assert_eq!(error.code(), text.split(' ').next());
        assert_eq!(server.run::<i64>(&["GET", "n"]), runs);
    }
    Ok(())
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_reported_and_not_sent_again() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let remote = unhurried(proxy.url()).connect().await?;
    let incr = || Command::new("INCR").key("n");
    remote.run::<()>(INCR.call().key("n")).await?;
    for (runs, text) in (2..).zip(["INCR", "EVALSHA", "EXEC"]) {
        proxy.cut_before_reply_to(text);
        let outcome = match text {
            "INCR" => remote.run::<()>(incr()).await,
            "EVALSHA" => remote.run(INCR.call().key("n")).await,
            _ => remote.atomic([incr()]).await,
        };
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::FateUnknown, "{error}");
        assert_eq!(error.key().unwrap(), "n");
        until("it has run", async || (server.run::<i64>(&["GET", "n"]) >= runs).then_some(()))
            .await;
        assert_eq!(remote.run::<i64>(Command::new("GET").key("n").read_only()).await?, runs);
    }
    Ok(())
}

#[tokio::test]
async fn a_write_that_times_out_may_still_be_made() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let remote =
        crate::support::connect(unhurried(proxy.url()).timeout(Duration::from_millis(300))).await;
    proxy.black_hole();
    let get = Command::new("GET").key("n").read_only();
    let (write, read) = tokio::join!(
        remote.run::<()>(Command::new("INCR").key("n")),
        remote.run::<()>(get.clone())
    );
    assert_eq!(write.unwrap_err().kind(), ErrorKind::FateUnknown);
    assert_eq!(read.unwrap_err().kind(), ErrorKind::Unavailable);
    proxy.heal();
    assert_eq!(until("it answers", async || remote.run::<i64>(get.clone()).await.ok()).await, 1);
    Ok(())
}

#[tokio::test]
async fn a_read_whose_reply_is_lost_is_asked_again() -> Outcome {
    let server = Server::redis();
    server.run::<()>(&["SET", "k", "four"]);
    let proxy = Proxy::to(&server);
    let remote = unhurried(proxy.url()).connect().await?;
    let connections = proxy.connections();
    proxy.cut_before_reply_to("STRLEN");
    assert_eq!(remote.run::<i64>(Command::new("STRLEN").key("k").read_only()).await?, 4);
    assert_eq!(proxy.connections(), connections + 1);
    Ok(())
}

#[tokio::test]
async fn a_dropped_blocking_command_stops_waiting_and_takes_nothing() -> Outcome {
    let server = Server::redis();
    let remote = unhurried(server.url()).connect().await?;
    let blocked = |count| {
        let server = &server;
        until("the count is right", async move || {
            (info(server, "blocked_clients:") == count).then_some(())
        })
    };
    tokio::select! {
        popped = pop(&remote) => panic!("{popped:?}"),
        () = blocked(1) => {}
    }
    blocked(0).await;
    server.run::<()>(&["RPUSH", "jobs", "a", "b"]);
    assert_eq!(pop(&remote).await?.1, "a");
    let opened = info(&server, "total_connections_received:");
    assert_eq!(pop(&remote).await?.1, "b");
    assert_eq!(info(&server, "total_connections_received:"), opened + 1, "only `INFO` connects");
    Ok(())
}

#[tokio::test]
async fn an_endless_blocking_command_ends_when_the_network_goes_silent() {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let remote = crate::support::connect(crate::support::hasty(proxy.url())).await;
    let silence = async {
        until("it blocks", async || (info(&server, "blocked_clients:") == 1).then_some(())).await;
        proxy.black_hole();
        std::future::pending().await
    };
    tokio::select! {
        popped = pop(&remote) => assert!(popped.unwrap_err().is_outage()),
        () = silence => {}
    }
}

async fn pop(remote: &Remote) -> larder_redis::Result<(String, String)> {
    remote.run(Command::new("BLPOP").key("jobs").arg(0).blocking(Duration::MAX)).await
}
