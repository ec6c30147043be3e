//! Long reads run on a fork, and so hold no key of the store.

use crate::support::{Lines, show};
use larder::Store;
use larder_command::{Service, Session};
use std::time::Duration;

/// A store with a large key of each type. Its slow log lists every call that holds a key.
fn large_store() -> Store {
    let store = Store::builder().seed(1).stripes(4).build();
    let items = || (0..2_000).map(|number| format!("{number:0100}"));
    store.list("list").push_back_many(items()).unwrap();
    store.set("set").add_many(items()).unwrap();
    store.hash("hash").set_many(items().zip(items())).unwrap();
    let mut session = Service::new(&store).session();
    session.expect(
        "ZUNIONSTORE zset 1 set => :2000
         SETBIT sparse 8000000 1 => :0
         MSET a larder b harder => +OK
         SADD small m => :1",
    );
    session.run(&["XADD", "stream", "1-1", "f", &"v".repeat(200_000)]);
    store.set_slow_threshold(Some(Duration::ZERO));
    store
}

/// Runs `lines`, and gives the last reply and whether any of them held a key of the store.
fn run(session: &mut Session, lines: &str) -> (String, bool) {
    session.service().store().clear_slow_calls();
    let reply =
        lines.split(" ; ").map(|line| session.ask(line)).fold(String::new(), |_, last| last);
    assert!(!reply.starts_with('-'), "{lines}: {reply}");
    (reply, !session.service().store().slow_calls().is_empty())
}

fn assert_forked(service: &Service, commands: &[&str]) {
    let (mut session, store) = (service.session(), service.store());
    for lines in commands {
        let (reply, held_keys) = run(&mut session, lines);
        assert!(!held_keys, "{lines:.60} held keys");
        if !lines.contains(" ; ") && !lines.contains("RAND") {
            let words = larder_command::split_line(lines).unwrap();
            let locked = store.transact(|tx| Ok(service.run_in(tx, &words, session.protocol())));
            assert!(reply == show(&locked.unwrap()), "{lines:.60}");
        }
    }
}

#[test]
fn a_long_read_holds_no_key_on_any_service() {
    let many = format!("MGET{}", " a".repeat(2_000));
    let commands = [
        "KEYS *",
        "SORT_RO list ALPHA LIMIT 0 1",
        "LRANGE list 0 -1",
        "ZRANGE zset 0 1999",
        "HGETALL hash",
        "SMEMBERS set",
        "SUNION small set",
        "ZUNION 2 zset set",
        "SRANDMEMBER small -5000",
        "LCS a b",
        "MULTI ; GET a ; PING ; HKEYS hash ; EXEC",
        &many,
        #[cfg(feature = "lua")]
        "EVAL_RO \"return redis.call('GET', 'a')\" 0",
        #[cfg(feature = "lua")]
        "EVAL \"#!lua flags=no-writes\\nreturn redis.call('GET', 'a')\" 0",
    ];
    let store = large_store();
    assert_forked(&Service::new(&store), &commands);
    assert_forked(&Service::builder(&store).read_only().build(), &commands);
}

#[test]
fn a_read_that_may_be_long_holds_no_key_on_a_read_only_service() {
    let commands = [
        "DBSIZE",
        "RANDOMKEY",
        "GET sparse",
        "MGET a sparse",
        "DIGEST sparse",
        "LPOS list none",
        "SINTERCARD 2 set set",
        "SDIFF set small",
        "ZRANGE zset 0 1 BYSCORE",
        "ZRANGEBYLEX zset - +",
        "HSCAN hash 0 COUNT 5000",
        "XRANGE stream - +",
        "XREAD BLOCK 0 STREAMS stream 0",
        "XINFO STREAM stream FULL",
        "MULTI ; GET a ; SCAN 0 COUNT 1000000 ; EXEC",
        #[cfg(feature = "lua")]
        "EVAL \"return redis.call('GET', 'a')\" 0",
    ];
    assert_forked(&Service::builder(&large_store()).read_only().build(), &commands);
}

