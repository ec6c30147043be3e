use crate::support::{
    HOUR, SECOND, crowd, crowded_store, error_kind, failure, open, seeded, store_with_clock,
};
use futures_util::FutureExt;
use larder::{ErrorKind, ManualClock, Result, Store};
use larder_patterns::Once;
use larder_persist::simulation::{self, SimulatedDisk};
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

fn payments(store: &Store) -> Once {
    Once::builder(store, "pay").keep(HOUR).build()
}

fn run(once: &Once, key: &str, result: u32) -> Result<u32> {
    Ok(once.run(key, || Result::Ok(result))?.into_value())
}

#[test]
fn racing_calls_run_once_and_all_get_the_first_result() {
    let once = Once::builder(&Store::new(), "pay").max_wait(Duration::MAX).build();
    let (runs, firsts) = (AtomicU32::new(0), AtomicU32::new(0));
    let pay = |key: u32| {
        let outcome = once.run(key, || {
            std::thread::yield_now();
            anyhow::Ok(runs.fetch_add(1, Ordering::Relaxed))
        });
        let outcome = outcome.unwrap();
        firsts.fetch_add((!outcome.is_repeat()).into(), Ordering::Relaxed);
        *outcome.value()
    };
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| (0..100).for_each(|key| assert_eq!(pay(key), key)));
        }
    });
    assert_eq!((runs.into_inner(), firsts.into_inner()), (100, 100));
}

#[test]
fn an_error_or_a_panic_is_not_remembered_and_leaves_no_key() -> Result<()> {
    let store = Store::new();
    let once = payments(&store);
    let declined = once.run("k", || -> anyhow::Result<u32> { anyhow::bail!("declined") });
    assert_eq!(declined.unwrap_err().to_string(), "declined");
    let panicked = || once.run("k", || -> Result<u32> { panic!("on purpose") });
    assert!(catch_unwind(AssertUnwindSafe(panicked)).is_err());
    assert!(store.is_empty());
    assert_eq!(run(&once, "k", 3)?, 3);
    Ok(())
}

#[test]
fn a_repeat_waits_for_the_first_and_gets_its_result() -> Result<()> {
    let once = payments(&store_with_clock().0);
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let mut first = pin!(once.run_async("k", async { Result::Ok(receiver.await.unwrap()) }));
    let mut repeat = pin!(once.run_async("k", async { Result::Ok(2) }));
    assert!((&mut first).now_or_never().is_none() && (&mut repeat).now_or_never().is_none());
    assert_eq!((once.get::<u32>("k")?, once.forget("k")?), (None, false));
    sender.send(1).unwrap();
    assert!(!first.now_or_never().unwrap()?.is_repeat());
    assert_eq!(repeat.now_or_never().unwrap()?.into_value(), 1);
    Ok(())
}

#[tokio::test]
async fn a_cancelled_call_hands_over_to_one_that_waits() -> Result<()> {
    let once = payments(&store_with_clock().0);
    let mut first = Box::pin(once.run_async("k", pending::<Result<u32>>()));
    assert!((&mut first).now_or_never().is_none());
    let waiter = once.clone();
    let second = tokio::spawn(async move { waiter.run_async("k", async { Result::Ok(2) }).await });
    tokio::task::yield_now().await;
    assert!(!second.is_finished());
    drop(first);
    assert_eq!(second.await.unwrap()?.into_value(), 2);
    Ok(())
}

#[test]
fn a_slow_operation_keeps_its_key_however_long_it_takes() -> Result<()> {
    let (store, clock) = store_with_clock();
    let once = Once::builder(&store, "pay").keep(HOUR).max_wait(SECOND).build();
    once.run("k", || {
        for _ in 0..2 {
            let mut repeat = pin!(once.run_async("k", async { Result::Ok(2) }));
            assert!((&mut repeat).now_or_never().is_none());
            clock.advance(100 * HOUR);
            assert_eq!(error_kind(repeat.now_or_never().unwrap()), ErrorKind::Busy);
        }
        assert_eq!(error_kind(once.within(&store).run("k", |_| Ok(3))), ErrorKind::Busy);
        Result::Ok(1)
    })?;
    assert_eq!(once.get("k")?, Some(1));
    Ok(())
}

#[test]
fn a_fork_taken_during_a_call_is_not_held_up_by_it_afterwards() -> Result<()> {
    let (store, mut fork) = (Store::new(), None);
    payments(&store).run("k", || {
        fork = Some(store.fork());
        Result::Ok(1)
    })?;
    assert_eq!(run(&payments(&fork.unwrap()), "k", 2)?, 2);
    Ok(())
}

#[test]
fn a_result_rolls_back_with_its_transaction() {
    let store = Store::new();
    let once = payments(&store);
    let aborted = store.transact(|tx| {
        once.within(tx).run("k", |tx| tx.counter("orders").incr(1))?;
        assert_eq!(once.within(tx).get("k")?, Some(1));
        failure::<()>()
    });
    assert!(aborted.is_err() && store.is_empty());
}

