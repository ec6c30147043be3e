//! What needs real servers.

mod faults;
mod remote;
mod shared;
#[path = "../suite/mod.rs"]
mod suite;
mod support;

use larder_redis::Tiered;
use larder_test_servers::{Cluster, Engine, Release, Server};
use suite::Time;
use support::{Outcome, unhurried};

async fn pass_the_suite(url: &str) -> Outcome {
    let machines = [&unhurried(url).connect().await?, &unhurried(url).connect().await?];
    suite::patterns::check_all(machines, &Time::Real).await?;
    suite::cache::check_all(machines, &Time::Real).await?;
    suite::waits::check_all(machines).await?;
    suite::closing::check_all(machines).await
}

#[tokio::test]
async fn redis_passes_the_suite() -> Outcome {
    pass_the_suite(Server::redis().url()).await
}

#[tokio::test]
async fn valkey_passes_the_suite() -> Outcome {
    pass_the_suite(Server::valkey().url()).await
}

#[tokio::test]
async fn a_cluster_passes_the_suite() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    pass_the_suite(cluster.url()).await?;
    suite::verbs::compare(support::l1_under(cluster.url()).await?, 2, Engine::Redis.release())
        .await;
    Ok(())
}

#[tokio::test]
async fn verbs_answer_as_a_stores_do_from_copies() -> Outcome {
    for (seed, engine) in (3..).zip(Engine::each()) {
        let server = Server::start(engine.at_least(Release::Redis7_0), &[]);
        let l1 = support::l1_under(server.url()).await?;
        suite::verbs::compare(l1.clone(), seed, server.release()).await;
        assert!(l1.stats().hits > l1.stats().pass_throughs, "{:?}", l1.stats());
    }
    Ok(())
}

#[tokio::test]
async fn verbs_answer_as_a_stores_do_from_the_server() -> Outcome {
    for (seed, engine) in (5..).zip(Engine::each()) {
        let server = Server::start(engine, &[]);
        let l1 =
            Tiered::builder(&unhurried(server.url()).connect().await?).max_value_bytes(0).build();
        suite::verbs::compare(l1.clone(), seed, server.release()).await;
        assert!(l1.stats().hits < l1.stats().pass_throughs, "{:?}", l1.stats());
    }
    Ok(())
}
