use crate::support::{SECOND, abort, error_kind, panic_message, store_with_clock};
use larder::{AllKeys, ErrorKind, Result, Store, Txn};
use std::cell::Cell;
use std::sync::mpsc;

#[test]
fn racing_transfers_between_random_keys_keep_their_sum_and_all_finish() -> Result<()> {
    const ACCOUNTS: u32 = 1_000;
    for threads in [2, 8, 32] {
        let (store, each) = (Store::new(), 32_000 / threads);
        (0..ACCOUNTS).try_for_each(|id| store.counter(id).set(100))?;
        let transfer = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            for _ in 0..each {
                let [from, to, other] = [(); 3].map(|()| rng.u32(..ACCOUNTS));
                let moved = store.transact(|tx| {
                    tx.counter(to).incr(30)?;
                    tx.counter(other).incr(10)?;
                    tx.counter(from).take(40)
                });
                assert!(moved.is_ok() || error_kind(moved) == ErrorKind::Insufficient);
            }
        };
        std::thread::scope(|scope| {
            (0..threads).for_each(|seed| _ = scope.spawn(move || transfer(seed)))
        });
        let sum: Result<i64> = (0..ACCOUNTS).map(|id| store.counter(id).get()).sum();
        assert_eq!(sum?, i64::from(ACCOUNTS) * 100);
        println!("{threads} threads: {} of 32000 ran again", store.stats().transaction_reruns);
    }
    Ok(())
}

/// Runs `body` while another thread holds the key `"held"`, until `body` calls its argument.
fn while_held<R>(store: &Store, body: impl FnOnce(&dyn Fn()) -> R) -> R {
    let ((locked, is_locked), (release, released)) = (mpsc::channel(), mpsc::channel());
    std::thread::scope(|threads| {
        threads
            .spawn(move || store.transact_on(["held"], |_| Ok((locked.send(()), released.recv()))));
        is_locked.recv().unwrap();
        body(&|| _ = release.send(()))
    })
}

#[test]
fn swallowing_a_conflict_does_not_commit() -> Result<()> {
    // Some seed puts "held" in an earlier stripe than "mine", so that it may not be waited for.
    let stores = (0..).map(|seed| Store::builder().seed(seed).build());
    let store = stores.into_iter().find(|store| {
        store.string("held").set(0).and(store.string("mine").set(0)).unwrap();
        store.scan_page(larder::Cursor::START, 1).items == ["held"]
    });
    let (store, runs) = (store.unwrap(), Cell::new(0));
    while_held(&store, |release| {
        store.transact(|tx| {
            runs.set(runs.get() + 1);
            tx.counter("mine").incr(1)?;
            let met = tx.counter("held").incr(1).err().map(|error| error.kind());
            assert_eq!(met, (runs.get() == 1).then_some(ErrorKind::Conflict));
            release();
            Ok(())
        })
    })?;
    assert_eq!((runs.get(), store.stats().transaction_reruns), (2, 1));
    assert_eq!((store.counter("mine").get()?, store.counter("held").get()?), (1, 1));
    Ok(())
}

#[test]
fn an_undeclared_key_is_refused_even_in_a_declared_stripe() {
    let store = Store::builder().stripes(1).build();
    assert_eq!(
        error_kind(store.transact_on(["a"], |tx| tx.string("b").get())),
        ErrorKind::UndeclaredKey
    );
    assert_eq!(
        error_kind(store.transact_on(["a"], |tx| tx.key("a").rename("b"))),
        ErrorKind::UndeclaredKey
    );
}

#[test]
fn a_nested_failure_undoes_only_its_own_changes() -> Result<()> {
    let (store, _) = store_with_clock();
    store.transact(|tx| {
        let incr = |tx: &Txn<'_>| tx.counter("n").incr(1);
        incr(tx)?;
        assert!(tx.transact(|tx| incr(tx).and(abort::<()>())).is_err());
        panic_message(|| tx.transact(|tx| incr(tx).map(|_| panic!("boom"))));
        tx.transact(incr)
    })?;
    assert_eq!(store.counter("n").get()?, 2);
    Ok(())
}

#[test]
fn a_panic_in_a_closure_leaves_nothing_half_done() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("k").set("before")?;
    let before = store.digest();
    let half = |tx: &Txn<'_>| -> Result<()> {
        tx.string("k").set("half")?;
        tx.list("l").push_back(1)?;
        tx.string("k").read(|_| panic!("boom")).map(drop)
    };
    assert_eq!(panic_message(|| store.transact(half)), "boom");
    assert_eq!(panic_message(|| store.transact_on(AllKeys, half)), "boom");
    assert_eq!(panic_message(|| store.string("k").read(|_| panic!("boom"))), "boom");
    assert_eq!(store.digest(), before);
    store.string("k").set("after")
}

