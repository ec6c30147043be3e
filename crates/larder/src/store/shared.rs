//! The state behind a store.

use super::{Store, WeakStore};
use crate::features::{Feature, Features, Switches};
use crate::insight::{Outcome, ReadCounts, SlowLog};
use crate::journal::{Journal, Position};
use crate::keyspace::{Entry, KeyHash, Shard, Stripe};
use crate::limit::Limit;
use crate::messages::Hub;
use crate::scope::Entered;
use crate::sync::RwLockReadGuard;
use crate::upkeep::Upkeep;
use crate::{Clock, Maintenance, Result};
use larder_collections::Seed;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// Aligned, so that cloning a store does not write the cache line that every call reads.
#[repr(align(128))]
pub(crate) struct Shared {
    pub(crate) shards: Box<[Shard]>,
    pub(crate) seed: Seed,
    pub(crate) features: Switches,
    pub(crate) clock: Clock,
    pub(crate) limit: Box<Limit>,
    pub(crate) hub: Box<Hub>,
    pub(crate) slow_log: Box<SlowLog>,
    pub(crate) reads: Box<ReadCounts>,
    pub(crate) journal: OnceLock<Arc<dyn Journal>>,
    pub(crate) upkeep: Upkeep,
    pub(crate) this: WeakStore,
    /// In a seeded store, how many generators have been handed out.
    pub(super) draws: Option<Box<AtomicU64>>,
}

/// What a store is made from, apart from its keys.
pub(super) struct Settings {
    pub(super) seed: Seed,
    pub(super) draws: Option<u64>,
    pub(super) clock: Clock,
    pub(super) maintenance: Maintenance,
}

impl Shared {
    pub(super) fn open(settings: Settings, stripes: impl Iterator<Item = Stripe>) -> Store {
        let Settings { seed, draws, clock, maintenance } = settings;
        let maintenance = if clock.manual().is_some() { Maintenance::Manual } else { maintenance };
        let store = Store(Arc::new_cyclic(|this| Self {
            shards: stripes.map(Shard::new).collect(),
            seed,
            clock,
            features: Switches::default(),
            limit: Box::default(),
            hub: Box::default(),
            slow_log: Box::default(),
            reads: Box::default(),
            journal: OnceLock::new(),
            upkeep: Upkeep::new(maintenance),
            this: WeakStore(this.clone()),
            draws: draws.map(|draws| Box::new(AtomicU64::new(draws))),
        }));
        store.clock().manual().inspect(|clock| clock.attach(store.downgrade()));
        store
    }

    /// Counts a read, and under a limit the use of what it found.
    #[inline]
    pub(crate) fn count_read(&self, found: Option<&Entry>, features: Features) {
        let Some(entry) = found else { return self.reads.count(Outcome::Miss) };
        self.reads.count(Outcome::Hit);
        if features.has(Feature::Limit) {
            entry.count_use();
        }
    }

    pub(super) fn settings(&self) -> Settings {
        Settings {
            seed: self.seed,
            draws: self.draws.as_ref().map(|draws| draws.load(Ordering::Relaxed)),
            clock: self.clock.clone(),
            maintenance: self.upkeep.maintenance(),
        }
    }

    #[inline]
    pub(crate) fn stripe_of(&self, hash: KeyHash) -> usize {
        hash.stripe(self.shards.len())
    }

    #[inline]
    pub(crate) fn shard(&self, hash: KeyHash) -> &Shard {
        &self.shards[self.stripe_of(hash)]
    }

    /// Every stripe, at one instant.
    pub(crate) fn read_all(&self) -> Vec<RwLockReadGuard<'_, Stripe>> {
        Entered::refuse(self);
        self.shards.iter().map(Shard::read).collect()
    }

    /// Waits for the journal, if a commit was told to. No stripe is held.
    #[inline]
    pub(crate) fn await_journal(&self, position: Option<Position>) -> Result<()> {
        position.and_then(|position| Some(self.journal.get()?.wait(position))).unwrap_or(Ok(()))
    }

    pub(crate) fn is_seeded(&self) -> bool {
        self.draws.is_some()
    }

    pub(crate) fn rng(&self) -> fastrand::Rng {
        self.draws.as_ref().map_or_else(fastrand::Rng::new, |draws| {
            let draw = draws.fetch_add(1, Ordering::Relaxed);
            fastrand::Rng::with_seed(self.seed.hash(&draw.to_le_bytes()))
        })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let mut waiting = Vec::new();
        for shard in self.shards.iter().filter(|shard| !shard.observers.is_empty()) {
            shard.observers.collect_all(|_| true, &mut waiting);
        }
        waiting.iter().for_each(|signal| signal.raise_and_wake());
    }
}
