//! A copy-on-write vector addressed by `u32` ids.

use std::hint::black_box;
use std::mem;
use std::ops::{Index, IndexMut};

use triomphe::Arc;

use crate::{Shed, allocation_bytes};

/// What an `Arc` with contents of `bytes` takes on the heap.
pub(super) const fn arc_bytes(bytes: usize) -> usize {
    allocation_bytes(size_of::<usize>() + bytes)
}

/// A copy with the same spare room, which therefore measures the same.
pub(super) fn clone_with_capacity<T: Clone>(items: &Vec<T>) -> Vec<T> {
    let mut copy = Vec::with_capacity(items.capacity());
    copy.extend_from_slice(items);
    copy
}

/// `Arc::make_mut`, with only the check inline.
#[inline(always)]
pub(crate) fn unshare<T: Clone>(shared: &mut Arc<T>) -> &mut T {
    #[cold]
    #[inline(never)]
    fn copy<T: Clone>(shared: &mut Arc<T>) {
        Arc::make_mut(shared);
    }
    if !shared.is_unique() {
        copy(shared);
    }
    Arc::get_mut(shared).expect("a fresh copy is not shared")
}

/// Full pages, which clones share, and then a plain vector of the newest items.
pub(super) struct PagedVec<T, const PAGE: usize> {
    pages: Vec<Arc<[T; PAGE]>>,
    tail: Vec<T>,
    /// Kept, since every write to a key asks for it twice.
    heap_bytes: usize,
}

impl<T: Clone, const PAGE: usize> Clone for PagedVec<T, PAGE> {
    fn clone(&self) -> Self {
        let (pages, tail) = (clone_with_capacity(&self.pages), clone_with_capacity(&self.tail));
        Self { pages, tail, heap_bytes: self.heap_bytes }
    }
}

impl<T: Clone, const PAGE: usize> PagedVec<T, PAGE> {
    /// More than a page, so that pushes and pops at a page's edge do not move it each time.
    const LONGEST_TAIL: usize = PAGE + PAGE / 8;

    pub(super) fn new() -> Self {
        Self { pages: Vec::new(), tail: Vec::new(), heap_bytes: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.pages.len() * PAGE + self.tail.len()
    }

    /// Indexes as `self` does, with all that it needs in registers.
    #[inline(always)]
    pub(super) fn reader<'a>(&'a self) -> impl Fn(u32) -> &'a T {
        let (pages, tail) = (&self.pages[..], &self.tail[..]);
        move |id| item(pages, tail, id)
    }

    /// Starts to load what a write to `id` reads besides the item: its page's reference count.
    #[inline]
    pub(super) fn warm_for_writing(&self, id: u32) {
        black_box(self.pages.get(id as usize / PAGE).is_some_and(Arc::is_unique));
    }

    /// Appends `item`, under the next id.
    #[inline(always)]
    pub(super) fn push(&mut self, item: T) -> &mut T {
        if self.tail.len() == self.tail.capacity() {
            self.grow();
        }
        self.tail.push_mut(item)
    }

    /// Adds a quarter, up to the longest tail, so that a short vector wastes little.
    #[cold]
    fn grow(&mut self) {
        if self.tail.len() == Self::LONGEST_TAIL {
            // The tail keeps its buffer, since freeing it would leave a hole that no page fills.
            let mut items = self.tail.drain(..PAGE);
            let next = |_| items.next().expect("the tail is longer than a page");
            self.pages.push(Arc::new(std::array::from_fn(next)));
        }
        let capacity = (self.tail.len() + 1 + self.len() / 4).min(Self::LONGEST_TAIL);
        self.tail.shrink_to(capacity);
        self.tail.reserve_exact(capacity - self.tail.len());
        self.count_heap_bytes();
    }

    /// Removes the item `id`. The last item takes over its id.
    #[inline]
    pub(super) fn swap_remove(&mut self, id: u32) -> T {
        if self.tail.is_empty() {
            self.reopen_last_page();
        }
        let last = self.tail.pop().expect("an id names a live item");
        if id as usize == self.len() { last } else { mem::replace(&mut self[id], last) }
    }

    #[cold]
    fn reopen_last_page(&mut self) {
        self.tail = self.pages.pop().map(Arc::unwrap_or_clone).map_or_else(Vec::new, Vec::from);
        if self.pages.len() <= self.pages.capacity() / 4 {
            self.pages.shrink_to(2 * self.pages.len());
        }
        self.count_heap_bytes();
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    fn count_heap_bytes(&mut self) {
        self.heap_bytes = allocation_bytes(self.pages.capacity() * size_of::<Arc<[T; PAGE]>>())
            + self.pages.len() * arc_bytes(size_of::<[T; PAGE]>())
            + allocation_bytes(self.tail.capacity() * size_of::<T>());
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.pages.pop().is_some() { Shed::More } else { Shed::Done }
    }
}

impl<T, const PAGE: usize> Index<u32> for PagedVec<T, PAGE> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: u32) -> &T {
        item(&self.pages, &self.tail, id)
    }
}

#[inline(always)]
fn item<'a, T, const PAGE: usize>(pages: &'a [Arc<[T; PAGE]>], tail: &'a [T], id: u32) -> &'a T {
    match pages.get(id as usize / PAGE) {
        Some(page) => &page[id as usize % PAGE],
        None => &tail[id as usize - pages.len() * PAGE],
    }
}

impl<T: Clone, const PAGE: usize> IndexMut<u32> for PagedVec<T, PAGE> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut T {
        let paged = self.pages.len() * PAGE;
        match self.pages.get_mut(id as usize / PAGE) {
            Some(page) => &mut unshare(page)[id as usize % PAGE],
            None => &mut self.tail[id as usize - paged],
        }
    }
}
