//! The one way in which a write ends, be it a lone call, a batch, a transaction, upkeep or replay.

use super::record::name_namespace;
use super::reserve::find_room_together;
use super::{Savepoint, WriteSet};
use crate::Result;
use crate::engine::features::Feature;
use crate::engine::journal::Position;
use crate::engine::limit::{Reservations, Shortfall};
use crate::engine::reentry::Entered;
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeGuard;
use crate::keyspace::{Stripe, Usage};
use smallvec::SmallVec;
use std::sync::atomic::Ordering;

/// The stripes that a write holds in one store, in ascending order.
pub(crate) type StripeGuards<'s> = SmallVec<[StripeGuard<'s>; 4]>;

/// What a write has done in one store. A transaction has one for each namespace that it uses.
pub(crate) struct Part<'a, 's> {
    pub(crate) shared: &'s Shared,
    pub(crate) writes: &'a mut WriteSet,
    pub(crate) held: &'a mut StripeGuards<'s>,
}

impl<'s> From<StripeGuard<'s>> for StripeGuards<'s> {
    #[inline]
    fn from(stripe: StripeGuard<'s>) -> Self {
        let mut held = Self::new();
        held.push(stripe);
        held
    }
}

/// How a write asks to end. One that keeps no undo log always commits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// If it does not fit, it rolls back, makes room, and is to run again.
    Commit,
    /// It cannot run again, so it commits past the limit if enough can be evicted afterwards.
    CommitOnce,
    RollBack,
}

/// Asks the journal and the limit, logs, notifies, unlocks, wakes, drops, and waits for the disk.
///
/// `entered` is set if a user's closure has run under the locks. It returns the room that it has
/// reserved, if the write is to run again.
#[inline(always)]
fn end<'s>(
    parts: &mut [Part<'_, 's>],
    entered: Option<Entered>,
    ending: Ending,
    find_room: impl FnOnce(&mut [Part<'_, 's>]) -> Result<Option<Box<Shortfall>>>,
) -> Result<Option<Reservations>> {
    let (journal, mut shortfall) = (&parts[0].shared.family.journal, Ok(None));
    if parts[0].writes.keeps_undo() {
        if ending != Ending::RollBack {
            let is_asked_for = parts.iter().any(|part| part.writes.is_asked_for());
            let journal = journal.get().filter(|_| is_asked_for);
            shortfall = journal.map_or(Ok(()), |to| to.admit()).and_then(|()| find_room(parts));
        }
        if ending == Ending::RollBack || shortfall.is_err() {
            for Part { shared, writes, held } in &mut *parts {
                writes.roll_back(shared, held, Savepoint::default());
            }
        }
    }
    let position = log(parts);
    parts.iter_mut().for_each(|part| part.writes.publish(part.shared, part.held));
    parts.iter_mut().for_each(|part| part.held.clear());
    drop(entered);
    if let [_, _, ..] = parts {
        // Before any is dropped, since a user's `Drop` may panic.
        parts.iter_mut().for_each(|part| part.writes.wake());
    }
    parts.iter_mut().for_each(|part| part.writes.finish(part.shared));
    let room = match shortfall? {
        Some(lack) if ending == Ending::Commit => Some(lack.make_room()?),
        Some(overshoot) => {
            overshoot.evict();
            None
        }
        None => None,
    };
    match position.zip(journal.get()) {
        Some((position, journal)) if parts[0].writes.defers_sync => {
            journal.wait_until_written(position)?
        }
        Some((position, journal)) => journal.wait(position)?,
        None => {}
    }
    Ok(room)
}

/// Ends a write in several stores of one family, which has `reserved` some room already.
///
/// Returns whether it is to run again, with the room that `reserved` then has.
pub(crate) fn end_together(
    parts: &mut [Part<'_, '_>],
    entered: Option<Entered>,
    ending: Ending,
    reserved: &mut Reservations,
) -> Result<bool> {
    let mut earlier = std::mem::take(reserved);
    let find_room =
        move |parts: &mut [Part<'_, '_>]| find_room_together(parts, ending, &mut earlier);
    Ok(end(parts, entered, ending, find_room)?.map(|room| *reserved = room).is_some())
}

