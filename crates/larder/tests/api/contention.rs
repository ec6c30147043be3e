//! What a slow reader may hold up.

use crate::support::SECOND;
use larder::{Maintenance, ManualClock, Result, Store};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(20);

#[test]
fn a_call_on_the_whole_store_holds_no_stripe_while_it_waits_for_another() {
    let calls: [fn(&Store); 6] = [
        |store| _ = store.len(),
        |store| _ = store.stats(),
        |store| _ = store.random_key(),
        |store| _ = store.fork(),
        |store| _ = store.digest(),
        |store| store.clear().unwrap(),
    ];
    for (number, call) in calls.into_iter().enumerate() {
        let store = &Store::builder().seed(1).build();
        let ((started, has_started), (done, is_done)) = (mpsc::channel(), mpsc::channel());
        let went_on = thread::scope(|threads| {
            // With this seed, none of these shares the stripe of "slow".
            let write = move || (0..5_000).try_for_each(|round| store.string(round % 8).set(0));
            store.transact_on(["slow"], |_| {
                threads.spawn(move || started.send(()).map(|()| call(store)));
                has_started.recv().unwrap();
                threads.spawn(move || done.send(write()));
                Ok(is_done.recv_timeout(PATIENCE).is_ok())
            })
        });
        assert!(went_on.unwrap(), "call {number}");
    }
}

#[test]
fn overlapping_readers_do_not_starve_upkeep() -> Result<()> {
    let clock = ManualClock::new();
    let store = Store::builder().stripes(1).clock(clock.clone());
    let store = store.maintenance(Maintenance::Manual).build();
    store.set("read").add(0)?;
    (0..300).try_for_each(|key| store.string(key).set_with(0, SECOND))?;
    let (entries, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    // Each stays until the other has come in again, unless that one is kept out.
    let overlap = || {
        let (mine, start) = (entries.fetch_add(1, SeqCst) + 1, Instant::now());
        while entries.load(SeqCst) == mine && start.elapsed() < SECOND / 50 {
            thread::yield_now();
        }
    };
    let left = thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                while !is_over.load(SeqCst) {
                    store.set("read").read(|_| overlap()).unwrap();
                }
            });
        }
        while entries.load(SeqCst) < 2 {
            thread::yield_now();
        }
        clock.advance(SECOND);
        let start = Instant::now();
        while store.tick(Duration::ZERO).has_more() && start.elapsed() < PATIENCE {}
        let left = store.len();
        is_over.store(true, SeqCst);
        left
    });
    assert_eq!(left, 1);
    Ok(())
}
