//! `tests/format-1` is a directory that every version must go on reading. Never write it again.
//!
//! It is what a crash leaves after `before_snapshot`, a snapshot and `after_snapshot`, on a fresh
//! manual clock. So it holds every type both whole and as changes.

use crate::support::{Outcome, settings, small_store};
use larder::{Blob, ManualClock, Point, Result, Retention, Store, StreamId, Trim};
use larder_persist::simulation::{self, SimulatedDisk};
use std::fs;
use std::time::Duration;

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1");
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

#[test]
fn format_1_is_read() -> Outcome {
    let mut files = Vec::new();
    for file in fs::read_dir(DIRECTORY)? {
        let file = file?;
        files.push((file.file_name().to_string_lossy().into(), fs::read(file.path())?));
    }
    let db = simulation::open(settings(&ManualClock::new()), &SimulatedDisk::holding(files, 0))?;
    assert!(db.recovery().torn_tail.is_none());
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
