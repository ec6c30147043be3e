//! Tokens that rotate. Each is the password of a user of its own, so that `CLIENT LIST` shows which
//! one a connection has, and deleting the user hangs up as a managed service does.

use super::sentinel::url_of;
use crate::support::{Outcome, info, unhurried, until};
use larder_redis::{Command, Credentials, ErrorKind, Remote, RemoteBuilder, Tiered};
use larder_test_servers::{Cluster, Engine, Sentinel, Server};
use std::error::Error;
use std::future::{Ready, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

/// It fails while its token's number is 0.
#[derive(Clone, Default)]
struct Issuer {
    number: Arc<AtomicU32>,
    calls: Arc<AtomicU32>,
}

impl Issuer {
    fn issue<'a>(&self, number: u32, servers: impl IntoIterator<Item = &'a Server>) {
        let (user, token) = (format!("user{number}"), format!(">s3cret{number}"));
        for server in servers {
            server.run::<()>(&["ACL", "SETUSER", &user, "on", &token, "~*", "&*", "+@all"]);
        }
        self.number.store(number, SeqCst);
    }

    fn provider(
        &self,
        lifetime: Option<Duration>,
    ) -> impl Fn() -> Ready<Outcome<Credentials>> + use<> {
        let Self { number, calls } = self.clone();
        move || {
            calls.fetch_add(1, SeqCst);
            let number = number.load(SeqCst);
            let token = Credentials::new(format!("user{number}"), format!("s3cret{number}"));
            ready(match number {
                0 => Err(anyhow::anyhow!("no s3cret today")),
                _ => Ok(lifetime.into_iter().fold(token, Credentials::valid_for)),
            })
        }
    }
}

fn clients_of(server: &Server, user: &str) -> usize {
    server.run::<String>(&["CLIENT", "LIST"]).matches(&format!(" user={user} ")).count()
}

async fn whoami(remote: &Remote) -> larder_redis::Result<String> {
    remote.run(Command::new("ACL").arg("WHOAMI").read_only()).await
}

#[tokio::test]
async fn a_refused_token_is_replaced_once_for_all_connections() -> Outcome {
    let (server, issuer) = (Server::redis(), Issuer::default());
    issuer.issue(1, [&server]);
    let remote = unhurried(server.url()).credentials(issuer.provider(None)).connect().await?;
    let mut messages = remote.subscribe("news").await?;
    assert_eq!((whoami(&remote).await?, issuer.calls.load(SeqCst)), ("user1".into(), 1));

    issuer.issue(2, [&server]);
    server.run::<()>(&["ACL", "DELUSER", "user1"]);
    assert_eq!(whoami(&remote).await?, "user2");
    assert_eq!(messages.recv().await.unwrap_err().kind(), ErrorKind::Lagged);
    let l1 = Tiered::new(&remote);
    assert_eq!(l1.list("list").next_front().timeout(Duration::from_millis(1)).await?, None);
    assert_eq!(issuer.calls.load(SeqCst), 2);
    Ok(())
}

/// Rotates a token under a subscription and a pop that waits, neither of which may notice.
async fn outlive_a_token(builder: RemoteBuilder, issuer: Issuer, servers: &[&Server]) -> Outcome {
    issuer.issue(1, servers.iter().copied());
    let lifetime = Some(Duration::from_millis(150));
    let l1 = Tiered::new(&builder.credentials(issuer.provider(lifetime)).connect().await?);
    let mut messages = l1.remote().subscribe("news").await?;
    let pop = tokio::spawn(l1.list("list").next_front());
    let blocked = || servers.iter().any(|server| info(server, "blocked_clients:") > 0);
    until("the pop waits", async || blocked().then_some(())).await;

    issuer.issue(2, servers.iter().copied());
    let clients = |user| servers.iter().map(|server| clients_of(server, user)).sum::<usize>();
    until("all have the new token", async || (clients("user1") == 0).then_some(())).await;
    assert!(clients("user2") >= 3);
    servers.iter().for_each(|server| server.run(&["ACL", "DELUSER", "user1"]));

    l1.list("list").push_back("tea").await?;
    assert_eq!(pop.await??, "tea");
    l1.remote().channel("news").publish("hello").await?;
    assert_eq!(messages.recv().await?.payload, "hello");
    Ok(())
}

#[tokio::test]
async fn a_clusters_connections_outlive_their_token() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let nodes = Vec::from_iter(cluster.nodes());
    outlive_a_token(unhurried(cluster.url()), Issuer::default(), &nodes).await
}

#[tokio::test]
async fn connections_to_sentinels_and_their_primary_outlive_their_token() -> Outcome {
    let (group, issuer) = (Sentinel::start(Engine::Redis), Issuer::default());
    let servers = Vec::from_iter(group.sentinels().iter().chain([group.primary()]));
    let builder = unhurried(&url_of(&group, Sentinel::SERVICE))
        .sentinel_credentials(issuer.provider(Some(Duration::from_millis(150))));
    issuer.issue(1, servers.iter().copied());
    let remote = builder.clone().connect().await?;
    outlive_a_token(builder, issuer, &servers).await?;
    assert!(group.sentinels().iter().all(|sentinel| clients_of(sentinel, "user2") > 0));
    Ok(Tiered::new(&remote).barrier().await?)
}

#[tokio::test]
async fn a_function_that_fails_is_an_outage_that_shows_no_secret() -> Outcome {
    let (server, issuer) = (Server::redis(), Issuer::default());
    let lifetime = Some(Duration::ZERO);
    let builder = unhurried(server.url()).credentials(issuer.provider(lifetime));
    let error = builder.clone().connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    let shown = format!("{error} {error:?} {builder:?} {:?}", Credentials::new("ann", "s3cret"));
    assert!(!shown.contains("s3cret"), "{shown}");
    assert_eq!(error.source().map(ToString::to_string).as_deref(), Some("no s3cret today"));

    // A token that the server does not know.
    issuer.issue(1, []);
    assert_eq!(builder.clone().connect().await.unwrap_err().kind(), ErrorKind::Denied);

    issuer.issue(0, []);
    let remote = builder.connect_lazy()?;
    assert_eq!(whoami(&remote).await.unwrap_err().kind(), ErrorKind::Unavailable);
    issuer.issue(1, [&server]);
    until("it has logged in", async || whoami(&remote).await.ok()).await;

    issuer.issue(0, []);
    let calls = issuer.calls.load(SeqCst);
    until("a renewal has failed", async || (issuer.calls.load(SeqCst) > calls).then_some(())).await;
    server.run::<()>(&["CLIENT", "KILL", "USER", "user1"]);
    assert_eq!(whoami(&remote).await?, "user1");
    Ok(())
}
