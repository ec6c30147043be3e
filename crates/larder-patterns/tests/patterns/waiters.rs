//! Many waiters on one pattern, and waiters that are set aside.

use crate::support::{HOUR, SECOND, store_with_clock};
use futures_util::stream::{FuturesUnordered, StreamExt};
use futures_util::{FutureExt, future};
use larder::{ErrorKind, ManualClock, Result, Store, Wait};
use larder_patterns::{Lock, LockBuilder, Once, Queue, Quota, RateLimiter};
use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;

/// Futures that are polled whenever they have been woken, as on a runtime.
struct Crowd<'a, T> {
    futures: FuturesUnordered<Pin<Box<dyn Future<Output = T> + 'a>>>,
    polls: Rc<Cell<usize>>,
}

impl<'a, T> Crowd<'a, T> {
    fn of(futures: impl IntoIterator<Item: Future<Output = T> + 'a>) -> Self {
        let polls = Rc::new(Cell::new(0));
        let counted = futures.into_iter().map(|future| {
            let (polls, mut future) = (polls.clone(), Box::pin(future));
            let counted = future::poll_fn(move |context| {
                polls.set(polls.get() + 1);
                future.as_mut().poll(context)
            });
            counted.boxed_local()
        });
        let mut crowd = Self { futures: counted.collect(), polls };
        assert!(crowd.run().is_empty());
        crowd
    }

    /// Polls until nothing is woken, and returns what has finished.
    fn run(&mut self) -> Vec<T> {
        let mut finished = Vec::new();
        loop {
            let polls = self.polls.get();
            finished.extend(self.futures.next().now_or_never().flatten());
            if self.polls.get() == polls {
                return finished;
            }
        }
    }

    #[track_caller]
    fn one(&mut self) -> T {
        let mut finished = self.run();
        assert_eq!(finished.len(), 1);
        finished.remove(0)
    }
}

/// Checks that ten times the waiters cost about ten times the polls.
#[track_caller]
fn assert_linear(polls: impl Fn(&Store, &ManualClock, usize) -> Result<usize>) {
    let [few, many] = [10, 100].map(|waiters| {
        let (store, clock) = store_with_clock();
        polls(&store, &clock, waiters).unwrap()
    });
    assert!(many < 13 * few, "{few} polls, and then {many}");
}

fn set_aside<T>(mut wait: Wait<T>) -> Wait<T> {
    assert!((&mut wait).now_or_never().is_none());
    wait
}

#[test]
fn a_release_does_not_wake_all_the_waiters_of_a_lock() {
    let kinds: [fn(LockBuilder, usize) -> LockBuilder; 6] = [
        |lock, _| lock,
        |lock, _| lock.fair(),
        |lock, waiter| lock.owner(waiter),
        |lock, waiter| lock.fair().owner(waiter),
        |lock, _| lock.permits(1),
        |lock, _| lock.permits(1).owner("one for all"),
    ];
    for kind in kinds {
        assert_linear(|store, _, waiters| {
            let lock = |waiter| kind(Lock::builder(store, "job"), waiter).build();
            let mut lease = lock(waiters).try_acquire()?;
            let mut crowd = Crowd::of((0..waiters).map(|waiter| lock(waiter).acquire()));
            for _ in 0..waiters {
                assert!(lease.release()?);
                lease = crowd.one()?;
            }
            Ok(crowd.polls.get())
        });
    }
}

#[test]
fn a_release_does_not_wake_all_the_readers_that_watch_their_leases() {
    assert_linear(|store, _, readers| {
        let lock = Lock::builder(store, "job").shared().build();
        let leases = (0..readers).map(|_| lock.try_acquire()).collect::<Result<Vec<_>>>()?;
        let mut crowd = Crowd::of(leases.iter().map(|lease| lease.lost()));
        for lease in leases.into_iter().rev() {
            assert!(lease.release()?);
            crowd.one()?;
        }
        Ok(crowd.polls.get())
    });
}

