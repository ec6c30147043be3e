//! A hash table made of small copy-on-write segments.
//!
//! Each hash has a 32-bit position. A directory maps the leading bits of a position to the
//! segment that holds it; a full segment splits in two, and sparse neighbours merge. So no write
//! rehashes more than a few hundred entries, a clone copies a pointer, and a scan cursor, being a
//! position, survives any change of shape.
//!
//! Invariants, verified by `check_invariants`:
//! - The segments cover every position once, and the directory names the one for each.
//! - Each entry lies in the segment of its position, where its hash finds it.
//! - The directory is no longer than its deepest segment needs, and a table of one segment has none.
//! - `len` and `heap_bytes` equal a recount.

mod allocator;
mod directory;
mod group;
mod segment;
#[cfg(test)]
mod tests;

use crate::Shed;
pub use allocator::{pooled_bytes, prepare_huge_page, take_huge_page_request};
use directory::{Directory, SPLIT_FROM, rebuilt, with_room};
pub use segment::Segment;
pub(crate) use segment::prefetch;
use std::fmt;

/// Spreads a uniform `fraction` of 2^32 so that the low end is twice as crowded as the high end.
///
/// Parts of a table that are filled evenly all double at once, so memory per entry would swing
/// twofold as it grows. Filled this way, they are at every stage between two doublings.
#[inline]
pub fn stagger(fraction: u32) -> u32 {
    // With 26 bits, the constant fits an address calculation.
    let x = u64::from(fraction >> 6);
    ((x * (5 * x + (11 << 26))) >> 24) as u32
}

/// How crowded [`stagger`] leaves the place `fraction` of the way along, where 1 is the average.
#[inline]
pub fn crowding(fraction: f64) -> f64 {
    16.0 / (121.0 + 320.0 * fraction).sqrt()
}

/// A segment uses the top seven and the lowest bits of a hash; positions use those between.
#[inline]
fn position(hash: u64) -> u32 {
    stagger((hash >> 25) as u32)
}

/// Where an entry lies. It holds until the table's next insertion or removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(u64);

impl Place {
    /// In one word, so that it is returned in a register.
    #[inline(always)]
    fn new(cell: usize, bucket: usize) -> Self {
        Self((cell as u64) << 32 | bucket as u64)
    }

    #[inline(always)]
    fn cell(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    fn bucket(self) -> usize {
        self.0 as u32 as usize
    }
}

/// What the first step of a search finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess<T> {
    /// An entry that may have the hash. If it is not the one, the search must go on.
    Likely(T),
    /// No entry has the hash.
    Missing,
    /// The search must go on.
    Unsure,
}

/// A hash table whose caller supplies hashes and equality.
#[derive(Clone)]
pub struct Table<T> {
    root: Root<T>,
    len: usize,
}

#[derive(Clone)]
enum Root<T> {
    Single(Option<Segment<T>>),
    Split(Directory<T>),
}

impl<T> Table<T> {
    /// What an entry costs on average in a table that has been growing, empty buckets included.
    pub const BYTES_PER_ENTRY: usize = (size_of::<T>() + 1) * 13 / 8;

    /// An empty table, which allocates nothing.
    pub const fn new() -> Self {
        Self { root: Root::Single(None), len: 0 }
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes of the directory and segments, without what the entries point to.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match &self.root {
            Root::Single(segment) => segment.as_ref().map_or(0, Segment::heap_bytes),
            Root::Split(directory) => directory.heap_bytes(),
        }
    }

    #[inline(always)]
    fn segment_at(&self, position: impl FnOnce() -> u32) -> Option<(usize, &Segment<T>)> {
        match &self.root {
            Root::Single(segment) => Some((0, segment.as_ref()?)),
            Root::Split(directory) => Some(directory.at(position())),
        }
    }

    fn cells(&self) -> &[Option<Segment<T>>] {
        match &self.root {
            Root::Single(segment) => std::slice::from_ref(segment),
            Root::Split(directory) => directory.cells(),
        }
    }

    /// The segment in which `hash` belongs, for lookups that are staged to overlap cache misses.
    #[inline(always)]
    pub fn segment_for(&self, hash: u64) -> Option<&Segment<T>> {
        self.segment_at(|| position(hash)).map(|(_, segment)| segment)
    }