#[test]
fn an_error_of_ones_own_undoes_the_body_even_if_the_transaction_goes_on() -> Result<()> {
    let store = Store::new();
    let once = payments(&store);
    store.transact(|tx| {
        let declined = once.within(tx).try_run("k", |tx| -> anyhow::Result<i64> {
            tx.counter("orders").incr(1)?;
            anyhow::bail!("declined")
        });
        assert_eq!(declined.unwrap_err().to_string(), "declined");
        Ok(())
    })?;
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn neither_a_running_call_nor_its_result_is_evicted() -> Result<()> {
    let store = crowded_store();
    let once = Once::builder(&store, "pay").max_wait(Duration::ZERO).build();
    once.run("k", || {
        crowd(&store)?;
        assert_eq!(error_kind(run(&once, "k", 2)), ErrorKind::Busy);
        Result::Ok(1)
    })?;
    crowd(&store)?;
    assert_eq!(run(&once, "k", 3)?, 1);
    Ok(())
}

#[test]
fn a_result_that_does_not_fit_is_reported_as_having_run() {
    let store = Store::builder().max_memory(16 << 10).build();
    let error = payments(&store).run("k", || Result::<_>::Ok(vec![1_u8; 64 << 10])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(error.to_string().starts_with("the operation ran") && store.is_empty());
}

#[test]
fn bad_input_runs_nothing() -> Result<()> {
    let store = Store::new();
    let never = || -> Result<u32> { panic!("it ran") };
    let forgetful = Once::builder(&store, "pay").keep(Duration::ZERO).build();
    assert!(forgetful.run("k", never).unwrap_err().to_string().contains("keep"));
    let once = Once::builder(&store, "pay").keep(Duration::MAX).build();
    assert_eq!(error_kind(once.run("", never)), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(once.run("k".repeat(2 << 20), never)), ErrorKind::TooLarge);
    once.run(("ann", "a:b"), || Result::Ok("text".to_owned()))?;
    assert_eq!(error_kind(once.run(("ann", "a:b"), never)), ErrorKind::Parse);
    assert_eq!(Vec::from_iter(store.scan("*")), ["larder:once:pay:v1:ann%3Aa%253Ab"]);
    Ok(())
}

#[test]
fn a_result_survives_a_crash_and_an_unfinished_call_holds_nothing_up() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    let once = payments(db.store());
    run(&once, "done", 1)?;
    let mut unfinished = pin!(once.run_async("running", pending::<Result<u32>>()));
    assert!((&mut unfinished).now_or_never().is_none());
    db.store().sync()?;

    let db = open(&disk.after_power_loss(), &clock);
    let once = payments(db.store());
    assert_eq!((run(&once, "done", 2)?, run(&once, "running", 2)?), (1, 2));
    Ok(())
}

#[test]
fn work_in_the_store_happens_exactly_once_wherever_the_power_fails() -> Result<()> {
    let order = |store: &Store, key: i64| {
        payments(store).within(store).run(key, |tx| tx.counter("orders").incr(1))
    };
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    disk.record_steps();
    for key in 1..=8 {
        order(db.store(), key)?;
        simulation::write_log(&db).unwrap();
    }
    db.store().sync()?;
    let crashes = disk.take_recorded();
    assert!(crashes.len() > 8);
    for killed in crashes {
        let db = open(&killed.after_power_loss(), &clock);
        for key in 1..=8 {
            assert_eq!(order(db.store(), key)?.into_value(), key);
        }
        assert_eq!(db.store().counter("orders").get()?, 8);
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn results_agree_with_a_map(steps in prop::collection::vec((0..6_u8, 0..3_u8), 0..80)) {
        let (store, clock) = store_with_clock();
        let (once, mut model) = (payments(&store), BTreeMap::new());
        for (value, (action, key)) in steps.into_iter().enumerate() {
            model.retain(|_, &mut (_, deadline)| store.now() < deadline);
            let known = model.get(&key).map(|&(value, _)| value);
            prop_assert_eq!(once.get(key)?, known);
            let outcome = match action {
                0 => once.run(key, || Ok(value)),
                1 => once.within(&store).run(key, |_| Ok(value)),
                2 => once.run(key, failure),
                3 => {
                    prop_assert_eq!(once.forget(key)?, model.remove(&key).is_some());
                    continue;
                }
                _ => {
                    clock.advance(HOUR / 4);
                    continue;
                }
            };
            let expected = known.map(|known| (true, known)).or((action != 2).then_some((false, value)));
            prop_assert_eq!(outcome.ok().map(|got| (got.is_repeat(), got.into_value())), expected);
            if expected == Some((false, value)) {
                model.insert(key, (value, store.now() + HOUR));
            }
        }
        clock.advance(HOUR);
        prop_assert_eq!(store.scan("*").count(), 0);
    }
}
