//! A collection that is open for change. Each type's primitives are in its own folder.

use super::{Collection, Holder, Recording};
use std::ops::Deref;

/// It reads as the collection does, with any members that have expired: see `expire_if_due` and
/// `remove_expired`.
///
/// When it is dropped it reports how its size has changed, and whether more than that needs a look.
pub(crate) struct Editor<'a, C: Collection, R: Recording> {
    pub(super) items: &'a mut C,
    pub(super) recorder: R,
    opened_bytes: usize,
}

/// The most that one primitive can add to a collection of `bytes`, items and copies of them apart.
///
/// A small one can change its encoding. A large one can split a segment, and double a directory.
#[inline]
pub(crate) fn most_growth_bytes(bytes: usize) -> usize {
    (16 * bytes + 1_024).min((64 << 10) + bytes / 256)
}

#[inline]
pub(crate) fn may_outgrow(bytes: usize, ceiling_bytes: usize) -> bool {
    bytes + most_growth_bytes(bytes) > ceiling_bytes
}

impl<'a, C: Collection, R: Recording> Editor<'a, C, R> {
    #[inline(always)]
    pub(crate) fn new(items: &'a mut impl Holder<Target = C>, recorder: R) -> Self {
        let items = items.open();
        Self { opened_bytes: items.heap_bytes(), items, recorder }
    }

    /// Records a primitive that has been made on `items`: what makes it, and what undoes it.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    ) {
        self.recorder.record_edit::<C>(redo, undo);
    }

    /// Comes between two primitives. If the next one `adds` something that may not fit the limit,
    /// it has a rollback put back the very bytes, and so leave no spare room.
    #[inline(always)]
    pub(super) fn guard_spare_room(&mut self, adds: impl FnOnce(&C) -> bool) {
        if let Some(ceiling) = self.recorder.open_key().ceiling_bytes
            && may_outgrow(self.items.heap_bytes() + self.items.most_copied_bytes(), ceiling.get())
            && adds(self.items)
        {
            self.keep_exact_undo();
        }
    }

    #[cold]
    fn keep_exact_undo(&mut self) {
        self.recorder.open_key().ceiling_bytes = None;
        self.recorder.keep_copy(self.items.clone().into_value());
    }
}

impl<C: Collection, R: Recording> Drop for Editor<'_, C, R> {
    #[inline(always)]
    fn drop(&mut self) {
        let open_key = self.recorder.open_key();
        open_key.is_edited = true;
        open_key.grown_bytes += self.items.heap_bytes() as i64 - self.opened_bytes as i64;
        open_key.needs_closing |= self.items.is_vacant() || self.items.member_deadlines().is_some();
    }
}

impl<C: Collection, R: Recording> Deref for Editor<'_, C, R> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        self.items
    }
}
