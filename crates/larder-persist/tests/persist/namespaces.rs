//! Namespaces and restores in the log, in snapshots and in what `save` writes.

use crate::support::{Outcome, noise, open, small_store};
use larder::journal::{ClockState, Loader};
use larder::{ManualClock, NamespaceOptions, Store};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable, load, save};
use std::time::Duration;

#[test]
fn nested_cleared_and_oddly_named_ones_come_back_from_the_log_and_a_snapshot() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    let store = db.store();
    let longest = [b'x'; larder::MAX_NAMESPACE_NAME_BYTES];
    let deepest =
        (0..larder::MAX_NAMESPACE_DEPTH).fold(store.clone(), |at, _| at.namespace(longest));
    let [cleared, hollow] = ["cleared", "hollow"].map(|name| store.namespace(name));
    let inner = [&cleared, &hollow].map(|outer| outer.namespace(""));
    let numbered = store.namespace(7);
    let all = [store, &deepest, &numbered, &cleared, &hollow].into_iter().chain(&inner);
    all.zip(1..).try_for_each(|(one, number)| one.counter("key").set(number))?;
    cleared.clear()?;
    hollow.transact(|tx| tx.clear_own_keys())?;
    for snapshot_keys in [0, 4] {
        let again = open(&disk.after_power_loss(), Durability::EveryWrite);
        again.store().check_invariants();
        assert_eq!(again.store().digest(), store.digest());
        assert_eq!(again.store().namespaces(), [&b"7"[..], b"hollow", &longest]);
        assert_eq!(again.recovery().snapshot_keys, snapshot_keys);
        db.snapshot()?;
    }
    Ok(())
}

#[test]
fn many_small_ones_and_a_big_one_load_on_several_threads() -> Outcome {
    let disk = SimulatedDisk::new(0);
    // With no seed, records may be loaded in any order.
    let settings = || Durable::builder().store(Store::builder().clock(ManualClock::new()));
    let db = simulation::open(settings(), &disk)?;
    let (store, clock) = (db.store(), ManualClock::new());
    let big =
        store.namespace_with("big", NamespaceOptions::new().stripes(8).clock(clock.clone()))?;
    big.set_many((0..4_000).map(|key| (key, noise(300, key))))?;
    big.string("long").set(noise(600_000, 0))?;
    for room in 0..2_000 {
        [store, &big][room as usize % 2].namespace(room).string("key").set(noise(300, room))?;
    }
    clock.advance(Duration::from_secs(5));
    db.snapshot()?;
    let again = simulation::open(settings(), &disk.after_power_loss())?;
    again.store().check_invariants();
    assert_eq!((again.store().digest(), again.recovery().snapshot_keys), (store.digest(), 6_001));
    assert_eq!(again.store().namespace("big").namespace(1).now(), clock.now());
    Ok(())
}

#[test]
fn a_store_is_saved_with_those_inside_and_a_namespace_as_a_root() -> Outcome {
    let clock = ManualClock::new();
    let store = small_store(&clock).build();
    let room = store.namespace("room");
    for one in [&store, &room, &room.namespace("team"), &store.namespace("other")] {
        one.string("key").set_with("", Duration::from_secs(9))?;
    }
    for (one, keys) in [(&store, 4), (&room, 2), (&store.namespace("empty"), 0)] {
        let mut saved = Vec::new();
        save(one, &mut saved)?;
        let loaded = load(small_store(&clock), &saved[..])?;
        assert_eq!((loaded.digest(), loaded.stats().keys), (one.digest(), keys));
    }
    Ok(())
}

#[test]
fn a_restore_logs_only_what_differs() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    let (store, room) = (db.store(), db.store().namespace("room"));
    room.set_many((0..5_000).map(|key| (key, noise(100, key))))?;
    room.hash("big").set_many((0..5_000).map(|field| (field, field)))?;
    (0..100).try_for_each(|other| store.namespace(other).counter("n").set(1))?;
    let checkpoint = store.checkpoint();
    let logged_bytes = || -> Outcome<u64> {
        let before = db.health().log_bytes;
        store.restore(&checkpoint)?;
        Ok(db.health().log_bytes - before)
    };
    assert_eq!(logged_bytes()?, 0);
    (0..10).try_for_each(|key| room.string(key * 500).set(""))?;
    room.string("new").set("")?;
    store.namespace(7).clear()?;
    let bytes = logged_bytes()?;
    assert!((1_000..1_200).contains(&bytes), "{bytes}");
    assert_eq!(open(&disk.after_kill(), Durability::EverySecond).store().digest(), store.digest());
    Ok(())
}