#[test]
fn using_a_store_inside_its_own_closure_panics_instead_of_deadlocking() -> Result<()> {
    let (store, other) = (Store::new(), Store::new());
    store.string("k").set(1).and(other.string("k").set(1))?;
    let messages = [
        panic_message(|| store.transact(|_| store.string("k").get())),
        panic_message(|| store.string("k").read(|_| store.string("k").set(2))),
        panic_message(|| store.string("k").read(|_| other.string("k").read(|_| store.len()))),
        panic_message(|| store.transact(|tx| tx.string("k").read(|_| tx.string("k").get()))),
    ];
    assert!(messages.iter().all(|message| message.contains("inside one of its own")));
    assert_eq!(store.transact(|_| other.counter("k").incr(1))?, 2);
    Ok(())
}

#[test]
fn a_transaction_sees_one_instant() -> Result<()> {
    let (store, clock) = store_with_clock();
    (0..20).try_for_each(|id| store.string(id).set_with(0, SECOND))?;
    let alive = store.transact(|tx| {
        let now = tx.now();
        clock.advance(SECOND);
        assert_eq!(tx.now(), now);
        tx.count_existing(0..20)
    });
    assert_eq!(alive?, 20);
    Ok(())
}

#[test]
fn a_transaction_does_not_revive_what_another_call_has_seen_expire() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with(0, SECOND)?;
    let deadline = store.now() + SECOND;
    let renewed = store.transact(|tx| {
        if tx.now() < deadline {
            clock.advance(SECOND);
            let seen =
                std::thread::scope(|threads| threads.spawn(|| store.key("k").exists()).join());
            assert!(!seen.unwrap()?);
        }
        tx.key("k").expire(60 * SECOND)
    });
    assert!(!renewed?);
    Ok(())
}

#[test]
fn a_trim_that_removes_nothing_trips_a_watch_only_if_the_list_exists() -> Result<()> {
    let (store, _) = store_with_clock();
    store.list("there").push_back("a")?;
    for (key, is_unchanged) in [("there", false), ("missing", true)] {
        let watch = store.watch([key])?;
        assert_eq!(store.list(key).trim(..)?, 0);
        assert_eq!(store.transact(|tx| tx.unchanged(&watch))?, is_unchanged, "{key}");
    }
    Ok(())
}

#[test]
fn setting_the_present_deadline_again_trips_a_watch_and_keeping_it_does_not() -> Result<()> {
    let (store, _) = store_with_clock();
    let (text, hash, deadline) = (store.string("s"), store.hash("h"), store.now() + SECOND);
    text.set_with(1, deadline)?;
    hash.set_with("f", 1, deadline)?;
    let trips = |call: &dyn Fn() -> bool| {
        let watch = store.watch(["s", "h"]).unwrap();
        assert!(call());
        !store.transact(|tx| tx.unchanged(&watch)).unwrap()
    };
    assert!(trips(&|| text.expire(deadline).is_ok()));
    assert!(trips(&|| text.get_and_expire(deadline).is_ok()));
    assert!(trips(&|| hash.expire_field("f", deadline).is_ok()));
    assert!(!trips(&|| text.get_and_expire(larder::Expiry::Keep).is_ok()));
    assert!(!trips(&|| hash.key().persist().is_ok()));
    Ok(())
}

#[test]
fn a_watch_trips_on_commits_expiry_and_clear_and_on_nothing_else() -> Result<()> {
    let (store, clock) = store_with_clock();
    let trips = |change: &dyn Fn() -> bool| {
        store.string("k").set_with(1, SECOND).unwrap();
        let watch = store.watch(["k", "missing"]).unwrap();
        assert!(change());
        !store.transact(|tx| tx.unchanged(&watch)).unwrap()
    };
    assert!(trips(&|| store.string("k").set(1).is_ok()));
    assert!(trips(&|| store.key("k").persist().is_ok()));
    assert!(trips(&|| store.string("missing").set(1).and(store.key("missing").delete()).is_ok()));
    assert!(trips(&|| store.clear().is_ok()));
    assert!(trips(&|| (clock.advance(SECOND), true).1));
    assert!(!trips(&|| store.string("other").set(1).is_ok()));
    assert!(!trips(&|| store.hash("k").set("f", 1).is_err()));
    assert!(!trips(&|| store.set("missing").remove(1).is_ok()));
    assert!(!trips(&|| store.transact(|tx| tx.string("k").set(2).and(abort::<()>())).is_err()));
    let foreign = Store::new().watch(["k"])?;
    assert_eq!(error_kind(store.transact(|tx| tx.unchanged(&foreign))), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn a_key_that_a_transaction_has_found_alive_does_not_expire_within_it() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with(0, SECOND)?;
    let deadline = store.now() + SECOND;
    let seen = store.transact_on(["k"], |tx| {
        let before = tx.key("k").exists()?;
        clock.advance(2 * SECOND);
        Ok([before, tx.key("k").exists()?, tx.now() < deadline])
    });
    assert_eq!(seen?, [true; 3]);
    Ok(())
}
