//! `RateLimiter`.

mod format_1;
mod model;

use larder::{ErrorKind, Eviction, ManualClock, Result, Store, Timestamp};
use larder_patterns::{Quota, RateLimiter};
use larder_persist::Durable;
use std::time::Duration;

const MILLI: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3_600);

const ALGORITHMS: [fn(u64, Duration) -> Quota; 3] =
    [Quota::fixed_window, Quota::sliding_window, Quota::token_bucket];

fn limiter_with_clock(quota: Quota) -> (RateLimiter, Store, ManualClock) {
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).build();
    (RateLimiter::new(&store, "api", quota), store, clock)
}

/// How many of a hundred calls at once are admitted.
fn drain(limiter: &RateLimiter) -> usize {
    (0..100).filter(|_| limiter.check("ann").unwrap().is_allowed()).count()
}

#[test]
fn a_long_rest_gives_exactly_one_burst() {
    let burst = Quota::token_bucket(1, SECOND).burst(5);
    for quota in ALGORITHMS.map(|quota| quota(5, SECOND)).into_iter().chain([burst]) {
        let (limiter, _, clock) = limiter_with_clock(quota);
        assert_eq!(drain(&limiter), 5);
        clock.advance(1_000 * HOUR);
        assert_eq!(drain(&limiter), 5, "{quota:?}");
    }
}

#[test]
fn a_restart_with_the_clock_set_back_admits_the_rest_of_the_burst() -> anyhow::Result<()> {
    for quota in ALGORITHMS.map(|quota| quota(5, HOUR)) {
        let (dir, start) = (tempfile::tempdir()?, ManualClock::new().now());
        let open = |time: Timestamp| {
            let settings = Store::builder().clock(ManualClock::starting_at(time));
            Durable::builder().store(settings).open(dir.path())
        };
        let db = open(start)?;
        assert!(RateLimiter::new(db.store(), "api", quota).check_n("ann", 2)?.is_allowed());
        db.close()?;
        let db = open(start - 24 * HOUR)?;
        assert_eq!(drain(&RateLimiter::new(db.store(), "api", quota)), 3, "{quota:?}");
    }
    Ok(())
}

