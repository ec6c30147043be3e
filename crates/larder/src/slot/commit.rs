//! How a call or transaction ends.

use super::{Ledger, Savepoint};
use crate::features::Feature;
use crate::keyspace::{Held, Usage};
use crate::limit::{Shortfall, evict_nearby};
use crate::store::Shared;
use std::sync::atomic::Ordering;

impl Ledger {
    /// Reserves the growth so far, evicting a little from `held` if that is enough.
    ///
    /// After a failure the caller rolls back, unless it means to overshoot.
    #[inline]
    pub(crate) fn reserve(&mut self, shared: &Shared, held: &mut [Held<'_>]) -> Result<(), Usage> {
        // A limit may have been set since the call began, but not since it took a stripe.
        if held.is_empty() || !shared.features.get().has(Feature::Limit) {
            return Ok(());
        }
        let (growth, savepoint) = (self.growth, self.savepoint());
        if let Err(scarce) = shared.limit.reserve(growth)
            && !evict_nearby(shared, held, self, scarce)
        {
            self.roll_back(shared, held, savepoint);
            return Err(growth);
        }
        self.growth = Usage::default();
        Ok(())
    }

    /// Rolls back a commit that lacks `growth`, and describes it for whoever makes room.
    #[cold]
    pub(crate) fn give_up(
        &mut self,
        shared: &Shared,
        held: &mut [Held<'_>],
        growth: Usage,
    ) -> Shortfall {
        let written = self.written_keys();
        self.roll_back(shared, held, Savepoint::default());
        Shortfall::new(shared, held, growth, written)
    }

    /// Makes final whatever has not been rolled back. The stripes are still held.
    #[inline]
    pub(crate) fn commit(&mut self, shared: &Shared, held: &[Held<'_>]) {
        if shared.features.get().has(Feature::Limit) {
            self.count(shared, held);
        }
        let Some(records) = &mut self.records else { return };
        records.deliveries.drain(..).for_each(|delivery| delivery.deliver(&mut records.signals));
        records.signals.iter().for_each(|signal| signal.raise());
        if let Some(held) = held.first() {
            let (tally, counts) = (records.tally, &shared.shards[held.index].counts);
            let changes = [
                (&counts.expired_keys, tally.expired_keys),
                (&counts.expired_members, tally.expired_members),
                (&counts.evicted, tally.evicted),
            ];
            for (count, change) in changes.into_iter().filter(|(_, change)| *change > 0) {
                // The stripe's lock makes this the only writer.
                count.store(count.load(Ordering::Relaxed) + change, Ordering::Relaxed);
            }
        }
    }

    /// What is left of the growth is never refused: shrinkage, unspent credit, or a rollback's.
    fn count(&mut self, shared: &Shared, held: &[Held<'_>]) {
        shared.limit.used.add(std::mem::take(&mut self.growth));
        held.iter().for_each(|held| held.publish_evictable(shared));
    }

    /// Ends work on one stripe that needs no room, or has it.
    pub(crate) fn commit_and_finish(mut self, shared: &Shared, held: Held<'_>) {
        self.commit(shared, std::slice::from_ref(&held));
        drop(held);
        self.finish(shared);
    }
}
