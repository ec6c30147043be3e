//! The settings that both caches have, and the ages of an entry that follow from them.
//!
//! An entry carries no time but its key's deadline, which is its TTL plus the longer of the two
//! stale windows. Its age is told from how much of that is left.

use super::Found;
use larder::{Error, ErrorKind, Result};
use std::sync::Arc;
use std::time::Duration;

/// Longer times are cut to these 10,000 years, so that their sums fit every clock, Redis's too.
const LONGEST: Duration = Duration::from_secs(10_000 * 365 * 86_400);

/// A builder's settings, unchecked. [`cache_settings!`](crate::cache_settings) makes their setters.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// As [`CacheBuilder::ttl`](crate::CacheBuilder::ttl).
    pub ttl: Option<Duration>,
    /// As [`CacheBuilder::jitter`](crate::CacheBuilder::jitter).
    pub jitter: f64,
    /// As [`CacheBuilder::negative_ttl`](crate::CacheBuilder::negative_ttl).
    pub negative_ttl: Option<Duration>,
    /// As [`CacheBuilder::refresh_ahead`](crate::CacheBuilder::refresh_ahead).
    pub refresh_ahead: Duration,
    /// As [`CacheBuilder::stale_while_reloading`](crate::CacheBuilder::stale_while_reloading).
    pub stale_while_reloading: Duration,
    /// As [`CacheBuilder::stale_on_error`](crate::CacheBuilder::stale_on_error).
    pub stale_on_error: Duration,
    /// As [`CacheBuilder::max_concurrent_loads`](crate::CacheBuilder::max_concurrent_loads).
    pub max_concurrent_loads: Option<usize>,
    /// As [`CacheBuilder::load_timeout`](crate::CacheBuilder::load_timeout).
    pub load_timeout: Option<Duration>,
    /// As [`CacheBuilder::circuit_breaker`](crate::CacheBuilder::circuit_breaker).
    pub circuit_breaker: Option<(u32, Duration)>,
}

/// The shortest and the longest time that a key may be given.
pub type Lifetime = (Duration, Duration);

/// How long entries live.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Of a value's key; `None` is for ever.
    pub value_lifetime: Option<Lifetime>,
    /// Of a remembered miss; `None` if misses are not remembered.
    pub absence_lifetime: Option<Lifetime>,
    /// A value is fresh while its key has more than this left.
    pub fresh_above: Duration,
    /// It may be served during a reload while its key has more than this left.
    pub servable_above: Duration,
    within_ttl_above: Duration,
}

/// The error for a bad setting.
pub fn invalid(cause: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("a cache's {cause}"))
}

/// Cut to 10,000 years, and rounded up to the milliseconds that deadlines have.
pub fn in_whole_millis(time: Duration) -> Duration {
    Duration::from_millis(time.min(LONGEST).as_nanos().div_ceil(1_000_000) as u64)
}

impl Settings {
    /// The lifetimes that follow from the settings, if they make sense.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`], naming the setting.
    pub fn check(&self) -> Result<Policy> {
        let require = |holds: bool, cause| if holds { Ok(()) } else { Err(invalid(cause)) };
        let zero = Some(Duration::ZERO);
        require(self.ttl != zero, "`ttl` must be above zero")?;
        require(self.negative_ttl != zero, "`negative_ttl` must be above zero")?;
        require(self.load_timeout != zero, "`load_timeout` must be above zero")?;
        require((0.0..1.0).contains(&self.jitter), "`jitter` must be from 0 to below 1")?;
        require(self.max_concurrent_loads != Some(0), "`max_concurrent_loads` must be above zero")?;
        require(
            self.circuit_breaker.is_none_or(|(failures, pause)| failures > 0 && !pause.is_zero()),
            "`circuit_breaker` needs failures and a pause above zero",
        )?;

        let [ahead, reloading, on_error] =
            [self.refresh_ahead, self.stale_while_reloading, self.stale_on_error]
                .map(in_whole_millis);
        let grace = reloading.max(on_error);
        let ttl = self.ttl.map(|ttl| self.jittered(ttl));
        require(
            ttl.is_some() || (ahead + grace).is_zero(),
            "`refresh_ahead`, `stale_while_reloading` and `stale_on_error` need a `ttl`",
        )?;
        require(
            ttl.is_none_or(|(shortest, _)| ahead < shortest),
            "`refresh_ahead` must be less than its `ttl` after `jitter`",
        )?;
        Ok(Policy {
            value_lifetime: ttl.map(|(shortest, longest)| (shortest + grace, longest + grace)),
            absence_lifetime: self.negative_ttl.map(|ttl| self.jittered(ttl)),
            fresh_above: grace + ahead,
            within_ttl_above: grace,
            servable_above: grace - reloading,
        })
    }

