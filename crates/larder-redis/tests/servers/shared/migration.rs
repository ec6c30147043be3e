//! Scripts that empty a key on a node which is giving their slot away, or whose cluster is down.

use super::{load, names};
use crate::suite::cache::row;
use crate::suite::{BRIEF, LONG, kind};
use crate::support::{Outcome, l1_under, unhurried, until};
use larder_patterns::{Period, Quota};
use larder_redis::{ErrorKind, Leaderboard, Lock, RateLimiter};
use larder_test_servers::{Cluster, Engine};

/// Opens the migration of the slot of `key`, and moves no key yet. Gives the slot and its target.
fn open_move(cluster: &Cluster, key: &str) -> (u16, usize) {
    let slot = cluster.slot(key);
    let (source, nodes) = (cluster.owner(slot), cluster.nodes());
    let target = (source + 1) % 3;
    for (node, state, other) in [(target, "IMPORTING", source), (source, "MIGRATING", target)] {
        let id: String = nodes[other].run(&["CLUSTER", "MYID"]);
        nodes[node].run::<()>(&["CLUSTER", "SETSLOT", &slot.to_string(), state, &id]);
    }
    (slot, target)
}

#[tokio::test]
async fn a_lock_is_renewed_and_released_while_its_slot_migrates() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let remote = unhurried(cluster.url()).connect().await?;
    let lock = |name| Lock::builder(&remote, name).lease(LONG);

    let lease = lock("moved").build().try_acquire().await?;
    let (slot, target) = open_move(&cluster, "{moved:v1}");
    lease.renew().await?;
    cluster.begin_move(slot, target);
    lease.renew().await?;
    assert_eq!(kind(lock("moved").build().try_acquire().await), ErrorKind::Busy);
    assert!(lease.release().await?);

    let lease = lock("unmoved").build().try_acquire().await?;
    let (slot, _) = open_move(&cluster, "{unmoved:v1}");
    assert!(lease.release().await?);
    let source = &cluster.nodes()[cluster.owner(slot)];
    assert!(source.run::<i64>(&["PTTL", "larder:lock:{unmoved:v1}:fence"]) > 0);

    // The next caller removes the entry of a holder that has died, and with it two of the three keys.
    let _dead = lock("lapsed").build().try_acquire().await?;
    let source = &cluster.nodes()[cluster.owner(cluster.slot("{lapsed:v1}"))];
    let deadlines = "larder:lock:{lapsed:v1}:deadlines";
    source.run::<()>(&["ZUNIONSTORE", deadlines, "1", deadlines, "WEIGHTS", "0"]);
    open_move(&cluster, "{lapsed:v1}");
    assert_eq!(kind(lock("lapsed").build().try_acquire().await), ErrorKind::Migrating);
    Ok(())
}

#[tokio::test]
async fn a_step_that_empties_a_key_loses_nothing_while_its_slot_migrates() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let l1 = l1_under(cluster.url()).await?;

    let board = Leaderboard::builder(l1.remote(), "laps").periods([Period::AllTime]).build()?;
    board.set("ann", 1).await?;
    open_move(&cluster, "{laps:v1}");
    board.incr("ann", 2).await?;
    assert_eq!(board.current(Period::AllTime).await?.top(1).await?[0].score, 3);
    assert!(board.remove("ann").await?);

    let ladder =
        || Leaderboard::builder(l1.remote(), "cup").periods([Period::Season]).keep_seasons(0);
    ladder().build()?.set("ann", 1).await?;
    open_move(&cluster, "{cup:v1}");
    ladder().build()?.incr("ann", 2).await?;
    assert!(ladder().build()?.end_season(1).await?);
    assert_eq!(ladder().build()?.season_number().await?, 2);

    l1.hash("bag").set("tea", "2").await?;
    open_move(&cluster, "bag");
    assert_eq!(
        l1.hash("bag").get_and_delete_many(["tea", "milk"]).await?,
        [Some("2".into()), None]
    );

    // In the last millisecond of a window, the key is still there and its calls no longer count.
    let (limiter, key) = (Quota::sliding_window(1, BRIEF), "larder:rate:login:v1:s:ann");
    let limiter = RateLimiter::new(l1.remote(), "login", limiter);
    let source = &cluster.nodes()[cluster.owner(cluster.slot(key))];
    source.run::<()>(&["ZADD", key, "1", "0:1:0"]);
    open_move(&cluster, key);
    assert!(limiter.check("ann").await?.is_allowed());
    Ok(())
}

#[tokio::test]
async fn a_cluster_that_is_down_and_still_takes_reads_is_an_outage() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let names = names(cluster.url()).await?.build();
    let lock = Lock::builder(&unhurried(cluster.url()).connect().await?, "payout").build();
    for node in cluster.nodes() {
        node.run::<()>(&["CONFIG", "SET", "cluster-allow-reads-when-down", "yes"]);
        node.run::<()>(&["CONFIG", "SET", "cluster-node-timeout", "100"]);
    }
    let owners = [super::FIRST, "{payout:v1}"].map(|key| cluster.owner(cluster.slot(key)));
    let spare =
        (0..3).find(|node| !owners.contains(node)).expect("two keys are on two nodes at most");
    cluster.nodes()[spare].kill();
    for node in owners {
        let info = || cluster.nodes()[node].run::<String>(&["CLUSTER", "INFO"]);
        until("it is down", async || info().contains("cluster_state:fail").then_some(())).await;
    }
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::Unavailable);
    assert_eq!(load(&names, 1, row("loaded")).await?, "loaded");
    Ok(())
}
