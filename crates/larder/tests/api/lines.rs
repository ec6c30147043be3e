//! Waits in line: their order, those that are set aside, and what they cost.

use crate::support::{SECOND, abort, store_with_clock};
use crate::waits::{Task, unticked_store};
use futures_executor::block_on;
use larder::{ErrorKind, FetchOptions, Result, Store, StreamStart, Wait, WaitActivity};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

const ENTRY: [(&str, &str); 1] = [("item", "tea")];

/// Polls those that have been woken until none is, and returns what finished and how many polls it took.
fn run<T>(tasks: &mut Vec<Task<Wait<T>>>) -> (Vec<T>, usize) {
    let (mut finished, mut polls) = (Vec::new(), 0);
    while tasks.iter().any(Task::is_woken) {
        tasks.retain_mut(|task| {
            polls += usize::from(task.is_woken());
            let Some(Poll::Ready(done)) = task.is_woken().then(|| task.poll()) else { return true };
            finished.push(done.unwrap());
            false
        });
    }
    (finished, polls)
}

#[test]
fn a_wait_that_is_not_polled_holds_up_no_thread_or_task() -> Result<()> {
    let stores = [Store::new(), unticked_store(), store_with_clock().0];
    for (store, items) in stores.iter().flat_map(|store| [(store, 1), (store, 1_000)]) {
        let jobs = store.list(items);
        let _idle = Task::pending(jobs.next_front());
        jobs.push_back_many(0..items)?;
        assert_eq!(jobs.next_front().wait()?, "0");
    }
    for store in [&stores[0], &stores[2]] {
        let _idle = Task::pending(store.list("jobs").next_front());
        let mut asleep = store.list("jobs").next_front();
        assert!(Pin::new(&mut asleep).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        store.list("jobs").push_back("x")?;
        assert_eq!(block_on(asleep)?, "x");
    }
    Ok(())
}

#[test]
fn ticks_pass_over_a_wait_that_is_not_polled() -> Result<()> {
    let store = unticked_store();
    let [_idle, next] = [(); 2].map(|()| Task::pending(store.list("jobs").next_front()));
    store.list("jobs").push_back("x")?;
    while !next.is_woken() {
        store.tick(SECOND);
        std::thread::yield_now();
    }
    assert_eq!(next.finish()?, "x");
    Ok(())
}

#[test]
fn a_wait_keeps_its_place_for_100_ms_and_has_it_again_when_it_is_polled() -> Result<()> {
    let (store, clock) = store_with_clock();
    let jobs = store.list("jobs");
    let [mut idle, second, mut third] = [(); 3].map(|()| Task::pending(jobs.next_front()));
    jobs.push_back(1)?;
    clock.advance(99 * SECOND / 1_000);
    assert!(!second.is_woken() && third.poll().is_pending());
    clock.advance(SECOND / 1_000);
    assert_eq!(second.finish()?, "1");
    assert!(idle.poll().is_pending());
    jobs.push_back(2)?;
    assert!(third.poll().is_pending());
    assert_eq!(idle.finish()?, "2");
    Ok(())
}

#[test]
fn a_thousand_waits_that_are_set_aside_are_passed_in_a_few_rounds() -> Result<()> {
    let (store, clock) = store_with_clock();
    let _idle = Vec::from_iter((0..1_000).map(|_| Task::pending(store.list("q").next_front())));
    let mut live = Task::pending(store.list("q").next_front());
    store.list("q").push_back("x")?;
    let rounds = (1..=5).find(|_| {
        clock.advance(SECOND / 10);
        live.poll().is_ready()
    });
    assert!(rounds.is_some());
    Ok(())
}

#[test]
fn waits_that_are_polled_are_served_in_order_among_those_set_aside() -> Result<()> {
    for seed in 0..40 {
        let (rng, (store, clock)) = (&mut fastrand::Rng::with_seed(seed), store_with_clock());
        let (mut live, mut idle) = (Vec::new(), Vec::new());
        // The model: the numbers of the waits that are polled, in order, and how many items wait.
        let (mut line, mut items) = (std::collections::VecDeque::new(), 0);
        for number in 0..40 {
            let wait = store.list("q").next_front().map(move |_| number);
            match rng.u8(..6) {
                0 | 1 if items == 0 => {
                    live.push(Task::pending(wait));
                    line.push_back(number);
                }
                2 if items == 0 => idle.push(Task::pending(wait)),
                3 => drop(idle.pop()),
                _ => {
                    store.list("q").push_back("x")?;
                    items += 1;
                }
            }
            let mut served = Vec::new();
            for _ in 0..=idle.len() + 1 {
                // Twice at most, since the last in line keeps yielding while the clock stands.
                for _ in 0..2 {
                    live.retain_mut(|task| match task.is_woken().then(|| task.poll()) {
                        Some(Poll::Ready(number)) => (served.push(number.unwrap()), false).1,
                        _ => true,
                    });
                }
                store.check_invariants();
                clock.advance(SECOND);
            }
            let expected = Vec::from_iter(line.drain(..items.min(line.len())));
            items -= expected.len();
            assert_eq!(served, expected, "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn a_loop_of_waits_that_finish_at_once_yields() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for lists in [1, 2] {
        let store = Store::new();
        let [a, b] = [0, lists - 1].map(|key| store.list(key));
        (0..lists).try_for_each(|key| store.list(key).push_back_many(0..1_000).map(drop))?;
        runtime.block_on(async {
            let (other, mut pops) = (tokio::spawn(async {}), 0);
            while !other.is_finished() {
                if lists == 1 {
                    a.next_front().await.unwrap();
                } else {
                    tokio::select! { _ = a.next_front() => {}, _ = b.next_front() => {} }
                }
                pops += 1;
                assert!(pops < 500, "the other task is starved");
            }
        });
    }
    Ok(())
}

#[test]
fn polling_once_without_a_task_always_gets_what_is_there() -> Result<()> {
    let store = Store::new();
    store.list("q").push_back_many(0..500)?;
    for _ in 0..500 {
        let mut next = store.list("q").next_front();
        assert!(Pin::new(&mut next).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
    Ok(())
}

#[test]
fn waiting_consumers_of_a_group_take_turns() -> Result<()> {
    let store = unticked_store();
    let group = store.stream("orders").group("billing");
    group.create(StreamStart::End)?;
    let wait = |name| Task::pending(group.next(name, 1).map(move |_| name));
    let (mut waiting, mut order) = (Vec::from(["a", "b", "c"].map(wait)), String::new());
    for _ in 0..6 {
        store.stream("orders").add(ENTRY)?;
        let (served, _) = run(&mut waiting);
        order.extend(served.clone());
        // The newest is polled first, so that only the line can put it last.
        waiting.splice(..0, served.into_iter().map(wait));
    }
    assert_eq!(order, "abcabc");

    store.stream("orders").add(ENTRY)?;
    let _newcomer = wait("d");
    assert_eq!(run(&mut waiting).0, ["a"]);
    Ok(())
}

#[test]
fn an_entry_does_not_wake_all_the_consumers_of_a_group() {
    for options in [FetchOptions::new(), FetchOptions::new().claim_idle(1_000 * SECOND)] {
        let [few, many] = [10, 100].map(|consumers| {
            let (store, _) = store_with_clock();
            let group = store.stream("s").group("g");
            group.create(StreamStart::End).unwrap();
            let wait = |name| Task::pending(group.next_with(name, 1, options));
            let mut waiting = Vec::from_iter((0..consumers).map(wait));
            let polls = (0..consumers).map(|_| {
                let id = store.stream("s").add(ENTRY).unwrap();
                let (served, polls) = run(&mut waiting);
                assert!(served.len() == 1 && group.ack(id).unwrap());
                polls
            });
            polls.sum::<usize>()
        });
        assert!(many < 13 * few, "{few} polls, and then {many}");
    }
}

#[test]
fn a_consumer_behind_others_still_claims_and_hears_that_its_group_has_gone() -> Result<()> {
    let (store, clock) = store_with_clock();
    let group = store.stream("s").group("g");
    group.create(StreamStart::End)?;
    let id = store.stream("s").add(ENTRY)?;
    group.fetch("ann", 1)?;
    let plain = ["bo", "cy"].map(|name| Task::pending(group.next(name, 1)));
    let claiming = Task::pending(group.next_with("di", 1, FetchOptions::new().claim_idle(SECOND)));
    clock.advance(SECOND);
    assert_eq!(claiming.finish()?[0].entry.id, id);
    group.delete()?;
    assert_eq!(plain.map(|task| task.finish().unwrap_err().kind()), [ErrorKind::NotFound; 2]);
    Ok(())
}

#[test]
fn a_line_is_in_order_of_rank_and_a_notice_reaches_any_place_in_it() -> Result<()> {
    let store = unticked_store();
    let mut waiting = Vec::from([3, 1, 2].map(|rank| {
        Task::pending(store.wait_for(move |tx| {
            tx.key(("bell", rank)).exists()?;
            Ok((tx.join_line_ranked("door", rank) && tx.key("open").exists()?).then_some(rank))
        }))
    }));
    let ring = |tx: &larder::Txn<'_>| tx.notify(("bell", 2));
    assert!(store.transact(|tx| (ring(tx), abort::<()>()).1).is_err());
    assert_eq!(run(&mut waiting).1, 0);
    store.transact(|tx| (ring(tx), Ok(())).1)?;
    assert!(waiting[2].is_woken() && run(&mut waiting).1 == 1);
    store.string("open").set("yes")?;
    assert_eq!(run(&mut waiting).0, [1, 2, 3]);
    Ok(())
}

#[test]
fn a_listener_hears_that_its_wait_is_set_aside_and_resumed() -> Result<()> {
    let ((store, clock), heard) = (store_with_clock(), Arc::new(Mutex::new(Vec::new())));
    let log = heard.clone();
    let wait =
        store.list("q").next_front().on_activity(move |_, news| log.lock().unwrap().push(news));
    let task = Task::pending(wait);
    store.list("q").push_back("x")?;
    clock.advance(SECOND);
    assert_eq!(*heard.lock().unwrap(), [WaitActivity::SetAside]);
    assert_eq!(task.finish()?, "x");
    assert_eq!(*heard.lock().unwrap(), [WaitActivity::SetAside, WaitActivity::Resumed]);
    Ok(())
}

#[test]
fn those_behind_in_line_end_when_the_store_goes() {
    let store = Store::new();
    let tasks = [(); 3].map(|()| Task::pending(store.list("q").next_front()));
    drop(store);
    assert_eq!(tasks.map(|task| task.finish().unwrap_err().kind()), [ErrorKind::Closed; 3]);
}