#[test]
fn a_short_read_and_a_write_make_no_fork() {
    let mut session = Service::new(&large_store()).session();
    for lines in [
        "GET a",
        "SMEMBERS small",
        "LRANGE list 0 99",
        "ZREVRANGE zset -10 -1",
        "ZRANGE zset 5 6 BYSCORE",
        "MULTI ; KEYS * ; SET a 1 ; EXEC",
    ] {
        assert!(run(&mut session, lines).1, "{lines}");
    }
    session.expect("GET a => 1");
}

#[test]
fn a_read_on_a_fork_counts_once_and_picks_anew() {
    let store = large_store();
    let (mut session, before) = (Service::new(&store).session(), store.stats());
    session.ask("SMEMBERS set");
    session.ask("SMEMBERS small");
    session.ask("SMEMBERS none");
    assert_eq!((store.stats().hits - before.hits, store.stats().misses - before.misses), (2, 1));
    assert!(session.ask("SRANDMEMBER set -2000") != session.ask("SRANDMEMBER set -2000"));
}

#[test]
fn watches_messages_and_waits_still_reach_the_store() {
    let store = large_store();
    let mut session = Service::builder(&store).read_only().build().session();
    session.expect("WATCH a => +OK\n MULTI => +OK\n GET a => +QUEUED\n EXEC => [larder]");
    session.expect("WATCH a => +OK\n MULTI => +OK\n GET a => +QUEUED");
    store.string("a").set("changed").unwrap();
    session.expect("EXEC => nil-array");

    let news = store.subscribe("news");
    session.expect("MULTI => +OK\n PUBLISH news once => +QUEUED\n EXEC => [:1]");
    assert_eq!(news.try_recv().unwrap().unwrap().payload, "once");
    assert!(news.try_recv().unwrap().is_none());

    let blocked = session.block("XREAD BLOCK 0 STREAMS stream $");
    Service::new(&store).session().ask("XADD stream 2-1 f v");
    assert_eq!(show(&blocked.wait()), "[[stream [[2-1 [f v]]]]]");
}

#[test]
#[cfg(feature = "lua")]
fn a_stopped_script_on_a_fork_publishes_nothing() {
    let store = Store::new();
    let news = store.subscribe("news");
    Service::builder(&store).read_only().max_script_memory(0).build().session().expect(
        r#"EVAL "redis.call('PUBLISH', 'news', 'lost') return ('x'):rep(1e9)" 0 => -ERR..
        EVAL "return redis.call('PUBLISH', 'news', 'sent')" 0 => :1"#,
    );
    assert_eq!(news.try_recv().unwrap().unwrap().payload, "sent");
}

#[test]
#[cfg(feature = "lua")]
fn a_write_completes_while_a_read_only_script_runs() {
    const SCRIPT: &str = "while true do end";
    // Nothing but its limit ends a script. If that comes before the write, a longer one is tried.
    for limit in (0..8).map(|doublings| Duration::from_millis(200 << doublings)) {
        let store = Store::new();
        let service = Service::builder(&store).read_only().max_script_time(limit).build();
        let sha = Service::new(&store).session().ask(&format!("SCRIPT LOAD '{SCRIPT}'"));
        let mut session = service.session();
        let script = std::thread::spawn(move || session.ask(&format!("EVAL_RO '{SCRIPT}' 0")));
        // A script is cached once its transaction has begun.
        while service.session().ask(&format!("SCRIPT EXISTS {sha}")) != "[:1]" {
            std::thread::yield_now();
        }
        store.counter("k").incr(1).unwrap();
        let was_running = !script.is_finished();
        assert_eq!(store.stats().lock_waits, 0);
        assert!(script.join().unwrap().contains("time limit"));
        if was_running {
            return;
        }
    }
    panic!("every script ended before the write did");
}
