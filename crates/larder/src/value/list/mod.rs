//! A list as a value, and its primitives.

use super::collection::MISFIT;
use super::{Collection, Digester, Editor, Effect, Recording, Stored};
use crate::{Blob, End, Kind, Result};
use larder_collections::deque::Deque;
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::{Seed, Structure, blob};

/// Up to this many items, popping is cheaper than making a list of what is cut off.
const POPPED_ONE_BY_ONE: usize = 8;

pub(crate) enum ListChange {
    Push(End, Blob),
    Pop(End),
    Join(End, Box<Deque>),
    Cut(End, usize),
    Replace(usize, Blob),
    InsertAt(Box<[usize]>, Blob),
    RemoveAt(Box<[usize]>),
}

portable_change!(ListChange {
    0 => Push { 0: end, 1: item },
    1 => Pop { 0: end },
    2 => Cut { 0: end, 1: count },
    3 => Replace { 0: index, 1: item },
    4 => InsertAt { 0: indices, 1: item },
    5 => RemoveAt { 0: indices },
} undo Join);

impl Collection for Deque {
    const KIND: Kind = Kind::List;

    type Change = ListChange;

    fn apply(&mut self, change: ListChange, _: Seed) {
        match change {
            ListChange::Push(end, item) => self.push(end, item),
            ListChange::Pop(end) => _ = self.pop(end),
            ListChange::Join(end, items) => self.join(end, *items),
            ListChange::Cut(end, count) => _ = self.split_off(end, count),
            ListChange::Replace(index, item) => _ = self.replace(index, item),
            ListChange::InsertAt(indices, item) => self.insert_at(&indices, &item),
            ListChange::RemoveAt(indices) => self.remove_at(&indices),
        }
    }

    fn replay(&mut self, change: ListChange, seed: Seed) -> Result<(), Malformed> {
        let ascend_below = |indices: &[usize], end| {
            indices.is_sorted_by(|a, b| a < b) && indices.last() < Some(&end)
        };
        let fits = match &change {
            ListChange::Push(..) | ListChange::Join(..) => true,
            ListChange::Pop(_) => !self.is_empty(),
            ListChange::Cut(_, count) => *count <= self.len(),
            ListChange::Replace(index, _) => *index < self.len(),
            ListChange::InsertAt(indices, _) => ascend_below(indices, self.len() + indices.len()),
            ListChange::RemoveAt(indices) => ascend_below(indices, self.len()),
        };
        Malformed::unless(fits, MISFIT).map(|()| self.apply(change, seed))
    }

    #[inline]
    fn effect(undo: &ListChange) -> Effect {
        match undo {
            ListChange::Push(..) | ListChange::Join(..) | ListChange::InsertAt(..) => Effect::Frees,
            ListChange::Replace(..) => Effect::Overwrites,
            ListChange::Pop(_) | ListChange::Cut(..) | ListChange::RemoveAt(_) => Effect::Adds,
        }
    }

    #[inline]
    fn change_bytes(change: &ListChange) -> usize {
        match change {
            ListChange::Push(_, item) | ListChange::Replace(_, item) => blob::heap_bytes(item),
            ListChange::Join(_, items) => items.heap_bytes(),
            ListChange::InsertAt(indices, item) => size_of_val(&**indices) + blob::heap_bytes(item),
            ListChange::RemoveAt(indices) => size_of_val(&**indices),
            ListChange::Pop(_) | ListChange::Cut(..) => 0,
        }
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        self.is_empty()
    }

    fn digest(&self, digester: &mut Digester) {
        self.iter().for_each(|item| digester.bytes(item));
    }
}

impl<R: Recording> Editor<'_, Deque, R> {
    #[inline]
    pub(crate) fn push(&mut self, end: End, item: &Blob) {
        self.items.push(end, item.clone());
        self.record(|| ListChange::Push(end, item.clone()), || ListChange::Pop(end));
    }

    #[inline]
    pub(crate) fn pop(&mut self, end: End) -> Option<Blob> {
        let item = self.items.pop(end)?;
        self.record(|| ListChange::Pop(end), || ListChange::Push(end, item.clone()));
        Some(item)
    }

    /// Removes `count` items at `end`, which must have that many.
    pub(crate) fn cut(&mut self, end: End, count: usize) {
        if count <= POPPED_ONE_BY_ONE {
            return (0..count).for_each(|_| _ = self.pop(end));
        }
        let removed = self.items.split_off(end, count);
        self.record(
            || ListChange::Cut(end, count),
            || ListChange::Join(end, removed.clone().into()),
        );
        self.recorder.release(Some(removed.into_value()));
    }

    /// Replaces the item at `index` and returns it, if there is one.
    pub(crate) fn replace(&mut self, index: usize, item: &Blob) -> Option<Blob> {
        let old = self.items.replace(index, item.clone())?;
        let change = |item: &Blob| ListChange::Replace(index, item.clone());
        self.record(|| change(item), || change(&old));
        Some(old)
    }

    /// Puts `item` at `index`, which is at most the length.
    pub(crate) fn insert(&mut self, index: usize, item: &Blob) {
        self.items.insert_at(&[index], item);
        self.record(
            || ListChange::InsertAt([index].into(), item.clone()),
            || ListChange::RemoveAt([index].into()),
        );
    }

    /// Removes the items at `indices`, which ascend and all hold the same bytes.
    pub(crate) fn remove_equal(&mut self, indices: &[usize]) {
        let Some(item) = indices.first().and_then(|&index| self.get(index)).cloned() else {
            return;
        };
        self.items.remove_at(indices);
        self.record(
            || ListChange::RemoveAt(indices.into()),
            || ListChange::InsertAt(indices.into(), item),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_refuses_to_lose_items_whose_indices_repeat_descend_or_overrun() {
        let mut list = Deque::new();
        ["a", "b", "c"].into_iter().for_each(|item| list.push(End::Back, item.into()));
        for indices in [[1, 1], [2, 1], [1, 3]] {
            let replayed = list.replay(ListChange::RemoveAt(indices.into()), Seed::new(1));
            assert_eq!((replayed, list.len()), (Err(Malformed(MISFIT)), 3), "{indices:?}");
        }
    }
}
