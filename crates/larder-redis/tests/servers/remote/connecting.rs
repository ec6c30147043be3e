//! URLs, logins and servers that will not do.

use crate::support::{Outcome, connect, hasty, info, unhurried, until, until_copied};
use larder_redis::{Command, Error, ErrorKind, Remote, Tiered};
use larder_test_servers::{Engine, Proxy, Server};
use std::time::Duration;

const PASSWORD: &str = "s3cret/p@ss";
const ENCODED: &str = "s3cret%2Fp%40ss";

fn url_with(login: &str, port: u16, tail: &str) -> String {
    format!("redis://{login}@127.0.0.1:{port}{tail}")
}

#[track_caller]
fn assert_discreet(error: &Error, kind: ErrorKind) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(!format!("{error} {error:?}").contains("s3cret"), "{error}");
    assert!(std::error::Error::source(error).is_none());
}

#[tokio::test]
async fn a_url_names_the_user_the_password_and_the_database() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        server.run::<()>(&["ACL", "SETUSER", "ann", "on", &format!(">{PASSWORD}"), "~*", "+@all"]);
        let url = url_with(&format!("ann:{ENCODED}"), server.port(), "/3");
        let by_url = unhurried(&url).connect().await?;
        let builder = unhurried(server.url()).login("ann", PASSWORD);
        let by_builder = builder.clone().connect().await?;
        for remote in [&by_url, &by_builder] {
            assert_eq!(remote.run::<String>(Command::new("ACL").arg("WHOAMI")).await?, "ann");
        }
        by_url.run::<()>(Command::new("SET").key("k").arg("v")).await?;
        assert_eq!(info(&server, "db3:keys="), 1);

        let l1 = Tiered::builder(&by_url);
        let shown =
            format!("{by_url:?} {builder:?} {:?} {l1:?} {:?}", unhurried(&url), l1.clone().build());
        assert!(shown.contains(&server.port().to_string()) && !shown.contains("s3cret"), "{shown}");
    }
    Ok(())
}

#[tokio::test]
async fn each_refusal_is_named_and_shows_no_password() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let port = server.port();
        server.run::<()>(&["CONFIG", "SET", "requirepass", PASSWORD]);
        let refusal = async |url: &str| unhurried(url).connect().await.unwrap_err();

        assert_discreet(&refusal(server.url()).await, ErrorKind::Denied);
        assert_discreet(&refusal(&url_with(":s3cret", port, "")).await, ErrorKind::Denied);
        let login = format!(":{ENCODED}");
        assert_discreet(&refusal(&url_with(&login, port, "/99")).await, ErrorKind::InvalidArgument);
        let twice = url_with(&login, port, &format!(",127.0.0.1:{port}"));
        assert_discreet(&refusal(&twice).await, ErrorKind::InvalidArgument);

        unhurried(&url_with(&login, port, "")).connect().await?;
        server.kill();
        assert_discreet(&refusal(&url_with(&login, port, "")).await, ErrorKind::Unavailable);
    }
    Ok(())
}

#[tokio::test]
async fn a_server_without_resp3_is_refused_though_it_repeats_the_password() {
    let server = Server::redis_with(&["--rename-command", "HELLO", "GOODBYE"]);
    let error = unhurried(&url_with(":s3cret", server.port(), "")).connect().await.unwrap_err();
    assert_discreet(&error, ErrorKind::Unsupported);
}

#[tokio::test]
async fn connecting_to_a_silent_server_times_out() {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    proxy.black_hole();
    let error = Remote::builder(proxy.url()).timeout(Duration::from_millis(50)).connect().await;
    assert_discreet(&error.unwrap_err(), ErrorKind::Unavailable);
}

#[cfg(unix)]
#[tokio::test]
async fn a_unix_socket_carries_invalidations() -> Outcome {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("redis.sock").display().to_string();
    let server = Server::redis_with(&["--unixsocket", &path]);
    follows_changes(&unhurried(&format!("unix://{path}")).connect().await?, &server).await;
    Ok(())
}

#[cfg(feature = "tls")]
#[tokio::test]
async fn tls_needs_a_trusted_certificate() -> Outcome {
    for engine in Engine::each() {
        let server = larder_test_servers::TlsServer::start(engine);
        let trusting = unhurried(server.url()).root_certificates(std::fs::read(server.ca_file())?);
        follows_changes(&trusting.clone().connect().await?, server.plain()).await;

        let error = unhurried(server.url()).connect().await.unwrap_err();
        assert!(error.to_string().to_lowercase().contains("certificate"), "{error}");

        server.plain().run::<()>(&["CONFIG", "SET", "tls-auth-clients", "yes"]);
        assert!(trusting.clone().connect().await.is_err());
        let read = |name| std::fs::read(server.ca_file().with_file_name(name));
        trusting.client_certificate(read("server.crt")?, read("server.key")?).connect().await?;
    }
    Ok(())
}

async fn follows_changes(remote: &Remote, server: &Server) {
    let l1 = Tiered::builder(remote).build();
    for value in ["1", "2"] {
        server.run::<()>(&["SET", "k", value]);
        until_copied(&l1, "k", value).await;
    }
}

#[tokio::test]
async fn the_last_clone_closes_every_connection_and_ends_every_task() -> Outcome {
    let server = Server::redis();
    let l1 = Tiered::builder(&connect(hasty(server.url())).await).build();
    let pop = || Command::new("BLPOP").key("list").arg(0.01).blocking(Duration::from_secs(60));
    until("it has blocked once", async || l1.remote().run::<()>(pop()).await.ok()).await;
    drop(l1);
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    until("only the asker is connected", async || {
        (tasks() == 0 && info(&server, "connected_clients:") == 1).then_some(())
    })
    .await;
    Ok(())
}
