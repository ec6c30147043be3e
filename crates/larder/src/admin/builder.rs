//! A store's settings.

use crate::base::{MOST_STRIPES, StoreClock};
use crate::engine::{Dice, Handle, Settings, Shared};
use crate::keyspace::Stripe;
use crate::{Clock, Eviction, Limits, Maintenance, Store};
use larder_collections::Seed;
use std::time::Duration;

const DEFAULT_STRIPES: usize = 256;

/// Settings for a new [`Store`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StoreBuilder {
    stripes: Option<usize>,
    seed: Option<u64>,
    clock: Option<Clock>,
    maintenance: Maintenance,
    limits: Limits,
    slow_threshold: Option<Duration>,
}

impl StoreBuilder {
    /// How many locks the keys are spread over: by default 256, or fewer under a small limit.
    ///
    /// It is rounded up to a power of two, from 1 to 65,536.
    pub fn stripes(self, count: usize) -> Self {
        Self { stripes: Some(count.min(MOST_STRIPES).next_power_of_two()), ..self }
    }

    /// Fixes hashing, iteration order, jitter and random picks, to reproduce a run on one build.
    ///
    /// Whoever knows the seed can choose keys that collide, so leave it out in production.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Where the store gets the time: the system by default.
    pub fn clock(self, clock: impl Into<Clock>) -> Self {
        Self { clock: Some(clock.into()), ..self }
    }

    /// Who calls [`Store::tick`]: a background thread by default.
    pub fn maintenance(self, maintenance: Maintenance) -> Self {
        Self { maintenance, ..self }
    }

    /// The most bytes that keys and values may take. See [`Limits`].
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.limits.max_memory = Some(bytes);
        self
    }

    /// The most keys. See [`Limits`].
    pub fn max_keys(mut self, keys: usize) -> Self {
        self.limits.max_keys = Some(keys);
        self
    }

    /// Which keys may go when a limit is reached: by default, those marked as evictable.
    pub fn eviction(mut self, eviction: Eviction) -> Self {
        self.limits.eviction = eviction;
        self
    }

    /// Turns on the log of [slow calls](Store::slow_calls), with a threshold of 10 ms.
    pub fn slow_log(self) -> Self {
        self.slow_threshold(Duration::from_millis(10))
    }

    /// Turns on the log of [slow calls](Store::slow_calls), with this threshold.
    pub fn slow_threshold(self, threshold: Duration) -> Self {
        Self { slow_threshold: Some(threshold), ..self }
    }

    /// Makes the store.
    pub fn build(self) -> Store {
        let seed = self.seed.map_or_else(Seed::random, Seed::new);
        let settings = Settings {
            seed,
            dice: self.seed.map(|_| Dice::new(seed)),
            clock: StoreClock::new(self.clock.unwrap_or_default()),
            maintenance: self.maintenance,
        };
        let stripes = self.stripes.unwrap_or_else(|| self.limits.suited_stripes(DEFAULT_STRIPES));
        let store = Store(Handle::of_root(Shared::open(
            settings,
            (0..stripes).map(|_| Stripe::new(seed)).collect(),
        )));
        if self.limits != Limits::default() {
            store.0.install_limits(self.limits);
        }
        store.set_slow_threshold(self.slow_threshold);
        store
    }
}

impl Store {
    /// An empty store with the default settings.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Settings for a new store.
    pub fn builder() -> StoreBuilder {
        StoreBuilder::default()
    }
}

impl Default for Store {
    fn default() -> Self {
        Self::new()
    }
}
