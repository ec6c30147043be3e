//! How a call or transaction ends.

use super::{Effect, Ledger, Savepoint};
use crate::features::Feature;
use crate::journal::Position;
use crate::keyspace::{Held, Usage};
use crate::limit::{Shortfall, evict_nearby};
use crate::store::Shared;
use std::sync::atomic::Ordering;

impl Ledger {
    /// Asks the journal whether the changes so far may commit. If not, the caller rolls back.
    #[inline]
    pub(crate) fn admit(&self, shared: &Shared) -> crate::Result<()> {
        match (&self.records, self.journals()) {
            (Some(records), true) if records.is_asked_for => {
                shared.journal.get().map_or(Ok(()), |journal| journal.admit())
            }
            _ => Ok(()),
        }
    }

    /// Reserves the growth so far, evicting a little from `held` if that is enough.
    ///
    /// After a failure the caller rolls back, unless it means to overshoot.
    #[inline]
    pub(crate) fn reserve(&mut self, shared: &Shared, held: &mut [Held<'_>]) -> Result<(), Usage> {
        // A limit may have been set since the call began, but not since it took a stripe.
        if held.is_empty() || !shared.features.get().has(Feature::Limit) {
            return Ok(());
        }
        if matches!(self.effect, Effect::Frees | Effect::Exempt) {
            return Ok(());
        }
        if self.uses_spare_room(shared) {
            return Err(self.demand(shared));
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
        let (written, grown) = (self.written_keys(), self.growth);
        self.roll_back(shared, held, Savepoint::default());
        // Room that the rollback leaves is counted as used, and the next run need not grow it again.
        let bytes = (grown - self.growth).bytes.max(growth.bytes.min(1));
        Shortfall::new(shared, held, Usage { bytes, ..growth }, written)
    }

    /// Makes final whatever has not been rolled back. The stripes are still held.
    ///
    /// Returns what the caller is to await once it has finished. Upkeep never has to.
    #[inline]
    pub(crate) fn commit(&mut self, shared: &Shared, held: &[Held<'_>]) -> Option<Position> {
        let is_limited = shared.features.get().has(Feature::Limit);
        if is_limited {
            self.count(shared, held);
        }
        let records = self.records.as_mut()?;
        let credit = std::mem::take(&mut records.credit);
        if !is_limited {
            // Any is from before the limit was lifted.
            shared.limit.used.add(Usage::default() - credit);
        }
        let mut position = None;
        if !records.journal.is_empty() {
            let is_asked_for = std::mem::take(&mut records.is_asked_for);
            position = shared.journal.get()?.append(&records.journal).filter(|_| is_asked_for);
            records.journal.clear();
        }
        if !records.deliveries.is_empty() {
            records
                .deliveries
                .drain(..)
                .for_each(|delivery| delivery.deliver(&mut records.signals));
        }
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
        position
    }

    /// What is left of the growth is never refused: a removal's, a rollback's, or unspent credit.
    fn count(&mut self, shared: &Shared, held: &[Held<'_>]) {
        shared.limit.used.add(std::mem::take(&mut self.growth));
        held.iter().for_each(|held| held.publish_evictable(shared));
    }

    /// Ends work on one stripe that needs no room, or has it.
    pub(crate) fn commit_and_finish(mut self, shared: &Shared, held: Held<'_>) -> Option<Position> {
        let position = self.commit(shared, std::slice::from_ref(&held));
        drop(held);
        self.finish(shared);
        position
    }
}
