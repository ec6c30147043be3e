//! Loads that hang, take long, or meet a slot that migrates.

use super::{FIRST, Names, in_time, load, names};
use crate::suite::cache::row;
use crate::support::{Outcome, until};
use larder_test_servers::{Cluster, Engine, Server};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

const LEASE: Duration = Duration::from_millis(100);

/// A load that goes on until it is given its row.
struct Slow(oneshot::Sender<&'static str>, JoinHandle<Outcome<String>>);

impl Slow {
    async fn start(names: &Names, id: u64) -> Self {
        let ((started, start), (finish, name)) = (oneshot::channel(), oneshot::channel());
        let loader = async {
            started.send(()).unwrap();
            row(name.await.map_err(std::io::Error::other)?).await
        };
        let names = names.clone();
        let task = tokio::spawn(async move { load(&names, id, loader).await });
        in_time(start).await.unwrap();
        Self(finish, task)
    }

    async fn finish(self, name: &'static str) -> Outcome {
        self.0.send(name).unwrap();
        assert_eq!(self.1.await??, name);
        Ok(())
    }
}

async fn machines(server: &Server) -> Outcome<[Names; 2]> {
    let machine = async || anyhow::Ok(names(server.url()).await?.lease(LEASE).build());
    Ok([machine().await?, machine().await?])
}

fn stored(server: &Server, id: u64) -> Option<String> {
    let json: Option<String> = server.run(&["GET", &format!("larder:cache:{{name:v1:{id}}}")]);
    json.map(|json| serde_json::from_str(&json).unwrap())
}

#[tokio::test]
async fn a_loader_that_hangs_does_not_block_other_machines() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let [stuck, healthy] = machines(&server).await?;
        let slow = Slow::start(&stuck, 1).await;
        assert_eq!(in_time(load(&healthy, 1, row("new"))).await?, "new");
        slow.finish("old").await?;
        assert_eq!(stored(&server, 1).unwrap(), "new");
    }
    Ok(())
}

#[tokio::test]
async fn a_loader_that_hangs_does_not_block_its_own_machine() -> Outcome {
    let server = Server::redis();
    let [names, _] = machines(&server).await?;
    let _stuck = [Slow::start(&names, 1).await, Slow::start(&names, 1).await];
    let (one, other) = (load(&names, 1, row("new")), load(&names, 1, row("new")));
    assert_eq!(in_time(async { tokio::try_join!(one, other) }).await?.1, "new");
    assert_eq!(stored(&server, 1).unwrap(), "new");
    Ok(())
}

#[tokio::test]
async fn a_slow_load_is_stored_unless_a_write_came_meanwhile() -> Outcome {
    let server = Server::redis();
    let [here, there] = machines(&server).await?;
    for (id, expected) in [(1, Some("slow")), (2, Some("slow")), (3, None), (4, Some("new"))] {
        // The second starts only once the first has outlasted its lease.
        let (first, second) = (Slow::start(&here, id).await, Slow::start(&there, id).await);
        match id {
            1 => {}
            2 => {
                second.1.abort();
                let lease = || server.run::<String>(&["GET", "larder:cache:{name:v1:2}:load"]);
                until("it has left", async || (lease().len() < 64).then_some(())).await;
            }
            3 => there.invalidate(&id).await?,
            _ => there.insert(&id, "new".to_owned()).await?,
        }
        first.finish("slow").await?;
        assert_eq!(stored(&server, id).as_deref(), expected, "{id}");
    }
    Ok(())
}

#[tokio::test]
async fn a_cache_works_while_its_slot_migrates() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    // A call that waited for the migration would take the minute of this connection's timeout.
    let names = names(cluster.url()).await?.build();
    names.insert(&1, "old".to_owned()).await?;
    let slot = cluster.slot(FIRST);
    let target = (cluster.owner(slot) + 1) % 3;
    cluster.begin_move(slot, target);
    assert_eq!(in_time(load(&names, 1, row("not asked"))).await?, "old");
    in_time(names.invalidate(&1)).await?;
    assert_eq!(in_time(load(&names, 1, row("new"))).await?, "new");

    cluster.finish_move(slot, target);
    assert_eq!(load(&names, 1, row("newer")).await?, "newer");
    assert_eq!(stored(&cluster.nodes()[target], 1).unwrap(), "newer");

    // The first key by which a scan finds its node is on its way to another.
    let route = cluster.slot("larder:cache:{name:v1:0}");
    for id in 2..30 {
        names.insert(&id, "old".to_owned()).await?;
    }
    cluster.begin_move(route, (cluster.owner(route) + 1) % 3);
    names.invalidate_all().await?;
    assert!(cluster.nodes().iter().all(|node| node.run::<u64>(&["DBSIZE"]) == 0));
    Ok(())
}
