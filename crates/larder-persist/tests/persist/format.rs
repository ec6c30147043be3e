//! `tests/format-*` are directories that every version must go on reading. Never write them again.
//!
//! Each is what a crash leaves after some writes, a snapshot and more writes, on a fresh manual
//! clock. So they hold every type both whole and as changes.

use crate::support::{Outcome, fixture, settings, small_store};
use larder::{Blob, Cursor, ManualClock, Point, Result, Retention, Store, StreamId, Trim};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durable, ErrorKind};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3_600);

fn every_type(db: &Store, prefix: &str) -> Result<()> {
    let key = |name| format!("{prefix}:{name}");
    db.string(key("text")).set("tea")?;
    db.string(key("text")).append(", and enough milk to lie outside the entry")?;
    db.key(key("text")).pin()?;
    db.string(key("digits")).set_with("12345", HOUR)?;
    db.key(key("digits")).set_retention(Retention::Evictable)?;
    db.counter(key("counter")).set(-7)?;
    db.key(key("counter")).expire(HOUR)?;
    db.bitmap(key("bitmap")).set_many((0..200).map(|bit| bit * 3).chain([1 << 40]), true)?;
    db.hll(key("hll")).add_many(0..20)?;
    db.bloom(key("bloom")).add_many(["ann", "bo"])?;

    db.hash(key("hash")).set_many([("name", "ann"), ("age", "30"), ("gone", "soon")])?;
    db.hash(key("hash")).expire_field("age", HOUR)?;
    db.hash(key("hash")).get_and_delete("gone")?;
    db.set(key("set")).add_many(["red", "green"])?;
    db.set(key("set")).add_with("blue", HOUR)?;
    db.zset(key("zset")).add_many([("ann", -2.0), ("bo", 0.5), ("cy", f64::INFINITY)])?;
    db.geo(key("geo")).add("oslo", Point::lon_lat(10.75, 59.91))?;
    db.board(key("board")).set_many([("zed", 10), ("ann", 10), ("bo", -3)])?;
    db.board(key("laps")).lowest_first().ties_by_subscore().set("ann", 61)?;

    let list = db.list(key("list"));
    list.push_back_many(0..20)?;
    list.pop_front()?;
    list.trim(0..5)?;
    list.set(0, "first")?;
    list.insert_after(2, "between")?;
    list.remove(4)?;
    db.key(key("list")).copy_to(key("copy"))?;
    db.key(key("copy")).rename(key("renamed"))?;

    let stream = db.stream(key("stream"));
    let ids = (0..6).map(|job| stream.add([("job", job)])).collect::<Result<Vec<_>>>()?;
    stream.group("workers").create(StreamId::MIN)?;
    stream.group("workers").fetch("ann", 3)?;
    stream.group("workers").ack(ids[1])?;
    stream.remove(ids[4])?;
    stream.trim(Trim::max_len(4)).map(drop)
}

fn before_snapshot(db: &Store) -> Result<()> {
    every_type(db, "snapshot")
}

fn after_snapshot(db: &Store) -> Result<()> {
    every_type(db, "log")?;
    db.board("snapshot:board").set("mo", 10)?;
    db.hash("snapshot:hash").persist_field("age").map(drop)
}

/// A value that spans several frames of a snapshot.
fn long_value(db: &Store) -> Result<()> {
    db.string("long").set("tea".repeat(200_000))
}

/// A clearing, and a filter that is written in chunks.
fn rare_changes(db: &Store) -> Result<()> {
    db.clear()?;
    let (source, mut cursor) = (Store::new(), Some(Cursor::default()));
    source.bloom("filter").add_many(0..300)?;
    while let Some(at) = cursor {
        let page = source.bloom("filter").dump_page(at)?;
        page.items.iter().try_for_each(|chunk| db.bloom("filter").load_chunk(chunk))?;
        cursor = page.next;
    }
    Ok(())
}

