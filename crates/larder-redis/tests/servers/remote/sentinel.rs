//! A primary behind sentinels.

use crate::support::{Outcome, l1_under, unhurried, until, until_copied};
use larder_redis::{Command, ErrorKind};
use larder_test_servers::{Engine, Sentinel, Server};

pub(super) fn url_of(group: &Sentinel, service: &str) -> String {
    let hosts = group.sentinels().iter().map(|sentinel| format!("127.0.0.1:{}", sentinel.port()));
    format!("redis://{}?sentinel={service}", hosts.collect::<Vec<_>>().join(","))
}

#[tokio::test]
async fn a_barrier_leaves_an_old_primary_that_still_answers() -> Outcome {
    let group = Sentinel::start(Engine::Redis);
    let refusal = async |url: &str| unhurried(url).connect().await.unwrap_err().kind();
    assert_eq!(refusal(&url_of(&group, "nobody")).await, ErrorKind::NotFound);
    assert_eq!(refusal(group.sentinels()[0].url()).await, ErrorKind::InvalidArgument);

    let (old, new) = (group.primary(), group.replica());
    let l1 = l1_under(&url_of(&group, Sentinel::SERVICE)).await?;
    l1.string("k").set("old").await?;
    until_copied(&l1, "k", "old").await;
    // The sentinels cannot demote it, nor cut off its clients.
    old.run::<()>(&["ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client", "-failover"]);
    let mut leader = group.sentinels()[0].connect();
    until("a failover starts", async || {
        redis::cmd("SENTINEL").arg("FAILOVER").arg(Sentinel::SERVICE).exec(&mut leader).ok()
    })
    .await;
    until("it is promoted", async || (group.primary().port() == new.port()).then_some(())).await;
    new.run::<()>(&["SET", "k", "new"]);
    until("it has caught up", async || l1.barrier().await.ok()).await;
    assert_eq!(l1.string("k").get().await?.unwrap(), "new");
    assert_eq!(old.run::<String>(&["GET", "k"]), "old");
    Ok(())
}

#[tokio::test]
async fn a_dead_primary_is_replaced_and_dead_sentinels_are_outlived() -> Outcome {
    let group = Sentinel::start(Engine::Valkey);
    group.sentinels()[2].kill();
    let l1 = l1_under(&url_of(&group, Sentinel::SERVICE)).await?;
    l1.string("k").set("old").await?;
    until_copied(&l1, "k", "old").await;
    group.primary().kill();
    group.fail_over();
    let set = || Command::new("SET").key("k").arg("new");
    until("writes work", async || l1.remote().run::<()>(set()).await.ok()).await;
    assert_eq!(group.primary().run::<String>(&["GET", "k"]), "new");

    group.sentinels()[..2].iter().for_each(|sentinel| sentinel.kill());
    assert_eq!(l1.barrier().await.unwrap_err().kind(), ErrorKind::Unavailable);
    until_copied(&l1, "k", "new").await;
    Ok(())
}

#[tokio::test]
async fn sentinels_that_are_set_up_anew_are_followed_and_unlisted_ones_are_found() -> Outcome {
    let group = Sentinel::start(Engine::Redis);
    let [listed, others @ ..] = group.sentinels() else { unreachable!() };
    let only_one = format!("{}?sentinel={}", listed.url(), Sentinel::SERVICE);
    let machines =
        [l1_under(&url_of(&group, Sentinel::SERVICE)).await?, l1_under(&only_one).await?];
    let monitor = |sentinels: &[Server], primary: &Server| {
        let port = primary.port().to_string();
        // One that still had the old configuration would pass it on to the others.
        sentinels.iter().for_each(|it| it.run(&["SENTINEL", "REMOVE", Sentinel::SERVICE]));
        for sentinel in sentinels {
            sentinel.run::<()>(&[
                "SENTINEL",
                "MONITOR",
                Sentinel::SERVICE,
                "127.0.0.1",
                &port,
                "2",
            ]);
        }
    };
    let assert_on = async |primary: &Server| {
        primary.run::<()>(&["SET", "port", &primary.port().to_string()]);
        for l1 in &machines {
            until("it has caught up", async || l1.barrier().await.ok()).await;
            assert_eq!(l1.string("port").get_as().await.unwrap(), Some(primary.port()));
        }
    };
    group.fail_over();
    let first = group.primary();
    assert_on(first).await;

    // The old primaries stay up, so only the sentinels can tell.
    let [second, third, _] = Server::independent(Engine::Redis);
    monitor(std::slice::from_ref(listed), &second);
    assert_on(first).await;
    monitor(group.sentinels(), &second);
    assert_on(&second).await;

    listed.kill();
    monitor(others, &third);
    assert_on(&third).await;
    Ok(())
}
