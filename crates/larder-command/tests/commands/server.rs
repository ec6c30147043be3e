//! Settings, reports, and what a host program adds.

use crate::support::{Lines, service};
use larder::{Eviction, Store};
use larder_command::{Arity, Flag, Reply, Service};

#[test]
fn settings_change_all_together_or_not_at_all() {
    let mut session = service().session();
    session.expect(
        "CONFIG SET maxmemory 1mb maxmemory-policy nope => -ERR CONFIG SET failed (possibly related to argument 'maxmemory-policy')..
         CONFIG GET MAXMEM* => %[maxmemory=0 maxmemory-policy=marked]
         CONFIG SET maxmemory 1KB maxmemory-policy noeviction => +OK",
    );
    let limits = session.service().store().limits();
    assert_eq!((limits.max_memory, limits.eviction), (Some(1_024), Eviction::Refuse));
    let big = format!(
        "SET k {} => -OOM command not allowed when used memory > 'maxmemory'.",
        "v".repeat(2_000)
    );
    session.expect(&big);
}

#[test]
fn the_slow_log_keeps_the_latest_calls() {
    let mut session = service().session();
    session.expect(
        "CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 2 => +OK
         SET a 1 => +OK
         SET b 1 => +OK
         GET c => nil
         SLOWLOG LEN => :2",
    );
    let latest = session.ask("SLOWLOG GET 1");
    assert!(
        latest.starts_with("[[:2 :1800000000 :") && latest.ends_with("[read c]  ]]"),
        "{latest}"
    );
    session.expect("SLOWLOG RESET => +OK\n SLOWLOG GET => []");
}

#[test]
fn reports_come_from_the_store() {
    let mut session = service().session();
    session.ask("SET k v EX 10");
    let bytes = session.service().store().key("k").memory_bytes().unwrap().unwrap();
    assert_eq!(session.run(&["MEMORY", "USAGE", "k", "SAMPLES", "0"]), bytes.into());
    assert_eq!(
        session.run(&["INFO", "keyspace"]),
        Reply::Text("# Keyspace\r\ndb0:keys=1,expires=1,avg_ttl=0\r\n".into())
    );
    session.expect("MEMORY USAGE none => nil\n TIME => [1800000000 0]");
}

#[test]
fn command_describes_the_table() {
    service().session().expect(
        "COMMAND INFO mset nope => [[mset :-3 ~[+write] :1 :-1 :2 ~[+@write +@string] ~[] ~[] []] nil]
         COMMAND => [[get :2..
         COMMAND DOCS get => %[get=%[summary=Gives a string. group=string..
         COMMAND LIST FILTERBY PATTERN xinfo|g* => [xinfo|groups]
         COMMAND GETKEYS ZUNIONSTORE d 2 a b WEIGHTS 1 2 => [d a b]
         COMMAND GETKEYS XREAD COUNT 1 STREAMS a streams 0 0 => [a streams]
         COMMAND GETKEYS MSETEX 2 a 1 b 2 EX 5 => [a b]
         COMMAND GETKEYS SORT a STORE c STORE b => [a b]
         COMMAND GETKEYS PING => -ERR The command has no key arguments
         MEMORY HELP => [+MEMORY <subcommand> [<arg> ...]. Subcommands are: +USAGE key..",
    );
}

#[test]
fn a_host_adds_commands_and_info() {
    let store = Store::new();
    let counted = store.clone();
    let service = Service::builder(&store)
        .command("SAVE", Arity::Exactly(0), &[Flag::NoMulti], "Saves.", move |_| {
            counted.len().into()
        })
        .info_section("Persistence", || vec![("loading".into(), "1".into())])
        .build();
    let mut session = service.session();
    assert_eq!(
        session.run(&["INFO", "persistence"]),
        Reply::Text("# Persistence\r\nasync_loading:0\r\nloading:1\r\n".into())
    );
    session.expect(
        "save => :0
         SAVE now => -ERR wrong number of arguments for 'save' command
         COMMAND INFO save => [[save :1..
         MULTI => +OK
         SAVE => -ERR Command not allowed inside a transaction",
    );
}

#[test]
fn a_time_to_live_ignores_the_date_and_a_deadline_follows_it() {
    let (service, clock) = crate::support::timed_service();
    let mut session = service.session();
    session.ask("MSET a v b v");
    session.ask("HSET h f v g v");
    for line in
        ["SET c v EX 60", "EXPIRE a 60", "HEXPIRE h 60 FIELDS 1 f", "HSETEX h EX 60 FIELDS 1 e v"]
    {
        session.ask(line);
    }
    for line in
        ["SET d v EXAT 1800000060", "EXPIREAT b 1800000060", "HEXPIREAT h 1800000060 FIELDS 1 g"]
    {
        session.ask(line);
    }
    clock.set_wall(clock.now() + std::time::Duration::from_secs(20));
    let ttls = ["a", "c", "b", "d"].map(|key| session.ask(&format!("TTL {key}")));
    assert_eq!(ttls, [":60", ":60", ":40", ":40"]);
    assert_eq!(session.ask("HTTL h FIELDS 3 e f g"), "[:60 :60 :40]");
}

#[test]
fn calls_and_errors_are_counted_until_a_reset() {
    let mut session = service().session();
    for line in ["SET k v", "INCR k", "INCR", "MULTI", "INCR n", "LPOP k", "EXEC"] {
        session.ask(line);
    }
    let info = session.ask("INFO all");
    let incr = info.lines().find(|line| line.starts_with("cmdstat_incr:")).unwrap();
    assert!(
        incr.contains(":calls=2,") && incr.ends_with("rejected_calls=1,failed_calls=1"),
        "{incr}"
    );
    for field in ["errorstat_ERR:count=2", "errorstat_WRONGTYPE:count=1", "total_error_replies:3"] {
        assert!(info.contains(field), "{info}");
    }
    assert!(!session.ask("INFO").contains("cmdstat"));
    session.expect("CONFIG RESETSTAT => +OK");
    assert!(!session.ask("INFO all").contains("cmdstat_incr"));
}

#[test]
fn what_would_change_nothing_is_accepted_and_the_rest_is_refused() {
    service().session().expect(
        "FUNCTION FLUSH => +OK
         FUNCTION STATS => %[running_script=nil engines=%[LUA=%[libraries_count=:0 functions_count=:0]]]
         FUNCTION DELETE mine => -ERR Library not found
         FUNCTION DUMP => -ERR FUNCTION DUMP is not supported..
         CLIENT TRACKING off => +OK
         CLIENT TRACKINGINFO => %[flags=~[off] redirect=:-1 prefixes=[]]
         CLIENT GETREDIR => :-1
         REPLICAOF NO ONE => +OK
         CONFIG SET list-max-ziplist-size 4 save '' appendonly no => +OK
         CONFIG GET list-max-listpack-size => %[list-max-listpack-size=4]
         CONFIG SET list-max-ziplist-size many => -ERR CONFIG SET failed..
         CONFIG SET appendonly yes => -ERR CONFIG SET failed..
         CONFIG SET notify-keyspace-events KS => -ERR CONFIG SET failed..
         REPLICAOF localhost 6379 => -ERR REPLICAOF is not supported: Larder has no replication
         CLIENT TRACKING ON => -ERR CLIENT TRACKING is not supported..
         FUNCTION LOAD code => -ERR FUNCTION LOAD is not supported..
         MODULE LOAD path => -ERR MODULE LOAD is not supported..
         CLUSTER INFO => -ERR This instance has cluster support disabled",
    );
}
