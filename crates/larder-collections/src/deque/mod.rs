//! A list of byte strings: two open chunks at the ends, and full shared chunks between them.
//!
//! A push or pop touches one open chunk, and an index is found by division. An edit in the middle
//! lifts off the items between it and the nearer end, and puts them back.
//!
//! Invariants, verified by `check_invariants`:
//! - Each middle chunk holds exactly `CHUNK` items, and each open one at most that many.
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
    pub fn opposite(self) -> Self {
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
#[derive(Clone, Debug, Default)]
pub struct Deque(Arc<Chunks>);

#[derive(Clone, Debug, Default)]
struct Chunks {
    /// Indexed by `End`.
    open: [Chunk; 2],
    middle: VecDeque<Arc<Chunk>>,
    item_bytes: usize,
}

/// Which chunk holds an item.
enum Place {
    Open(End),
    Middle(usize),
}

impl Chunks {
    #[inline]
    fn len(&self) -> usize {
        self.open[0].len() + self.middle.len() * CHUNK + self.open[1].len()
    }

    /// The chunk of `index` and the offset in it, which is out of bounds if the index is.
    #[inline]
    fn locate(&self, index: usize) -> (Place, usize) {
        match index.checked_sub(self.open[End::Front as usize].len()) {
            None => (Place::Open(End::Front), index),
            Some(rest) if rest / CHUNK < self.middle.len() => {
                (Place::Middle(rest / CHUNK), rest % CHUNK)
            }
            Some(rest) => (Place::Open(End::Back), rest - self.middle.len() * CHUNK),
        }
    }

    #[inline]
    fn push(&mut self, end: End, item: Blob) {
        if self.open[end as usize].len() == CHUNK {
            self.seal(end);
        }
        self.item_bytes += blob::heap_bytes(&item);
        end.push(&mut self.open[end as usize], item);
    }

    #[cold]
    fn seal(&mut self, end: End) {
        let mut full = mem::replace(&mut self.open[end as usize], Chunk::with_capacity(CHUNK));
        full.shrink_to_fit();
        end.push(&mut self.middle, Arc::new(full));
    }

    #[inline]
    fn pop(&mut self, end: End) -> Option<Blob> {
        if self.open[end as usize].is_empty() && !self.middle.is_empty() {
            self.unseal(end);
        }
        let near_is_empty = self.open[end as usize].is_empty();
        let source = if near_is_empty { end.opposite() } else { end };
        let item = end.pop(&mut self.open[source as usize])?;
        self.item_bytes -= blob::heap_bytes(&item);
        Some(item)
    }

    #[cold]
    fn unseal(&mut self, end: End) {
        self.open[end as usize] =
            end.pop(&mut self.middle).map(Arc::unwrap_or_clone).unwrap_or_default();
        if self.middle.len() < self.middle.capacity() / 4 {
            self.middle.shrink_to(self.middle.len() * 2);
        }
    }

    fn move_to(&mut self, other: &mut Self, from: End, to: End, count: usize) {
        for item in std::iter::from_fn(|| self.pop(from)).take(count) {
            other.push(to, item);
        }
    }
}

impl Deque {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&Blob> {
        match self.0.locate(index) {
            (Place::Open(end), offset) => self.0.open[end as usize].get(offset),
            (Place::Middle(chunk), offset) => self.0.middle[chunk].get(offset),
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
        Arc::make_mut(&mut self.0).push(end, item);
    }

    /// Removes the item at `end`.
    #[inline]
    pub fn pop(&mut self, end: End) -> Option<Blob> {
        Arc::make_mut(&mut self.0).pop(end)
    }

    /// Replaces the item at `index` and returns it. Does nothing if there is none.
    pub fn replace(&mut self, index: usize, item: Blob) -> Option<Blob> {
        let chunks = Arc::make_mut(&mut self.0);
        let place = match chunks.locate(index) {
            (Place::Open(end), offset) => chunks.open[end as usize].get_mut(offset)?,
            (Place::Middle(chunk), offset) => &mut Arc::make_mut(&mut chunks.middle[chunk])[offset],
        };
        chunks.item_bytes = chunks.item_bytes + blob::heap_bytes(&item) - blob::heap_bytes(place);
        Some(mem::replace(place, item))
    }

    /// Removes up to `count` items at `end` and returns them, in list order.
    ///
    /// Takes time for the items removed or the items kept, whichever are fewer.
    #[must_use]
    pub fn split_off(&mut self, end: End, count: usize) -> Self {
        let kept = self.len().saturating_sub(count);
        let (this, mut other) = (Arc::make_mut(&mut self.0), Chunks::default());
        if count <= kept {
            this.move_to(&mut other, end, end.opposite(), count);
        } else {
            this.move_to(&mut other, end.opposite(), end, kept);
            mem::swap(this, &mut other);
        }
        Self(Arc::new(other))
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
        self.edit_at(indices, self.len(), |_, chunks, end| drop(chunks.pop(end)));
    }

    /// Lifts items off the nearer end, calls `edit` on reaching each of `indices`, and puts the
    /// lifted items back. The indices refer to a list of `span` items.
    fn edit_at(
        &mut self,
        indices: &[usize],
        span: usize,
        mut edit: impl FnMut(&mut Vec<Blob>, &mut Chunks, End),
    ) {
        let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { return };
        assert!(
            last < span && indices.is_sorted_by(|a, b| a < b),
            "indices must ascend within the list"
        );
        let end = if last < span - first { End::Front } else { End::Back };
        let chunks = Arc::make_mut(&mut self.0);
        let mut lifted = Vec::new();
        let mut passed = 0;
        for nth in 0..indices.len() {
            let depth = match end {
                End::Front => indices[nth],
                End::Back => span - 1 - indices[indices.len() - 1 - nth],
            };
            lifted.extend(std::iter::from_fn(|| chunks.pop(end)).take(depth - passed));
            edit(&mut lifted, chunks, end);
            passed = depth + 1;
        }
        for item in lifted.into_iter().rev() {
            chunks.push(end, item);
        }
    }
}

impl Structure for Deque {
    #[inline]
    fn heap_bytes(&self) -> usize {
        const COUNT: usize = size_of::<usize>();
        let items = |capacity| allocation_bytes(capacity * size_of::<Blob>());
        let Chunks { open, middle, item_bytes } = &*self.0;
        allocation_bytes(COUNT + size_of::<Chunks>())
            + items(open[0].capacity())
            + items(open[1].capacity())
            + allocation_bytes(middle.capacity() * size_of::<Arc<Chunk>>())
            + middle.len() * (allocation_bytes(COUNT + size_of::<Chunk>()) + items(CHUNK))
            + item_bytes
    }

    fn shed(&mut self) -> Shed {
        match Arc::get_mut(&mut self.0).and_then(|chunks| chunks.middle.pop_back()) {
            Some(_) => Shed::More,
            None => Shed::Done,
        }
    }

    fn check_invariants(&self) {
        assert!(self.0.middle.iter().all(|chunk| chunk.len() == CHUNK));
        assert!(self.0.open.iter().all(|chunk| chunk.len() <= CHUNK));
        assert_eq!(self.0.item_bytes, self.range(0..self.len()).map(blob::heap_bytes).sum());
    }
}