#[test]
fn bad_numbers_are_named_by_every_use() {
    let mut cases = vec![
        (Quota::token_bucket(1, SECOND).burst(0), "burst"),
        (Quota::token_bucket(1, HOUR).burst(1 << 40), "overflows"),
        (Quota::fixed_window(1, SECOND).burst(2), "only a token bucket"),
    ];
    for quota in ALGORITHMS {
        cases.extend([0, u64::MAX].map(|limit| (quota(limit, SECOND), "limit")));
        let periods = [Duration::ZERO, MILLI / 2, Duration::MAX];
        cases.extend(periods.map(|period| (quota(1, period), "period")));
    }
    for (quota, cause) in cases {
        let (limiter, store, _) = limiter_with_clock(quota);
        let (checked, waited) = (limiter.check(1), limiter.until_allowed(1).wait());
        for error in [checked.unwrap_err(), waited.unwrap_err(), limiter.reset(1).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(store.stats().keys, 0);
    }
}

#[test]
fn a_cost_above_the_capacity_is_an_error_and_not_an_endless_wait() {
    for quota in ALGORITHMS {
        let (limiter, ..) = limiter_with_clock(quota(5, SECOND));
        let error = limiter.check_n("ann", 6).unwrap_err();
        assert_eq!(error.to_string(), "a cost of 6 is above the quota's capacity of 5");
        let error = limiter.until_allowed_n("ann", u64::MAX).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_eq!(drain(&limiter), 5);
    }
}

#[test]
fn the_largest_quota_is_counted_exactly() -> Result<()> {
    for quota in ALGORITHMS {
        let (limiter, ..) = limiter_with_clock(quota(1 << 50, 1_024 * MILLI));
        assert_eq!(limiter.check_n("ann", (1 << 50) - 2)?.remaining(), 2);
        assert_eq!(drain(&limiter), 2);
    }
    Ok(())
}

#[test]
fn only_keys_in_their_window_are_kept() -> Result<()> {
    for quota in ALGORITHMS {
        let (limiter, store, clock) = limiter_with_clock(quota(1, 100 * MILLI));
        for key in 0..2_000 {
            clock.advance(MILLI);
            assert!(limiter.check(key)?.is_allowed());
        }
        while store.tick(SECOND).has_more() {}
        assert_eq!(store.stats().keys, 100);
        clock.advance(100 * MILLI);
        while store.tick(SECOND).has_more() {}
        assert!(limiter.check_n("ann", 0)?.is_allowed());
        assert_eq!(store.stats().keys, 0);
    }
    Ok(())
}

#[test]
fn a_busy_sliding_window_keeps_one_entry_a_millisecond() -> Result<()> {
    let (limiter, store, clock) = limiter_with_clock(Quota::sliding_window(1_000, 10 * MILLI));
    for _ in 0..500 {
        clock.advance(MILLI / 5);
        assert!(limiter.check("ann")?.is_allowed());
    }
    assert_eq!(store.namespace("larder:limiter:api:v1:s").list("ann").len()?, 10);
    Ok(())
}

#[test]
fn a_full_store_does_not_forget_a_count() -> Result<()> {
    for quota in ALGORITHMS {
        let store = Store::builder().max_keys(8).eviction(Eviction::AnyKey).build();
        let limiter = RateLimiter::new(&store, "api", quota(5, 24 * HOUR));
        assert_eq!(drain(&limiter), 5);
        (0..500).try_for_each(|key| store.string(key).set("filler"))?;
        assert_eq!(drain(&limiter), 0);
    }
    Ok(())
}

#[test]
fn a_rollback_gives_back_what_it_took() {
    for quota in ALGORITHMS {
        let (limiter, store, _) = limiter_with_clock(quota(5, SECOND));
        let bought = store.transact(|tx| {
            assert_eq!(limiter.within(tx).check_n("ann", 4)?.remaining(), 1);
            tx.counter("stock").take(1)
        });
        assert_eq!(bought.unwrap_err().kind(), ErrorKind::Insufficient);
        assert_eq!(drain(&limiter), 5);
    }
}

#[test]
fn its_keys_are_the_ids_in_a_namespace_with_the_parents_stripes() -> Result<()> {
    let (limiter, store, _) = limiter_with_clock(Quota::fixed_window(5, SECOND));
    let keys = store.namespace("larder:limiter:api:v1:f");
    let declared = larder::DeclaredKeys::new().with(&keys, ["::1"]);
    assert!(store.transact_on(declared, |tx| limiter.within(tx).check_n("::1", 2))?.is_allowed());
    assert_eq!((keys.counter("::1").get()?, keys.stripes(), store.len()), (2, store.stripes(), 0));
    Ok(())
}

#[test]
fn it_can_be_built_inside_a_transaction() -> Result<()> {
    let store = Store::new();
    let limiter = store.transact(|tx| {
        let limiter = RateLimiter::new(&store, "api", Quota::fixed_window(5, HOUR));
        limiter.within(tx).check_n("ann", 2).map(|_| limiter.clone())
    })?;
    assert_eq!(drain(&limiter), 3);
    Ok(())
}

#[test]
fn a_name_that_is_too_long_for_a_namespace_is_an_error() {
    let (store, name) = (Store::new(), "x".repeat(larder::MAX_NAMESPACE_NAME_BYTES));
    let limiter = RateLimiter::new(&store, name, Quota::fixed_window(5, HOUR));
    for checked in [limiter.check("ann"), limiter.within(&store).check("ann")] {
        assert_eq!(checked.unwrap_err().kind(), ErrorKind::TooLarge);
    }
}

#[test]
fn names_keys_and_algorithms_are_kept_apart() -> Result<()> {
    let store = Store::new();
    for quota in ALGORITHMS {
        for (name, key) in [("a", "v1:f:b"), ("a:v1:f", "b"), ("a", "v1%3Af%3Ab"), ("", "")] {
            assert!(RateLimiter::new(&store, name, quota(1, HOUR)).check(key)?.is_allowed());
        }
    }
    assert_eq!(store.stats().keys, 12);
    Ok(())
}

#[test]
fn a_lowered_limit_applies_to_what_was_used_before() -> Result<()> {
    for quota in ALGORITHMS {
        let (generous, store, clock) = limiter_with_clock(quota(10, SECOND));
        assert_eq!(drain(&generous), 10);
        let strict = RateLimiter::new(&store, "api", quota(2, SECOND));
        clock.advance(strict.check("ann")?.retry_after().unwrap());
        assert!(strict.check("ann")?.is_allowed());
    }
    Ok(())
}

#[test]
fn threads_are_admitted_exactly_up_to_the_limit() {
    for quota in ALGORITHMS {
        let (limiter, ..) = limiter_with_clock(quota(250, SECOND));
        let admitted: usize = std::thread::scope(|threads| {
            let threads = [(); 8].map(|()| threads.spawn(|| drain(&limiter)));
            threads.into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        assert_eq!(admitted, 250);
    }
}

#[tokio::test]
async fn a_wait_ends_when_the_call_fits_or_the_key_is_reset() -> Result<()> {
    use futures_util::FutureExt;
    for quota in ALGORITHMS {
        let (limiter, _, clock) = limiter_with_clock(quota(2, SECOND));
        assert!(limiter.check_n("ann", 2)?.is_allowed());
        let mut wait = limiter.until_allowed_n("ann", 2);
        assert!((&mut wait).now_or_never().is_none());
        clock.advance(SECOND - MILLI);
        assert!((&mut wait).now_or_never().is_none());
        clock.advance(MILLI);
        assert_eq!(wait.await?.remaining(), 0);

        assert_eq!(limiter.until_allowed("ann").timeout(Duration::ZERO).await?, None);
        let mut wait = limiter.until_allowed("ann").timeout(Duration::MAX);
        assert!((&mut wait).now_or_never().is_none());
        assert!(limiter.reset("ann")?);
        assert_eq!(wait.await?.unwrap().remaining(), 1);
    }
    Ok(())
}

#[test]
fn a_wait_does_not_keep_the_store_open() {
    let (limiter, store, _) = limiter_with_clock(Quota::token_bucket(1, HOUR));
    assert_eq!(drain(&limiter), 1);
    let wait = limiter.until_allowed("ann");
    let waiter = std::thread::spawn(|| wait.wait());
    drop((limiter, store));
    assert_eq!(waiter.join().unwrap().unwrap_err().kind(), ErrorKind::Closed);
}
