//! The servers themselves: private, configurable and gone when dropped.
use larder_test_servers::Server;
use larder_test_servers::redis::{self, Commands, RedisResult};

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
