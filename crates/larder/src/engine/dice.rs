//! A store's random picks, which a seed fixes.

use larder_collections::Seed;
use std::sync::atomic::{AtomicU64, Ordering};

/// Aligned, so that a draw does not write a cache line that every call reads.
#[repr(align(64))]
pub(crate) struct Dice {
    seed: Seed,
    /// How many generators have been handed out.
    pub(crate) draws: AtomicU64,
}

impl Dice {
    pub(crate) fn new(seed: Seed) -> Box<Self> {
        Box::new(Self { seed, draws: AtomicU64::new(0) })
    }

    /// Those of the namespace `name`.
    pub(super) fn derive(&self, name: &[u8]) -> Box<Self> {
        Self::new(Seed::new(self.seed.hash(name)))
    }

    /// Dice that go on as these would.
    pub(crate) fn fork(&self) -> Box<Self> {
        Box::new(Self { seed: self.seed, draws: self.draws.load(Ordering::Relaxed).into() })
    }

    pub(super) fn rng(&self) -> fastrand::Rng {
        let draw = self.draws.fetch_add(1, Ordering::Relaxed);
        fastrand::Rng::with_seed(self.seed.hash(&draw.to_le_bytes()))
    }
}
