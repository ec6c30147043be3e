use super::{Machines, RateLimiter, go};
use crate::suite::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use futures_util::future::try_join_all;
use larder_patterns::Quota;
use larder_redis::ErrorKind;

pub(super) async fn check_all(machines: Machines<'_>, time: &Time) -> Result<()> {
    for quota in [Quota::fixed_window, Quota::sliding_window, Quota::token_bucket] {
        let limiters =
            machines.map(|machine| RateLimiter::new(machine, "api", quota(10, 10 * LONG)));
        let calls = try_join_all((0..30).map(|call| go(limiters[call % 2].check("ann")))).await?;
        assert_eq!(calls.iter().filter(|call| call.is_allowed()).count(), 10);

        let [limiter, _] = &limiters;
        assert_eq!(go(limiter.check_n("bo", 7)).await?.remaining(), 3);
        let refusal = go(limiter.check_n("bo", 4)).await?;
        assert!(refusal.retry_after().is_some_and(|pause| (LONG / 2..=10 * LONG).contains(&pause)));
        assert!(go(limiter.check_n("bo", 3)).await?.is_allowed(), "a refusal uses up nothing");
        assert_eq!(kind(go(limiter.check_n("bo", 11)).await), ErrorKind::InvalidArgument);
        assert!(time.during(limiter.until_allowed("bo").timeout(BRIEF / 5)).await?.is_none());
        assert!(go(limiter.reset("bo")).await?);
        assert_eq!(go(limiter.check_n("bo", 0)).await?.remaining(), 10);

        let brief = RateLimiter::new(machines[0], "brief", quota(1, BRIEF / 5));
        for _ in 0..3 {
            assert!(time.during(brief.until_allowed("ann")).await?.is_allowed());
        }
        let closed = RateLimiter::new(machines[0], "closed", quota(0, LONG));
        assert_eq!(kind(go(closed.check("ann")).await), ErrorKind::InvalidArgument);
    }
    Ok(())
}
