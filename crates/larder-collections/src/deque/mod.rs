//! A list of byte strings: one ring while it is short, and then a ring at each end with full shared
//! chunks between them.
//!
//! A push or pop touches one ring, and an index is found by division. An edit in the middle lifts
//! off the items between it and the nearer end, and puts them back.
//!
//! Invariants, verified by `check_invariants`:
//! - Each middle chunk holds exactly `CHUNK` items, and no ring has room for more.
//! - `head_len` and `heap_bytes` equal a recount.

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
    /// The last items, which in a short list are all. It lies here to spare each call a cache miss.
    back: Chunk,
    head: Option<Box<Head>>,
    head_len: usize,
    heap_bytes: usize,
}

/// The items before the back ring.
#[derive(Debug, Default)]
struct Head {
    front: Chunk,
    middle: Arc<Middle>,
}

type Middle = VecDeque<Arc<Chunk>>;

/// Copies the rings, with their spare room, so that the clone measures the same.
impl Clone for Deque {
    fn clone(&self) -> Self {
        let copy = |ring: &Chunk| {
            let mut copy = Chunk::with_capacity(ring.capacity());
            copy.extend(ring.iter().cloned());
            copy
        };
        let head = |head: &Head| Head { front: copy(&head.front), middle: head.middle.clone() };
        Self { back: copy(&self.back), head: self.head.as_deref().map(head).map(Box::new), ..*self }
    }
}

impl Deque {
    /// The ring that has the item at `end`, or gets the next one.
    #[inline]
    fn ring_mut(&mut self, end: End) -> &mut Chunk {
        match (end, &mut self.head) {
            (End::Front, Some(head)) => &mut head.front,
            _ => &mut self.back,
        }
    }

    /// The heap bytes without those of the items themselves.
    fn frame_bytes(&self) -> usize {
        const COUNT: usize = size_of::<usize>();
        let items = |capacity| allocation_bytes(capacity * size_of::<Blob>());
        let each =
            size_of::<Arc<Chunk>>() + allocation_bytes(COUNT + size_of::<Chunk>()) + items(CHUNK);
        let head = self.head.as_ref().map_or(0, |head| {
            allocation_bytes(size_of::<Head>())
                + allocation_bytes(COUNT + size_of::<Middle>())
                + items(head.front.capacity())
                + head.middle.len() * each
        });
        items(self.back.capacity()) + head
    }

    /// Lets `change` add, move or free rings and chunks, and keeps the counts.
    #[cold]
    fn reshape(&mut self, change: impl FnOnce(&mut Self)) {
        self.heap_bytes -= self.frame_bytes();
        change(self);
        self.heap_bytes += self.frame_bytes();
        self.head_len =
            self.head.as_ref().map_or(0, |head| head.front.len() + head.middle.len() * CHUNK);
    }

    /// Makes room for an item in the full ring at `end`.
    fn make_room(&mut self, end: End) {
        let ring = self.ring_mut(end);
        if ring.len() < CHUNK {
            // Moving a small ring costs more than its spare room does.
            return ring.reserve_exact((ring.len() * 4).clamp(4, CHUNK) - ring.len());
        }
        if end == End::Front && self.head.is_none() {
            self.head = Some(Box::default());
            return self.make_room(end);
        }
        let full = mem::replace(self.ring_mut(end), Chunk::with_capacity(CHUNK));
        end.push(Arc::make_mut(&mut self.head.get_or_insert_default().middle), Arc::new(full));
    }

    /// Gives the empty ring at `end` the nearest chunk, or else makes the other ring the only one.
    fn refill(&mut self, end: End) {
        let Some(head) = &mut self.head else { return };
        let middle = Arc::make_mut(&mut head.middle);
        let next = end.pop(middle).map(Arc::unwrap_or_clone);
        if middle.len() < middle.capacity() / 4 {
            middle.shrink_to(middle.len() * 2);
        }
        match (next, end) {
            (Some(next), _) => *self.ring_mut(end) = next,
            (None, End::Front) => self.head = None,
            (None, End::Back) => (self.back, self.head) = (mem::take(&mut head.front), None),
        }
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
        self.head_len + self.back.len()
    }

    /// Whether there are no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&Blob> {
        if let Some(offset) = index.checked_sub(self.head_len) {
            return self.back.get(offset);
        }
        let head = self.head.as_ref()?;
        match index.checked_sub(head.front.len()) {
            Some(rest) => head.middle[rest / CHUNK].get(rest % CHUNK),
            None => head.front.get(index),
        }
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut Blob> {
        if let Some(offset) = index.checked_sub(self.head_len) {
            return self.back.get_mut(offset);
        }
        let head = self.head.as_mut()?;
        let Some(rest) = index.checked_sub(head.front.len()) else {
            return head.front.get_mut(index);
        };
        Arc::make_mut(&mut Arc::make_mut(&mut head.middle)[rest / CHUNK]).get_mut(rest % CHUNK)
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
    #[inline(always)]
    pub fn push(&mut self, end: End, item: Blob) {
        let ring = self.ring_mut(end);
        if ring.len() == ring.capacity() {
            self.reshape(|list| list.make_room(end));
        }
        self.heap_bytes += blob::heap_bytes(&item);
        self.head_len += usize::from(end == End::Front && self.head.is_some());
        end.push(self.ring_mut(end), item);
    }

    /// Removes the item at `end`.
    #[inline(always)]
    pub fn pop(&mut self, end: End) -> Option<Blob> {
        if self.head.is_some() && self.ring_mut(end).is_empty() {
            self.reshape(|list| list.refill(end));
        }
        let item = end.pop(self.ring_mut(end))?;
        self.heap_bytes -= blob::heap_bytes(&item);
        self.head_len -= usize::from(end == End::Front && self.head.is_some());
        Some(item)
    }

    /// Replaces the item at `index` and returns it. Does nothing if there is none.
    pub fn replace(&mut self, index: usize, item: Blob) -> Option<Blob> {
        let added = blob::heap_bytes(&item);
        let old = mem::replace(self.get_mut(index)?, item);
        self.heap_bytes = self.heap_bytes + added - blob::heap_bytes(&old);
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
        self.heap_bytes
    }

    fn shed(&mut self) -> Shed {
        let middle = self.head.as_mut().and_then(|head| Arc::get_mut(&mut head.middle));
        middle.and_then(Middle::pop_back).map_or(Shed::Done, |_| Shed::More)
    }

    fn check_invariants(&self) {
        let no_head = Head::default();
        let Head { front, middle } = self.head.as_deref().unwrap_or(&no_head);
        assert!(middle.iter().all(|chunk| chunk.len() == CHUNK));
        assert!(front.capacity() <= CHUNK && self.back.capacity() <= CHUNK);
        assert_eq!(self.head_len, front.len() + middle.len() * CHUNK);
        let item_bytes: usize = self.range(0..self.len()).map(blob::heap_bytes).sum();
        assert_eq!(self.heap_bytes, self.frame_bytes() + item_bytes);
    }
}
