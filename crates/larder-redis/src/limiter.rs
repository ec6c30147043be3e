//! Rate limits that machines share.

use crate::timer::Timer;
use crate::{Command, Error, ErrorKind, Remote, Result, Script, Wait, naming};
use larder::{Blob, ToBytes};
use larder_patterns::backend::{Algorithm, Bucket, Window};
use larder_patterns::namespace::Namespace;
use larder_patterns::{Decision, Quota};
use std::time::Duration;

// Each takes the cost and then its quota, and answers with the numbers of a `Decision`.
static FIXED_WINDOW: Script = script!("limiter/fixed_window", "whole", "memory");
static SLIDING_WINDOW: Script =
    script!("limiter/sliding_window", "whole", "clock", "memory", "migration");
static TOKEN_BUCKET: Script = script!("limiter/token_bucket", "whole", "clock", "memory");

/// A [`larder_patterns::RateLimiter`] that all machines share, on the server's clock.
///
/// # Examples
/// ```
/// use larder_patterns::Quota;
/// use larder_redis::{RateLimiter, Remote};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// let remote = Remote::in_process(&larder::Store::new());
/// let logins = RateLimiter::new(&remote, "login", Quota::fixed_window(1, Duration::from_secs(60)));
/// assert!(logins.check("ann").await?.is_allowed());
/// assert!(logins.check("ann").await?.retry_after().is_some());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct RateLimiter {
    remote: Remote,
    namespace: Namespace,
    algorithm: larder::Result<Algorithm>,
}

impl RateLimiter {
    /// The limiter called `name`. If `quota` is out of range, every use says so.
    pub fn new(remote: &Remote, name: impl ToBytes, quota: Quota) -> Self {
        // A step uses one key, so the keys may spread over a cluster.
        let namespace = naming::spread(remote, "rate", name);
        Self { remote: remote.clone(), namespace, algorithm: quota.algorithm() }
    }

    /// Admits or refuses a call that costs 1, in one round trip.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the quota is out of range, and as
    /// for [`Remote::run`]. Whether an [outage](crate::Error::is_outage) admits is for the caller to
    /// decide. A refusal is no error.
    pub fn check(&self, key: impl ToBytes) -> impl Future<Output = Result<Decision>> + Send {
        self.check_n(key, 1)
    }

    /// Admits the whole of `cost` or none of it. A cost of zero only tells how the key stands.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if
    /// `cost` is above the limit or the burst.
    pub fn check_n(
        &self,
        key: impl ToBytes,
        cost: u64,
    ) -> impl Future<Output = Result<Decision>> + Send {
        let call = self.call(key, cost);
        async { decide(&self.remote, call?).await }
    }

    /// Waits until a call that costs 1 is admitted, sleeping for each refusal's `retry_after`.
    ///
    /// Timed out, it has used up nothing. Waiters are not served in order, nor woken by a
    /// [`reset`](Self::reset). It fails as [`check`](Self::check) does.
    pub fn until_allowed(&self, key: impl ToBytes) -> Wait<Decision> {
        self.until_allowed_n(key, 1)
    }

    /// [`until_allowed`](Self::until_allowed) for any cost. Cheaper calls can keep it waiting.
    pub fn until_allowed_n(&self, key: impl ToBytes, cost: u64) -> Wait<Decision> {
        let subject = (self.remote.clone(), self.call(key, cost));
        Wait::new(Timer::of(&self.remote), subject, |(remote, call), patience| async move {
            let (call, clock) = (call?, &patience.clock);
            loop {
                let decision = decide(&remote, call.clone()).await?;
                let Some(pause) = decision.retry_after() else { return Ok(Some(decision)) };
                let pause = remote.while_open(clock.sleep_until(clock.now() + pause));
                if patience.during(pause).await.transpose()?.is_none() {
                    return Ok(None);
                }
            }
        })
    }

    /// Gives `key` its whole quota back, and returns whether it had used any.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn reset(&self, key: impl ToBytes) -> impl Future<Output = Result<bool>> + Send {
        let key = self.key(key);
        async { self.remote.run(Command::new("DEL").key(key?)).await }
    }

    fn key(&self, key: impl ToBytes) -> Result<Blob> {
        Ok((&self.namespace, self.algorithm.clone()?.key_part(), key).to_blob())
    }

    fn call(&self, key: impl ToBytes, cost: u64) -> Result<Command> {
        let algorithm = self.algorithm.clone()?;
        algorithm.check_cost(cost)?;
        let call = match algorithm {
            Algorithm::FixedWindow(Window { limit, period_millis, .. }) => {
                FIXED_WINDOW.call().args([cost, limit, period_millis])
            }
            Algorithm::SlidingWindow(Window { limit, period_millis, .. }) => {
                SLIDING_WINDOW.call().args([cost, limit, period_millis])
            }
            Algorithm::TokenBucket(Bucket { burst, units_per_token, units_per_milli, .. }) => {
                TOKEN_BUCKET.call().args([cost, burst, units_per_token, units_per_milli])
            }
            _ => return Err(Error::new(ErrorKind::Unsupported, "no script has this algorithm")),
        };
        Ok(call.key(self.key(key)?))
    }
}

async fn decide(remote: &Remote, call: Command) -> Result<Decision> {
    let (remaining, retry_millis, reset_millis) = remote.run(call).await?;
    let reset_after = Duration::from_millis(reset_millis);
    Ok(match retry_millis {
        0 => Decision::allowed(remaining, reset_after),
        _ => Decision::refused(remaining, Duration::from_millis(retry_millis), reset_after),
    })
}
