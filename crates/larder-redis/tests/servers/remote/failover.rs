//! A failover behind one address, as managed services make it.

use crate::support::{BOUND, Outcome, info, l1_under, unhurried, until, until_copied};
use larder_redis::{ErrorKind, Script, Tiered};
use larder_test_servers::{Engine, Proxy, Server};

/// `old` keeps its clients, and hears nothing from its primary.
fn demote(old: &Server, silent: &Proxy) {
    silent.black_hole();
    old.run::<()>(&["REPLICAOF", "127.0.0.1", &silent.port().to_string()]);
}

#[tokio::test]
async fn writes_scripts_and_waits_move_to_the_new_primary_without_failing() -> Outcome {
    static INCR: Script = Script::new("return redis.call('INCR', KEYS[1])");
    let [old, new, _] = Server::independent(Engine::Redis);
    let (address, silent) = (Proxy::to(&old), Proxy::to(&new));
    let url = address.url();
    let (plain, scripted, waiting) = tokio::try_join!(l1_under(url), l1_under(url), l1_under(url))?;
    let job = tokio::spawn(waiting.list("jobs").next_front());
    until("it waits", async || (info(&old, "blocked_clients:") == 1).then_some(())).await;

    address.redirect(&new);
    demote(&old, &silent);
    assert_eq!(plain.counter("n").incr(1).await?, 1);
    assert_eq!(scripted.remote().run::<i64>(INCR.call().key("n")).await?, 2);
    new.run::<()>(&["RPUSH", "jobs", "a"]);
    assert_eq!(job.await??, "a");
    Ok(())
}

#[tokio::test]
async fn a_machine_that_only_reads_leaves_the_old_primary() -> Outcome {
    let [old, new, _] = Server::independent(Engine::Valkey);
    let (address, silent) = (Proxy::to(&old), Proxy::to(&new));
    let l1 = Tiered::new(&unhurried(address.url()).max_staleness(BOUND).connect().await?);
    let mut news = l1.remote().subscribe("news").await?;
    old.run::<()>(&["SET", "k", "old"]);
    new.run::<()>(&["SET", "k", "new"]);
    until_copied(&l1, "k", "old").await;

    // The address is moved only some time after the failover.
    demote(&old, &silent);
    assert_eq!(l1.barrier().await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(l1.string("k").get().await.unwrap_err().kind(), ErrorKind::Unavailable);
    address.redirect(&new);
    until_copied(&l1, "k", "new").await;
    assert_eq!(news.recv().await.unwrap_err().kind(), ErrorKind::Lagged);
    new.run::<()>(&["PUBLISH", "news", "moved"]);
    assert_eq!(news.recv().await?.payload, "moved");
    Ok(())
}

#[tokio::test]
async fn an_address_that_leads_to_a_replica_at_first_is_read_and_later_tried_again() -> Outcome {
    let [old, new, _] = Server::independent(Engine::Redis);
    let (address, silent) = (Proxy::to(&old), Proxy::to(&new));
    old.run::<()>(&["SET", "k", "old"]);
    demote(&old, &silent);
    let l1 = l1_under(address.url()).await?;
    assert_eq!(l1.string("k").set("new").await.unwrap_err().kind(), ErrorKind::ReadOnly);
    until_copied(&l1, "k", "old").await;
    address.redirect(&new);
    until("writes work", async || l1.string("k").set("new").await.ok()).await;
    assert_eq!(new.run::<String>(&["GET", "k"]), "new");
    Ok(())
}
