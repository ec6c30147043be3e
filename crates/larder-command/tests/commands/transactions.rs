//! What the recorded cases cannot show of transactions: other connections, and Rust's.

use crate::support::{Lines, service};
use larder::{Error, ErrorKind};
use larder_command::{Protocol, Reply};

#[test]
fn a_write_from_the_program_stops_a_watched_exec() {
    let mut session = service().session();
    session.expect("WATCH k => +OK\n MULTI => +OK\n SET other 1 => +QUEUED");
    session.service().store().counter("k").incr(1).unwrap();
    session.expect("EXEC => nil-array\n EXISTS other => :0");
}

#[test]
fn no_reader_sees_half_of_an_exec() {
    let service = service();
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                let mut session = service.session();
                for line in ["MULTI", "INCR a", "INCR b", "EXEC"].repeat(300) {
                    session.ask(line);
                }
            });
        }
        for _ in 0..300 {
            let counts = service.store().get_many(["a", "b"]).unwrap();
            assert_eq!(counts[0], counts[1]);
        }
    });
    service.session().expect("MGET a b => [600 600]");
}

#[test]
fn commands_on_the_server_keep_their_place_in_the_reply() {
    service().session().expect(
        "MULTI => +OK
         SET k v => +QUEUED
         CONFIG GET maxmemory => +QUEUED
         DBSIZE => +QUEUED
         BLPOP none 0 => +QUEUED
         EXEC => [+OK %[maxmemory=0] :1 nil-array]",
    );
}

#[test]
fn a_key_that_is_too_large_fails_only_its_own_command() {
    let mut session = service().session();
    session.ask("MULTI");
    session.run(&["GET", &"k".repeat(larder::MAX_KEY_BYTES + 1)]);
    session.ask("INCR n");
    let Reply::Array(replies) = session.run(&["EXEC"]) else { panic!("EXEC failed") };
    assert!(replies[0].is_error());
    assert_eq!(replies[1], Reply::Integer(1));
}

#[test]
fn commands_in_a_transaction_roll_back_with_it() {
    let service = service();
    let result = service.store().transact(|tx| {
        assert_eq!(service.run_in(tx, &["RPUSH", "k", "a"], Protocol::Resp2), Reply::Integer(1));
        assert!(service.run_in(tx, &["INFO"], Protocol::Resp2).is_error());
        Err::<(), _>(Error::new(ErrorKind::InvalidArgument, "changed my mind"))
    });
    assert!(result.is_err());
    assert!(service.store().is_empty());
}
