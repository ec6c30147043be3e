//! A list of byte strings: two open chunks at the ends, and full shared chunks between them.
//!
//! A push or pop touches one open chunk, and an index is found by division. An edit in the middle
//! lifts off the items between it and the nearer end, and puts them back.
//!
//! Invariants, verified by `check_invariants`:
//! - Each middle chunk holds exactly `CHUNK` items, and each open one at most that many.
//! - Without middle chunks there is no directory of them.
//! - `item_bytes` is the sum of the items' own heap bytes.

#[cfg(test)]
mod tests;

use crate::blob::{self, Blob};
use crate::{Shed, Structure, allocation_bytes};
use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use triomphe::Arc;

/// Items in a full chunk. Tiny under test, so that short lists cross many boundaries.
const CHUNK: usize = if cfg!(test) { 4 } else { 128 };

type Chunk = VecDeque<Blob>;

/// An end of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// The end with index 0, which Redis calls left.
    #[doc(alias = "LEFT")]
    Front,
    /// The end with the highest index, which Redis calls right.
    #[doc(alias = "RIGHT")]
    Back,
}

impl End {
    /// The other end.
    #[must_use]
    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Front => Self::Back,
            Self::Back => Self::Front,
        }
    }

    #[inline]
    fn push<T>(self, ring: &mut VecDeque<T>, item: T) {
        match self {
            Self::Front => ring.push_front(item),
            Self::Back => ring.push_back(item),
        }
    }

    #[inline]
    fn pop<T>(self, ring: &mut VecDeque<T>) -> Option<T> {
        match self {
            Self::Front => ring.pop_front(),
            Self::Back => ring.pop_back(),
        }
    }
}

/// A list of byte strings with O(1) ends and indexing.
#[derive(Debug, Default)]
pub struct Deque {
    /// Indexed by `End`. They lie here, and not behind a pointer, to spare each call a cache miss.
    open: [Chunk; 2],
    middle: Option<Arc<Middle>>,
    item_bytes: usize,
}

type Middle = VecDeque<Arc<Chunk>>;

/// Copies the open chunks, with their spare room, so that the clone measures the same.
impl Clone for Deque {
    fn clone(&self) -> Self {
        let open = self.open.each_ref().map(|chunk| {
            let mut copy = Chunk::with_capacity(chunk.capacity());
            copy.extend(chunk.iter().cloned());
            copy
        });
        Self { open, middle: self.middle.clone(), item_bytes: self.item_bytes }
    }
}

/// Which chunk holds an item.
enum Place {
    Open(End),
    Middle(usize),
}

impl Deque {
    #[inline]
    fn middle(&self) -> &Middle {
        static EMPTY: Middle = Middle::new();
        self.middle.as_deref().unwrap_or(&EMPTY)
    }

    fn middle_mut(&mut self) -> &mut Middle {
        Arc::make_mut(self.middle.get_or_insert_default())
    }

    /// The chunk of `index` and the offset in it, which is out of bounds if the index is.
    #[inline]
    fn locate(&self, index: usize) -> (Place, usize) {
        match index.checked_sub(self.open[End::Front as usize].len()) {
            None => (Place::Open(End::Front), index),
            Some(rest) if rest / CHUNK < self.middle().len() => {
                (Place::Middle(rest / CHUNK), rest % CHUNK)
            }
            Some(rest) => (Place::Open(End::Back), rest - self.middle().len() * CHUNK),
        }
    }

    #[cold]
    fn seal(&mut self, end: End) {
        let full = mem::replace(&mut self.open[end as usize], Chunk::with_capacity(CHUNK));
        end.push(self.middle_mut(), Arc::new(full));
    }

    #[cold]
    fn unseal(&mut self, end: End) {
        let middle = self.middle_mut();
        let full = end.pop(middle).map(Arc::unwrap_or_clone).unwrap_or_default();
        if middle.len() < middle.capacity() / 4 {
            middle.shrink_to(middle.len() * 2);
        }
        self.middle.take_if(|middle| middle.is_empty());
        self.open[end as usize] = full;
    }