    /// The entry with this `hash` that `eq` accepts.
    #[inline(always)]
    pub fn find(&self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<&T> {
        self.segment_for(hash)?.find(hash, eq)
    }

    /// Like [`find`](Self::find), with the place at which to change or remove the entry.
    #[inline(always)]
    pub fn locate(&self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<(Place, &T)> {
        let (cell, segment) = self.segment_at(|| position(hash))?;
        let (bucket, entry) = segment.locate(hash, eq)?;
        Some((Place::new(cell, bucket), entry))
    }

    /// The first entry that [`locate`](Self::locate) would look at, in few instructions and registers.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> Guess<(Place, &T)> {
        let Some((cell, segment)) = self.segment_at(|| position(hash)) else {
            return Guess::Missing;
        };
        match segment.guess(hash) {
            Guess::Likely((bucket, entry)) => Guess::Likely((Place::new(cell, bucket), entry)),
            Guess::Missing => Guess::Missing,
            Guess::Unsure => Guess::Unsure,
        }
    }

    /// The entry at `place`.
    ///
    /// # Panics
    /// May panic if the place no longer holds.
    #[inline(always)]
    pub fn at(&self, place: Place) -> &T {
        let segment = match &self.root {
            Root::Single(segment) => segment.as_ref(),
            Root::Split(directory) => directory.get(place.cell()),
        };
        segment.and_then(|segment| segment.get(place.bucket())).unwrap_or_else(|| stale_place())
    }

    /// Every entry, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.cells().iter().flatten().flat_map(Segment::iter)
    }

    /// The places of the entries that `is_wanted` accepts.
    pub fn places(&self, is_wanted: impl Fn(&T) -> bool + Copy) -> impl Iterator<Item = Place> {
        let segments =
            (0..).zip(self.cells()).filter_map(|(cell, segment)| Some((cell, segment.as_ref()?)));
        segments.flat_map(move |(cell, segment)| {
            let buckets = (0..segment.buckets())
                .filter(move |&bucket| segment.get(bucket).is_some_and(is_wanted));
            buckets.map(move |bucket| Place::new(cell, bucket))
        })
    }

    /// The entries of the segments that it does not share with `other`, which came from a clone.
    pub fn unshared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a T> {
        let is_shared = |own: &Segment<T>| {
            other.segment_at(|| own.start()).is_some_and(|(_, other)| own.is_clone_of(other))
        };
        self.cells().iter().flatten().filter(move |own| !is_shared(own)).flat_map(Segment::iter)
    }

    /// Visits about `count` entries from `cursor` on, and returns the cursor at which to go on.
    ///
    /// A scan starts at 0 and ends with `None`. It visits exactly once each entry that is there
    /// throughout, however the table changes between calls.
    pub fn scan<'a>(
        &'a self,
        mut cursor: u32,
        count: usize,
        hasher: impl Fn(&T) -> u64,
        mut visit: impl FnMut(&'a T),
    ) -> Option<u32> {
        let mut wanted = count.max(1);
        loop {
            let (_, segment) = self.segment_at(|| cursor)?;
            if cursor == segment.start() && segment.len() <= wanted {
                segment.iter().for_each(&mut visit);
                wanted -= segment.len();
            } else {
                let placed = segment.iter().map(|entry| (position(hasher(entry)), entry));
                let mut ahead: Vec<_> = placed.filter(|&(at, _)| at >= cursor).collect();
                if ahead.len() > wanted {
                    let last = ahead.select_nth_unstable_by_key(wanted - 1, |&(at, _)| at).1.0;
                    ahead
                        .iter()
                        .filter(|&&(at, _)| at <= last)
                        .for_each(|&(_, entry)| visit(entry));
                    return last.checked_add(1);
                }
                ahead.iter().for_each(|&(_, entry)| visit(entry));
                wanted -= ahead.len();
            }
            cursor = segment.end()?;
            if wanted == 0 {
                return Some(cursor);
            }
        }
    }

    /// An entry, each as likely as any other. Takes O(1) expected time.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<&T> {
        let buckets = match &self.root {
            Root::Single(segment) => segment.as_ref()?.buckets(),
            Root::Split(directory) => directory.most_buckets(),
        };
        loop {
            let segment = &self.cells()[rng.usize(..self.cells().len())];
            if let Some(entry) =
                segment.as_ref().and_then(|segment| segment.get(rng.usize(..buckets)))
            {
                return Some(entry);
            }
        }
    }

    /// Takes the table apart, so that a reader can let go of each segment when done with it.
    pub fn into_segments(self) -> Vec<Segment<T>> {
        self.cells().iter().flatten().cloned().collect()
    }

    /// Takes one segment out, unless a clone shares them all.
    ///
    /// Afterwards the table is fit only for `pop_segment`, `shed` and `drop`.
    pub fn pop_segment(&mut self) -> Option<Segment<T>> {
        match &mut self.root {
            Root::Single(segment) => segment.take(),
            Root::Split(directory) => directory.pop_segment(),
        }
    }

    /// Frees one segment, as [`Structure::shed`](crate::Structure::shed) asks.
    pub fn shed(&mut self) -> Shed {
        self.pop_segment().map_or(Shed::Done, |_| Shed::More)
    }

    /// Checks the invariants that the module lists.
    ///
    /// # Panics
    /// If one is broken.
    pub fn check_invariants(&self, hasher: impl Fn(&T) -> u64) {
        assert_eq!(self.iter().count(), self.len);
        assert_eq!(matches!(self.root, Root::Single(None)), self.is_empty());
        if let Root::Split(directory) = &self.root {
            directory.check_invariants();
        }
        self.cells().iter().flatten().for_each(Segment::check_invariants);
        for entry in self.iter() {
            assert!(self.find(hasher(entry), |other| std::ptr::eq(entry, other)).is_some());
            assert!(!matches!(self.guess(hasher(entry)), Guess::Missing));
        }
    }
}

