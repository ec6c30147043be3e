//! Keeping the room that a rollback leaves within the limit.
//!
//! Taking an item out again does not shrink the buffer or merge the segments that adding it grew.
//! So before a collection can grow past what fits, the undo log gets a copy of it, which shares all
//! that does not change. A rollback then puts back its very bytes.

use super::Slot;
use crate::keyspace::Entry;
use crate::value::{Recording, may_outgrow};
use std::num::NonZeroUsize;

/// A collection up to this size is copied whatever the change is.
const SMALL_BYTES: usize = 32 << 10;

impl Slot<'_> {
    /// Comes before the collection is lent out for change.
    pub(crate) fn plan_exact_undo(&mut self) {
        self.recorder.writes.open_key.is_limited = false;
        let Some(value) = self.entry().and_then(Entry::value) else { return };
        let (bytes, growth) = (value.heap_bytes(), self.recorder.writes.growth.bytes.max(0));
        let evictable = (self.stripe.evictable().bytes - bytes as i64).max(0);
        let room = self.recorder.shared.limit.headroom_bytes() + evictable - growth;
        let ceiling = usize::try_from((bytes as i64 + room).max(0)).unwrap_or(usize::MAX);
        // Copying a large table is slow, so that waits for a member to be added.
        let copied_bytes = value.most_copied_bytes();
        let can_wait = bytes > SMALL_BYTES && value.has_members() && copied_bytes <= SMALL_BYTES;
        if may_outgrow(bytes + copied_bytes, ceiling) && !can_wait {
            let copy = value.clone();
            self.recorder.keep_copy(copy);
        } else {
            self.recorder.writes.open_key.ceiling_bytes = NonZeroUsize::new(ceiling.max(1));
        }
    }
}
