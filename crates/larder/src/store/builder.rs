//! A store's settings.

use super::shared::{Settings, Shared};
use crate::keyspace::Stripe;
use crate::{Clock, Maintenance, Store};
use larder_collections::Seed;

const DEFAULT_STRIPES: usize = 256;
const MOST_STRIPES: usize = 1 << 16;

/// Settings for a new [`Store`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StoreBuilder {
    stripes: Option<usize>,
    seed: Option<u64>,
    clock: Option<Clock>,
    maintenance: Maintenance,
}

impl StoreBuilder {
    /// How many locks the keys are spread over: 256 by default.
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

    /// Makes the store.
    pub fn build(self) -> Store {
        let seed = self.seed.map_or_else(Seed::random, Seed::new);
        let settings = Settings {
            seed,
            draws: self.seed.map(|_| 0),
            clock: self.clock.unwrap_or_default(),
            maintenance: self.maintenance,
        };
        let stripes = self.stripes.unwrap_or(DEFAULT_STRIPES);
        Shared::open(settings, (0..stripes).map(|_| Stripe::new(seed)))
    }
}