/// What format 2 has added: deadlines of both sorts, and a board's settings.
fn new_in_format_2(db: &Store, prefix: &str) -> Result<()> {
    let key = |name| format!("{prefix}:{name}");
    db.string(key("dated")).set_with("offer", db.now() + 24 * HOUR)?;
    db.set(key("mixed")).add_with("dated", db.now() + 24 * HOUR)?;
    db.set(key("mixed")).add_with("steady", 24 * HOUR)?;
    db.board(key("capped")).capped(2).set_many([("ann", 1), ("bo", 2), ("cy", 3)])?;
    db.board(key("emptied")).lowest_first().set("ann", 61)?;
    db.board(key("emptied")).remove("ann").map(drop)
}

/// Halfway through the log, the date is set back.
fn write_format_2(db: &Store, clock: &ManualClock, snapshot: impl FnOnce()) -> Result<()> {
    before_snapshot(db)?;
    new_in_format_2(db, "snapshot")?;
    snapshot();
    after_snapshot(db)?;
    clock.advance(Duration::from_secs(1));
    clock.set_wall(clock.now() - 48 * HOUR);
    new_in_format_2(db, "log")
}

/// Namespaces, a clock of their own, clearing, a restore and serial numbers. Gives the last of those.
fn write_namespaces(db: &Store, snapshot: impl FnOnce()) -> Result<u64> {
    let clock = ManualClock::new();
    let (room, lobby) = (db.namespace_with("room", clock.clone())?, db.namespace("lobby"));
    let stores = [db, &room, &room.namespace("team"), &lobby, &lobby.namespace(7)];
    stores.iter().try_for_each(|one| one.string("snapshot").set_with("tea", 3 * HOUR))?;
    let serial = db.transact(|tx| tx.next_serial(1 << 60))?;
    snapshot();
    let checkpoint = room.checkpoint();
    room.clear()?;
    clock.advance(HOUR);
    room.restore(&checkpoint)?;
    lobby.transact(|tx| tx.clear_own_keys())?;
    db.transact(|tx| tx.namespace("room").counter("log").incr(1).and(tx.counter("log").incr(-1)))?;
    clock.advance(HOUR);
    db.transact(|tx| tx.next_serial(2 * serial))
}

/// Planes, and changes to keys that the snapshot has. `sync` puts its mark in the log between them.
fn write_planes(db: &Store, snapshot: impl FnOnce(), sync: impl FnOnce()) -> Result<()> {
    let fill = |key| {
        let plane = db.plane(key);
        plane.set_many([(1, [0.5, -2.0]), (2, [1e30, 3.0]), (u64::MAX, [0.0, 0.0])])?;
        plane.set_with(3, [7.0, 7.0], HOUR)?;
        plane.set_with(4, [8.0, 7.0], db.now() + 2 * HOUR)
    };
    fill("snapshot")?;
    db.bloom("bloom").add("ann")?;
    db.zset("zset").add_many([("ann", 1.0), ("bo", 2.0)])?;
    db.board("board").set_many([("ann", 1), ("bo", 2)])?;
    snapshot();
    fill("log")?;
    sync();
    let plane = db.plane("snapshot");
    plane.set(1, [9.0, 7.0])?;
    plane.remove(2)?;
    plane.persist_member(3)?;
    db.bloom("bloom").add("bo")?;
    db.zset("zset").expire_member("ann", HOUR)?;
    db.board("board").expire_member("bo", HOUR).map(drop)
}

fn open_a_copy(directory: &str) -> Outcome<Durable> {
    let db = simulation::open(settings(&ManualClock::new()), &fixture(directory, 0))?;
    assert!(db.recovery().torn_tail.is_none());
    Ok(db)
}

#[test]
fn a_long_value_of_format_1_is_read() -> Outcome {
    let expected = Store::new();
    long_value(&expected)?;
    assert_eq!(open_a_copy("format-1-long")?.store().digest(), expected.digest());
    Ok(())
}

#[test]
fn the_rare_changes_of_format_1_are_read() -> Outcome {
    let (db, expected) = (open_a_copy("format-1-rare")?, Store::new());
    rare_changes(&expected)?;
    assert_eq!((db.store().len(), db.store().digest()), (1, expected.digest()));
    assert!(db.store().bloom("filter").contains(299)?);
    Ok(())
}

