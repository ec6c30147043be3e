//! A writer raises versions while readers check them, through one fault after another.
//!
//! Each test goes through its faults once. With `LARDER_FAULT_READS=1000000` they repeat until they
//! have checked that many reads between them.

mod check;

use super::sentinel::url_of;
use crate::support::{BOUND, hasty};
use check::{Fault, Key, Trial};
use larder_test_servers::redis::cluster::ClusterClient;
use larder_test_servers::redis::{self, Connection};
use larder_test_servers::{Cluster, Engine, Proxy, Sentinel, Server, wait_until};
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

const TOPOLOGIES: u64 = 3;

fn run(name: &str, trial: Trial<'_>) {
    let reads = std::env::var("LARDER_FAULT_READS").map_or(0, |reads| reads.parse().unwrap());
    let trials = TOPOLOGIES * Engine::each().len() as u64;
    println!("{name}: {}", trial.run(u64::div_ceil(reads, trials)));
}

/// The long run uses each engine, and the brief one only `usual`.
fn engines(usual: Engine) -> Vec<Engine> {
    std::env::var_os("LARDER_FAULT_READS").map_or(vec![usual], |_| Engine::each())
}

fn connect(port: u16) -> Option<Connection> {
    redis::Client::open(("127.0.0.1", port)).and_then(|client| client.get_connection()).ok()
}

#[test]
fn no_read_is_too_old_when_one_server_and_its_network_fail() {
    for engine in Engine::each() {
        let server = Server::start(engine, &["--maxmemory-policy", "allkeys-random"]);
        let proxy = Proxy::to(&server);
        let for_a_while = |length, fault: &dyn Fn()| {
            fault();
            sleep(length);
            proxy.heal();
        };
        let configured = |name, faulty, usual| {
            server.run::<()>(&["CONFIG", "SET", name, faulty]);
            sleep(BOUND / 2);
            server.run::<()>(&["CONFIG", "SET", name, usual]);
        };
        let mut connection = None;
        let write = |key: &Key, version| {
            let link = connection.take().or_else(|| connect(server.port()));
            connection =
                link.and_then(|mut link| key.write(version).exec(&mut link).ok().map(|()| link));
            connection.is_some()
        };
        let faults = [
            Fault::Keeping(&|| for_a_while(BOUND, &|| proxy.delay(Duration::from_millis(20)))),
            Fault::Keeping(&|| for_a_while(2 * BOUND, &|| proxy.delay(BOUND * 3 / 2))),
            Fault::Keeping(&|| proxy.disconnect()),
            Fault::Keeping(&|| for_a_while(BOUND / 2, &|| proxy.cut())),
            Fault::Keeping(&|| for_a_while(2 * BOUND, &|| proxy.black_hole())),
            // The invalidations that were held up are never delivered.
            Fault::Keeping(&|| {
                proxy.black_hole();
                sleep(BOUND / 2);
                proxy.disconnect();
                proxy.heal();
            }),
            Fault::Keeping(&|| configured("tracking-table-max-keys", "4", "1000000")),
            Fault::Losing(&|| configured("maxmemory", "1", "0")),
            Fault::Losing(&|| server.run(&["FLUSHALL"])),
            Fault::Losing(&|| server.restart()),
        ];
        let trial = Trial { remote: hasty(proxy.url()), write: Box::new(write), faults: &faults };
        run(&format!("{:?} alone", engine.release()), trial);
    }
}

#[test]
fn no_read_is_too_old_across_failovers() {
    for engine in engines(Engine::Redis) {
        let group = Sentinel::start(engine);
        // A write lasts if a replica has it, or if its server will be the next primary.
        let heir = AtomicU16::new(group.primary().port());
        let (mut sentinel, mut connection) = (group.sentinels()[0].connect(), None);
        let mut attempt = |key: &Key, version| {
            let mut question = redis::cmd("SENTINEL");
            question.arg("GET-MASTER-ADDR-BY-NAME").arg(Sentinel::SERVICE);
            let (_, port): (String, u16) = question.query(&mut sentinel).ok()?;
            let kept = connection.take().filter(|(kept_port, _)| *kept_port == port);
            let mut link = kept.map(|(_, link)| link).or_else(|| connect(port))?;
            key.write(version).exec(&mut link).ok()?;
            let lasts = heir.load(SeqCst) == port || is_replicated(&mut link);
            connection = Some((port, link));
            Some(lasts)
        };
        let fail_over = || {
            heir.store(group.replica().port(), SeqCst);
            let mut primary = group.primary().connect();
            redis::cmd("INCR").arg("failovers").exec(&mut primary).unwrap();
            wait_until("the replica has everything so far", || is_replicated(&mut primary));
            group.fail_over();
        };
        let trial = Trial {
            // A barrier gives the sentinel that leads a failover half of this to answer.
            remote: hasty(&url_of(&group, Sentinel::SERVICE)).timeout(Duration::from_secs(30)),
            write: Box::new(|key, version| attempt(key, version) == Some(true)),
            faults: &[Fault::Keeping(&fail_over)],
        };
        run(&format!("{:?} behind sentinels", engine.release()), trial);
    }
}

fn is_replicated(primary: &mut Connection) -> bool {
    redis::cmd("WAIT").arg(1).arg(20).query::<u32>(primary).is_ok_and(|replicas| replicas == 1)
}

#[test]
fn no_read_is_too_old_while_slots_move() {
    for engine in engines(Engine::Valkey) {
        let cluster = Cluster::start(engine);
        let mut connection = ClusterClient::new([cluster.url()]).unwrap().get_connection().unwrap();
        let move_slot = |tag| {
            let slot = cluster.slot(tag);
            let heir = (cluster.owner(slot) + 1) % 3;
            cluster.begin_move(slot, heir);
            sleep(BOUND / 4);
            cluster.finish_move(slot, heir);
        };
        let trial = Trial {
            remote: hasty(cluster.url()),
            write: Box::new(|key, version| key.write(version).exec(&mut connection).is_ok()),
            faults: &[
                Fault::Keeping(&|| move_slot("0")),
                Fault::Keeping(&|| move_slot("1")),
                Fault::Keeping(&|| {
                    let kill = |node: &Server| node.run(&["CLIENT", "KILL", "TYPE", "normal"]);
                    cluster.nodes().iter().for_each(kill);
                }),
                Fault::Losing(&|| cluster.nodes().iter().for_each(|node| node.run(&["FLUSHALL"]))),
            ],
        };
        run(&format!("{:?} as a cluster", engine.release()), trial);
    }
}