#[cold]
#[inline(never)]
fn stale_place() -> ! {
    panic!("a place is used only until the next insertion or removal")
}

impl<T: Clone> Table<T> {
    /// The entry at `place`, to change in a way that keeps its hash. Copies its segment if shared.
    ///
    /// # Panics
    /// May panic if the place no longer holds.
    #[inline(always)]
    pub fn at_mut(&mut self, place: Place) -> &mut T {
        self.segment_mut(place.cell()).get_mut(place.bucket()).unwrap_or_else(|| stale_place())
    }

    #[inline(always)]
    fn segment_mut(&mut self, cell: usize) -> &mut Segment<T> {
        let segment = match &mut self.root {
            Root::Single(segment) => segment.as_mut(),
            Root::Split(directory) => directory.get_mut(cell),
        };
        segment.unwrap_or_else(|| stale_place())
    }

    /// Like [`find`](Self::find), to change the entry. A miss copies nothing.
    #[inline]
    pub fn find_mut(&mut self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<&mut T> {
        let (place, _) = self.locate(hash, eq)?;
        Some(self.at_mut(place))
    }

    /// Adds `entry`, which must not be there yet.
    #[inline]
    pub fn insert(&mut self, hash: u64, entry: T, hasher: impl Fn(&T) -> u64) -> Place {
        let cell = loop {
            match self.segment_at(|| position(hash)) {
                Some((cell, segment)) if !segment.is_full() => break cell,
                full => self.make_room(full.map_or(0, |(cell, _)| cell), &hasher),
            }
        };
        self.len += 1;
        Place::new(cell, self.segment_mut(cell).insert(hash, entry))
    }

    #[cold]
    fn make_room(&mut self, cell: usize, hasher: &impl Fn(&T) -> u64) {
        match &mut self.root {
            Root::Split(directory) => directory.make_room(cell, hasher),
            Root::Single(segment) => match segment.take() {
                None => *segment = Some(Segment::new(0, 0, 1)),
                Some(full) if full.len() < SPLIT_FROM => *segment = Some(with_room(full, hasher)),
                Some(full) => {
                    self.root = Root::Split(Directory::new(full));
                    self.make_room(0, hasher);
                }
            },
        }
    }

    /// Removes the entry with this `hash` that `eq` accepts.
    #[inline]
    pub fn remove(
        &mut self,
        hash: u64,
        eq: impl FnMut(&T) -> bool,
        hasher: impl Fn(&T) -> u64,
    ) -> Option<T> {
        let (place, _) = self.locate(hash, eq)?;
        Some(self.remove_at(place, hasher))
    }

    /// Removes the entry at `place`.
    ///
    /// # Panics
    /// May panic if the place no longer holds.
    #[inline]
    pub fn remove_at(&mut self, place: Place, hasher: impl Fn(&T) -> u64) -> T {
        let segment = self.segment_mut(place.cell());
        let entry = segment.remove(place.bucket()).unwrap_or_else(|| stale_place());
        let sparse_at = segment.is_sparse().then(|| segment.start());
        self.len -= 1;
        if self.len == 0 {
            self.root = Root::Single(None);
        } else if let Some(position) = sparse_at {
            self.tighten(position, &hasher);
        }
        entry
    }

    /// Merges the sparse segment of `position` with its twin, or shrinks it if it is the only one.
    #[cold]
    fn tighten(&mut self, position: u32, hasher: &impl Fn(&T) -> u64) {
        match &mut self.root {
            Root::Single(segment) => {
                *segment = segment.take().map(|sparse| rebuilt(sparse, self.len * 2, hasher));
            }
            Root::Split(directory) => {
                directory.tighten(position, hasher);
                if let Some(only) = directory.take_only() {
                    self.root = Root::Single(Some(only));
                }
            }
        }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for Table<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
