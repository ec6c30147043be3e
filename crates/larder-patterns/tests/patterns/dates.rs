//! Leases, windows and lifetimes keep their lengths when the system's date is set.

use crate::support::{DAY, HOUR, SECOND, store_with_clock};
use larder::{Result, Timestamp};
use larder_patterns::{Cache, JobOptions, Lock, Queue, Quota, RateLimiter, Sessions};

#[test]
fn a_step_in_either_direction_ends_nothing_and_prolongs_nothing() -> Result<()> {
    for step in [|now| now + 365 * DAY, |_| Timestamp::EPOCH] as [fn(Timestamp) -> Timestamp; 2] {
        let (store, clock) = store_with_clock();
        let lock = Lock::builder(&store, "order").lease(HOUR).renew(false).build();
        let sessions = Sessions::builder(&store, "web").idle(2 * HOUR).lifetime(HOUR).build();
        let cache: Cache<u8, u8> = Cache::builder(&store, "rows").ttl(HOUR).build();
        let queue = Queue::builder(&store, "mail").lease(HOUR).build();
        let quotas = [Quota::sliding_window, Quota::fixed_window].map(|quota| quota(1, HOUR));
        let limiters = [0, 1].map(|nth| RateLimiter::new(&store, nth, quotas[nth]));

        let _lease = lock.try_acquire()?;
        let session = sessions.create([("user", "ann")])?;
        cache.insert(&1, 1)?;
        queue.push("welcome")?;
        let _job = queue.claim().wait()?;
        limiters.iter().try_for_each(|limiter| limiter.check("ann").map(drop))?;
        let have_ended = || -> Result<_> {
            Ok([
                lock.try_acquire().is_ok(),
                sessions.open(session.id().to_string())?.is_none(),
                cache.get(&1)?.is_none(),
                queue.try_claim()?.is_some(),
                limiters[0].check("ann")?.is_allowed(),
                limiters[1].check("ann")?.is_allowed(),
            ])
        };
        clock.set_wall(step(store.now()));
        clock.advance(HOUR / 2);
        assert_eq!(have_ended()?, [false; 6]);
        clock.advance(HOUR / 2 + SECOND);
        assert_eq!(have_ended()?, [true; 6]);
    }
    Ok(())
}

#[test]
fn a_job_for_a_date_stays_with_it_and_a_delayed_one_keeps_its_delay() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (queue, today) = (Queue::builder(&store, "mail").build(), store.now());
    clock.set_wall(Timestamp::EPOCH);
    queue.push_with("dated", JobOptions::new().at(today + DAY))?;
    queue.push_after("delayed", HOUR)?;
    clock.set_wall(today);
    let mut claim = Box::pin(queue.claim());
    let mut poll = || futures_util::FutureExt::now_or_never(&mut claim);
    assert!(poll().is_none());
    clock.set_wall(today + DAY);
    queue.complete(&poll().unwrap().inspect(|job| assert_eq!(job.payload(), "dated"))?)?;
    assert!(queue.try_claim()?.is_none());
    clock.advance(HOUR);
    assert_eq!(queue.try_claim()?.unwrap().payload(), "delayed");
    Ok(())
}
