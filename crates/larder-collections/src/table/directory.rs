//! Which segment holds which positions, and the splits and merges that change it.

use super::position;
use super::segment::{BUCKETS, CAPACITY, Segment};
use crate::allocation_bytes;
use hashbrown::HashTable;
use triomphe::Arc;

/// Below this, a full segment is full of tombstones, and is swept instead of split.
const SPLIT_FROM: usize = CAPACITY / 8 * 7;
/// Far enough below a split that adding and removing one entry cannot alternate the two.
const MERGE_UP_TO: usize = CAPACITY / 8 * 5;
/// Only colliding hashes need more cells a segment; their segment grows instead of splitting.
const MOST_CELLS_A_SEGMENT: usize = 16;

const LIVE_ID: &str = "ids below the count name segments";

#[derive(Clone)]
pub(super) struct Directory<T> {
    /// A segment's id for each equal range of positions; a power of two long.
    cells: Arc<[u32]>,
    /// The first `count` are segments, and the rest is room to split into.
    slab: Arc<[Option<Segment<T>>]>,
    count: u32,
    /// How many segments have just one cell. At zero, half the cells suffice.
    deepest: u32,
    /// No segment has more buckets.
    most_buckets: usize,
    segment_bytes: usize,
}

impl<T> Directory<T> {
    pub(super) fn new() -> Self {
        let segment = Segment::new(0, 0, HashTable::with_capacity(1));
        Self {
            cells: Arc::from_iter([0]),
            count: 1,
            deepest: 1,
            most_buckets: segment.entries().num_buckets(),
            segment_bytes: segment.heap_bytes(),
            slab: Arc::from_iter([Some(segment)]),
        }
    }

    #[inline]
    fn cell_of(&self, position: u32) -> usize {
        ((u64::from(position) * self.cells.len() as u64) >> 32) as usize
    }

    #[inline]
    pub(super) fn id_at(&self, position: u32) -> u32 {
        // A predicted branch takes a load out of the lookup's chain.
        if self.is_split() { self.cells[self.cell_of(position)] } else { 0 }
    }

    #[inline]
    pub(super) fn is_split(&self) -> bool {
        self.cells.len() > 1
    }

