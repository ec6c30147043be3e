//! Copy-on-write storage addressed by `u32` ids.

use std::hint::black_box;
use std::ops::{Index, IndexMut};

use triomphe::Arc;

use crate::{Shed, allocation_bytes};

/// What an `Arc` with contents of `bytes` takes on the heap.
pub(super) const fn arc_bytes(bytes: usize) -> usize {
    allocation_bytes(size_of::<usize>() + bytes)
}

/// A fixed number of slots in one allocation.
#[derive(Clone)]
pub(super) struct Page<T>(Arc<[Option<T>]>);

impl<T: Clone> Page<T> {
    /// A page of `capacity` slots that starts with as many of `items` as fit.
    pub(super) fn new(capacity: usize, mut items: impl Iterator<Item = T>) -> Self {
        Self((0..capacity).map(|_| items.next()).collect())
    }

    #[inline]
    pub(super) fn slots(&self) -> &[Option<T>] {
        &self.0
    }

    #[inline]
    pub(super) fn slots_mut(&mut self) -> &mut [Option<T>] {
        if !self.0.is_unique() {
            self.resize(self.0.len());
        }
        Arc::get_mut(&mut self.0).expect("the page has just been made unique")
    }

    /// Moves to a new allocation of `capacity` slots. Every item stays in its slot.
    #[cold]
    pub(super) fn resize(&mut self, capacity: usize) {
        self.0 = (0..capacity).map(|slot| self.0.get(slot).cloned().flatten()).collect();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        arc_bytes(size_of_val(self.slots()))
    }
}

/// A vector in pages. Every page but the last has `PAGE_SLOTS` slots.
#[derive(Clone)]
pub(super) struct PagedVec<T, const PAGE_SLOTS: usize = 256> {
    pages: Vec<Page<T>>,
    len: u32,
    /// Kept, since every write to a key asks for it twice.
    heap_bytes: usize,
}

impl<T: Clone, const PAGE_SLOTS: usize> PagedVec<T, PAGE_SLOTS> {
    pub(super) fn new() -> Self {
        Self { pages: Vec::new(), len: 0, heap_bytes: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    fn slot_mut(&mut self, id: u32) -> &mut Option<T> {
        &mut self.pages[id as usize / PAGE_SLOTS].slots_mut()[id as usize % PAGE_SLOTS]
    }

    /// Starts to load what a write to `id` reads besides the item: its page's reference count.
    #[inline]
    pub(super) fn warm_for_writing(&self, id: u32) {
        black_box(self.pages[id as usize / PAGE_SLOTS].0.is_unique());
    }

    /// Removes the item `id`. The last item takes over its id.
    #[inline]
    pub(super) fn swap_remove(&mut self, id: u32) -> T {
        let last = self.pop().expect("an id names a live item");
        if id == self.len { last } else { std::mem::replace(&mut self[id], last) }
    }

    /// Appends `item` and returns its id.
    #[inline]
    pub(super) fn push(&mut self, item: T) -> u32 {
        let (page, slot) = (self.len() / PAGE_SLOTS, self.len() % PAGE_SLOTS);
        if self.pages.get(page).is_none_or(|page| slot == page.slots().len()) {
            self.grow();
        }
        let id = self.len;
        self.len = id.checked_add(1).expect("a sorted set holds at most MAX_LEN members");
        *self.slot_mut(id) = Some(item);
        id
    }

    /// Adds a quarter, up to the end of a page, so that a short vector wastes little.
    #[cold]
    fn grow(&mut self) {
        let (page, slot) = (self.len() / PAGE_SLOTS, self.len() % PAGE_SLOTS);
        let capacity = (slot + 1 + self.len() / 4).min(PAGE_SLOTS);
        match self.pages.get_mut(page) {
            Some(page) => page.resize(capacity),
            None => self.pages.push(Page::new(capacity, std::iter::empty())),
        }
        self.heap_bytes = self.count_heap_bytes();
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        let item = self.slot_mut(self.len).take();
        // Half a page of slack keeps pushes and pops at a page's edge from allocating each time.
        if self.len() + PAGE_SLOTS / 2 <= (self.pages.len() - 1) * PAGE_SLOTS {
            self.pages.pop();
            if self.pages.len().is_power_of_two() {
                self.pages.shrink_to(2 * self.pages.len());
            }
            self.heap_bytes = self.count_heap_bytes();
        }
        item
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    fn count_heap_bytes(&self) -> usize {
        let Some((last, full)) = self.pages.split_last() else { return 0 };
        allocation_bytes(self.pages.len().next_power_of_two() * size_of::<Page<T>>())
            + full.len() * arc_bytes(PAGE_SLOTS * size_of::<Option<T>>())
            + last.heap_bytes()
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.pages.pop().is_some() { Shed::More } else { Shed::Done }
    }
}

impl<T: Clone, const PAGE_SLOTS: usize> Index<u32> for PagedVec<T, PAGE_SLOTS> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        let slot = &self.pages[id as usize / PAGE_SLOTS].slots()[id as usize % PAGE_SLOTS];
        slot.as_ref().expect("an id names a live item")
    }
}

impl<T: Clone, const PAGE_SLOTS: usize> IndexMut<u32> for PagedVec<T, PAGE_SLOTS> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        self.slot_mut(id).as_mut().expect("an id names a live item")
    }
}

/// Items whose ids never change. The id of a removed item is given out again.
#[derive(Clone)]
pub(super) struct Slab<T> {
    items: PagedVec<T>,
    vacant: PagedVec<u32>,
}

impl<T: Clone> Slab<T> {
    pub(super) fn new() -> Self {
        Self { items: PagedVec::new(), vacant: PagedVec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.items.len() - self.vacant.len()
    }

    pub(super) fn insert(&mut self, item: T) -> u32 {
        let Some(id) = self.vacant.pop() else { return self.items.push(item) };
        *self.items.slot_mut(id) = Some(item);
        id
    }

    pub(super) fn remove(&mut self, id: u32) {
        *self.items.slot_mut(id) = None;
        self.vacant.push(id);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.items.heap_bytes() + self.vacant.heap_bytes()
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.items.shed() == Shed::More { Shed::More } else { self.vacant.shed() }
    }
}

impl<T: Clone> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.items[id]
    }
}

impl<T: Clone> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.items[id]
    }
}
