//! How much a limiter admits, and the checks on those numbers.

use larder::{Error, ErrorKind, Result};
use std::time::Duration;

/// The most that a quota counts. Sums of a few such numbers are exact in a Lua script too.
const MOST_UNITS: u64 = 1 << 50;

/// The longest period or lease: 100 years.
const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

/// How much a rate limiter admits for each key, and by which algorithm.
///
/// A limit is from 1 to 2^50, and a period from a millisecond to 100 years, rounded up to whole
/// milliseconds. With other numbers, every check fails with [`ErrorKind::InvalidArgument`].
///
/// # Examples
/// ```
/// use larder_patterns::Quota;
/// use std::time::Duration;
///
/// let ten_a_second_or_fifty_at_once = Quota::token_bucket(10, Duration::from_secs(1)).burst(50);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Quota {
    kind: Kind,
    limit: u64,
    period: Duration,
    burst: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    FixedWindow,
    SlidingWindow,
    TokenBucket,
}

impl Quota {
    /// Admits `limit` in a window that opens with a key's first call and lasts for `period`.
    ///
    /// Nearly twice the limit can pass around the end of a window.
    pub const fn fixed_window(limit: u64, period: Duration) -> Self {
        Self { kind: Kind::FixedWindow, limit, period, burst: None }
    }

    /// Admits `limit` in any span of `period`, exactly.
    ///
    /// A key keeps an entry for each millisecond of the last period in which it admitted a call.
    pub const fn sliding_window(limit: u64, period: Duration) -> Self {
        Self { kind: Kind::SlidingWindow, limit, period, burst: None }
    }

    /// Refills a bucket evenly with `limit` tokens each `period`. It starts full, and holds `limit`
    /// tokens unless [`burst`](Self::burst) says otherwise.
    #[doc(alias = "GCRA", alias = "leaky_bucket")]
    pub const fn token_bucket(limit: u64, period: Duration) -> Self {
        Self { kind: Kind::TokenBucket, limit, period, burst: None }
    }

    /// Sets how many tokens a token bucket holds. A window has no burst, and refuses one.
    pub const fn burst(self, tokens: u64) -> Self {
        Self { burst: Some(tokens), ..self }
    }

    /// The quota in the numbers that its algorithm works with, for a [`backend`](crate::backend).
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if one is out of range.
    pub fn algorithm(self) -> Result<Algorithm> {
        let limit = checked_count("limit", self.limit)?;
        let window = Window { limit, period_millis: checked_millis("period", self.period)? };
        match (self.kind, self.burst) {
            (Kind::TokenBucket, burst) => {
                Bucket::new(window, checked_count("burst", burst.unwrap_or(limit))?)
                    .map(Algorithm::TokenBucket)
            }
            (_, Some(_)) => Err(invalid("only a token bucket has a burst".into())),
            (Kind::FixedWindow, None) => Ok(Algorithm::FixedWindow(window)),
            (Kind::SlidingWindow, None) => Ok(Algorithm::SlidingWindow(window)),
        }
    }
}

/// A quota that has been checked, from [`Quota::algorithm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// See [`Quota::fixed_window`].
    FixedWindow(Window),
    /// See [`Quota::sliding_window`].
    SlidingWindow(Window),
    /// See [`Quota::token_bucket`].
    TokenBucket(Bucket),
}

impl Algorithm {
    /// The part of a key that keeps one algorithm from reading another's state.
    pub fn key_part(&self) -> &'static str {
        match self {
            Self::FixedWindow(_) => "f",
            Self::SlidingWindow(_) => "s",
            Self::TokenBucket(_) => "t",
        }
    }

    /// Checks that `cost` is within the limit or the burst.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if `cost` could never be admitted.
    #[inline]
    pub fn check_cost(&self, cost: u64) -> Result<()> {
        let capacity = match self {
            Self::FixedWindow(window) | Self::SlidingWindow(window) => window.limit,
            Self::TokenBucket(bucket) => bucket.burst,
        };
        if cost > capacity { Err(above_capacity(cost, capacity)) } else { Ok(()) }
    }
}

/// A limit for a span of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The greatest cost that one window admits: from 1 to 2^50.
    pub limit: u64,
    /// How long a window lasts, which is not zero.
    pub period_millis: u64,
}

/// A token bucket, in units so small that both a token and a millisecond are a whole number of them.
///
/// A full bucket has at most 2^50 units, so sums of a few levels are exact in an `f64` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bucket {
    /// How many tokens it holds.
    pub burst: u64,
    /// How many units make a token.
    pub units_per_token: u64,
    /// How many units flow in each millisecond.
    pub units_per_milli: u64,
}

impl Bucket {
    fn new(Window { limit, period_millis: millis }: Window, burst: u64) -> Result<Self> {
        let common = greatest_common_divisor(limit, millis);
        let bucket =
            Self { burst, units_per_token: millis / common, units_per_milli: limit / common };
        match burst.checked_mul(bucket.units_per_token) {
            Some(..=MOST_UNITS) => Ok(bucket),
            _ => Err(invalid(format!(
                "a burst of {burst} at {limit} in {millis} ms overflows: it can be at most {}",
                MOST_UNITS / bucket.units_per_token
            ))),
        }
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// `count`, if it is from 1 to 2^50.
pub(crate) fn checked_count(what: &str, count: u64) -> Result<u64> {
    match count {
        1..=MOST_UNITS => Ok(count),
        _ => Err(invalid(format!("the {what} must be from 1 to 2^50, not {count}"))),
    }
}

/// `span` rounded up to milliseconds, if it is from one millisecond to 100 years.
pub(crate) fn checked_millis(what: &str, span: Duration) -> Result<u64> {
    if (Duration::from_millis(1)..=LONGEST).contains(&span) {
        Ok(span.as_nanos().div_ceil(1_000_000) as u64)
    } else {
        Err(invalid(format!("the {what} must be from 1 ms to 100 years, not {span:?}")))
    }
}

#[cold]
fn above_capacity(cost: u64, capacity: u64) -> Error {
    invalid(format!("a cost of {cost} is above the quota's capacity of {capacity}"))
}

fn invalid(cause: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, cause)
}
