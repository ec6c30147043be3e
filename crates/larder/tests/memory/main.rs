//! The store's accounting beside the allocator's own count.
//!
//! The count is the whole process's, so these are in a binary of their own and take turns.

#[cfg(target_os = "linux")]
mod resident;

use larder::{Eviction, Expiry, ManualClock, NamespaceOptions, Point, Result, Store};
use parking_lot::{Mutex, MutexGuard};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const HOUR: Duration = Duration::from_secs(3_600);

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock()
}

/// The live bytes, with the 16 that an allocator spends on average on a header and rounding.
fn allocated() -> f64 {
    let stats = ALLOCATOR.stats();
    let live = |made: usize, freed: usize| made as f64 - freed as f64;
    live(stats.bytes_allocated, stats.bytes_deallocated)
        + larder_collections::table::pooled_bytes() as f64
        + 16.0 * live(stats.allocations, stats.deallocations)
}

type Add = fn(&Store, u32, u32) -> Result<()>;

const TYPES: &[(&str, Add)] = &[
    ("string", |store, key, _| store.string(key).append("0123456789").map(drop)),
    ("timed string", |store, key, item| store.string((key, item)).set_with("value", HOUR)),
    ("counter", |store, key, item| store.counter((key, item)).incr(1).map(drop)),
    ("object", |store, key, item| store.object((key, item)).set([0_u64; 20])),
    ("hash", |store, key, item| store.hash(key).set(item, ("value", item)).map(drop)),
    ("timed set", |store, key, item| store.set(key).add_with(item, HOUR).map(drop)),
    ("set", |store, key, item| store.set(key).add(("a member that is not short", item)).map(drop)),
    ("list", |store, key, item| store.list(key).push_back(("item", item)).map(drop)),
    ("zset", |store, key, item| store.zset(key).add(("player", item), item.into()).map(drop)),
    ("board", |store, key, item| store.board(key).set(("player", item), item.into()).map(drop)),
    ("geo", |store, key, item| {
        store.geo(key).add(item, Point::lon_lat(f64::from(item % 180), 0.0)).map(drop)
    }),
    ("sparse bitmap", |store, key, item| {
        store.bitmap(key).set(u64::from(item) * 100_003, true).map(drop)
    }),
    ("dense bitmap", |store, key, item| store.bitmap(key).set(u64::from(item) * 7, true).map(drop)),
    ("hll", |store, key, item| store.hll(key).add(item).map(drop)),
    ("stream", |store, key, item| store.stream(key).add([("order", item)]).map(drop)),
    ("bloom", |store, key, item| store.bloom(key).add(item).map(drop)),
    ("plane", |store, key, item| {
        store.plane(key).set(item.into(), [(item % 97) as f32, item as f32 / 50.0]).map(drop)
    }),
];

