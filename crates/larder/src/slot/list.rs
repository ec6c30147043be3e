//! A list in a slot, and its primitives.

use super::{Collection, Editor, Effect};
use crate::digest::Digester;
use crate::keyspace::Stored;
use crate::{Blob, End, Kind};
use larder_collections::Seed;
use larder_collections::deque::Deque;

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

    #[inline]
    fn effect(undo: &ListChange) -> Effect {
        match undo {
            ListChange::Push(..) | ListChange::Join(..) | ListChange::InsertAt(..) => Effect::Frees,
            ListChange::Replace(..) => Effect::Overwrites,
            ListChange::Pop(_) | ListChange::Cut(..) | ListChange::RemoveAt(_) => Effect::Adds,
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

impl Editor<'_, Deque> {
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
