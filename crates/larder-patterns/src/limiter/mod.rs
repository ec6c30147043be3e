//! Rate limits for each key.

mod counted;
mod decision;
mod quota;
mod sliding;

pub use decision::Decision;
pub use quota::{Algorithm, Bucket, Quota, Window};
pub(crate) use quota::{checked_count, checked_millis};

use crate::home::Home;
use crate::namespace::Namespace;
use larder::{Error, Limits, Result, Scope, Store, ToBytes, Wait};
use std::time::Duration;

/// Admits calls up to a [`Quota`], for each key apart. A refused call uses up nothing.
///
/// Limiters with one name on one store share their counts. A key takes memory only until it has its
/// whole quota again, and is never evicted.
///
/// The keys lie in the [namespace](Store::namespace) `larder:limiter:<name>:v1:<algorithm>`, where
/// the algorithm is `f` for a fixed window, `s` for a sliding one and `t` for a token bucket.
///
/// # Examples
/// ```
/// use larder_patterns::{Quota, RateLimiter};
/// use std::time::Duration;
///
/// let quota = Quota::sliding_window(2, Duration::from_secs(60));
/// let logins = RateLimiter::new(&larder::Store::new(), "login", quota);
/// assert_eq!(logins.check("ann")?.remaining(), 1);
/// assert!(logins.check("ann")?.is_allowed());
/// assert!(logins.check("ann")?.retry_after().is_some());
/// assert!(logins.check("bo")?.is_allowed());
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RateLimiter {
    home: Home,
    algorithm: Result<Algorithm>,
}

impl RateLimiter {
    /// The limiter called `name`. If `quota` is out of range, every use says so.
    pub fn new(store: &Store, name: impl ToBytes, quota: Quota) -> Self {
        let algorithm = quota.algorithm();
        let part = algorithm.as_ref().map_or("", Algorithm::key_part);
        let limiter =
            Self { home: Home::new(store, (Namespace::new("limiter", name), part)), algorithm };
        if !store.is_entered() {
            limiter.store();
        }
        limiter
    }

    #[inline]
    fn store(&self) -> &Store {
        self.home.store(Limits::default)
    }

    #[inline]
    fn algorithm(&self) -> Result<&Algorithm> {
        self.algorithm.as_ref().map_err(Error::clone)
    }

    /// Admits or refuses a call that costs 1.
    ///
    /// Takes O(1) time, or for a sliding window O(log n) lookups among the n calls in it.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if the quota is out of range, and the
    /// store's own, such as [`OutOfMemory`](larder::ErrorKind::OutOfMemory). A refusal is no error.
    #[inline]
    pub fn check(&self, key: impl ToBytes) -> Result<Decision> {
        self.check_n(key, 1)
    }

    /// Admits the whole of `cost` or none of it. A cost of zero only tells how the key stands.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if
    /// `cost` is above the limit or the burst, since it could never be admitted.
    #[inline]
    pub fn check_n(&self, key: impl ToBytes, cost: u64) -> Result<Decision> {
        check(self.store(), self.algorithm()?, key, cost)
    }

    /// Waits until a call that costs 1 is admitted. Dropped or timed out, it has used up nothing.
    ///
    /// Those who wait for a key are served in order of arrival, though a `check` can take the quota
    /// first. It fails as [`check`](Self::check) does.
    pub fn until_allowed(&self, key: impl ToBytes) -> Wait<Decision> {
        self.until_allowed_n(key, 1)
    }

    /// [`until_allowed`](Self::until_allowed) for any cost. Cheaper waits that come later
    /// stay behind it.
    pub fn until_allowed_n(&self, key: impl ToBytes, cost: u64) -> Wait<Decision> {
        let (algorithm, key) = (self.algorithm.clone(), key.to_blob());
        self.store().wait_for(move |tx| {
            let algorithm = algorithm.as_ref().map_err(Error::clone)?;
            algorithm.check_cost(cost)?;
            if cost > 0 && !tx.join_line(&key) {
                return Ok(None);
            }
            let decision = check(tx, algorithm, &key, cost)?;
            tx.retry_at(tx.steady_now() + decision.retry_after().unwrap_or(Duration::MAX));
            Ok(decision.is_allowed().then_some(decision))
        })
    }

    /// Gives `key` its whole quota back, and returns whether it had used any.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn reset(&self, key: impl ToBytes) -> Result<bool> {
        self.algorithm()?;
        self.store().key(key).delete()
    }

    /// The limiter as part of a transaction on its store, whose rollback gives back what it took.
    #[inline]
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> RateLimiterWithin<'a, S> {
        RateLimiterWithin { scope, limiter: self }
    }
}

#[inline]
fn check(
    scope: &impl Scope,
    algorithm: &Algorithm,
    key: impl ToBytes,
    cost: u64,
) -> Result<Decision> {
    algorithm.check_cost(cost)?;
    match *algorithm {
        Algorithm::FixedWindow(window) => counted::check(&scope.string(key), cost, |state| {
            counted::fixed_window(window, cost, state)
        }),
        Algorithm::TokenBucket(bucket) => counted::check(&scope.string(key), cost, |state| {
            counted::token_bucket(bucket, cost, state)
        }),
        Algorithm::SlidingWindow(window) => {
            scope.transact(|tx| sliding::check(tx, &key, window, cost))
        }
    }
}

/// A [`RateLimiter`] inside a transaction, from [`RateLimiter::within`].
#[derive(Debug)]
pub struct RateLimiterWithin<'a, S: Scope> {
    scope: &'a S,
    limiter: &'a RateLimiter,
}

#[expect(clippy::missing_errors_doc, reason = "`RateLimiter` documents them")]
impl<S: Scope> RateLimiterWithin<'_, S> {
    /// As [`RateLimiter::check`].
    #[inline]
    pub fn check(&self, key: impl ToBytes) -> Result<Decision> {
        self.check_n(key, 1)
    }

    /// As [`RateLimiter::check_n`].
    #[inline]
    pub fn check_n(&self, key: impl ToBytes, cost: u64) -> Result<Decision> {
        let algorithm = self.limiter.algorithm()?;
        self.limiter.home.transact(self.scope, |tx| check(tx, algorithm, &key, cost))
    }

    /// As [`RateLimiter::reset`].
    pub fn reset(&self, key: impl ToBytes) -> Result<bool> {
        self.limiter.algorithm()?;
        self.limiter.home.transact(self.scope, |tx| tx.key(&key).delete())
    }
}
