//! A hash table made of small copy-on-write segments.
//!
//! Each hash has a 32-bit position. A directory maps the leading bits of a position to the
//! segment that holds it; a full segment splits in two, and sparse neighbours merge. So no write
//! rehashes more than a few hundred entries, a clone is two pointers, and a scan cursor, being a
//! position, survives any change of shape.
//!
//! Invariants, verified by `check_invariants`:
//! - The segments cover every position once, and the directory names the one for each.
//! - Each entry lies in the segment of its position, where its hash finds it.
//! - The directory is no longer than its deepest segment needs, and an empty table has none.
//! - `len` and `heap_bytes` equal a recount.

mod directory;
mod segment;
#[cfg(test)]
mod tests;

use crate::Shed;
use directory::Directory;
pub use segment::Segment;
use std::fmt;

/// Spreads a uniform `fraction` of 2^32 so that the low end is twice as crowded as the high end.
///
/// Parts of a table that are filled evenly all double at once, so memory per entry would swing
/// twofold as it grows. Filled this way, they are at every stage between two doublings.
#[inline]
pub fn stagger(fraction: u32) -> u32 {
    let x = u64::from(fraction);
    ((x * ((11 << 28) + ((5 * x) >> 4))) >> 32) as u32
}

/// How crowded [`stagger`] leaves the place `fraction` of the way along, where 1 is the average.
#[inline]
pub fn crowding(fraction: f64) -> f64 {
    16.0 / (121.0 + 320.0 * fraction).sqrt()
}

/// hashbrown uses the top seven and the lowest bits of a hash; positions use those between.
#[inline]
fn position(hash: u64) -> u32 {
    stagger((hash >> 25) as u32)
}

/// Where an entry lies. It holds until the table's next insertion or removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    segment: u32,
    bucket: u32,
}

/// A hash table whose caller supplies hashes and equality, as for `hashbrown::HashTable`.
#[derive(Clone)]
pub struct Table<T> {
    directory: Option<Directory<T>>,
    len: usize,
}

impl<T> Table<T> {
    /// What an entry costs on average in a table that has been growing, empty buckets included.
    pub const BYTES_PER_ENTRY: usize = (size_of::<T>() + 1) * 5 / 3;

    /// An empty table, which allocates nothing.
    pub const fn new() -> Self {
        Self { directory: None, len: 0 }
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
        self.directory.as_ref().map_or(0, Directory::heap_bytes)
    }

    /// The segment in which `hash` belongs, for lookups that are staged to overlap cache misses.
    #[inline]
    pub fn segment_for(&self, hash: u64) -> Option<&Segment<T>> {
        let directory = self.directory.as_ref()?;
        Some(directory.segment(directory.id_at(position(hash))))
    }

    /// The entry with this `hash` that `eq` accepts.
    #[inline(always)]
    pub fn find(&self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<&T> {
        self.segment_for(hash)?.find(hash, eq)
    }

    /// Like [`find`](Self::find), with the place at which to change or remove the entry.
    #[inline(always)]
    pub fn locate(&self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<(Place, &T)> {
        self.locate_warming(hash, |_| {}, eq)
    }

    /// Like [`locate`](Self::locate). In a table too large for the cache, `warm` first gets the
    /// likeliest entry: reading it overlaps that cache miss with the one on the control bytes.
    #[inline(always)]
    pub fn locate_warming(
        &self,
        hash: u64,
        warm: impl FnOnce(&T),
        eq: impl FnMut(&T) -> bool,
    ) -> Option<(Place, &T)> {
        let directory = self.directory.as_ref()?;
        let id = directory.id_at(position(hash));
        let segment = directory.segment(id);
        if directory.is_split() {
            segment.first_probe(hash).inspect(|entry| warm(entry));
        }
        let bucket = segment.entries().find_bucket_index(hash, eq)?;
        Some((Place { segment: id, bucket: bucket as u32 }, segment.entries().get_bucket(bucket)?))
    }

    /// The entry at `place`.
    ///
    /// # Panics
    /// May panic if the place no longer holds.
    #[inline(always)]
    pub fn at(&self, place: Place) -> &T {
        let directory = self.directory.as_ref().expect(STALE_PLACE);
        let entries = directory.segment(place.segment).entries();
        entries.get_bucket(place.bucket as usize).expect(STALE_PLACE)
    }

    /// Every entry, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.directory.iter().flat_map(Directory::segments).flat_map(Segment::iter)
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
        let directory = self.directory.as_ref()?;
        let mut wanted = count.max(1);
        loop {
            let segment = directory.segment(directory.id_at(cursor));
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
        let directory = self.directory.as_ref()?;
        let buckets = directory.most_buckets();
        loop {
            let segment = directory.segment(rng.u32(..directory.count()));
            if let Some(entry) = segment.entries().get_bucket(rng.usize(..buckets)) {
                return Some(entry);
            }
        }
    }

    /// Takes the table apart, so that a reader can let go of each segment when done with it.
    pub fn into_segments(self) -> Vec<Segment<T>> {
        self.directory.map_or_else(Vec::new, Directory::into_segments)
    }

    /// Takes one segment out, unless a clone shares them all.
    ///
    /// Afterwards the table is fit only for `pop_segment`, `shed` and `drop`.
    pub fn pop_segment(&mut self) -> Option<Segment<T>> {
        self.directory.as_mut()?.pop_segment()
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
        assert_eq!(self.directory.is_none(), self.is_empty());
        self.directory.iter().for_each(Directory::check_invariants);
        for entry in self.iter() {
            assert!(self.find(hasher(entry), |other| std::ptr::eq(entry, other)).is_some());
        }
    }
}

const STALE_PLACE: &str = "a place is used only until the next insertion or removal";

impl<T: Clone> Table<T> {
    /// The entry at `place`, to change in a way that keeps its hash. Copies its segment if shared.
    ///
    /// # Panics
    /// May panic if the place no longer holds.
    #[inline(always)]
    pub fn at_mut(&mut self, place: Place) -> &mut T {
        let directory = self.directory.as_mut().expect(STALE_PLACE);
        let entries = directory.entries_mut(place.segment);
        entries.get_bucket_mut(place.bucket as usize).expect(STALE_PLACE)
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
        let directory = self.directory.get_or_insert_with(Directory::new);
        let mut segment = directory.id_at(position(hash));
        while directory.segment(segment).is_full() {
            directory.make_room(segment, &hasher);
            segment = directory.id_at(position(hash));
        }
        self.len += 1;
        let entry = directory.entries_mut(segment).insert_unique(hash, entry, hasher);
        Place { segment, bucket: entry.bucket_index() as u32 }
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
        let directory = self.directory.as_mut().expect(STALE_PLACE);
        let bucket = directory.entries_mut(place.segment).get_bucket_entry(place.bucket as usize);
        let (entry, _) = bucket.ok().expect(STALE_PLACE).remove();
        self.len -= 1;
        if self.len == 0 {
            self.directory = None;
        } else if directory.segment(place.segment).is_sparse() {
            directory.tighten(place.segment, &hasher);
        }
        entry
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
