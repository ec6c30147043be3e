//! Slots, redirections and nodes that fail.

use crate::support::{Outcome, info, l1_under, unhurried, until, until_copied};
use larder_redis::{Command, ErrorKind, Script, Tiered};
use larder_test_servers::{Cluster, Engine, Server, wait_until};
use std::time::Duration;

/// A key on each node, in order.
const KEYS: [&str; 3] = ["b", "c", "a"];

#[tokio::test]
async fn keys_follow_their_slots() -> Outcome {
    static GET: Script = Script::new("return redis.call('GET', KEYS[1])");
    let cluster = Cluster::start(Engine::Redis);
    let nodes = cluster.nodes();
    let l1 = l1_under(cluster.url()).await?;
    let remote = l1.remote();
    for (node, key) in nodes.iter().zip(KEYS) {
        l1.string(key).set("1").await?;
        until_copied(&l1, key, "1").await;
        node.run::<()>(&["SET", key, "2"]);
        l1.barrier().await?;
        assert_eq!(l1.string(key).get().await?.unwrap(), "2");
        assert_eq!(remote.run::<i64>(GET.call().key(key)).await?, 2);
        assert_eq!(info(node, "errorstat_MOVED:count="), 0);
    }
    let apart = remote.run::<()>(Command::new("MGET").keys(KEYS).read_only()).await;
    assert_eq!(apart.unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert_eq!(remote.run::<i64>(Command::new("GET").arg("a").read_only()).await?, 2);
    assert_eq!(l1.string("{b}absent").get().await?, None);
    assert_eq!(l1.peek(l1.string("{b}absent").get())?, None);

    let slot = cluster.slot("b");
    cluster.begin_move(slot, 1);
    assert_eq!(l1.counter("b").incr(1).await?, 3);
    let both: (i64, i64) =
        remote.atomic([Command::new("INCR").key("b"), GET.call().key("b")]).await?;
    assert_eq!(both, (4, 4));
    assert_eq!(l1.string("b").get().await?.unwrap(), "4");
    assert_eq!(l1.peek(l1.string("b").get())?, None, "nothing is kept from an importing node");

    cluster.finish_move(slot, 1);
    until_copied(&l1, "b", "4").await;
    nodes[1].run::<()>(&["SET", "b", "5"]);
    l1.barrier().await?;
    assert_eq!(l1.string("b").get().await?.unwrap(), "5");

    until_copied(&l1, "a", "2").await;
    nodes[1].run::<()>(&["FLUSHALL"]);
    l1.barrier().await?;
    assert_eq!(
        KEYS.map(|key| l1.peek(l1.string(key).get()).unwrap().is_some()),
        [false, false, true]
    );
    until("the dead copies are swept", async || (l1.stats().keys == 1).then_some(())).await;
    Ok(())
}

#[tokio::test]
async fn a_dead_node_costs_only_its_own_slots_until_its_replica_takes_over() -> Outcome {
    let cluster = Cluster::start(Engine::Valkey);
    let nodes = cluster.nodes();
    let replica = replica_of(&nodes[0]);
    let remote =
        unhurried(cluster.url()).max_staleness(Duration::from_millis(400)).connect().await?;
    let l1 = Tiered::builder(&remote).build();
    for key in KEYS {
        l1.string(key).set("old").await?;
        until_copied(&l1, key, "old").await;
    }
    let fills = l1.stats().fills;
    nodes[0].kill();
    let error = until("its keys fail", async || l1.string("b").get().await.err()).await;
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    until_copied(&l1, "a", "old").await;

    replica.run::<()>(&["CLUSTER", "FAILOVER", "TAKEOVER"]);
    until("writes work", async || l1.string("b").set("new").await.ok()).await;
    assert_eq!(replica.run::<String>(&["GET", "b"]), "new");
    until_copied(&l1, "c", "old").await;
    assert_eq!(l1.stats().fills, fills);
    until_copied(&l1, "b", "new").await;
    Ok(())
}

fn replica_of(primary: &Server) -> Server {
    primary.run::<()>(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
    let replica = Server::start(Engine::Valkey, &["--cluster-enabled", "yes"]);
    replica.run::<()>(&["CLUSTER", "MEET", "127.0.0.1", &primary.port().to_string()]);
    let id: String = primary.run(&["CLUSTER", "MYID"]);
    let mut connection = replica.connect();
    wait_until("it knows every node", || {
        replica.run::<Vec<redis::Value>>(&["CLUSTER", "SLOTS"]).len() == 3
            && redis::cmd("CLUSTER").arg("REPLICATE").arg(&id).exec(&mut connection).is_ok()
    });
    wait_until("it is in step", || {
        replica.run::<String>(&["INFO", "replication"]).contains("master_link_status:up")
    });
    replica
}