    #[inline]
    pub(super) fn segment(&self, id: u32) -> &Segment<T> {
        self.slab[id as usize].as_ref().expect(LIVE_ID)
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = &Segment<T>> + Clone {
        self.slab.iter().map_while(Option::as_ref)
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn most_buckets(&self) -> usize {
        self.most_buckets
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        let counted = |slice_bytes| allocation_bytes(size_of::<usize>() + slice_bytes);
        self.segment_bytes + counted(size_of_val(&*self.cells)) + counted(size_of_val(&*self.slab))
    }

    pub(super) fn into_segments(mut self) -> Vec<Segment<T>> {
        unshare(&mut self.slab).iter_mut().map_while(Option::take).collect()
    }

    pub(super) fn pop_segment(&mut self) -> Option<Segment<T>> {
        let slab = Arc::get_mut(&mut self.slab)?;
        self.count = self.count.checked_sub(1)?;
        slab[self.count as usize].take()
    }

    fn depth(&self) -> u32 {
        self.cells.len().ilog2()
    }

    fn cells_of(&self, segment: &Segment<T>) -> std::ops::Range<usize> {
        let first = self.cell_of(segment.start());
        first..first + (self.cells.len() >> segment.depth())
    }

    /// Empties the slab's place `id`; `put` must fill it again.
    fn take(&mut self, id: u32) -> Segment<T> {
        let segment = unshare(&mut self.slab)[id as usize].take().expect(LIVE_ID);
        self.segment_bytes -= segment.heap_bytes();
        self.deepest -= u32::from(segment.depth() == self.depth());
        segment
    }

    fn put(&mut self, id: u32, segment: Segment<T>) {
        self.segment_bytes += segment.heap_bytes();
        self.deepest += u32::from(segment.depth() == self.depth());
        let buckets = segment.entries().num_buckets();
        self.most_buckets = if self.count == 1 { buckets } else { self.most_buckets.max(buckets) };
        let cells = self.cells_of(&segment);
        unshare(&mut self.cells)[cells].fill(id);
        unshare(&mut self.slab)[id as usize] = Some(segment);
    }

    fn resize_slab(&mut self, len: usize) {
        let old = unshare(&mut self.slab);
        self.slab = (0..len).map(|id| old.get_mut(id).and_then(Option::take)).collect();
    }

    pub(super) fn check_invariants(&self) {
        assert_eq!(self.segments().count(), self.count as usize);
        assert_eq!(self.slab.iter().flatten().count(), self.count as usize);
        assert_eq!(self.segments().map(Segment::span).sum::<u64>(), 1 << 32);
        assert_eq!(self.segments().map(Segment::heap_bytes).sum::<usize>(), self.segment_bytes);
        let deepest = self.segments().filter(|segment| segment.depth() == self.depth()).count();
        assert!(deepest > 0 && deepest == self.deepest as usize);
        for (id, segment) in (0..).zip(self.segments()) {
            assert!(self.cells[self.cells_of(segment)].iter().all(|&cell| cell == id));
            assert!(segment.entries().num_buckets() <= self.most_buckets);
        }
    }
}

impl<T: Clone> Directory<T> {
    #[inline(always)]
    pub(super) fn entries_mut(&mut self, id: u32) -> &mut HashTable<T> {
        unshare(&mut self.slab)[id as usize].as_mut().expect(LIVE_ID).entries_mut()
    }

    /// Grows, sweeps or splits a full segment.
    #[cold]
    pub(super) fn make_room(&mut self, id: u32, hasher: &impl Fn(&T) -> u64) {
        let segment = self.segment(id);
        let (len, buckets) = (segment.len(), segment.entries().num_buckets());
        let may_deepen = self.cells.len() < self.count as usize * MOST_CELLS_A_SEGMENT;
        if len >= SPLIT_FROM && (segment.depth() < self.depth() || may_deepen) {
            self.split(id, hasher);
        } else {
            let full_sized = buckets == BUCKETS && len < SPLIT_FROM;
            self.rebuild(id, if full_sized { CAPACITY } else { len + len / 7 + 1 }, hasher);
        }
    }

    /// Merges a sparse segment with its twin, or shrinks it if it is the only one.
    #[cold]
    pub(super) fn tighten(&mut self, mut id: u32, hasher: &impl Fn(&T) -> u64) {
        if self.count == 1 {
            return self.rebuild(id, self.segment(id).len() * 2, hasher);
        }
        while self.count > 1 {
            let segment = self.segment(id);
            let twin_id = self.id_at(segment.start() ^ segment.span() as u32);
            let twin = self.segment(twin_id);
            if twin.depth() != segment.depth() || twin.len() + segment.len() > MERGE_UP_TO {
                return;
            }
            id = self.merge(id.min(twin_id), id.max(twin_id), hasher);
        }
    }

    fn rebuild(&mut self, id: u32, capacity: usize, hasher: &impl Fn(&T) -> u64) {
        let old = self.take(id);
        let (start, depth) = (old.start(), old.depth());
        self.put(id, Segment::new(start, depth, gather([old], capacity, hasher)));
    }

    fn split(&mut self, id: u32, hasher: &impl Fn(&T) -> u64) {
        if self.segment(id).depth() == self.depth() {
            self.cells = (0..self.cells.len() * 2).map(|cell| self.cells[cell / 2]).collect();
            self.deepest = 0;
        }
        if self.count as usize == self.slab.len() {
            self.resize_slab(self.slab.len() * 2);
        }
        let old = self.take(id);
        let (start, depth) = (old.start(), old.depth() + 1);
        let middle = start + (old.span() / 2) as u32;
        let mut halves = [(); 2].map(|()| HashTable::with_capacity(CAPACITY));
        for entry in old.into_entries() {
            let hash = hasher(&entry);
            halves[usize::from(position(hash) >= middle)].insert_unique(hash, entry, hasher);
        }
        let [low, high] = halves;
        self.count += 1;
        self.put(id, Segment::new(start, depth, low));
        self.put(self.count - 1, Segment::new(middle, depth, high));
    }

    /// Joins twins under the id `kept`, which it returns, and moves the last segment to `freed`.
    fn merge(&mut self, kept: u32, freed: u32, hasher: &impl Fn(&T) -> u64) -> u32 {
        let twins = [self.take(kept), self.take(freed)];
        let (start, depth) = (twins[0].start().min(twins[1].start()), twins[0].depth() - 1);
        self.count -= 1;
        self.put(kept, Segment::new(start, depth, gather(twins, CAPACITY, hasher)));
        if freed != self.count {
            let last = self.take(self.count);
            self.put(freed, last);
        }
        if self.deepest == 0 {
            self.cells = self.cells.iter().step_by(2).copied().collect();
            // Counted from the cells, since reading each segment would miss the cache each time.
            let lone_pairs = self.cells.chunks(2).filter(|pair| pair.get(1) != Some(&pair[0]));
            self.deepest = lone_pairs.map(|pair| pair.len() as u32).sum();
        }
        if self.count as usize <= self.slab.len() / 4 {
            self.resize_slab(self.slab.len() / 2);
        }
        kept
    }
}

fn gather<T: Clone, const N: usize>(
    segments: [Segment<T>; N],
    capacity: usize,
    hasher: &impl Fn(&T) -> u64,
) -> HashTable<T> {
    let mut entries = HashTable::with_capacity(capacity);
    for entry in segments.into_iter().flat_map(Segment::into_entries) {
        entries.insert_unique(hasher(&entry), entry, hasher);
    }
    entries
}

/// `Arc::make_mut` for a slice.
#[inline(always)]
fn unshare<T: Clone>(slice: &mut Arc<[T]>) -> &mut [T] {
    #[cold]
    fn copy<T: Clone>(slice: &mut Arc<[T]>) {
        *slice = slice.iter().cloned().collect();
    }
    if !slice.is_unique() {
        copy(slice);
    }
    Arc::get_mut(slice).expect("a fresh copy is not shared")
}
