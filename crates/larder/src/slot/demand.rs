//! What a commit asks of a memory limit.
//!
//! Mostly that is its growth. But a removal can allocate, and must work all the same. And a
//! collection that is rolled back can keep the room that it grew, which may put the store over its
//! limit: the refused write would then fit at the next try, and so on without end. So while the
//! store is over, an addition needs room even if it allocates nothing, and small values roll back
//! to their very bytes.

use super::change::Change;
use super::{Ledger, Slot};
use crate::keyspace::Usage;
use crate::store::Shared;

/// The most that the changes of a call or transaction do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// They remove things, or keep books on what is there.
    #[default]
    Frees,
    /// They set a key, or an item that is there.
    Overwrites,
    /// They add to a collection.
    Adds,
    /// Whatever it does, it is not refused.
    Exempt,
}

impl Ledger {
    #[inline]
    pub(crate) fn note(&mut self, effect: Effect) {
        self.effect = self.effect.max(effect);
    }

    /// Whether it has added to a collection for free, in room that lies beyond the limit.
    #[inline]
    pub(super) fn uses_spare_room(&self, shared: &Shared) -> bool {
        self.effect == Effect::Adds && self.growth.bytes == 0 && shared.limit.is_overdrawn()
    }

    /// The room that must be there for it to commit.
    pub(crate) fn demand(&self, shared: &Shared) -> Usage {
        self.growth + Usage { keys: 0, bytes: self.uses_spare_room(shared).into() }
    }
}

impl Slot<'_> {
    /// Has a rollback put a small value back whole, so that it keeps no room that it grows.
    #[cold]
    pub(super) fn keep_exact_undo(&mut self) {
        /// Each is a copy, so there is a bound on their size and on their number.
        const SMALL_BYTES: usize = 32 << 10;
        const MOST_COPIES: usize = 16;
        let small = self.entry().filter(|entry| entry.heap_bytes() <= SMALL_BYTES).cloned();
        if small.is_some() && self.recorder.ledger.records().undo.len() < MOST_COPIES {
            self.recorder.keep_undo(|| Change::Entry(small));
        }
    }
}
