//! Passwords, protocols and names.

use crate::support::{Lines, poll, service};
use larder::Store;
use larder_command::{Protocol, Reply, Service};
use std::task::Poll;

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
         CLIENT INFO => id=2 addr=127.0.0.1:4000 laddr= name= age=0 flags=N db=0 sub=0 psub=0 ssub=0 multi=-1 watch=0 cmd=client|info user=default redir=-1 resp=2 lib-name=test..
         CLIENT NOPE => -ERR unknown subcommand 'NOPE'. Try CLIENT HELP.
         CLIENT SETNAME => -ERR wrong number of arguments for 'client|setname' command",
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

#[test]
fn others_see_what_a_client_is_doing_and_can_end_it() {
    let service = service();
    let [mut admin, mut worker, mut listener] = [(); 3].map(|()| service.session());
    worker.expect("SELECT 3 => +OK\n WATCH a b => +OK");
    listener.ask("PSUBSCRIBE a*");
    let mut blocked = worker.block("BLPOP jobs 0");
    let (list, info) = (admin.ask("CLIENT LIST TYPE normal"), admin.ask("INFO clients"));
    assert!(list.contains("flags=b db=3 sub=0 psub=0 ssub=0 multi=-1 watch=2 cmd=blpop"), "{list}");
    assert!(!list.contains("id=3"), "{list}");
    for field in ["blocked_clients:1", "pubsub_clients:1", "watching_clients:1"] {
        assert!(info.contains(field), "{info}");
    }
    admin.expect(
        "CLIENT UNBLOCK 2 => :1\n CLIENT UNBLOCK 2 => :0\n SELECT 3 => +OK\n RPUSH jobs a => :1",
    );
    assert_eq!(poll(&mut blocked), Poll::Ready(Reply::NilArray));
    drop(worker.block("BLPOP other 0"));
    assert!(admin.ask("INFO clients").contains("blocked_clients:0"));
    admin.expect("LLEN jobs => :1\n CLIENT KILL TYPE pubsub => :1\n CLIENT KILL ID 1 => :0");
    assert_eq!(
        [&admin, &worker, &listener].map(|session| session.has_quit()),
        [false, false, true]
    );
}

#[test]
fn replies_can_be_turned_off_but_not_subscriptions() {
    let mut session = service().session();
    let lines =
        ["CLIENT REPLY SKIP", "INCR n", "INCR n", "CLIENT REPLY OFF", "INCR n", "CLIENT REPLY ON"];
    assert_eq!(lines.map(|line| session.ask(line)), ["", "", ":2", "", "", "+OK"]);
    session.ask("CLIENT REPLY OFF");
    session.expect("SUBSCRIBE a => >[subscribe a :1]\n RESET => +RESET");
}