/// Gives the journal what has not been rolled back, as one commit. The stripes are still held.
///
/// Returns the position to wait for. Expiry and eviction have none.
#[inline(always)]
fn log(parts: &mut [Part<'_, '_>]) -> Option<Position> {
    let (journal, mut is_asked_for) = (&parts[0].shared.family.journal, false);
    let mut commit: Option<&mut Vec<u8>> = None;
    for Part { shared, writes, .. } in parts {
        let Some(records) = writes.records.as_deref_mut().filter(|kept| !kept.journal.is_empty())
        else {
            continue;
        };
        is_asked_for |= std::mem::take(&mut records.is_asked_for);
        if shared.is_namespace() {
            name_namespace(shared, &mut records.journal);
        }
        match &mut commit {
            Some(commit) => commit.append(&mut records.journal),
            None => commit = Some(&mut records.journal),
        }
    }
    let commit = commit?;
    let position = journal.get()?.append(commit);
    commit.clear();
    position.filter(|_| is_asked_for)
}

impl WriteSet {
    /// Ends a write in one store. Returns the room that it has reserved, if it is to run again.
    pub(crate) fn end<'s>(
        &mut self,
        shared: &'s Shared,
        held: &mut StripeGuards<'s>,
        entered: Option<Entered>,
        ending: Ending,
    ) -> Result<Option<Usage>> {
        let parts = &mut [Part { shared, writes: self, held }];
        let room = end(parts, entered, ending, |parts| parts[0].find_room(ending))?;
        Ok(room.map(Reservations::into_credit))
    }

    /// `end`, for a call on `key` alone.
    #[inline(never)]
    pub(crate) fn end_call<'s>(
        &mut self,
        shared: &'s Shared,
        held: StripeGuard<'s>,
        ending: Ending,
        key: &[u8],
    ) -> Result<Option<Usage>> {
        self.end(shared, &mut held.into(), None, ending).map_err(|error| error.on_key(key))
    }

    /// Does `work` that is never refused and waits for no disk, and unlocks.
    pub(crate) fn for_upkeep<'s, R>(
        shared: &'s Shared,
        mut held: StripeGuard<'s>,
        work: impl FnOnce(&mut Stripe, &mut Self) -> R,
    ) -> R {
        let mut writes = Self::without_undo(shared);
        let result = work(&mut held.stripe, &mut writes);
        _ = writes.end(shared, &mut held.into(), None, Ending::Commit);
        result
    }

    #[inline]
    fn is_asked_for(&self) -> bool {
        self.records.as_ref().is_some_and(|records| records.is_asked_for)
    }

    /// Makes final whatever has not been rolled back. The stripes are still held.
    #[inline]
    fn publish(&mut self, shared: &Shared, held: &[StripeGuard<'_>]) {
        let is_limited = shared.features.get().has(Feature::Limit);
        if is_limited {
            self.count(shared, held);
        }
        let Some(records) = &mut self.records else { return };
        let credit = std::mem::take(&mut records.credit);
        if !is_limited && credit != Usage::default() {
            // It is from before the limit was lifted.
            shared.limit.add(Usage::default() - credit);
        }
        if let Some((draws, dice)) = records.draws.take().zip(shared.dice.as_ref()) {
            dice.draws.store(draws, Ordering::Relaxed);
        }
        if !records.deliveries.is_empty() {
            shared.family.broker.deliver(records.deliveries.drain(..), &mut records.signals);
        }
        records.signals.iter().for_each(|signal| signal.raise());
        if let Some(held) = held.first() {
            let (tally, counts) = (records.tally, &shared.stripes[held.index].counts);
            let changes = [
                (&counts.expired_keys, tally.expired_keys),
                (&counts.expired_members, tally.expired_members),
                (&counts.evicted, tally.evicted),
            ];
            for (count, change) in changes.into_iter().filter(|(_, change)| *change > 0) {
                count.fetch_add(change, Ordering::Relaxed);
            }
        }
    }

    /// What is left of the growth is never refused: a removal's, a rollback's, or unspent credit.
    fn count(&mut self, shared: &Shared, held: &[StripeGuard<'_>]) {
        self.counted_bytes += self.growth.bytes;
        shared.limit.add(std::mem::take(&mut self.growth));
        held.iter().for_each(|held| held.publish_evictable(shared));
    }
}
