use super::{Job, SECOND, explore, key_of_each_stripe, store_with_clock};
use crate::{Blob, End, ErrorKind, Result, StreamStart, Wait};
use shuttle::future::block_on;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

fn poll<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls `wait` twice, so that it can be woken in between, and drops it.
fn abandon<T>(mut wait: Wait<T>) -> Result<Option<T>> {
    for _ in 0..2 {
        if let Poll::Ready(result) = poll(&mut wait) {
            return result.map(Some);
        }
    }
    Ok(None)
}

fn sorted(items: impl IntoIterator<Item = Blob>) -> Vec<Blob> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

#[test]
fn threads_and_tasks_in_line_on_several_keys_each_get_one_item() {
    explore(|| {
        let (store, _) = store_with_clock();
        let [a, b] = key_of_each_stripe(&store).map(|key| store.list(key));
        let (thread, task) = (a.next_front(), a.next_back());
        let either = b.next_front_or([a.key.name()], 1).map(|(_, mut items)| items.remove(0));
        let jobs = [
            Job::start(|| thread.wait()),
            Job::start(|| block_on(task)),
            Job::start(|| either.wait()),
        ];
        a.push_back_many([1, 2])?;
        a.push_back(3)?;
        let items = jobs.into_iter().map(Job::join).collect::<Result<Vec<_>>>()?;
        assert_eq!(sorted(items), ["1", "2", "3"]);
        Ok(())
    });
}

#[test]
fn a_wait_that_is_dropped_or_times_out_takes_its_item_or_passes_it_on() {
    explore(|| {
        let (store, clock) = store_with_clock();
        let [mut dropped, timed, mut patient] = [(); 3].map(|()| store.list("q").next_front());
        let mut timed = timed.timeout(SECOND);
        // In this order, only those who quit can wake `patient`.
        assert!(poll(&mut dropped).is_pending() && poll(&mut timed).is_pending());
        assert!(poll(&mut patient).is_pending());
        let quitters = [Job::start(|| abandon(dropped)), Job::start(|| timed.wait())];
        let patient = Job::start(|| patient.wait());
        let time = shuttle::thread::spawn(move || clock.advance(SECOND));
        store.list("q").push_back("x")?;
        // Only an item that a quitter took is replaced, so a lost wake-up leaves `patient` asleep.
        for quitter in quitters {
            let taken = quitter.join()?;
            taken.map(|item| store.list("q").push_back(item)).transpose()?;
        }
        assert_eq!(patient.join()?, "x");
        assert!(store.is_empty());
        time.join().unwrap();
        Ok(())
    });
}

#[test]
fn a_wait_that_is_skipped_while_it_resumes_loses_no_wake_up() {
    explore(|| {
        let (store, clock) = store_with_clock();
        let [mut idle, mut late] = [(); 2].map(|()| store.list("q").next_front());
        assert!(poll(&mut idle).is_pending() && poll(&mut late).is_pending());
        store.list("q").push_back(1)?;
        let next = store.list("q").next_front();
        let jobs = [Job::start(|| block_on(late)), Job::start(|| next.wait())];
        clock.advance(SECOND);
        store.list("q").push_back(2)?;
        assert_eq!(
            sorted(jobs.into_iter().map(Job::join).collect::<Result<Vec<_>>>()?),
            ["1", "2"]
        );
        drop(idle);
        store.check_invariants();
        Ok(())
    });
}

#[test]
fn consumers_in_line_each_get_one_entry() {
    explore(|| {
        let (store, _) = store_with_clock();
        let group = store.stream("s").group("g");
        group.create(StreamStart::End)?;
        let [a, b, c] = ["a", "b", "c"].map(|name| group.next(name, 1));
        let jobs = [Job::start(|| a.wait()), Job::start(|| block_on(b)), Job::start(|| c.wait())];
        (0..3).try_for_each(|item| store.stream("s").add([("item", item)]).map(drop))?;
        jobs.into_iter().try_for_each(|job| job.join().map(drop))?;
        assert_eq!(group.pending_summary()?.consumers.len(), 3);
        Ok(())
    });
}

#[test]
fn an_item_is_handed_along_a_chain_of_waits() {
    explore(|| {
        let (store, _) = store_with_clock();
        let [low, high] = key_of_each_stripe(&store);
        let mover = store.list(high).next_move_to(low, End::Front, End::Back);
        let last = store.wait_for(move |tx| tx.list(low).pop_front());
        let jobs = [Job::start(|| mover.wait()), Job::start(|| block_on(last))];
        store.transact(|tx| tx.list(high).push_back("x"))?;
        assert_eq!(jobs.map(Job::join), [Ok("x".into()), Ok("x".into())]);
        Ok(())
    });
}

#[test]
fn a_condition_hears_of_each_key_that_it_read_in_whatever_order() {
    explore(|| {
        let (store, _) = store_with_clock();
        let [low, high] = key_of_each_stripe(&store);
        let both = store.wait_for(move |tx| {
            tx.counter("runs").incr(1)?;
            Ok((tx.key(high).exists()? && tx.key(low).exists()?).then_some(()))
        });
        let any_three = store.wait_for(|tx| Ok((tx.len()? == 3).then_some(())));
        let jobs = [
            Job::start(|| both.wait()),
            Job::start(|| any_three.wait()),
            Job::on(&store, move |store| store.string(low).set(0)),
        ];
        store.string(high).set(0)?;
        jobs.into_iter().try_for_each(Job::join)?;
        assert_eq!(store.counter("runs").get()?, 1);
        Ok(())
    });
}

#[test]
fn a_lease_goes_to_each_waiter_in_turn_whether_it_expires_or_is_released() {
    explore(|| {
        let (store, clock) = store_with_clock();
        store.string("lease").set_with("lost", SECOND)?;
        let holders = [(); 2].map(|()| {
            Job::on(&store, |store| {
                let lease = store.wait_for(|tx| {
                    let is_free = !tx.key("lease").exists()?;
                    is_free.then(|| tx.string("lease").set("mine")).transpose()
                });
                lease.wait()?;
                store.key("lease").delete()
            })
        });
        clock.advance(SECOND);
        assert_eq!(holders.map(Job::join), [Ok(true), Ok(true)]);
        Ok(())
    });
}

#[test]
fn every_kind_of_wait_ends_when_the_store_closes() {
    explore(|| {
        let (store, _) = store_with_clock();
        let chat = store.subscribe("chat");
        let (pop, never) = (store.list("q").next_front(), store.wait_for(|_| Ok(None)));
        let (timed, message) = (store.list("q").next_front().timeout(SECOND), chat.recv());
        let timed_message = chat.recv().timeout(SECOND);
        let jobs = [
            Job::start(|| pop.wait().map(drop)),
            Job::start(|| block_on(never)),
            Job::start(|| timed.wait().map(drop)),
            Job::start(|| message.wait().map(drop)),
            Job::start(|| timed_message.wait().map(drop)),
        ];
        drop(store);
        assert_eq!(jobs.map(|job| job.join().unwrap_err().kind()), [ErrorKind::Closed; 5]);
        Ok(())
    });
}
