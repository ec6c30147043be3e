//! What needs real servers: the store, and the `web` example through a restart of Redis.

#[path = "../../examples/web/catalog.rs"]
mod catalog;
#[path = "../../examples/web/client.rs"]
mod client;
#[path = "../../examples/web/service.rs"]
mod service;
#[path = "../adapters/suite.rs"]
mod suite;

use anyhow::Result;
use catalog::Catalog;
use client::{log_in, request};
use larder_redis::{Remote, RemoteBuilder};
use larder_test_servers::{Cluster, Engine, Server, wait_until};
use larder_tower::SessionStore;
use service::{Instance, REQUESTS_A_MINUTE};
use std::sync::Arc;
use std::time::Duration;
use tower_sessions::SessionStore as _;

fn builder(url: &str) -> RemoteBuilder {
    Remote::builder(url).timeout(Duration::from_secs(60)).max_backoff(Duration::from_millis(20))
}

#[tokio::test]
async fn sessions_work_in_a_cluster() -> Result<()> {
    let cluster = Cluster::start(Engine::Redis);
    let remote = builder(cluster.url()).connect().await?;
    suite::check_sessions(["web", "web", "admin"].map(|name| SessionStore::shared(&remote, name)))
        .await?;

    // A logout holds though the session's slot has begun to migrate.
    let (sessions, mut record) = (SessionStore::shared(&remote, "web"), suite::record());
    sessions.create(&mut record).await?;
    let slot = cluster.slot(&format!("larder:tower-sessions:web:v1:{}", record.id));
    let (source, nodes) = (cluster.owner(slot), cluster.nodes());
    let target = (source + 1) % nodes.len();
    for (node, state, other) in [(target, "IMPORTING", source), (source, "MIGRATING", target)] {
        let id: String = nodes[other].run(&["CLUSTER", "MYID"]);
        nodes[node].run::<()>(&["CLUSTER", "SETSLOT", &slot.to_string(), state, &id]);
    }
    sessions.delete(&record.id).await?;
    sessions.save(&record).await?;
    assert_eq!(sessions.load(&record.id).await?, None);
    Ok(())
}

#[tokio::test]
async fn sessions_lie_under_the_prefix_and_end_on_a_full_server() -> Result<()> {
    let (server, mut record) = (Server::redis(), suite::record());
    let remote = builder(server.url()).pattern_prefix("shop:").connect().await?;
    let sessions = SessionStore::shared(&remote, "web");
    sessions.create(&mut record).await?;
    let key = format!("shop:larder:tower-sessions:web:v1:{}", record.id);
    assert_eq!(server.run::<Vec<String>>(&["KEYS", "*"]), [key]);

    server.run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    assert!(sessions.create(&mut suite::record()).await.is_err());
    sessions.delete(&record.id).await?;
    assert_eq!(sessions.load(&record.id).await?, None);
    Ok(())
}

#[test]
fn two_instances_serve_through_a_restart_of_redis() -> Result<()> {
    let (server, runtime) = (Server::redis(), tokio::runtime::Runtime::new()?);
    let catalog = Arc::new(Catalog::new());
    let start = || {
        runtime.block_on(async {
            Instance::start(builder(server.url()).connect_lazy()?, catalog.clone()).await
        })
    };
    let status = |instance, path, cookie: &str| {
        anyhow::Ok(request("GET", instance, path, cookie)?.status().as_u16())
    };
    let shows = |instance, cents: &str| {
        request("GET", instance, "/products/1", "").is_ok_and(|reply| reply.body().contains(cents))
    };
    // Waiting for something takes requests, which must not use up the quota.
    let until = |what, condition: &dyn Fn() -> bool| {
        wait_until(what, || {
            server
                .run::<Vec<String>>(&["KEYS", "larder:rate:*"])
                .iter()
                .for_each(|key| server.run(&["DEL", key]));
            condition()
        });
    };

    let instances = [start()?, start()?];
    let [one, other] = instances.each_ref().map(|instance| instance.address);
    let old_cookie = log_in(one, "ann")?;
    assert_eq!(request("GET", other, "/me", &old_cookie)?.body(), "ann");
    assert!(shows(one, "400") && shows(other, "400"));
    assert_eq!(catalog.reads(), 1);

    server.kill();
    runtime.block_on(catalog.set_price(1, 425));
    let latecomer = start()?;
    let all = [one, other, latecomer.address];
    for instance in all {
        assert_eq!(status(instance, "/me", &old_cookie)?, 503);
        wait_until("it asks the database", || shows(instance, "425"));
    }

    server.restart();
    for instance in all {
        until("it is back", &|| {
            status(instance, "/me", &old_cookie).is_ok_and(|status| status == 401)
        });
        assert!(shows(instance, "425"));
    }
    let cookie = log_in(other, "bo")?;
    assert_eq!(request("PUT", one, "/products/1/price/450", &cookie)?.status(), 200);
    all.into_iter().for_each(|instance| until("the price shows", &|| shows(instance, "450")));

    until("the quota is whole", &|| true);
    for instance in [one, other].into_iter().cycle().take(REQUESTS_A_MINUTE as usize) {
        assert_eq!(status(instance, "/me", &cookie)?, 200);
    }
    let refusal = request("GET", one, "/me", &cookie)?;
    assert!(refusal.status() == 429 && refusal.headers().contains_key("retry-after"));

    for instance in instances.into_iter().chain([latecomer]) {
        runtime.block_on(instance.stop())?;
    }
    let clients = || server.run::<String>(&["CLIENT", "LIST"]).lines().count();
    wait_until("only the asker is connected", || clients() == 1);
    Ok(())
}
