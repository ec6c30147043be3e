//! Faults that other stores have shipped, each across several features.

use crate::support::{SECOND, panic_message, store_with_clock};
use larder::{Eviction, ManualClock, ObjectOptions, Result, Store};
use larder_persist::Durable;
use larder_persist::simulation::{self, SimulatedDisk};
use std::sync::Arc;
use std::time::Duration;

#[test]
fn the_longest_timeout_neither_wraps_nor_panics_on_the_system_clock() -> Result<()> {
    let store = Store::new();
    let [thread, task] = [(); 2].map(|()| store.list("q").next_front().timeout(Duration::MAX));
    let thread = std::thread::spawn(|| thread.wait());
    let task = std::thread::spawn(|| futures_executor::block_on(task));
    store.schedule(store.now() + Duration::MAX, |store| _ = store.list("q").push_back("never"));
    store.schedule(store.now() + SECOND / 50, |store| {
        (0..2).for_each(|_| _ = store.list("q").push_back("soon"));
    });
    for waiter in [thread, task] {
        assert_eq!(waiter.join().unwrap()?.unwrap(), "soon");
    }
    assert!(store.is_empty());
    Ok(())
}

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("boom");
    }
}

#[test]
fn a_drop_that_panics_on_expiry_or_a_clear_leaves_the_store_whole() -> Result<()> {
    let (store, clock) = store_with_clock();
    let removals: [&dyn Fn(); 2] = [&|| clock.advance(SECOND), &|| store.clear().unwrap()];
    for remove in removals {
        (0..50).try_for_each(|key| store.string(key).set_with(0, SECOND))?;
        store.object("bomb").set_with(Arc::new(Bomb), SECOND)?;
        let message = panic_message(|| {
            remove();
            store.tick(Duration::MAX)
        });
        assert_eq!(message, "boom");
        store.tick(Duration::MAX);
        assert!(store.is_empty());
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn a_drop_that_panics_on_eviction_leaves_the_limit_and_its_count_right() -> Result<()> {
    const MAX_KEYS: usize = 8;
    // With one stripe a write evicts under its own lock, and with many it lets go first.
    for (stripes, seed) in
        [1, 64].into_iter().flat_map(|stripes| (0..16).map(move |seed| (stripes, seed)))
    {
        let store = Store::builder().stripes(stripes).seed(seed);
        let store = store.max_keys(MAX_KEYS).eviction(Eviction::AnyKey).build();
        store.object("bomb").set_with(Arc::new(Bomb), ObjectOptions::new())?;
        let fill = || (0..1_000).try_for_each(|key| store.string(key).set(0));
        assert_eq!(panic_message(fill), "boom");
        store.check_invariants();
        fill()?;
        assert_eq!(store.len(), MAX_KEYS);
    }
    Ok(())
}

fn open(disk: &SimulatedDisk) -> Durable {
    let store = Store::builder().clock(ManualClock::new()).stripes(2);
    simulation::open(Durable::builder().store(store), disk).unwrap()
}

/// Takes a snapshot after `harm`, with no flusher running, and returns whether it worked.
///
/// The directory must open from before each step and from after the last, killed or without power,
/// with all that was synced and no part of what was not.
fn snapshot_despite(harm: impl FnOnce(&SimulatedDisk)) -> bool {
    let disk = SimulatedDisk::new(1);
    let db = open(&disk);
    let commit = |version: u8| db.store().set_many((0..20).map(|key| (key, version))).unwrap();
    commit(1);
    db.snapshot().unwrap();
    db.store().counter("synced").incr(1).unwrap();
    db.sync().unwrap();
    let synced = db.store().digest();
    commit(2);

    harm(&disk);
    disk.record_steps();
    let has_worked = db.snapshot().is_ok();
    for killed in disk.take_recorded().into_iter().chain([disk.after_kill()]) {
        for crashed in [killed.after_power_loss(), killed] {
            let digest = open(&crashed).store().digest();
            assert!(digest == synced || digest == db.store().digest(), "{crashed:?}");
        }
    }
    has_worked
}

#[test]
fn the_directory_opens_whichever_step_of_a_snapshot_the_disk_stops_at() {
    let first_to_work = (0..100).find(|&good_steps| {
        let mut steps = 0..;
        snapshot_despite(|disk| disk.fail_when(move |_| steps.next() >= Some(good_steps)))
    });
    assert!(first_to_work > Some(5), "{first_to_work:?}");
}

#[test]
fn the_directory_opens_wherever_in_a_snapshot_the_disk_fills_up() {
    let first_to_work = (0..4_000).step_by(16).find(|&free_bytes| {
        snapshot_despite(|disk| {
            let used_bytes: usize = disk.files().iter().map(|(_, bytes)| bytes.len()).sum();
            disk.set_capacity(used_bytes + free_bytes);
        })
    });
    assert!(first_to_work > Some(64), "{first_to_work:?}");
}
