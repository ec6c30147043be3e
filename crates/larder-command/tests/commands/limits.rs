//! What commands may make a service hold. `larder-cli` tests the same under a cap on memory.

use crate::support::{Lines, show};
use larder::Store;
use larder_command::{Service, ServiceBuilder, Session};

const LIMIT: usize = 1 << 20;
const FOR_A_REPLY: &str = "the limit of 1048576 bytes for one reply";
const FOR_WRITES: &str = "the limit of 1048576 bytes for one transaction's writes";
const FOR_CONNECTIONS: &str = "the limit of 1048576 bytes for all connections";

/// A service with one limit lowered, whose keys each hold a value of 60 KB.
fn limited(set: fn(ServiceBuilder, usize) -> ServiceBuilder) -> Service {
    let service = set(Service::builder(&Store::builder().stripes(4).build()), LIMIT).build();
    let mut session = service.session();
    for line in ["SET k _", "HSET h f _", "SADD s _", "ZADD z 1 _", "RPUSH l _", "XADD x 1-1 f _"] {
        assert!(!session.ask(&line.replace('_', &"v".repeat(60_000))).starts_with('-'));
    }
    session.ask("XGROUP CREATE x g 0");
    session.ask("XREADGROUP GROUP g c STREAMS x >");
    session.ask("SETBIT sparse 4294967295 1");
    service
}

#[track_caller]
fn assert_refused(session: &mut Session, line: &str, limit: &str) {
    let before = session.service().store().digest();
    let reply = session.ask(line);
    assert!(reply.starts_with('-') && reply.contains(limit), "{line:.80}: {reply:.200}");
    assert!(session.service().store().digest() == before, "{line:.80} changed the store");
}

fn queue(session: &mut Session, lines: &[&str]) {
    session.expect("MULTI => +OK");
    lines.iter().for_each(|line| assert_eq!(session.ask(line), "+QUEUED"));
}

#[test]
fn a_small_command_cannot_ask_for_a_huge_reply() {
    let mut session = limited(ServiceBuilder::max_reply_memory).session();
    let times = |word: &str| format!(" {word}").repeat(100);
    for line in [
        format!("MGET{}", times("k")),
        format!("HMGET h{}", times("f")),
        format!("HGETEX h EX 100 FIELDS 100{}", times("f")),
        format!("SORT l BY nosort{}", times("GET #")),
        format!("SORT l BY nosort STORE k{}", times("GET #")),
        format!("XREAD STREAMS{}{}", times("x"), times("0")),
        format!("XREADGROUP GROUP g c STREAMS{}{}", times("x"), times("0")),
        format!("XCLAIM x g other 0{}", times("1-1")),
        format!("BITOP OR target{}", times("k")),
        format!("ZUNION 100{}", times("z")),
        format!("COMMAND DOCS{}", times("command").repeat(10)),
        format!("COMMAND INFO{}", times("command").repeat(10)),
    ] {
        assert_refused(&mut session, &line, FOR_A_REPLY);
    }
    for line in [
        "GET sparse",
        "GETDEL sparse",
        "GETEX sparse EX 100",
        "GETSET sparse v",
        "SET sparse v GET",
        "GETRANGE sparse 5 -5",
        "SRANDMEMBER s -100",
        "SRANDMEMBER s -9223372036854775807",
        "HRANDFIELD h -100 WITHVALUES",
        "ZRANDMEMBER z -1000000",
    ] {
        assert_refused(&mut session, line, FOR_A_REPLY);
    }
    session.expect(
        "SRANDMEMBER none -1000000 => []\n GETRANGE sparse -1 -1 => ..\n MGET k k => [vvv..",
    );
}