/// It was killed during its second snapshot.
#[test]
fn both_logs_of_format_1_are_read_and_the_first_must_be_whole() -> Outcome {
    let steps = open_a_copy("format-1-two-logs")?.store().list("steps").range(..)?;
    assert_eq!(steps, ["snapshot", "first log", "second log"]);

    let mut files = fixture("format-1-two-logs", 0).files();
    files[0].1.pop();
    let cut = simulation::open(settings(&ManualClock::new()), &SimulatedDisk::holding(files, 0));
    assert_eq!(cut.unwrap_err().kind(), ErrorKind::Damaged);
    Ok(())
}

#[test]
fn format_1_is_read() -> Outcome {
    let db = open_a_copy("format-1")?;
    let store = db.store();
    store.check_invariants();

    let expected = small_store(&ManualClock::new()).build();
    before_snapshot(&expected)?;
    after_snapshot(&expected)?;
    assert_eq!((store.len(), store.digest()), (30, expected.digest()));

    let top = store.board("snapshot:board").top(3)?.into_iter().map(|row| row.member);
    assert_eq!(Vec::<Blob>::from_iter(top), ["zed", "ann", "mo"]);
    assert!(store.bloom("snapshot:bloom").contains("ann")?);
    Ok(())
}

#[test]
fn format_1_takes_writes_and_is_replaced_by_the_next_snapshot() -> Outcome {
    let (clock, disk) = (ManualClock::new(), fixture("format-1", 0));
    let formats = || Vec::from_iter(disk.files().iter().map(|(_, bytes)| bytes[8]));
    let db = simulation::open(settings(&clock), &disk)?;
    db.store().list("snapshot:list").push_back("new")?;
    let reopened = || simulation::open(settings(&clock), &disk.after_kill());
    assert_eq!(reopened()?.store().digest(), db.store().digest());
    assert!(formats().contains(&1) && simulation::is_snapshot_due(&db));
    db.snapshot()?;
    assert_eq!(formats(), [2, 2, 2]);
    assert_eq!(reopened()?.store().digest(), db.store().digest());
    Ok(())
}

#[test]
fn format_2_is_read() -> Outcome {
    let clock = ManualClock::new();
    let expected = small_store(&clock).build();
    write_format_2(&expected, &clock, || {})?;
    let db = simulation::open(settings(&clock), &fixture("format-2", 0))?;
    let store = db.store();
    store.check_invariants();
    assert!(db.recovery().torn_tail.is_none());
    assert_eq!((store.len(), store.digest()), (38, expected.digest()));

    store.board("snapshot:capped").set("di", 4)?;
    assert_eq!(store.board("snapshot:capped").len()?, 2);
    clock.advance(25 * HOUR);
    assert_eq!(store.set("snapshot:mixed").members()?, ["dated"]);
    assert!(store.key("snapshot:dated").exists()? && !store.key("log:dated").exists()?);
    Ok(())
}

#[test]
fn the_namespaces_of_format_2_are_read() -> Outcome {
    let (db, expected) =
        (open_a_copy("format-2-namespaces")?, small_store(&ManualClock::new()).build());
    let (store, serial) = (db.store(), write_namespaces(&expected, || {})?);
    store.check_invariants();
    assert_eq!((store.stats().keys, store.digest()), (6, expected.digest()));
    let team = store.namespace("room").namespace("team");
    assert_eq!(team.key("snapshot").ttl()?, larder::Ttl::In(2 * HOUR));
    assert!(store.transact(|tx| tx.next_serial(0))? > serial);
    Ok(())
}

#[test]
fn the_planes_of_format_2_are_read() -> Outcome {
    let clock = ManualClock::new();
    let expected = small_store(&clock).build();
    write_planes(&expected, || {}, || {})?;
    let db = simulation::open(settings(&clock), &fixture("format-2-planes", 0))?;
    let store = db.store();
    store.check_invariants();
    assert!(db.recovery().torn_tail.is_none());
    assert_eq!((store.len(), store.digest()), (5, expected.digest()));

    clock.advance(3 * HOUR);
    assert_eq!(store.plane("snapshot").nearest([7.0, 7.0], 2)?, [(3, 0.0), (1, 2.0)]);
    assert_eq!(store.plane("log").position(2)?, Some([1e30, 3.0]));
    assert_eq!((store.zset("zset").len()?, store.board("board").len()?), (1, 1));
    assert!(store.bloom("bloom").contains("bo")?);
    Ok(())
}
