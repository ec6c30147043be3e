//! A heap with the least item on top, in pages of one size.
//!
//! Hundreds of `BinaryHeap`s that grow side by side leave holes behind each time they move, which
//! took 9 bytes for each key with a deadline. Pages never move, and any can reuse another's place.
//!
//! Invariants, verified by `check_invariants`:
//! - Every page but the last is full, and the last is not empty.
//! - No item is less than its parent.

const PAGE_ITEMS: usize = 64;
/// A parent's children lie side by side, so four halve the levels at no more cache misses for each.
const CHILDREN: usize = 4;

pub(super) struct Heap<T> {
    pages: Vec<Vec<T>>,
}

impl<T: Copy + Ord> Heap<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.pages.split_last().map_or(0, |(last, full)| full.len() * PAGE_ITEMS + last.len())
    }

    #[inline]
    pub(super) fn least(&self) -> Option<T> {
        self.pages.first()?.first().copied()
    }

    /// Every item, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = T> {
        self.pages.iter().flatten().copied()
    }

    pub(super) fn push(&mut self, item: T) {
        let mut at = self.len();
        if at.is_multiple_of(PAGE_ITEMS) {
            // The first page starts small, since a small store has a few items in each heap.
            self.pages.push(Vec::with_capacity(at.min(PAGE_ITEMS)));
        }
        self.pages[at / PAGE_ITEMS].push(item);
        while let Some(parent) = parent_of(at).filter(|&parent| self.get(parent) > item) {
            self.set(at, self.get(parent));
            at = parent;
        }
        self.set(at, item);
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        let (least, item) = (self.least()?, self.pages.last_mut()?.pop()?);
        if self.pages.pop_if(|page| page.is_empty()).is_some()
            && self.pages.len() < self.pages.capacity() / 4
        {
            self.pages.shrink_to(self.pages.len() * 2);
        }
        if !self.pages.is_empty() {
            self.sink_from_top(item);
        }
        Some(least)
    }

    fn sink_from_top(&mut self, item: T) {
        let (len, mut at) = (self.len(), 0);
        let children = |at| at * CHILDREN + 1..len.min((at + 1) * CHILDREN + 1);
        while let Some((least, child)) = children(at).map(|child| (self.get(child), child)).min()
            && least < item
        {
            self.set(at, least);
            at = child;
        }
        self.set(at, item);
    }

    #[inline]
    fn get(&self, at: usize) -> T {
        self.pages[at / PAGE_ITEMS][at % PAGE_ITEMS]
    }

    #[inline]
    fn set(&mut self, at: usize, item: T) {
        self.pages[at / PAGE_ITEMS][at % PAGE_ITEMS] = item;
    }

    pub(super) fn check_invariants(&self) {
        assert_eq!(self.iter().count(), self.len());
        assert!(self.pages.iter().all(|page| (1..=PAGE_ITEMS).contains(&page.len())));
        for (at, item) in self.iter().enumerate() {
            assert!(parent_of(at).is_none_or(|parent| self.get(parent) <= item));
        }
    }
}

#[inline]
fn parent_of(at: usize) -> Option<usize> {
    Some(at.checked_sub(1)? / CHILDREN)
}

impl<T> Default for Heap<T> {
    fn default() -> Self {
        Self { pages: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cmp::Reverse;
    use std::collections::BinaryHeap;

    #[test]
    fn it_agrees_with_a_binary_heap_as_it_fills_and_empties() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut heap, mut model) = (Heap::default(), BinaryHeap::new());
        for step in 0..9_000 {
            let is_filling = step % 3_000 < 1_200;
            if rng.u8(..5) < if is_filling { 4 } else { 1 } {
                let item = rng.u16(..300);
                heap.push(item);
                model.push(Reverse(item));
            } else {
                assert_eq!(heap.pop().map(Reverse), model.pop());
            }
            heap.check_invariants();
            assert_eq!(heap.len(), model.len());
            assert_eq!(heap.least().map(Reverse), model.peek().copied());
        }
        assert!(heap.pages.capacity() < 8, "an emptied heap gives its room back");
    }
}