#[test]
fn a_range_is_refused_only_if_it_does_not_fit() {
    let mut session = limited(ServiceBuilder::max_reply_memory).session();
    let store = session.service().store().clone();
    for (number, long) in (1..30).map(|number| (number, format!("{number:060000}"))) {
        store.string(&long).set("").unwrap();
        for line in
            ["HSET h _ v", "SADD s _", "ZADD z 1 _", "RPUSH l _", &format!("XADD x 2-{number} f _")]
        {
            session.ask(&line.replace('_', &long));
        }
    }
    for line in [
        "KEYS *",
        "HGETALL h",
        "SMEMBERS s",
        "ZRANGE z 0 -1",
        "LRANGE l 0 -1",
        "XREVRANGE x + -",
        "XREADGROUP GROUP g c STREAMS x >",
    ] {
        assert_refused(&mut session, line, FOR_A_REPLY);
    }
    for line in [
        "KEYS ?",
        "HVALS h",
        "ZRANGE z 20 -1",
        "LRANGE l 20 -1",
        "XRANGE x 2-20 +",
        "XREAD STREAMS x 2-20",
    ] {
        assert!(session.ask(line).starts_with('['), "{line}");
    }
}

#[test]
fn by_default_the_longest_string_is_not_written_out_twice() {
    let mut session = Service::new(&Store::new()).session();
    session.ask("SETBIT sparse 4294967295 1");
    assert_refused(&mut session, "MGET sparse sparse", "the limit of 512 MiB");
}

#[test]
fn the_defaults_follow_the_stores_memory_limit() {
    for (limit_mib, reply_mib) in [(1, 128), (100, 200), (2_000, 600)] {
        let store = Store::builder().max_memory(limit_mib << 20).stripes(4).build();
        let mut session = Service::new(&store).session();
        session.expect("SADD s member => :1");
        let limit = format!("the limit of {} bytes for one reply", reply_mib << 20);
        assert_refused(&mut session, "SRANDMEMBER s -9223372036854775807", &limit);
    }
    #[cfg(feature = "lua")]
    {
        let mut session = Service::new(&Store::builder().max_memory(1 << 20).build()).session();
        let reply = show(&session.run(&["EVAL", "return #string.rep('x', 100e6)", "0"]));
        assert!(reply.contains(&(64 << 20).to_string()), "{reply}");
    }
}

#[test]
fn patterns_names_and_repeated_streams_have_limits() {
    let mut session = limited(ServiceBuilder::max_reply_memory).session();
    let long = "?".repeat(LIMIT + 1);
    for start in
        ["KEYS", "SCAN 0 MATCH", "PSUBSCRIBE a", "PUNSUBSCRIBE", "PUBSUB CHANNELS", "CONFIG GET"]
    {
        let words = Vec::from_iter(start.split(' ').chain([long.as_str()]));
        assert_eq!(show(&session.run(&words)), "-ERR a pattern is over the limit of 1 MiB");
    }
    assert!(!session.is_subscribed());
    for start in ["CLIENT SETNAME", "CLIENT SETINFO LIB-NAME", "HELLO 2 SETNAME"] {
        assert_refused(&mut session, &format!("{start} {long:.1025}"), "the limit of 1024 bytes");
    }
    let line = format!("XREAD BLOCK 0 STREAMS{}{}", " x".repeat(9), " $".repeat(9));
    assert_refused(&mut session, &line, "the limit of 8 times");
}

#[test]
fn an_exec_that_passes_a_limit_is_undone() {
    let mut session = limited(ServiceBuilder::max_reply_memory).session();
    queue(&mut session, &["INCR n", "GET k"].repeat(20));
    assert_refused(&mut session, "EXEC", FOR_A_REPLY);

    let mut session = limited(ServiceBuilder::max_transaction_memory).session();
    for line in
        ["COPY k copy REPLACE", "BITOP NOT copy k", "SUNIONSTORE copy s", "ZRANGESTORE copy z 0 -1"]
    {
        queue(&mut session, &[line; 30]);
        assert_refused(&mut session, "EXEC", FOR_WRITES);
    }
    session.service().store().string("large").set(vec![1; 2 * LIMIT]).unwrap();
    queue(&mut session, &["INCR n", "RENAME large moved", "COPY k copy"]);
    session.expect("EXEC => [:1 +OK :1]");
}