    fn move_to(&mut self, other: &mut Self, from: End, to: End, count: usize) {
        for item in std::iter::from_fn(|| self.pop(from)).take(count) {
            other.push(to, item);
        }
    }

    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.open[0].len() + self.middle().len() * CHUNK + self.open[1].len()
    }

    /// Whether there are no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&Blob> {
        match self.locate(index) {
            (Place::Open(end), offset) => self.open[end as usize].get(offset),
            (Place::Middle(chunk), offset) => self.middle()[chunk].get(offset),
        }
    }

    /// The items' bytes, from front to back.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.range(0..self.len()).map(|item| &**item)
    }

    /// The items at those of `indices` that exist.
    pub fn range(
        &self,
        indices: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &Blob> + ExactSizeIterator {
        (indices.start..indices.end.min(self.len()))
            .map(|index| self.get(index).expect("index is below len"))
    }

    /// Adds `item` at `end`.
    #[inline]
    pub fn push(&mut self, end: End, item: Blob) {
        let open = &mut self.open[end as usize];
        if open.len() == CHUNK {
            self.seal(end);
        } else if open.len() == open.capacity() {
            // Moving a small chunk costs more than its spare room does.
            open.reserve_exact((open.len() * 4).clamp(4, CHUNK) - open.len());
        }
        self.item_bytes += blob::heap_bytes(&item);
        end.push(&mut self.open[end as usize], item);
    }

    /// Removes the item at `end`.
    #[inline]
    pub fn pop(&mut self, end: End) -> Option<Blob> {
        if self.open[end as usize].is_empty() && self.middle.is_some() {
            self.unseal(end);
        }
        let source = if self.open[end as usize].is_empty() { end.opposite() } else { end };
        let item = end.pop(&mut self.open[source as usize])?;
        self.item_bytes -= blob::heap_bytes(&item);
        Some(item)
    }

    /// Replaces the item at `index` and returns it. Does nothing if there is none.
    pub fn replace(&mut self, index: usize, item: Blob) -> Option<Blob> {
        let place = match self.locate(index) {
            (Place::Open(end), offset) => self.open[end as usize].get_mut(offset)?,
            (Place::Middle(chunk), offset) => {
                &mut Arc::make_mut(&mut self.middle_mut()[chunk])[offset]
            }
        };
        let added = blob::heap_bytes(&item);
        let old = mem::replace(place, item);
        self.item_bytes = self.item_bytes + added - blob::heap_bytes(&old);
        Some(old)
    }

    /// Removes up to `count` items at `end` and returns them, in list order.
    ///
    /// Takes time for the items removed or the items kept, whichever are fewer.
    #[must_use]
    pub fn split_off(&mut self, end: End, count: usize) -> Self {
        let kept = self.len().saturating_sub(count);
        let mut other = Self::new();
        if count <= kept {
            self.move_to(&mut other, end, end.opposite(), count);
        } else {
            self.move_to(&mut other, end.opposite(), end, kept);
            mem::swap(self, &mut other);
        }
        other
    }

    /// Attaches `items` at `end`, in list order, which undoes [`split_off`](Self::split_off).
    ///
    /// Takes time for the shorter of the two lists.
    pub fn join(&mut self, mut end: End, mut items: Self) {
        if items.len() > self.len() {
            mem::swap(self, &mut items);
            end = end.opposite();
        }
        while let Some(item) = items.pop(end.opposite()) {
            self.push(end, item);
        }
    }

    /// Inserts a copy of `item` so that one ends up at each of `indices`.
    ///
    /// Takes time for the items between the indices and the nearer end.
    ///
    /// # Panics
    /// Unless the indices ascend strictly and lie within the new length.
    pub fn insert_at(&mut self, indices: &[usize], item: &Blob) {
        self.edit_at(indices, self.len() + indices.len(), |lifted, _, _| lifted.push(item.clone()));
    }

    /// Removes the items at `indices`.
    ///
    /// Takes time for the items between the indices and the nearer end.
    ///
    /// # Panics
    /// Unless the indices ascend strictly and lie within the length.
    pub fn remove_at(&mut self, indices: &[usize]) {
        self.edit_at(indices, self.len(), |_, list, end| drop(list.pop(end)));
    }

    /// Lifts items off the nearer end, calls `edit` on reaching each of `indices`, and puts the
    /// lifted items back. The indices refer to a list of `span` items.
    fn edit_at(
        &mut self,
        indices: &[usize],
        span: usize,
        mut edit: impl FnMut(&mut Vec<Blob>, &mut Self, End),
    ) {
        let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { return };
        assert!(
            last < span && indices.is_sorted_by(|a, b| a < b),
            "indices must ascend within the list"
        );
        let end = if last < span - first { End::Front } else { End::Back };
        let mut lifted = Vec::new();
        let mut passed = 0;
        for nth in 0..indices.len() {
            let depth = match end {
                End::Front => indices[nth],
                End::Back => span - 1 - indices[indices.len() - 1 - nth],
            };
            lifted.extend(std::iter::from_fn(|| self.pop(end)).take(depth - passed));
            edit(&mut lifted, self, end);
            passed = depth + 1;
        }
        for item in lifted.into_iter().rev() {
            self.push(end, item);
        }
    }
}

impl Structure for Deque {
    #[inline]
    fn heap_bytes(&self) -> usize {
        const COUNT: usize = size_of::<usize>();
        let items = |capacity| allocation_bytes(capacity * size_of::<Blob>());
        let each =
            size_of::<Arc<Chunk>>() + allocation_bytes(COUNT + size_of::<Chunk>()) + items(CHUNK);
        items(self.open[0].capacity())
            + items(self.open[1].capacity())
            + self.middle().len() * each
            + self.item_bytes
    }

    fn shed(&mut self) -> Shed {
        match self.middle.as_mut().and_then(Arc::get_mut).and_then(Middle::pop_back) {
            Some(_) => Shed::More,
            None => Shed::Done,
        }
    }

    fn check_invariants(&self) {
        assert_eq!(self.middle.is_none(), self.middle().is_empty());
        assert!(self.middle().iter().all(|chunk| chunk.len() == CHUNK));
        assert!(self.open.iter().all(|chunk| chunk.len() <= CHUNK));
        assert_eq!(self.item_bytes, self.range(0..self.len()).map(blob::heap_bytes).sum());
    }
}
