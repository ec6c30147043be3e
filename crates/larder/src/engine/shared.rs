//! The state behind a store, be it the root or a namespace.

use super::dice::Dice;
use super::family::Family;
use super::features::{Features, Switches};
use super::limit::Limit;
use super::namespace::Nesting;
use super::read_counts::ReadCounts;
use super::timeline::Timeline;
use super::upkeep::Starvation;
use super::{Feature, Outcome, StripeLock};
use crate::Maintenance;
use crate::base::StoreClock;
use crate::keyspace::{Entry, KeyHash, Stripe};
use crate::notify::{EventRoutes, WaitLines};
use larder_collections::{Seed, SeededHasher};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Weak};

/// Aligned, so that cloning a store does not write the cache line that every call reads.
#[repr(C, align(128))]
pub(crate) struct Shared {
    pub(crate) stripes: Box<[StripeLock]>,
    pub(crate) hasher: SeededHasher,
    pub(crate) reads: ReadCounts,
    pub(crate) features: Switches,
    /// The same throughout a family.
    pub(crate) seed: Seed,
    pub(crate) clock: Arc<StoreClock>,
    pub(crate) limit: Arc<Limit>,
    pub(crate) family: Arc<Family>,
    pub(crate) timeline: Arc<Timeline>,
    /// Its place in the order of locks: 0 for the root, and above that of its parent.
    pub(crate) id: u64,
    /// `None` for the root.
    pub(super) nesting: Option<Box<Nesting>>,
    pub(crate) this: Weak<Self>,
    /// `None` unless the store is seeded.
    pub(crate) dice: Option<Box<Dice>>,
    // Most namespaces never need these.
    pub(crate) lines: LazyLock<Box<WaitLines>>,
    pub(crate) events: LazyLock<Box<EventRoutes>>,
    pub(super) starvation: Starvation,
    /// Where upkeep next starts to look, so that short ticks reach every stripe.
    pub(super) next_stripe: AtomicUsize,
    /// How many restores have been tried on it.
    pub(crate) restores: AtomicU64,
}

/// What a root is made from, apart from its keys.
pub(crate) struct Settings {
    pub(crate) seed: Seed,
    pub(crate) dice: Option<Box<Dice>>,
    pub(crate) clock: StoreClock,
    pub(crate) maintenance: Maintenance,
}

/// What differs between a root and a namespace.
pub(super) struct Parts {
    pub(super) id: u64,
    pub(super) seed: Seed,
    pub(super) dice: Option<Box<Dice>>,
    pub(super) clock: Arc<StoreClock>,
    pub(super) timeline: Arc<Timeline>,
    pub(super) limit: Limit,
    pub(super) family: Arc<Family>,
    pub(super) nesting: Option<Box<Nesting>>,
}

impl Shared {
    /// Makes a root.
    pub(crate) fn open(settings: Settings, stripes: Vec<Stripe>) -> Arc<Self> {
        let Settings { seed, dice, clock, maintenance } = settings;
        let maintenance = if clock.manual().is_some() { Maintenance::Manual } else { maintenance };
        let shared = Arc::new_cyclic(|this| {
            let family = Arc::new(Family::new(this.clone(), maintenance));
            let (clock, timeline) = (Arc::new(clock), Arc::default());
            let limit = Limit::new(family.threads.clone(), None);
            let parts = Parts { id: 0, seed, dice, clock, timeline, limit, family, nesting: None };
            Self::assemble(this, parts, stripes)
        });
        shared.attach_to_clock();
        shared
    }

    pub(super) fn assemble(this: &Weak<Self>, parts: Parts, stripes: Vec<Stripe>) -> Self {
        let Parts { id, seed, dice, clock, timeline, limit, family, nesting } = parts;
        let reads = ReadCounts::new(if nesting.is_some() { stripes.len() } else { usize::MAX });
        let own_bytes = nesting.as_ref().map_or(0, |nesting| nesting.own_bytes(stripes.len()));
        let overhead_bytes = (own_bytes + usize::from(id > 0) * reads.heap_bytes()) / stripes.len();
        let lock =
            |stripe: Stripe| StripeLock::new(stripe.with_overhead(overhead_bytes), &family.threads);
        Self {
            stripes: stripes.into_iter().map(lock).collect(),
            hasher: seed.hasher(),
            reads,
            features: Switches::default(),
            seed,
            clock,
            limit: Arc::new(limit),
            family,
            timeline,
            id,
            nesting,
            this: this.clone(),
            dice,
            lines: LazyLock::default(),
            events: LazyLock::default(),
            starvation: Starvation::default(),
            next_stripe: AtomicUsize::new(0),
            restores: AtomicU64::new(0),
        }
    }

    /// Has a manual clock run its timers.
    pub(super) fn attach_to_clock(&self) {
        self.clock.manual().inspect(|clock| clock.attach(self.this.clone() as _));
    }

    /// Counts a read, and under a limit the use of what it found.
    #[inline(always)]
    pub(crate) fn count_read(&self, found: Option<&Entry>, features: Features) {
        let Some(entry) = found else { return self.reads.count(Outcome::Miss) };
        self.reads.count(Outcome::Hit);
        if features.has(Feature::Limit) {
            entry.count_use();
        }
    }

    /// Whether a thread runs its timers.
    pub(crate) fn maintenance(&self) -> Maintenance {
        if self.timeline.is_roots() {
            self.family.upkeep.maintenance()
        } else {
            Maintenance::Manual
        }
    }

    #[inline]
    pub(crate) fn stripe_of(&self, hash: KeyHash) -> usize {
        hash.stripe(self.stripes.len())
    }

    #[inline]
    pub(crate) fn lock_of(&self, hash: KeyHash) -> &StripeLock {
        &self.stripes[self.stripe_of(hash)]
    }

    pub(crate) fn rng(&self) -> fastrand::Rng {
        self.dice.as_ref().map_or_else(fastrand::Rng::new, |dice| dice.rng())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.nesting.is_none() {
            self.family.registry.close();
        }
        let mut waiting = Vec::new();
        for lock in self.stripes.iter().filter(|lock| !lock.observers.is_empty()) {
            lock.observers.collect_all(|_| true, &mut waiting);
        }
        waiting.iter().for_each(|signal| signal.raise_and_wake());
    }
}
