//! What a commit asks of a memory limit.
//!
//! Mostly that is its growth. But a removal can allocate, and must work all the same. And while the
//! store is over a limit that was lowered, an addition needs room even if it allocates nothing.

use super::{Ending, Part, Savepoint, WriteSet};
use crate::Result;
use crate::engine::features::Feature;
use crate::engine::limit::{Reservations, Reserve, Shortfall, evict_nearby};
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeGuard;
use crate::keyspace::Usage;
use crate::value::Effect;

/// Reserves the growth of a write in several stores, or else says what is lacking.
pub(super) fn find_room_together(
    parts: &mut [Part<'_, '_>],
    ending: Ending,
    reserved: &mut Reservations,
) -> Result<Option<Box<Shortfall>>> {
    if !parts.iter().any(Part::needs_room) {
        return Ok(None);
    }
    let growth = || counted(parts).map(|part| (part.shared, part.writes.growth));
    let uses_spare_room = counted(parts).any(|part| part.writes.uses_spare_room(part.shared));
    let fits = !uses_spare_room && reserved.spend(growth(), Reserve::WithinLimits)
        || parts[0].writes.uses_allowance && reserved.spend(growth(), Reserve::WithAllowance);
    if !fits {
        return fall_short(parts, ending).map(Some);
    }
    parts.iter_mut().filter(|part| part.is_counted()).for_each(|part| part.writes.note_reserved());
    Ok(None)
}

/// Whether a write that cannot run again would be refused, as things stand.
pub(crate) fn would_be_refused(parts: &[Part<'_, '_>]) -> bool {
    let gains = counted(parts).map(|part| part.writes.demand(part.shared).gains()).sum();
    parts.iter().any(|part| part.needs_room() && !part.shared.limit.has_room_for(gains))
        && overshoot(parts).check().is_err()
}

fn counted<'p, 'a, 's>(parts: &'p [Part<'a, 's>]) -> impl Iterator<Item = &'p Part<'a, 's>> {
    parts.iter().filter(|part| part.is_counted())
}

/// Describes a commit that does not fit. One that can run again is rolled back, and one that cannot
/// is refused if too little can be evicted after it.
#[cold]
fn fall_short(parts: &mut [Part<'_, '_>], ending: Ending) -> Result<Box<Shortfall>> {
    if ending == Ending::CommitOnce {
        let shortfall = overshoot(parts);
        return shortfall.check().map(|()| shortfall.into());
    }
    let mut shortfall = Shortfall::default();
    for part in parts {
        let (is_counted, Part { shared, writes, held }) = (part.is_counted(), part);
        let (written, grown) = (writes.written_keys(), writes.growth);
        let growth = writes.demand(shared) + writes.records().credit;
        writes.roll_back(shared, held, Savepoint::default());
        // Room that the rollback leaves is counted as used, and the next run need not grow it again.
        let bytes = (grown - writes.growth).bytes.max(growth.bytes.min(1));
        if is_counted {
            shortfall.add(shared, held, Usage { bytes, ..growth }, written);
        }
    }
    Ok(shortfall.into())
}

fn overshoot(parts: &[Part<'_, '_>]) -> Shortfall {
    let mut shortfall = Shortfall::default();
    for Part { shared, writes, held } in counted(parts) {
        held.iter().for_each(|held| held.publish_evictable(shared));
        shortfall.add(shared, held, writes.demand(shared), writes.written_keys());
    }
    shortfall
}

impl Part<'_, '_> {
    /// A limit may have been set since the call began, but not since it took a stripe.
    #[inline]
    fn is_counted(&self) -> bool {
        !self.held.is_empty() && self.shared.features.get().has(Feature::Limit)
    }

    #[inline]
    fn needs_room(&self) -> bool {
        self.is_counted() && self.writes.effect != Effect::Frees
    }

    /// Reserves the growth of a write in one store, or else says what is lacking.
    #[inline]
    pub(super) fn find_room(&mut self, ending: Ending) -> Result<Option<Box<Shortfall>>> {
        if !self.needs_room() || self.writes.reserve(self.shared, self.held) {
            return Ok(None);
        }
        fall_short(std::slice::from_mut(self), ending).map(Some)
    }
}

impl WriteSet {
    /// Says whether the growth is reserved. It evicts a little from `held` if that is enough.
    #[inline]
    fn reserve(&mut self, shared: &Shared, held: &mut [StripeGuard<'_>]) -> bool {
        let savepoint = self.savepoint();
        if self.uses_spare_room(shared)
            || shared
                .limit
                .reserve(self.growth)
                .is_err_and(|lack| !evict_nearby(shared, held, self, lack))
        {
            self.roll_back(shared, held, savepoint);
            if !self.uses_allowance || shared.limit.reserve_with_allowance(self.growth).is_err() {
                return false;
            }
        }
        self.note_reserved();
        true
    }

    #[inline]
    fn note_reserved(&mut self) {
        self.counted_bytes += std::mem::take(&mut self.growth).bytes;
    }

    /// Whether it has added to a collection for free, in room that lies beyond the limit.
    #[inline]
    fn uses_spare_room(&self, shared: &Shared) -> bool {
        self.effect == Effect::Adds && self.growth.bytes == 0 && shared.limit.is_overdrawn()
    }

    /// The room that must be there for it to commit.
    fn demand(&self, shared: &Shared) -> Usage {
        self.growth + Usage { keys: 0, bytes: self.uses_spare_room(shared).into() }
    }
}