#[test]
#[cfg(feature = "lua")]
fn a_script_that_passes_a_limit_is_undone() {
    let eval = |body: &str| format!("EVAL \"redis.call('INCR', 'n') {body}\" 0");
    let mut session = limited(ServiceBuilder::max_transaction_memory).session();
    for call in [
        "'SET', i, i",
        "'SET', 'k', ('v'):rep(1000)",
        "'COPY', 'k', i",
        "'SETRANGE', i, 60000, 'v'",
        "'BITOP', 'NOT', 'k', 'k'",
        "'XCLAIM', 'x', 'g', 'c', 0, '1-1'",
        "'PUBLISH', 'news', ('v'):rep(1000)",
    ] {
        let script = eval(&format!("for i = 1, 6000 do redis.pcall({call}) end"));
        assert_refused(&mut session, &script, FOR_WRITES);
    }
    queue(&mut session, &[&*eval("redis.call('COPY', 'k', 'copy', 'REPLACE')"); 30]);
    assert_refused(&mut session, "EXEC", FOR_WRITES);

    let mut session = limited(ServiceBuilder::max_reply_memory).session();
    for body in ["redis.pcall('GET', 'sparse')", "return ('v'):rep(2e6)"] {
        assert_refused(&mut session, &eval(body), FOR_A_REPLY);
    }
}

#[test]
#[cfg(feature = "lua")]
fn cached_scripts_keep_to_their_limit() {
    let service = Service::builder(&Store::new()).max_script_cache_memory(3_000).build();
    let mut session = service.session();
    let script = |number: usize| format!("'return {number} --{}'", "x".repeat(1_000));
    let sha = |number| {
        Service::new(&Store::new()).session().ask(&format!("SCRIPT LOAD {}", script(number)))
    };
    let cached = format!("SCRIPT EXISTS {}", [1, 2, 3, 4].map(sha).join(" "));
    for (command, number, reply, held) in [
        ("EVAL _ 0", 1, ":1", "[:1 :0 :0 :0]"),
        ("EVAL _ 0", 2, ":2", "[:1 :1 :0 :0]"),
        ("SCRIPT LOAD _", 3, &sha(3), "[:0 :1 :1 :0]"),
        ("SCRIPT LOAD _", 2, &sha(2), "[:0 :1 :1 :0]"),
        ("SCRIPT LOAD _", 2, &sha(2), "[:0 :1 :1 :0]"),
        ("SCRIPT LOAD _", 4, "-ERR the script would pass the limit of 3000 bytes", "[:0 :1 :1 :0]"),
        ("EVAL _ 0", 4, ":4", "[:0 :1 :1 :0]"),
        ("SCRIPT FLUSH", 0, "+OK", "[:0 :0 :0 :0]"),
        ("SCRIPT LOAD _", 4, &sha(4), "[:0 :0 :0 :1]"),
    ] {
        assert!(
            session.ask(&command.replace('_', &script(number))).starts_with(reply),
            "{command} {number}"
        );
        assert_eq!(session.ask(&cached), held, "{command} {number}");
    }
}

#[test]
fn sessions_share_one_limit_and_give_back_what_they_held() {
    let service = limited(ServiceBuilder::max_client_memory);
    let names =
        |count: usize| (0..count).map(|number| format!(" {number:0100}")).collect::<String>();
    for (start, count, end) in [
        ("WATCH", 1_000, "UNWATCH"),
        ("SUBSCRIBE", 1_000, "UNSUBSCRIBE"),
        ("SSUBSCRIBE", 1_000, "RESET"),
        ("PSUBSCRIBE", 60, "PUNSUBSCRIBE"),
    ] {
        let ([mut first, mut second], line) =
            ([(); 2].map(|()| service.session()), format!("{start}{}", names(count)));
        assert!(!first.ask(&line).starts_with('-'), "{start}");
        assert_refused(&mut second, &line, FOR_CONNECTIONS);
        second.expect("GET none => nil");
        first.ask(end);
        assert!(!second.ask(&line).starts_with('-'), "{start}");
    }

    let ([mut first, mut second], set) =
        ([(); 2].map(|()| service.session()), format!("SET a {}", "v".repeat(600_000)));
    queue(&mut first, &[&set]);
    assert_refused(&mut second, &format!("MGET{}", " k".repeat(10)), FOR_CONNECTIONS);
    queue(&mut second, &["INCR n"]);
    assert_refused(&mut second, &set, FOR_CONNECTIONS);
    assert_refused(&mut second, "EXEC", "EXECABORT");
    first.expect("EXEC => [+OK]");
    assert!(second.ask("INFO memory").contains("mem_clients_normal:0\r\n"));
}