#[test]
fn a_transaction_a_clear_and_a_restore_over_several_are_whole_wherever_the_log_ends() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    let (store, mut states) = (db.store(), vec![db.store().digest()]);
    store.transact(|tx| {
        tx.namespace("a").namespace("b").counter("gold").incr(1)?;
        tx.counter("gold").incr(-3).and(tx.namespace("c").counter("gold").incr(2))
    })?;
    let checkpoint = store.checkpoint();
    states.push(store.digest());
    store.clear()?;
    store.restore(&checkpoint)?;
    simulation::write_log(&db)?;
    let (files, mut seen) = (disk.files(), Vec::new());
    let log = files.iter().position(|(name, _)| name.ends_with(".log")).unwrap();
    for len in 48..=db.health().log_bytes as usize {
        let mut files = files.clone();
        files[log].1.truncate(len);
        seen.push(
            open(&SimulatedDisk::holding(files, 0), Durability::EverySecond).store().digest(),
        );
    }
    seen.dedup();
    assert_eq!(seen, [&states[..], &states].concat());
    Ok(())
}

const NAMESPACE: u8 = 0x35;
const CLOCK: u8 = 0x36;
const SERIALS: u8 = 0x37;
/// A path of the one name `r`, and a `PUT` of the key `k` there.
const KEY_IN_A_ROOM: [u8; 8] = [NAMESPACE, 1, 2, b'r', 0x00, 2, b'k', 0];

fn number(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

fn text(bytes: &[u8]) -> Vec<u8> {
    [&number(2 * bytes.len() as u64), bytes].concat()
}

fn replay(changes: Vec<u8>) -> Result<Store, String> {
    let loader = Loader::new(small_store(&ManualClock::new()));
    loader.apply_whole(changes).map_err(|fault| fault.to_string())?;
    Ok(loader.finish(None))
}

#[test]
fn changes_that_break_the_format_are_refused_with_their_cause() {
    let clock = |state: &[u8]| [&[CLOCK][..], &text(state)].concat();
    let cases = [
        ([&[NAMESPACE, 17][..], &[0; 17]].concat(), "too deep"),
        ([&[NAMESPACE][..], &number(u64::MAX), &[0; 99]].concat(), "too deep"),
        ([&[NAMESPACE, 1][..], &text(&[b'x'; 1_025])].concat(), "too long"),
        ([&[NAMESPACE, 1][..], &number(1 << 60)].concat(), ""),
        (vec![NAMESPACE, 2, 0], ""),
        (vec![SERIALS], ""),
        ([&KEY_IN_A_ROOM[..], &[NAMESPACE | 0x80, 0]].concat(), "unknown"),
        (clock(&ClockState::default().to_bytes()), "for the root"),
        ([&KEY_IN_A_ROOM[..], &clock(&[0, 0, 0])].concat(), "makes no sense"),
        ([&KEY_IN_A_ROOM[..], &[NAMESPACE, 0, 0x20, 2, b'k', 0, 0]].concat(), "missing"),
    ];
    for (changes, cause) in cases {
        let error = replay(changes.clone()).unwrap_err();
        assert!(error.contains(cause), "{error}, for {changes:?}");
    }
}

#[test]
fn any_clock_is_refused_or_gives_a_namespace_that_works() -> Outcome {
    let edges = [0, 1, 1 << 40, (1 << 56) - 1, 1 << 56, (1 << 57) - 3, u64::MAX / 2, u64::MAX];
    let mut accepted = 0;
    for pick in 0..edges.len().pow(4) {
        let parts = [0, 1, 2, 3].map(|nth| number(edges[pick >> (3 * nth) & 7]));
        let changes = [&KEY_IN_A_ROOM[..], &[CLOCK], &text(&parts.concat())].concat();
        let Ok(store) = replay(changes) else { continue };
        accepted += 1;
        store.namespace("r").string("other").set_with("", Duration::from_secs(1))?;
        assert!(store.namespace_with("r", ManualClock::new())?.key("k").exists()?, "{parts:?}");
        store.check_invariants();
    }
    assert!(accepted > 0);
    Ok(())
}

#[test]
fn keys_that_pass_between_namespaces_come_back_from_the_log() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EveryWrite);
    let store = db.store();
    store.hash("h").set_with("f", 1, Duration::from_secs(5))?;
    store.hash("h").expire(Duration::from_secs(9))?;
    store.bitmap("b").set(1 << 30, true)?;
    store.namespace("a").list("b").push_back(1)?;
    store.namespace("z").set_many([("b", 1), ("only", 2)])?;
    store.transact(|tx| {
        let (a, z) = (tx.namespace("a"), tx.namespace("z"));
        assert!(
            tx.key("h").move_into_if_absent(&a.key("h"))? && tx.key("b").copy_into(&a.key("b"))?
        );
        a.hash("h").set("g", 2)?;
        a.swap_own_keys(&z)?;
        z.bitmap("b").set(1, true)
    })?;
    let again = open(&disk.after_power_loss(), Durability::EveryWrite);
    again.store().check_invariants();
    assert_eq!(again.store().digest(), store.digest());
    assert_eq!(again.store().namespace("z").hash("h").len()?, 2);
    Ok(())
}