    fn jittered(&self, ttl: Duration) -> Lifetime {
        let longest = in_whole_millis(ttl);
        let cut_millis = (longest.as_millis() as f64 * self.jitter) as u64;
        (longest.saturating_sub(Duration::from_millis(cut_millis)), longest)
    }
}

impl Policy {
    /// How old `value` is, if its key has `left` to live.
    pub fn age<V>(&self, value: Arc<V>, left: Duration) -> Found<V> {
        if left > self.fresh_above {
            Found::Fresh(Some(value))
        } else if left > self.within_ttl_above {
            Found::Due(value)
        } else if left > self.servable_above {
            Found::Stale(value)
        } else {
            Found::Expired(value)
        }
    }
}

/// Gives the builder of your own cache the setters that [`CacheBuilder`](crate::CacheBuilder) has.
///
/// It takes the type of the values. The builder needs a field `settings` of type [`Settings`], a
/// field `default` of type [`Answer`](crate::loading::Answer), and a method `refresher`.
#[macro_export]
macro_rules! cache_settings {
    ($value:ty) => {
        /// Sets how long a value is good for. By default it stays in a local cache until it is
        /// invalidated or evicted, and in a shared one for an hour.
        pub fn ttl(mut self, ttl: ::std::time::Duration) -> Self {
            self.settings.ttl = Some(ttl);
            self
        }

        /// Shortens each TTL by a random part of `fraction` of it, from 0 to below 1, so that
        /// entries that were loaded together expire apart.
        pub fn jitter(mut self, fraction: f64) -> Self {
            self.settings.jitter = fraction;
            self
        }

        /// Remembers for `ttl` that a loader returned `None`. By default that is not remembered.
        pub fn negative_ttl(mut self, ttl: ::std::time::Duration) -> Self {
            self.settings.negative_ttl = Some(ttl);
            self
        }

        /// Reloads a value that is asked for in the last `window` of its TTL. One caller reloads,
        /// or else the [`refresher`](Self::refresher), and the others get the present value.
        pub fn refresh_ahead(mut self, window: ::std::time::Duration) -> Self {
            self.settings.refresh_ahead = window;
            self
        }

        /// For `window` after its TTL, serves the old value while it is reloaded or if that fails.
        #[doc(alias = "stale_while_revalidate")]
        pub fn stale_while_reloading(mut self, window: ::std::time::Duration) -> Self {
            self.settings.stale_while_reloading = window;
            self
        }

        /// For `window` after its TTL, serves the old value if a load fails, times out or is
        /// refused by the circuit breaker.
        #[doc(alias = "stale_if_error")]
        pub fn stale_on_error(mut self, window: ::std::time::Duration) -> Self {
            self.settings.stale_on_error = window;
            self
        }

        /// Serves `value`, without caching it, if a load fails, times out or is refused, and no old
        /// value may be served.
        pub fn default_on_error(mut self, value: $value) -> Self {
            self.default = Some(::std::sync::Arc::new(value));
            self
        }

        /// Lets at most `loads` loaders of this cache and its clones run at once. The others wait.
        ///
        /// A load that one of them is waiting for runs in its place.
        pub fn max_concurrent_loads(mut self, loads: usize) -> Self {
            self.settings.max_concurrent_loads = Some(loads);
            self
        }

        /// Fails a load that has taken `timeout`, its wait under
        /// [`max_concurrent_loads`](Self::max_concurrent_loads) included, and drops its future.
        pub fn load_timeout(mut self, timeout: ::std::time::Duration) -> Self {
            self.settings.load_timeout = Some(timeout);
            self
        }

        /// After `failures` loads in a row have failed or timed out, lets one through in each
        /// `pause` and refuses the rest, until one succeeds. Failures of loads that began before that
        /// success no longer count.
        pub fn circuit_breaker(mut self, failures: u32, pause: ::std::time::Duration) -> Self {
            self.settings.circuit_breaker = Some((failures, pause));
            self
        }
    };
}
