use crate::support::{SECOND, store_with_clock};
use larder::{EventKind, Maintenance, Result, Store, Timestamp};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);

fn slices_to_free(store: &Store) -> u64 {
    let mut slices = 0;
    loop {
        let tick = store.tick(Duration::ZERO);
        assert!(tick.freed_slices <= 1);
        slices += tick.freed_slices;
        if !tick.has_more() {
            return slices;
        }
    }
}

#[test]
fn a_big_value_is_freed_in_slices_however_it_goes() -> Result<()> {
    let (store, clock) = store_with_clock();
    let removals: [&dyn Fn() -> Result<()>; 5] = [
        &|| store.key("big").delete().map(drop),
        &|| store.string("big").set(1),
        &|| store.transact(|tx| tx.key("big").delete().map(drop)),
        &|| store.key("big").expire(SECOND).map(|_| clock.advance(SECOND)),
        &|| store.clear(),
    ];
    for remove in removals {
        store.key("big").delete()?;
        store.set("big").add_many(0..10_000)?;
        remove()?;
        assert!(slices_to_free(&store) > 20);
        assert!(store.stats().memory_bytes < 200);
    }
    Ok(())
}

#[test]
fn freeing_a_value_spares_its_copies() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set("big").add_many(0..10_000)?;
    store.key("big").copy_to("copy")?;
    store.set("big").add("more")?;
    let fork = store.fork();
    store.key("big").delete()?;
    slices_to_free(&store);
    assert_eq!((store.set("copy").len()?, fork.set("big").len()?), (10_000, 10_001));
    fork.check_invariants();
    Ok(())
}

#[test]
fn a_tick_without_budget_makes_one_small_step_and_says_that_more_is_due() -> Result<()> {
    let (store, clock) = store_with_clock();
    (0..2_000).try_for_each(|id| store.set("s").add_with(id, SECOND).map(drop))?;
    store.set("s").add("lasting")?;
    clock.advance(SECOND);
    let first = store.tick(Duration::ZERO);
    assert!(first.has_more() && (1..=256).contains(&first.expired_members));
    let rest = store.tick(Duration::MAX);
    assert_eq!((first.expired_members + rest.expired_members, rest.has_more()), (2_000, false));
    Ok(())
}

#[test]
fn timers_run_in_order_each_at_its_own_time_unless_cancelled() -> Result<()> {
    let (store, clock) = store_with_clock();
    let start = store.now();
    let note = move |store: &Store| {
        _ = store.list("ran").push_back(store.now().duration_since(start).as_secs())
    };
    let timers = [3, 1, 2, 9].map(|seconds| store.schedule(start + SECOND * seconds, note));
    store.schedule(start + SECOND, move |store| _ = store.schedule(start + 4 * SECOND, note));
    assert!(timers[2].cancel());
    clock.advance(5 * SECOND);
    assert_eq!(store.list("ran").pop_front_many(9)?, ["1", "3", "4"]);
    assert!(!timers[0].cancel());
    Ok(())
}

#[test]
fn a_timer_that_sets_itself_for_now_does_not_hold_a_tick() {
    fn again(store: &Store) {
        store.schedule(Timestamp::EPOCH, again);
    }
    let store = Store::builder().maintenance(Maintenance::Manual).build();
    again(&store);
    let tick = store.tick(Duration::MAX);
    assert_eq!((tick.timers, tick.has_more()), (1, true));
}

#[test]
fn the_thread_reclaims_what_no_one_reads_even_after_a_callback_panics() -> Result<()> {
    let store = Store::new();
    let events = store.events("*").only([EventKind::Expired]).subscribe();
    store.schedule(store.now(), |_| panic!("boom"));
    store.string("late").set_with(0, PATIENCE * 10)?;
    for _ in 0..3 {
        store.string("soon").set_with(0, SECOND / 200)?;
        assert_eq!(events.recv().timeout(PATIENCE).wait()?.unwrap().key, "soon");
    }
    Ok(())
}

#[test]
fn the_thread_and_its_timers_end_with_the_store() {
    thread_local!(static ON_EXIT: std::cell::Cell<Option<mpsc::Sender<()>>> = const { std::cell::Cell::new(None) });
    // With no timer ahead, the thread sleeps until it is rung.
    for timers in [0, 1] {
        let (store, (sender, receiver), owned) = (Store::new(), mpsc::channel(), Arc::new(()));
        store.schedule(store.now(), move |_| {
            sender.send(()).unwrap();
            ON_EXIT.set(Some(sender));
        });
        for held in vec![owned.clone(); timers] {
            store.schedule(Timestamp::MAX, move |_| drop(held));
        }
        receiver.recv_timeout(PATIENCE).unwrap();
        drop(store);
        assert_eq!(receiver.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
        assert_eq!(Arc::strong_count(&owned), 1);
    }
}

#[test]
fn writers_that_outrun_upkeep_free_what_they_overwrite_themselves() -> Result<()> {
    let (store, _) = store_with_clock();
    store.tick(Duration::ZERO);
    (0..1_000).try_for_each(|_| store.string("page").set([0_u8; 40_000]))?;
    assert!((1..100).contains(&slices_to_free(&store)));
    Ok(())
}

#[test]
fn a_huge_value_is_left_to_upkeep_that_is_behind_even_before_its_first_tick() -> Result<()> {
    let (store, _) = store_with_clock();
    (0..100).try_for_each(|_| store.string("page").set([0_u8; 40_000]))?;
    store.list("huge").push_back_many(0..60_000).and(store.key("huge").delete())?;
    assert!(slices_to_free(&store) > 400);
    Ok(())
}
