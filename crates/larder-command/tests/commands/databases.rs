//! The numbered databases.

use crate::support::{Lines, poll, service, show, timed_service};
use larder::{Result, Store};
use std::task::Poll;
use std::time::Duration;

#[test]
fn each_database_is_a_namespace_with_its_own_keys() -> Result<()> {
    let service = service();
    let (store, mut session) = (service.store(), service.session());
    store.namespace(("db", 15)).string("k").set("last")?;
    session.expect(
        "SET k first => +OK
         SELECT 16 => -ERR DB index is out of range
         SELECT 15 => +OK
         GET k => last
         SET other v EX 9 => +OK
         DBSIZE => :2",
    );
    assert_eq!(store.namespace(("db", 15)).stripes(), store.stripes());
    let info = session.ask("INFO");
    for field in ["db0:keys=1,expires=0", "db15:keys=2,expires=1", "keys_in_namespaces:0"] {
        assert!(info.contains(field), "{info}");
    }
    session.expect(
        "RESET => +RESET\n FLUSHDB => +OK\n SELECT 15 => +OK\n KEYS k* => [k]\n FLUSHALL => +OK",
    );
    assert_eq!(store.stats().keys, 0);
    Ok(())
}

#[test]
fn keys_move_and_are_copied_with_their_deadlines() {
    let (service, clock) = timed_service();
    let mut session = service.session();
    session.expect(
        "HSETEX h EX 5 FIELDS 1 f v => :1
         HSET h g v => :1
         EXPIRE h 9 => :1
         MOVE h 0 => -ERR source and destination objects are the same
         COPY h h DB 1 => :1
         COPY h h DB 1 => :0
         MOVE h 1 => :0
         MOVE h 2 => :1
         MOVE h 3 => :0
         SELECT 2 => +OK
         TTL h => :9",
    );
    clock.advance(Duration::from_secs(5));
    session.expect("HKEYS h => [g]\n SET s v => +OK\n COPY s h DB 1 REPLACE => :1\n SELECT 1 => +OK\n GET h => v");
    service.store().check_invariants();
}

#[test]
fn watches_and_waits_keep_to_their_database_and_see_a_swap() {
    let service = service();
    let [mut watcher, mut waiter, mut writer] = [(); 3].map(|()| service.session());
    waiter.expect("SELECT 1 => +OK");
    let mut blocked = waiter.block("BLPOP k 0");
    watcher.expect("SELECT 1 => +OK\n WATCH k => +OK\n SELECT 0 => +OK");
    writer.expect("RPUSH k item => :1");
    watcher
        .expect("MULTI => +OK\n EXEC => []\n SELECT 1 => +OK\n WATCH k => +OK\n SELECT 2 => +OK");
    assert!(poll(&mut blocked).is_pending());
    writer.expect("SWAPDB 0 1 => +OK\n DBSIZE => :0");
    assert_eq!(poll(&mut blocked).map(|reply| show(&reply)), Poll::Ready("[k item]".into()));
    watcher.expect("MULTI => +OK\n EXEC => nil-array");
    service.store().check_invariants();
}

#[test]
fn a_flush_with_an_unknown_word_deletes_nothing() {
    service().session().expect(
        "SET k v => +OK
         FLUSHDB 1 => -ERR syntax error
         FLUSHALL LATER => -ERR syntax error
         DBSIZE => :1",
    );
}

#[test]
fn a_transaction_selects_as_it_goes_and_runs_once() {
    let mut session = service().session();
    for line in [
        "MULTI",
        "INCR n",
        "SELECT 1",
        "INCR n",
        "MOVE n 2",
        "SELECT 99",
        "SWAPDB 2 3",
        "SELECT 3",
        "INCR n",
    ] {
        session.ask(line);
    }
    session.expect(
        "EXEC => [:1 +OK :1 :1 -ERR DB index is out of range +OK +OK :2]
         GET n => 2
         SELECT 0 => +OK
         GET n => 1",
    );
}

#[test]
#[cfg(feature = "lua")]
fn a_script_selects_for_itself_alone() {
    let mut session = service().session();
    session.expect(
        r#"SELECT 9 => +OK
           EVAL "for db = 0, 15 do redis.call('INCR', 'n') redis.pcall('SELECT', db) end" 0 => nil
           GET n => 2
           EVAL_RO "redis.call('SELECT', 14) return redis.call('GET', 'n')" 0 => 1
           EVAL "redis.call('FLUSHALL')" 0 => nil"#,
    );
    assert_eq!(session.service().store().stats().keys, 0);
}

#[test]
fn a_script_cannot_catch_that_it_needs_another_database() {
    let mut session = service().session();
    session.expect(
        r#"EVAL "redis.call('SELECT', 1) while redis.pcall('LPOP', 'q') do end return 1" 0 => :1
        EVAL "redis.call('SELECT', 1) repeat until pcall(redis.call, 'INCR', 'n') return 2" 0 => :2
        SELECT 1 => +OK
        GET n => 1"#,
    );
    // Each was called once in either run, and not until the time was up.
    let counts = session.ask("INFO commandstats");
    assert!(counts.contains("lpop:calls=2,") && counts.contains("incr:calls=2,"), "{counts}");
}

#[test]
fn commands_on_a_whole_database_lock_no_other_namespace() -> Result<()> {
    let service = service();
    let room: Store = service.store().namespace("room");
    let lines = [
        "DBSIZE",
        "KEYS *",
        "FLUSHDB",
        "SWAPDB 0 1",
        #[cfg(feature = "lua")]
        "EVAL \"redis.call('SELECT', 2) redis.call('SET', 'k', 1)\" 0",
    ];
    let (sender, replies) = std::sync::mpsc::channel();
    std::thread::scope(|threads| {
        room.transact_on(["held"], |_| {
            threads.spawn(|| sender.send(lines.map(|line| service.session().ask(line))));
            let replies = replies.recv_timeout(Duration::from_secs(60)).unwrap();
            assert!(replies.iter().all(|reply| !reply.starts_with('-')), "{replies:?}");
            Ok(())
        })
    })
}
