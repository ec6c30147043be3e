//! Commands on a store that has namespaces or is restored.

use crate::support::{Lines, service};
use larder::Result;
use std::time::Duration;

#[test]
fn counts_and_flushdb_keep_to_the_keys_that_commands_see() -> Result<()> {
    let service = service();
    let (room, mut session) = (service.store().namespace("room"), service.session());
    room.set_many_with([("a", 1), ("b", 2)], Duration::from_secs(9))?;
    assert!(!session.ask("INFO keyspace").contains("db0"));
    session.expect("SET a 0 => +OK\n SET c 0 EX 9 => +OK\n SET d 0 => +OK\n DBSIZE => :3");
    let info = session.ask("INFO");
    assert!(
        info.contains("db0:keys=3,expires=1") && info.contains("keys_in_namespaces:2"),
        "{info}"
    );
    session.expect("FLUSHDB => +OK\n DBSIZE => :0");
    assert_eq!(room.len(), 2);
    session.expect("FLUSHALL => +OK");
    assert_eq!(room.len(), 0);
    Ok(())
}

#[test]
fn a_restore_fails_the_transactions_that_watch_what_it_changes() -> Result<()> {
    let service = service();
    let mut session = service.session();
    session.expect("MSET same 1 changed 1 => +OK");
    let checkpoint = service.store().checkpoint();
    for (key, reply) in [("same", "[]"), ("changed", "nil-array")] {
        session.expect(&format!("SET changed 2 => +OK\n WATCH {key} => +OK"));
        service.store().restore(&checkpoint)?;
        session.expect(&format!("MULTI => +OK\n EXEC => {reply}"));
    }
    Ok(())
}
