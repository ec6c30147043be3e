//! Passwords, protocols and names.

use crate::support::{Lines, service};
use larder::Store;
use larder_command::{Protocol, Reply, Service};

#[test]
fn nothing_runs_before_the_password() {
    let mut session = Service::builder(&Store::new()).password("sesame").build().session();
    session.expect(
        "PING => -NOAUTH Authentication required.
         MULTI => -NOAUTH..
         HELLO 3 => -NOAUTH HELLO must..
         AUTH sesam => -WRONGPASS..
         AUTH admin sesame => -WRONGPASS..
         HELLO 3 AUTH default sesame SETNAME me => %[server=redis version=8.8.0 proto=:3..
         CLIENT GETNAME => me
         RESET => +RESET
         PING => -NOAUTH..",
    );
    assert_eq!(session.protocol(), Protocol::Resp2);
    session.expect("QUIT => +OK");
    assert!(session.has_quit());
}

#[test]
fn a_read_only_service_changes_neither_keys_nor_settings() {
    let service = Service::builder(&Store::new()).read_only().build();
    service.session().expect(
        "GET k => nil
         SET k v => -READONLY..
         XGROUP CREATE s g $ MKSTREAM => -READONLY..
         CONFIG SET maxmemory 1 => -READONLY..
         MULTI => +OK
         FLUSHALL => -READONLY..
         EXEC => -EXECABORT..",
    );
    let reply =
        service.store().transact(|tx| Ok(service.run_in(tx, &["INCR", "k"], Protocol::Resp2)));
    assert!(reply.unwrap().is_error());
}

#[test]
fn resp3_nests_pairs_and_maps_streams() {
    let mut session = service().session();
    session.expect(
        "ZADD z 1.5 a => :1
         HSET h f v => :1
         SADD s m => :1
         XADD x 1 f v => 1-0
         ZRANGE z 0 -1 WITHSCORES => [a ,1.5]
         HELLO 3 => %[..
         ZRANGE z 0 -1 WITHSCORES => [[a ,1.5]]
         HRANDFIELD h 1 WITHVALUES => [[f v]]
         HGETALL h => %[f=v]
         SMEMBERS s => ~[m]
         XREAD STREAMS x 0 => %[x=[[1-0 [f v]]]]
         ZSCAN z 0 => [0 [a 1.5]]
         ZPOPMIN z => [a ,1.5]",
    );
}

#[test]
fn clients_are_listed_while_they_are_connected() {
    let service = service();
    let (mut first, mut second) = (service.session(), service.session());
    second.set_address(([127, 0, 0, 1], 4_000).into());
    second.expect(
        "CLIENT SETINFO lib-name test => +OK
         CLIENT SETNAME 'a b' => -ERR Client names cannot contain..
         CLIENT INFO => id=2 addr=127.0.0.1:4000 name= age=0 db=0 user=default resp=2 lib-name=test..
         CLIENT NOPE => -ERR unknown subcommand 'NOPE'. Try CLIENT HELP.
         CLIENT SETNAME => -ERR wrong number of arguments for 'client|setname' command
         SELECT 0 => +OK
         SELECT 1 => -ERR DB index is out of range",
    );
    assert!(first.ask("CLIENT LIST").contains("id=2"));
    drop(second);
    assert!(!first.ask("CLIENT LIST").contains("id=2"));
}

#[test]
fn an_argument_cannot_put_a_line_end_into_an_error() {
    let mut session = service().session();
    let wanted = "ERR unknown command 'a  +OK', with args beginning with: 'b ' ";
    assert_eq!(session.run(&["a\r\n+OK", "b\n"]), Reply::Error(wanted.into()));
    assert!(session.run(&[""; 0]).is_error());
}
