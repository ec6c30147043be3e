//! Fencing tokens never go back. The clocks stand still, so the date cannot keep them apart.

use crate::support::open;
use anyhow::Result;
use larder::{ManualClock, Store};
use larder_patterns::Lock;
use larder_persist::simulation::SimulatedDisk;

#[track_caller]
fn assert_grows(store: &Store, last: &mut u64) {
    let token = Lock::builder(store, "job").build().try_acquire().unwrap().fencing_token();
    assert!(token > *last, "{token} after {last}");
    *last = token;
    store.sync().unwrap();
}

#[test]
fn through_restores_clears_new_rooms_and_power_losses() -> Result<()> {
    let (mut disk, mut last) = (SimulatedDisk::new(1), 0);
    for life in 0..6 {
        let db = open(&disk, &ManualClock::new());
        let room = || db.store().namespace_with("room", ManualClock::new());
        for store in [db.store().clone(), room()?] {
            let before = store.checkpoint();
            assert_grows(&store, &mut last);
            let after = store.checkpoint();
            store.clear()?;
            assert_grows(&store, &mut last);
            for checkpoint in [after, before] {
                store.restore(&checkpoint)?;
                assert_grows(&store, &mut last);
            }
        }
        assert_grows(&room()?, &mut last);
        assert_eq!(db.store().stats().keys, 0);
        db.store().clear()?;
        if life % 2 == 1 { db.snapshot() } else { db.sync() }?;
        disk = disk.after_power_loss();
    }
    Ok(())
}

#[test]
fn through_a_fork_and_a_saved_room() -> Result<()> {
    let settings = || Store::builder().clock(ManualClock::new());
    let (room, mut last, mut saved) = (settings().build().namespace("room"), 0, Vec::new());
    assert_grows(&room, &mut last);
    larder_persist::save(&room, &mut saved)?;
    assert_grows(&room.fork(), &mut { last });
    assert_grows(&larder_persist::load(settings(), &saved[..])?, &mut last);
    Ok(())
}

#[test]
fn from_those_that_format_1_reserved_in_a_key() -> Result<()> {
    let (store, reserved) = (Store::new(), u64::MAX / 2);
    store.string("larder:fence:reserved:v1").set(reserved)?;
    assert_grows(&store, &mut (reserved - 1));
    Ok(())
}