#[test]
fn each_reader_hears_when_its_lease_runs_out_or_the_lock_is_deleted() -> Result<()> {
    let (store, clock) = store_with_clock();
    let reader = |lease| Lock::builder(&store, "job").shared().renew(false).lease(lease).build();
    let leases = [HOUR, SECOND, HOUR].map(|lease| reader(lease).try_acquire().unwrap());
    let mut crowd =
        Crowd::of(leases.iter().zip(0..).map(|(lease, n)| lease.lost().map(move |()| n)));
    clock.advance(SECOND / 2);
    leases[1].renew()?;
    clock.advance(SECOND / 2);
    assert!(crowd.run().is_empty());
    clock.advance(SECOND / 2);
    assert_eq!(crowd.one()?, 1);
    store.key("larder:lock:job:v1").delete()?;
    assert_eq!(crowd.run(), [Ok(0), Ok(2)]);
    Ok(())
}

#[test]
fn a_waiter_is_woken_wherever_it_stands_when_its_owner_gets_the_lock() -> Result<()> {
    let (store, _) = store_with_clock();
    let lock = |owner| Lock::builder(&store, "job").fair().owner(owner).build();
    let lease = lock("cy").try_acquire()?;
    let owners = ["ann", "bo", "ann", "di"];
    let mut crowd =
        Crowd::of(owners.map(|owner| lock(owner).acquire().map(move |lease| (owner, lease))));
    drop(lease);
    let admitted = crowd.run().into_iter().collect::<Result<Vec<_>>>()?;
    assert_eq!(Vec::from_iter(admitted.iter().map(|(owner, _)| *owner)), ["ann", "ann"]);
    Ok(())
}

#[test]
fn a_limiter_wakes_its_waiters_one_by_one_in_order() {
    assert_linear(|store, clock, waiters| {
        let limiter = RateLimiter::new(store, "api", Quota::token_bucket(1, SECOND));
        assert!(limiter.check("ann")?.is_allowed());
        let mut crowd =
            Crowd::of((0..waiters).map(|n| limiter.until_allowed("ann").map(move |_| n)));
        for waiter in 0..waiters {
            clock.advance(SECOND);
            assert_eq!(crowd.one()?, waiter);
        }
        Ok(crowd.polls.get())
    });
}

#[test]
fn cheap_waits_do_not_starve_a_dear_one() -> Result<()> {
    let (store, clock) = store_with_clock();
    let limiter = RateLimiter::new(&store, "api", Quota::token_bucket(3, 3 * SECOND));
    assert!(limiter.check_n("ann", 3)?.is_allowed());
    let mut crowd =
        Crowd::of([3, 1, 1].map(|cost| limiter.until_allowed_n("ann", cost).map(move |_| cost)));
    let served = [(); 5].map(|()| (clock.advance(SECOND), crowd.run()).1);
    assert_eq!(served, [vec![], vec![], vec![Ok(3)], vec![Ok(1)], vec![Ok(1)]]);
    Ok(())
}

#[test]
fn a_job_does_not_wake_all_the_workers() {
    assert_linear(|store, _, workers| {
        let queue = Queue::builder(store, "mail").build();
        let mut crowd = Crowd::of((0..workers).map(|n| queue.claim().map(move |job| (n, job))));
        for worker in 0..workers {
            queue.push("welcome")?;
            let (served, job) = crowd.one()?;
            assert_eq!(served, worker);
            queue.complete(&job)?;
        }
        Ok(crowd.polls.get())
    });
}

#[test]
fn a_failure_does_not_wake_all_the_repeats() {
    assert_linear(|store, _, repeats| {
        let (once, gate) = (Once::builder(store, "pay").build(), store.list("gate"));
        let fail = || async { gate.next_front().await.and(crate::support::failure::<u8>()) };
        let mut crowd = Crowd::of((0..repeats).map(|_| once.run_async("order", fail())));
        for _ in 0..repeats {
            gate.push_back("go")?;
            assert!(crowd.one().is_err());
        }
        Ok(crowd.polls.get())
    });
}