#[test]
fn accounting_is_within_15_percent_for_every_type_small_and_large() -> Result<()> {
    let _turn = take_turn();
    let mut wrong = Vec::new();
    for (name, add) in TYPES {
        for (keys, items) in [(3_000, 1), (1_000, 8), (30, 300), (1, 20_000)] {
            let store = Store::builder().seed(1).stripes(16).clock(ManualClock::new()).build();
            let before = allocated();
            (0..keys).try_for_each(|key| (0..items).try_for_each(|item| add(&store, key, item)))?;
            let ratio = store.stats().memory_bytes as f64 / (allocated() - before);
            if !(0.85..=1.15).contains(&ratio) {
                wrong.push(format!("{keys} × {name} of {items}: {ratio:.2}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
    Ok(())
}

#[test]
fn a_store_a_namespace_and_an_id_on_a_plane_take_what_the_manual_says() -> Result<()> {
    let _turn = take_turn();
    let mut before = allocated();
    let mut assert_takes = |what: &str, bytes: usize| {
        let taken = allocated() - std::mem::replace(&mut before, allocated());
        assert!((0.8..=1.2).contains(&(taken / bytes as f64)), "{what} takes {taken} bytes");
    };
    let with_stripes =
        |stripes| Store::builder().stripes(stripes).clock(ManualClock::new()).build();
    let _small = with_stripes(1);
    assert_takes("a store", 10 << 10);
    let store = with_stripes(256);
    assert_takes("a store with its stripes", (10 << 10) + 256 * 256);
    let _namespace = store.namespace_with("limiter", NamespaceOptions::new().stripes(256))?;
    assert_takes("a namespace with as many", 80_000);
    let mut dice = fastrand::Rng::with_seed(1);
    store.plane("map").set_many((0..20_000).map(|id| (id, [dice.f32(), dice.f32()])))?;
    assert_takes("a plane", 48 * 20_000);
    Ok(())
}

#[test]
fn renewing_one_deadline_a_million_times_keeps_memory_flat() -> Result<()> {
    let _turn = take_turn();
    let store = Store::builder().clock(ManualClock::new()).build();
    let key = store.string("k");
    key.set(0)?;
    let before = allocated();
    // With jitter, half of the renewals bring the deadline nearer, which is what adds to the index.
    (0..1_000_000).try_for_each(|_| key.expire(Expiry::jittered(HOUR, HOUR)).map(drop))?;
    assert!(allocated() - before < 10_000.0);
    Ok(())
}

#[test]
fn searches_in_the_view_of_a_plane_allocate_nothing() -> Result<()> {
    let _turn = take_turn();
    let store = Store::builder().clock(ManualClock::new()).build();
    store.plane("map").set_many((0..2_000).map(|id| (id, [(id % 50) as f32, (id / 50) as f32])))?;
    let (before, mut found) = (ALLOCATOR.stats().allocations, 0);
    for _ in 0..1_000 {
        store.plane("map").read(|map| {
            map.for_each_within([8.0, 8.0], 1.0, |_, _| found += 1);
            map.for_each_in_box([7.0, 7.0], [8.0, 8.0], |_, _| found += 1);
            found += map.nearest_into([8.0, 8.0], &mut [(0, 0.0); 3]).len();
        })?;
    }
    assert_eq!(found, 12_000);
    // The harness may start another test's thread meanwhile.
    assert!(ALLOCATOR.stats().allocations - before < 500);
    Ok(())
}

#[test]
fn a_clock_forgets_the_stores_that_have_closed() {
    let _turn = take_turn();
    let (clock, before) = (ManualClock::new(), allocated());
    (0..1_000).for_each(|_| drop(Store::builder().stripes(1).clock(clock.clone()).build()));
    assert!(allocated() - before < 50_000.0);
}

#[test]
fn writing_a_hundred_times_the_limit_keeps_memory_flat() {
    const LIMIT: usize = 1 << 20;
    let _turn = take_turn();
    let before = allocated();
    let store = Store::builder().max_memory(LIMIT).stripes(8).eviction(Eviction::AnyKey).build();
    let write = |thread: u32| {
        for step in 0..LIMIT as u32 * 25 / 1_000 {
            let (key, (_, add)) = (step / 4 * 4 + thread, TYPES[(step / 4) as usize % TYPES.len()]);
            add(&store, key, step).unwrap();
            store.string(("filler", thread, step)).set_with([0_u8; 1_000], HOUR).unwrap();
            assert!(allocated() - before < 1.2 * LIMIT as f64);
        }
    };
    std::thread::scope(|threads| {
        (0..4).for_each(|thread| _ = threads.spawn(move || write(thread)))
    });
    store.check_invariants();
}

#[test]
fn a_sparse_string_is_not_written_out_to_be_hashed_or_parsed() -> Result<()> {
    let (_turn, store) = (take_turn(), Store::new());
    store.bitmap("sparse").set(1 << 29, true)?;
    let before = ALLOCATOR.stats().bytes_allocated;
    let counter = store.counter("sparse");
    for error in [counter.get().err(), counter.incr(1).err(), counter.incr_float(1.0).err()] {
        assert_eq!(error.map(|error| error.kind()), Some(larder::ErrorKind::Parse));
    }
    let checksum = store.string("sparse").checksum()?;
    let taken = ALLOCATOR.stats().bytes_allocated - before;
    assert!(taken < 1 << 20, "{taken} bytes were allocated");

    store.string("plain").set(store.string("sparse").get()?.unwrap())?;
    assert_eq!(store.string("plain").checksum()?, checksum);
    Ok(())
}

#[test]
fn a_room_of_20_small_keys_takes_4_kib_and_nothing_once_it_is_cleared() -> Result<()> {
    let _turn = take_turn();
    let store = Store::builder().clock(ManualClock::new()).build();
    store.namespace("first").counter("key").set(0)?;
    let before = allocated();
    for room in (0..1_000).map(|room| store.namespace(("room", room))) {
        (0..20).try_for_each(|player| room.counter(("score", player)).set(0))?;
    }
    let bytes = allocated() - before;
    let counted = store.stats().memory_bytes as f64 / bytes;
    assert!(bytes <= 4_096_000.0 && (0.85..=1.15).contains(&counted), "{bytes}, {counted}");
    let earlier = store.checkpoint();
    (0..1_000).try_for_each(|room| store.namespace(("room", room)).clear())?;
    // It is taken while the earlier one still keeps the rooms.
    let _later = store.checkpoint();
    drop(earlier);
    while store.tick(Duration::from_secs(1)).has_more() {}
    assert!(allocated() - before < 100_000.0, "{}", allocated() - before);
    Ok(())
}
