//! Which segment holds which positions, and the splits and merges that change it.

use super::position;
use super::segment::{BUCKETS, CAPACITY, Segment};
use crate::allocation_bytes;
use triomphe::Arc;

/// Below this, a full segment is full of tombstones, and is swept instead of split.
pub(super) const SPLIT_FROM: usize = CAPACITY / 8 * 7;
/// Far enough below a split that adding and removing one entry cannot alternate the two.
const MERGE_UP_TO: usize = CAPACITY / 8 * 5;
/// Only colliding hashes need more cells a segment; their segment grows instead of splitting.
const MOST_CELLS_A_SEGMENT: usize = 16;

const FIRST_CELL: &str = "a segment lies in the first of its cells";

#[derive(Clone)]
pub(super) struct Directory<T> {
    /// One for each equal range of positions; a power of two long. A segment that spans several lies
    /// in the first, so it has one owner here and can be changed in place.
    cells: Arc<[Option<Segment<T>>]>,
    count: u32,
    /// How many segments have just one cell. At zero, half the cells suffice.
    deepest: u32,
    /// No segment has more buckets.
    most_buckets: u32,
    /// The cells before this one have been emptied by `pop_segment`.
    popped: u32,
    segment_bytes: usize,
}

impl<T> Directory<T> {
    pub(super) fn new(only: Segment<T>) -> Self {
        let cells = Arc::from_iter([None]);
        let mut directory =
            Self { cells, count: 0, deepest: 0, most_buckets: 0, popped: 0, segment_bytes: 0 };
        directory.put(only);
        directory
    }

    #[inline(always)]
    fn cell_of(&self, position: u32) -> usize {
        ((u64::from(position) * self.cells.len() as u64) >> 32) as usize
    }

    /// The segment of `position`, and the cell in which it lies.
    #[inline(always)]
    pub(super) fn at(&self, position: u32) -> (usize, &Segment<T>) {
        let mut cell = self.cell_of(position);
        // About half of all segments span two cells, which a branch would mispredict.
        cell &= !usize::from(self.cells[cell].is_none());
        loop {
            match &self.cells[cell] {
                Some(segment) => return (cell, segment),
                None => cell &= cell - 1,
            }
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, cell: usize) -> Option<&Segment<T>> {
        self.cells.get(cell)?.as_ref()
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, cell: usize) -> Option<&mut Segment<T>> {
        unshare(&mut self.cells).get_mut(cell)?.as_mut()
    }

    pub(super) fn cells(&self) -> &[Option<Segment<T>>] {
        &self.cells
    }

    pub(super) fn most_buckets(&self) -> usize {
        self.most_buckets as usize
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.segment_bytes + allocation_bytes(size_of::<usize>() + size_of_val(&*self.cells))
    }

    pub(super) fn pop_segment(&mut self) -> Option<Segment<T>> {
        let rest = &mut Arc::get_mut(&mut self.cells)?[self.popped as usize..];
        rest.iter_mut().inspect(|_| self.popped += 1).find_map(Option::take)
    }

    /// Takes out the segment, if there is just one.
    pub(super) fn take_only(&mut self) -> Option<Segment<T>> {
        (self.count == 1).then(|| self.take(0))
    }

    fn depth(&self) -> u32 {
        self.cells.len().ilog2()
    }

    /// Empties `cell`; `put` must fill its positions again.
    fn take(&mut self, cell: usize) -> Segment<T> {
        let segment = unshare(&mut self.cells)[cell].take().expect(FIRST_CELL);
        self.count -= 1;
        self.segment_bytes -= segment.heap_bytes();
        self.deepest -= u32::from(segment.depth() == self.depth());
        segment
    }

    fn put(&mut self, segment: Segment<T>) {
        self.count += 1;
        self.segment_bytes += segment.heap_bytes();
        self.deepest += u32::from(segment.depth() == self.depth());
        self.most_buckets = self.most_buckets.max(segment.buckets() as u32);
        let cell = self.cell_of(segment.start());
        unshare(&mut self.cells)[cell] = Some(segment);
    }

    /// Makes `len` cells, of which each gets the segment in the old cell that `source` names.
    fn resize(&mut self, len: usize, source: impl Fn(usize) -> Option<usize>) {
        let old = unshare(&mut self.cells);
        self.cells = (0..len).map(|cell| old[source(cell)?].take()).collect();
    }

    pub(super) fn check_invariants(&self) {
        let segments = || self.cells.iter().flatten();
        assert!(self.count > 1 && segments().count() == self.count as usize);
        assert_eq!(segments().map(Segment::heap_bytes).sum::<usize>(), self.segment_bytes);
        let deepest = segments().filter(|segment| segment.depth() == self.depth()).count();
        assert!(deepest > 0 && deepest == self.deepest as usize);
        let mut next = Some(0);
        for (cell, segment) in self.cells.iter().enumerate() {
            let Some(segment) = segment else { continue };
            assert_eq!((next, cell), (Some(segment.start()), self.cell_of(segment.start())));
            assert!(segment.buckets() <= self.most_buckets());
            next = segment.end();
        }
        assert_eq!(next, None);
    }
}

impl<T: Clone> Directory<T> {
    /// Splits, sweeps or grows the full segment in `cell`.
    pub(super) fn make_room(&mut self, cell: usize, hasher: &impl Fn(&T) -> u64) {
        let may_deepen = self.cells.len() < self.count as usize * MOST_CELLS_A_SEGMENT;
        let old = self.take(cell);
        if old.len() < SPLIT_FROM || old.depth() == self.depth() && !may_deepen {
            return self.put(with_room(old, hasher));
        }
        if old.depth() == self.depth() {
            self.resize(self.cells.len() * 2, |cell| cell.is_multiple_of(2).then_some(cell / 2));
            self.deepest = 0;
        }
        let (start, depth) = (old.start(), old.depth() + 1);
        let middle = start + (old.span() / 2) as u32;
        let mut halves =
            [start, middle].map(|start| Segment::new(start, depth, CAPACITY.max(old.len())));
        if old.len() <= CAPACITY {
            old.deal(&mut halves, |entry| {
                let hash = hasher(entry);
                (hash, position(hash) >= middle)
            });
        } else {
            for entry in old.into_entries() {
                let hash = hasher(&entry);
                halves[usize::from(position(hash) >= middle)].insert(hash, entry);
            }
        }
        halves.into_iter().for_each(|half| self.put(half));
    }

