//! Slots, redirections and nodes that fail.

use crate::support::{BOUND, Outcome, info, l1_under, unhurried, until, until_copied};
use larder_redis::{Command, ErrorKind, Script, Tiered};
use larder_test_servers::{Cluster, Engine, Release, Server, wait_until};
use std::time::Duration;

/// A key on each node, in order.
const KEYS: [&str; 3] = ["b", "c", "a"];

#[tokio::test]
async fn keys_follow_their_slots() -> Outcome {
    static GET: Script = Script::new("return redis.call('GET', KEYS[1])");
    let cluster = Cluster::start(Engine::Redis);
    let nodes = cluster.nodes();
    let l1 = l1_under(cluster.url()).await?;
    let (remote, is_on) = (l1.remote(), nodes[0].release() >= Release::Redis7_0);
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
    let split = remote.run::<()>(Command::new("DEL").keys(["b", "{b}absent"])).await.unwrap_err();
    assert!(
        split.kind() == ErrorKind::Migrating && split.to_string().contains("migrating"),
        "{split}"
    );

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
        [false, false, is_on]
    );
    until("the dead copies are swept", async || {
        (l1.stats().keys == usize::from(is_on)).then_some(())
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn a_dead_node_costs_only_its_own_slots_until_its_replica_takes_over() -> Outcome {
    let cluster = Cluster::start(Engine::Valkey);
    let nodes = cluster.nodes();
    let replica = replica_of_first(&cluster);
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

#[tokio::test]
async fn a_primary_that_is_cut_off_vouches_for_no_copy() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let [lonely, others @ ..] = cluster.nodes() else { unreachable!() };
    // This user may not ask for `CLUSTER INFO`.
    for node in cluster.nodes() {
        let rules = ["on", ">pw", "~b", "+@all", "-cluster", "+cluster|slots"];
        node.run::<()>(&[&["ACL", "SETUSER", "ann"][..], &rules].concat());
    }
    let builder = unhurried(cluster.url()).max_staleness(BOUND);
    let mut machines = Vec::new();
    for builder in [builder.clone(), builder.login("ann", "pw")] {
        let l1 = Tiered::new(&builder.timeout(Duration::from_secs(5)).connect().await?);
        l1.string("b").set("old").await?;
        machines.push(l1);
    }
    for l1 in &machines {
        until_copied(l1, "b", "old").await;
    }
    lonely.run::<()>(&["CONFIG", "SET", "cluster-node-timeout", "100"]);
    others.iter().for_each(Server::freeze);
    until_down(lonely).await;
    tokio::time::sleep(BOUND).await;
    for l1 in &machines {
        assert_eq!(l1.string("b").get().await.unwrap_err().kind(), ErrorKind::Unavailable);
    }
    lonely.run::<()>(&["CONFIG", "SET", "cluster-node-timeout", "5000"]);
    others.iter().for_each(Server::thaw);
    Ok(())
}

/// Only Valkey can be told to ignore the other nodes.
#[tokio::test]
async fn the_successor_of_a_primary_that_is_cut_off_is_followed() -> Outcome {
    let cluster = Cluster::start(Engine::Exactly(Release::Valkey9_1));
    let [old, others @ ..] = cluster.nodes() else { unreachable!() };
    let heir = replica_of_first(&cluster);
    let heir_id: String = heir.run(&["CLUSTER", "MYID"]);
    let machines = [(); 3].map(|()| l1_under(cluster.url()));
    let machines = futures_util::future::try_join_all(machines).await?;
    old.run::<()>(&["SET", "b", "old"]);
    for l1 in &machines {
        until_copied(l1, "b", "old").await;
    }
    old.run::<()>(&["DEBUG", "DROP-CLUSTER-PACKET-FILTER", "-2"]);
    let set_timeout = |millis| old.run::<()>(&["CONFIG", "SET", "cluster-node-timeout", millis]);

    heir.run::<()>(&["CLUSTER", "FAILOVER", "TAKEOVER"]);
    wait_until("the others know of the failover", || {
        let is_heir = |line: &str| line.starts_with(&heir_id) && line.contains("master");
        others.iter().all(|node| node.run::<String>(&["CLUSTER", "NODES"]).lines().any(is_heir))
    });
    heir.run::<()>(&["SET", "b", "new"]);
    // The old primary has noticed nothing for the first machine, and says that it is down for the second.
    // The third hears that only after the others have answered.
    for (l1, pause_millis) in machines.iter().zip(["0", "0", "300"]) {
        old.run::<()>(&["CLIENT", "PAUSE", pause_millis]);
        l1.barrier().await?;
        assert_eq!(l1.string("b").get().await?.unwrap(), "new");
        set_timeout("100");
        until_down(old).await;
    }
    Ok(())
}

async fn until_down(node: &Server) {
    let is_down = || node.run::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:fail");
    until("the node knows that it is cut off", async || is_down().then_some(())).await;
}

fn replica_of_first(cluster: &Cluster) -> Server {
    let primary = &cluster.nodes()[0];
    primary.run::<()>(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
    let replica = Server::start(Engine::Exactly(primary.release()), &["--cluster-enabled", "yes"]);
    for node in cluster.nodes() {
        replica.run::<()>(&["CLUSTER", "MEET", "127.0.0.1", &node.port().to_string()]);
    }
    // A node that does not know it by the time of the failover never will.
    let own_id: String = replica.run(&["CLUSTER", "MYID"]);
    wait_until("every node knows it", || {
        cluster.nodes().iter().all(|it| it.run::<String>(&["CLUSTER", "NODES"]).contains(&own_id))
    });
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
