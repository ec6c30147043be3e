//! A commit that does not fit: whether it can be made to, and making room for it.

use super::Reservations;
use super::evict::evict_excess;
use crate::engine::namespace::Pin;
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeGuard;
use crate::engine::upkeep::{due_namespaces, reclaim_step, reclaim_step_waiting};
use crate::keyspace::{KeyHash, Name, Scarce, Usage};
use crate::{Blob, Result, Tick};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Shortfall {
    /// By the id of the level's store, so that inner levels come first.
    demands: BTreeMap<Reverse<u64>, Demand>,
    /// The keys that it wrote, which may not be evicted to make room for it.
    written: Vec<(u64, KeyHash, Blob)>,
}

/// What a commit asks of one level.
struct Demand {
    level: Arc<Shared>,
    /// Its net growth.
    growth: Usage,
    /// How much of what it wrote the policy covers.
    own: Usage,
}

impl Shortfall {
    /// Adds the commit's part in `shared`, where it holds `held` and has written `written`.
    pub(crate) fn add(
        &mut self,
        shared: &Shared,
        held: &[StripeGuard<'_>],
        growth: Usage,
        written: Vec<(KeyHash, Blob)>,
    ) {
        let own = written.iter().map(|(hash, key)| {
            StripeGuard::find(held, shared.stripe_of(*hash))
                .evictable_part(Name { hash: *hash, bytes: key })
        });
        let own = own.sum();
        for level in shared.lineage() {
            let (id, none) = (Reverse(level.id), Usage::default());
            let demand =
                self.demands.entry(id).or_insert(Demand { level, growth: none, own: none });
            (demand.growth, demand.own) = (demand.growth + growth, demand.own + own);
        }
        let at = self.written.partition_point(|(id, ..)| *id < shared.id);
        self.written.splice(at..at, written.into_iter().map(|(hash, key)| (shared.id, hash, key)));
    }

    /// Each level, with the room that `make_room` reserves there.
    pub(crate) fn levels(&self) -> impl Iterator<Item = (&Shared, Usage)> {
        self.demands.values().map(|demand| (&*demand.level, demand.growth.gains()))
    }

    /// Refuses the commit unless evicting all that may go would make it fit.
    pub(crate) fn check(&self) -> Result<()> {
        for demand in self.demands.values().filter(|demand| demand.is_pressing()) {
            let _recall = demand.level.limit.recall();
            if let Some((scarce, evictable)) = demand.lack() {
                let error = demand.level.limit.refusal(scarce, demand.growth, evictable);
                return Err(if let [(.., key)] = &self.written[..] {
                    error.on_key(key)
                } else {
                    error
                });
            }
        }
        Ok(())
    }

    /// Evicts until what has been reserved for the commit is within the limits. No lock is held.
    pub(crate) fn evict(&self) {
        for Demand { level, growth, .. } in self.demands.values() {
            evict_excess(level, *growth, &self.written);
        }
    }

    /// Reserves room for a commit that has rolled back, for its next run to spend.
    ///
    /// Reserving before evicting keeps other writers from taking the room first.
    pub(crate) fn make_room(&self) -> Result<Reservations> {
        let pressing = || self.demands.values().filter(|demand| demand.is_pressing());
        let _recalls: Vec<_> = pressing().map(|demand| demand.level.limit.recall()).collect();
        pressing().for_each(Demand::reclaim);
        if let Some((level, _)) = self.levels().next() {
            // Halfway through a change of the limits, a write that fits the old and the new may not.
            let _settled = level.family.limit_changes.lock();
            self.check()?;
        }
        // They go back if a victim's `Drop` panics, since the commit then never runs again.
        let reservations = Reservations::force(self);
        self.evict();
        Ok(reservations)
    }
}

impl Demand {
    fn is_pressing(&self) -> bool {
        self.level.limit.scarce(self.growth, self.growth).is_some()
    }

    /// What would be scarce even after evicting all that may go, and how much that is.
    fn lack(&self) -> Option<(Scarce, Usage)> {
        let (limit, mut evictable) = (&self.level.limit, self.level.evictable() - self.own);
        let scarce = |evictable| limit.scarce(self.growth, self.growth - evictable);
        scarce(evictable)?;
        limit.sweep.any_inside(|inner| {
            evictable += inner.evictable();
            scarce(evictable).is_none()
        });
        Some((scarce(evictable)?, evictable))
    }

    /// Reclaims what has expired, since that goes before anything is evicted or refused.
    fn reclaim(&self) {
        let level = &*self.level;
        while self.is_pressing() && reclaim_step(level, &mut Tick::default()) {}
        // Before it is refused, a write waits for busy stripes in which something has expired.
        let reclaim = |shared: &Shared| {
            let now = shared.clock.read();
            while self.lack().is_some() && reclaim_step_waiting(shared, now) {}
        };
        reclaim(level);
        if self.lack().is_some() {
            let due = due_namespaces(level).into_iter().filter_map(|inner| Pin::upgrade(&inner));
            due.filter(|inner| inner.is_within(level)).for_each(|inner| reclaim(&inner));
        }
    }
}
