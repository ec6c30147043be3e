//! Big values that wait to be freed, and the bound on them.
//!
//! Upkeep frees them, so deleting one returns at once. While more wait than is allowed, each write
//! frees as much as it allocates. So the process does not grow however far behind upkeep is, and
//! no write pays for more than its own size.

use super::{Garbage, allocator};
use crate::base::sync::Mutex;
use crate::engine::features::Feature;
use crate::engine::shared::Shared;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How much may wait in any store.
const MOST_BYTES: usize = 64 << 20;
/// How much may wait beyond the room that a memory limit leaves.
const OVER_THE_LIMIT_BYTES: usize = 1 << 20;
/// How many values, beyond one `clear`, show that upkeep is behind or never comes.
const MOST_VALUES: usize = 64;
/// What a slice of a collection counts for, which is less than it frees. The last counts the rest.
const SLICE_BYTES: usize = 1 << 10;
/// The most that a write can free in advance, for the thread's later ones.
const MOST_CREDIT_BYTES: usize = 64 << 10;
/// A smaller `clear` is not worth a walk through the allocator's heaps.
const TRIMMED_FROM_BYTES: usize = 8 << 20;

thread_local! {
    /// What this thread has freed in advance. `None` while it is freeing, since a user's `Drop` can
    /// write to the store.
    static CREDIT_BYTES: Cell<Option<usize>> = const { Cell::new(Some(0)) };
}

#[derive(Default)]
pub(super) struct DeferredDrop {
    queue: Mutex<Queue>,
    /// The queue's, to be read without its lock.
    bytes: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    /// Each with the bytes that it still counts for. The last goes first.
    values: Vec<(Garbage, usize)>,
    bytes: usize,
    /// What `clear` has given up, and writes have not used again.
    cleared_bytes: usize,
}

impl DeferredDrop {
    /// Returns the bytes that it keeps, which are none if it has dropped `garbage` instead.
    pub(super) fn push(&self, shared: &Shared, garbage: Garbage) -> usize {
        let (bytes, mut queue) = (garbage.bytes(), self.queue.lock());
        if queue.values.len() >= shared.stripes.len() + MOST_VALUES && !garbage.would_stall() {
            drop(queue);
            return 0;
        }
        if let Garbage::Keys(..) = garbage {
            queue.cleared_bytes += bytes;
        }
        self.extend(&mut queue, [(garbage, bytes)]);
        bytes
    }

    fn extend(&self, queue: &mut Queue, values: impl IntoIterator<Item = (Garbage, usize)>) {
        for (garbage, bytes) in values {
            queue.values.push((garbage, bytes));
            queue.bytes += bytes;
        }
        self.bytes.store(queue.bytes, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn is_behind(&self) -> bool {
        self.bytes.load(Ordering::Relaxed) > MOST_BYTES
    }

    pub(super) fn has_work(&self) -> bool {
        let queue = self.queue.lock();
        !queue.values.is_empty() || queue.cleared_bytes >= TRIMMED_FROM_BYTES
    }

    /// Frees one slice, if there is any, and returns the bytes that it counts for.
    pub(super) fn free_slice(&self) -> Option<usize> {
        let mut queue = self.queue.lock();
        let (garbage, bytes) = queue.values.pop()?;
        queue.bytes -= bytes;
        drop(queue);
        let [rest, loose] = garbage.shed();
        let loose_bytes = loose.as_ref().map_or(0, Garbage::bytes);
        let rest_bytes = rest.as_ref().map_or(0, |rest| match rest {
            Garbage::Values(_) => rest.bytes(),
            _ => bytes.saturating_sub(loose_bytes + SLICE_BYTES).max(SLICE_BYTES),
        });
        let left = [rest.zip(Some(rest_bytes)), loose.zip(Some(loose_bytes))];
        self.extend(&mut self.queue.lock(), left.into_iter().flatten());
        Some(bytes.saturating_sub(rest_bytes + loose_bytes))
    }

    /// Has the allocator return what a large `clear` has freed, once all is.
    pub(super) fn trim_if_due(&self) {
        let mut queue = self.queue.lock();
        if queue.values.is_empty() && std::mem::take(&mut queue.cleared_bytes) >= TRIMMED_FROM_BYTES
        {
            drop(queue);
            allocator::trim();
        }
    }

    /// Frees up to `allocated_bytes` of what waits beyond the bound. No lock is held.
    #[inline]
    pub(super) fn keep_pace(&self, shared: &Shared, allocated_bytes: usize) {
        let bytes = self.bytes.load(Ordering::Relaxed);
        if bytes > OVER_THE_LIMIT_BYTES {
            self.free(bytes.saturating_sub(allowed_bytes(shared)).min(allocated_bytes));
        }
    }

    #[cold]
    fn free(&self, owed_bytes: usize) {
        /// Puts the credit back even if a user's `Drop` panics.
        struct Credit(usize);
        impl Drop for Credit {
            fn drop(&mut self) {
                CREDIT_BYTES.set(Some(self.0));
            }
        }
        let Some(mut credit) = CREDIT_BYTES.take().map(Credit) else { return };
        let mut freed_bytes = 0;
        while credit.0 + freed_bytes < owed_bytes
            && let Some(bytes) = self.free_slice()
        {
            freed_bytes += bytes;
        }
        credit.0 = (credit.0 + freed_bytes).saturating_sub(owed_bytes).min(MOST_CREDIT_BYTES);
        if freed_bytes > 0 {
            let mut queue = self.queue.lock();
            queue.cleared_bytes = queue.cleared_bytes.saturating_sub(freed_bytes);
        }
    }
}

fn allowed_bytes(shared: &Shared) -> usize {
    if !shared.features.get().has(Feature::Limit) {
        return MOST_BYTES;
    }
    let room = shared.limit.headroom_bytes().clamp(0, MOST_BYTES as i64) as usize;
    (room + OVER_THE_LIMIT_BYTES).min(MOST_BYTES)
}