    /// Merges the sparse segment of `position` with its twin, for as long as the two fit in one.
    pub(super) fn tighten(&mut self, position: u32, hasher: &impl Fn(&T) -> u64) {
        while self.count > 1 {
            let (cell, segment) = self.at(position);
            let (twin_cell, twin) = self.at(segment.start() ^ segment.span() as u32);
            if twin.depth() != segment.depth() || twin.len() + segment.len() > MERGE_UP_TO {
                return;
            }
            let (start, depth) = (segment.start().min(twin.start()), segment.depth() - 1);
            let twins = [self.take(cell), self.take(twin_cell)];
            self.put(gather(twins, Segment::new(start, depth, CAPACITY), hasher));
            if self.deepest == 0 {
                self.resize(self.cells.len() / 2, |cell| Some(cell * 2));
                // Counted from the cells, since reading each segment would miss the cache each time.
                let full_pairs =
                    self.cells.chunks(2).filter(|pair| pair.iter().all(Option::is_some));
                self.deepest = full_pairs.map(|pair| pair.len() as u32).sum();
            }
        }
    }
}

/// The entries of a full segment, without its tombstones, and in more buckets if that is not enough.
pub(super) fn with_room<T: Clone>(old: Segment<T>, hasher: &impl Fn(&T) -> u64) -> Segment<T> {
    let is_swept = old.buckets() == BUCKETS && old.len() < SPLIT_FROM;
    let capacity = if is_swept { CAPACITY } else { old.len() + old.len() / 7 + 1 };
    rebuilt(old, capacity, hasher)
}

pub(super) fn rebuilt<T: Clone>(
    old: Segment<T>,
    capacity: usize,
    hasher: &impl Fn(&T) -> u64,
) -> Segment<T> {
    let new = Segment::new(old.start(), old.depth(), capacity);
    gather([old], new, hasher)
}

fn gather<T: Clone, const N: usize>(
    segments: [Segment<T>; N],
    mut target: Segment<T>,
    hasher: &impl Fn(&T) -> u64,
) -> Segment<T> {
    for entry in segments.into_iter().flat_map(Segment::into_entries) {
        target.insert(hasher(&entry), entry);
    }
    target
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