#[test]
fn a_run_that_is_cancelled_inside_a_transaction_hands_its_key_on() -> Result<()> {
    let (store, clock) = store_with_clock();
    let once = Once::builder(&store, "pay").build();
    let stuck = Crowd::of([once.run_async("order", future::pending::<Result<u8>>())]);
    let mut repeat = Crowd::of([once.run_async("order", future::ready(Result::<u8>::Ok(7)))]);
    store.transact_on(larder::AllKeys, |_| (drop(stuck), Ok(())).1)?;
    clock.advance(std::time::Duration::ZERO);
    assert_eq!(repeat.one()?.into_value(), 7);
    Ok(())
}

#[test]
fn an_acquire_that_is_set_aside_keeps_no_one_out() -> Result<()> {
    let (store, clock) = store_with_clock();
    for builder in [Lock::builder(&store, "plain"), Lock::builder(&store, "fair").fair()] {
        let lock = builder.build();
        let lease = lock.try_acquire()?;
        let mut idle = set_aside(lock.acquire());
        let mut next = set_aside(lock.acquire());
        drop(lease);
        let lease = futures_executor::block_on(&mut next)?;

        let mut last = set_aside(lock.acquire());
        assert!((&mut idle).now_or_never().is_none());
        drop(lease);
        drop(idle.now_or_never().expect("it has its old place")?);
        clock.advance(SECOND);
        assert!(lock.try_acquire()?.release()?);
        assert!((&mut last).now_or_never().is_some());
    }
    Ok(())
}

#[test]
fn a_fair_acquire_that_is_polled_again_cannot_be_passed() -> Result<()> {
    let (store, clock) = store_with_clock();
    let lock = Lock::builder(&store, "job").fair().build();
    let lease = lock.try_acquire()?;
    let mut waiter = set_aside(lock.acquire());
    lease.renew()?;
    clock.advance(SECOND);
    assert_eq!(store.zset("larder:lock:job:v1").len()?, 1);
    assert!((&mut waiter).now_or_never().is_none());
    drop(lease);
    assert_eq!(lock.try_acquire().unwrap_err().kind(), ErrorKind::Busy);
    Ok(())
}

#[test]
fn a_reading_thread_passes_a_fair_writer_that_is_set_aside() -> Result<()> {
    let (store, _) = store_with_clock();
    let builder = Lock::builder(&store, "job").fair();
    let lease = builder.clone().build().try_acquire()?;
    let _idle = set_aside(builder.clone().build().acquire());
    drop(lease);
    assert!(builder.shared().build().acquire().wait()?.is_held());
    Ok(())
}

#[test]
fn a_limiter_and_a_queue_serve_those_behind_a_wait_that_is_set_aside() -> Result<()> {
    let (store, clock) = store_with_clock();
    let limiter = RateLimiter::new(&store, "api", Quota::fixed_window(1, SECOND));
    let queue = Queue::builder(&store, "mail").build();
    assert!(limiter.check("ann")?.is_allowed());
    let _idle = (set_aside(limiter.until_allowed("ann")), set_aside(queue.claim()));
    let (allowed, claim) = (set_aside(limiter.until_allowed("ann")), set_aside(queue.claim()));
    queue.push_after("welcome", SECOND)?;
    clock.advance(SECOND);
    clock.advance(SECOND);
    assert!(allowed.now_or_never().is_some() && claim.now_or_never().is_some());
    Ok(())
}

#[test]
fn a_thread_passes_a_sleeping_task_though_no_one_ticks() -> Result<()> {
    let store = Store::builder().maintenance(larder::Maintenance::Manual).build();
    let limiter = RateLimiter::new(&store, "api", Quota::token_bucket(1, SECOND / 20));
    let _idle = std::iter::repeat_with(|| limiter.until_allowed("ann"))
        .find_map(|mut wait| (&mut wait).now_or_never().is_none().then_some(wait));
    assert!(limiter.until_allowed("ann").wait()?.is_allowed());
    Ok(())
}
