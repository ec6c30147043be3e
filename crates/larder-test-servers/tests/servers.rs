//! The servers themselves: private, configurable and gone when dropped.
use std::time::{Duration, Instant};

use larder_test_servers::redis::{self, Commands, RedisResult};
use larder_test_servers::{Cluster, Engine, Proxy, Release, Sentinel, Server, TlsServer, tool};

#[test]
fn two_servers_share_nothing() -> RedisResult<()> {
    let (first, second) = (Server::redis(), Server::redis());
    assert_ne!(first.port(), second.port());
    first.connect().set::<_, _, ()>("k", 1)?;
    assert_eq!(first.connect().get::<_, Option<u8>>("k")?, Some(1));
    assert_eq!(second.connect().get::<_, Option<u8>>("k")?, None);
    Ok(())
}

#[test]
fn dropping_a_server_stops_it() {
    let server = Server::redis();
    let mut connection = server.connect();
    assert!(redis::cmd("PING").exec(&mut connection).is_ok());
    drop(server);
    assert!(redis::cmd("PING").exec(&mut connection).is_err());
}

#[test]
fn options_reach_the_server() -> RedisResult<()> {
    let server = Server::redis_with(&["--databases", "3"]);
    let (_, databases): (String, u8) =
        redis::cmd("CONFIG").arg("GET").arg("databases").query(&mut server.connect())?;
    assert_eq!(databases, 3);
    Ok(())
}

#[test]
#[should_panic(expected = "no-such-option")]
fn a_rejected_option_is_named() {
    Server::redis_with(&["--no-such-option", "1"]);
}

#[test]
fn the_release_that_is_asked_for_is_started() {
    for (release, fact) in
        [(Release::Valkey9_1, "server_name:valkey"), (Release::Redis6_2, "redis_version:6.2.6")]
    {
        let info: String = Server::start(Engine::Exactly(release), &[]).run(&["INFO", "server"]);
        assert!(info.contains(fact), "{info}");
    }
}

#[test]
fn one_of_three_servers_is_killed_and_comes_back_empty_on_its_port() {
    let servers = Server::independent(Engine::Redis);
    servers.iter().for_each(|server| server.run(&["SET", "k", "v"]));
    let mut connection = servers[1].connect();
    servers[1].kill();
    assert!(redis::cmd("PING").exec(&mut connection).is_err());
    servers[1].restart();
    assert_eq!(servers.each_ref().map(|server| server.run::<u8>(&["DBSIZE"])), [1, 0, 1]);
}

#[test]
fn a_frozen_server_answers_once_thawed() -> RedisResult<()> {
    let server = Server::redis();
    let mut connection = server.connect();
    server.freeze();
    connection.set_read_timeout(Some(Duration::from_millis(50)))?;
    assert!(connection.incr::<_, _, u8>("k", 1).unwrap_err().is_timeout());
    server.thaw();
    assert_eq!(server.run::<u8>(&["GET", "k"]), 1);
    Ok(())
}

#[test]
fn sentinels_fail_over_from_a_live_primary_and_from_a_dead_one() {
    on_each_engine(|engine| {
        let group = Sentinel::start(engine);
        let (first, second) = (group.primary(), group.replica());
        first.run::<()>(&["SET", "k", "v"]);
        group.fail_over();
        assert_eq!(group.primary().port(), second.port());
        assert!(first.connect().set::<_, _, ()>("k", "refused").is_err());
        second.kill();
        group.fail_over();
        assert_eq!(first.run::<String>(&["SET", "k", "w", "GET"]), "v");
    });
}

#[test]
fn a_slot_moves_with_its_keys() {
    on_each_engine(|engine| {
        let cluster = Cluster::start(engine);
        let slot = cluster.slot("k");
        let (from, to) = (cluster.owner(slot), (cluster.owner(slot) + 1) % 3);
        let source = &cluster.nodes()[from];
        let refusal = || source.connect().get::<_, ()>("k").unwrap_err().code().map(str::to_owned);
        source.run::<()>(&["SET", "k", "v"]);
        cluster.begin_move(slot, to);
        assert_eq!(refusal().as_deref(), Some("ASK"));
        cluster.finish_move(slot, to);
        assert_eq!(refusal().as_deref(), Some("MOVED"));
        cluster.move_slot(slot, from);
        assert_eq!(source.run::<String>(&["GET", "k"]), "v");
    });
}

#[test]
fn a_tls_server_is_trusted_through_its_own_authority_only() {
    on_each_engine(|engine| {
        let server = TlsServer::start(engine);
        let port = server.url().rsplit(':').next().unwrap().parse().unwrap();
        let cli = || tool("redis-cli", port);
        let untrusting = cli().args(["--tls", "PING"]).output().unwrap();
        assert!(!untrusting.status.success());
        let mut trusting = cli();
        trusting.args(["--tls", "--cacert"]).arg(server.ca_file()).args(["SET", "k", "v"]);
        assert_eq!(trusting.output().unwrap().stdout, b"OK\n");
        assert_eq!(server.plain().run::<String>(&["GET", "k"]), "v");
    });
}

#[test]
fn a_proxy_delays_cuts_swallows_and_heals() -> RedisResult<()> {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let client = redis::Client::open(proxy.url())?;
    let incr = |connection: &mut redis::Connection| connection.incr::<_, _, u8>("k", 1);
    let count = || server.run::<u8>(&["GET", "k"]);

    let mut connection = client.get_connection()?;
    proxy.delay(Duration::from_millis(20));
    let start = Instant::now();
    assert_eq!(incr(&mut connection)?, 1);
    assert!(start.elapsed() >= Duration::from_millis(40));

    proxy.cut();
    assert!(incr(&mut connection).is_err());
    assert!(client.get_connection().and_then(|mut refused| incr(&mut refused)).is_err());
    assert_eq!((count(), proxy.connections()), (1, 2));

    proxy.heal();
    let mut connection = client.get_connection()?;
    proxy.cut_before_reply_to("INCRBY");
    assert_eq!(connection.get::<_, u8>("k")?, 1);
    assert!(incr(&mut connection).is_err());
    assert_eq!(count(), 2);

    let mut connection = client.get_connection()?;
    connection.set_read_timeout(Some(Duration::from_millis(50)))?;
    proxy.black_hole();
    assert!(incr(&mut connection).unwrap_err().is_timeout());
    assert_eq!(count(), 2);
    proxy.heal();
    larder_test_servers::wait_until("the held request arrives", || count() == 3);
    Ok(())
}

fn on_each_engine(test: fn(Engine)) {
    std::thread::scope(|scope| {
        for engine in Engine::each() {
            scope.spawn(move || test(engine));
        }
    });
}
