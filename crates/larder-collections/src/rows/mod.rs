//! Rows of `N` byte strings, found by the first: what hashes and sets have in common.
//!
//! A few short rows are packed in one buffer, in order of insertion. More or longer ones move to a
//! table, and stay there.
//!
//! Invariants, verified by `check_invariants`:
//! - Each row's key finds that row, so no key appears twice.
//! - A packed buffer is within its limits, and its lengths add up.
//! - A table's `blob_bytes` is the sum of its strings' own heap bytes.

mod packed;
mod piece;
#[cfg(test)]
mod tests;
mod words;

use crate::blob::{self, Blob};
use crate::table::Table;
use crate::{Seed, SeededHasher, Shed, Structure, allocation_bytes};
use packed::Packed;
pub use piece::Piece;
use std::collections::HashSet;
use std::mem;
use triomphe::Arc;

/// The strings of one row. The first is its key.
pub type Row<'a, const N: usize> = [Piece<'a>; N];

/// Rows with distinct keys. [`Dict`](crate::dict::Dict) and [`Set`](crate::set::Set) are its forms.
#[derive(Clone, Debug)]
pub struct Rows<const N: usize>(Encoding<N>);

#[derive(Clone, Debug)]
enum Encoding<const N: usize> {
    Packed(Packed<N>),
    Hashed(Arc<Hashed<N>>),
}

#[derive(Clone, Debug)]
struct Hashed<const N: usize> {
    table: Table<[Blob; N]>,
    hasher: SeededHasher,
    blob_bytes: usize,
}

#[inline]
fn lend<const N: usize>(row: &[Blob; N]) -> Row<'_, N> {
    std::array::from_fn(|part| Piece::from(&row[part]))
}

#[inline(never)]
fn find_packed<'a, const N: usize>(packed: &'a Packed<N>, key: &[u8]) -> Option<Row<'a, N>> {
    packed.find(packed.tag(key), key).map(|at| packed.row(at))
}

#[inline]
fn blob_bytes(row: &[Blob]) -> usize {
    row.iter().map(blob::heap_bytes).sum()
}

impl<const N: usize> Hashed<N> {
    #[inline]
    fn hasher(&self) -> impl Fn(&[Blob; N]) -> u64 + use<N> {
        let hasher = self.hasher.clone();
        move |row| hasher.hash(&row[0])
    }

    #[inline]
    fn add(&mut self, hash: u64, row: Row<'_, N>) {
        let row: [Blob; N] = std::array::from_fn(|part| row[part].into());
        self.blob_bytes += blob_bytes(&row);
        self.table.insert(hash, row, self.hasher());
    }
}

impl<const N: usize> Rows<N> {
    /// Where its rows lie. A clone has the same address until either is changed.
    pub fn address(&self) -> usize {
        match &self.0 {
            Encoding::Packed(packed) => packed.address(),
            Encoding::Hashed(hashed) => Arc::as_ptr(hashed).addr(),
        }
    }

    /// An empty collection whose keys `seed` hashes.
    pub fn new(seed: Seed) -> Self {
        Self(Encoding::Packed(Packed::new(seed)))
    }

    /// An empty collection that takes rows of these `lengths` without moving, if they can be packed.
    pub fn with_room(seed: Seed, lengths: impl IntoIterator<Item = [usize; N]>) -> Self {
        Self(Encoding::Packed(
            Packed::with_room(seed, lengths).unwrap_or_else(|| Packed::new(seed)),
        ))
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Encoding::Packed(packed) => packed.len(),
            Encoding::Hashed(hashed) => hashed.table.len(),
        }
    }

    /// Whether there are no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a row has this `key`.
    #[inline]
    pub fn contains(&self, key: &[u8]) -> bool {
        self.row(key).is_some()
    }

    /// The row with this `key`.
    #[inline]
    pub fn row(&self, key: &[u8]) -> Option<Row<'_, N>> {
        self.with_row(key, |row| row)
    }

    /// What `own` makes of the row with this `key`.
    #[inline(always)]
    pub(crate) fn with_row<'a, T>(
        &'a self,
        key: &[u8],
        own: impl Fn(Row<'a, N>) -> T,
    ) -> Option<T> {
        match &self.0 {
            Encoding::Packed(packed) => find_packed(packed, key).map(own),
            Encoding::Hashed(hashed) => {
                let hash = hashed.hasher.hash(key);
                hashed
                    .table
                    .find(
                        hash,
                        #[inline(always)]
                        |row| blob::holds(&row[0], key),
                    )
                    .map(|row| own(lend(row)))
            }
        }
    }

    /// Every row: in order of insertion while packed, then in no particular order.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_, N>> + Clone {
        let (packed, hashed) = match &self.0 {
            Encoding::Packed(packed) => (Some(packed.rows()), None),
            Encoding::Hashed(hashed) => (None, Some(hashed.table.iter().map(lend))),
        };
        packed.into_iter().flatten().chain(hashed.into_iter().flatten())
    }

    /// What `own` makes of each row, in one allocation.
    pub fn collect<'a, T>(&'a self, mut own: impl FnMut(Row<'a, N>) -> T) -> Vec<T> {
        let mut items = Vec::with_capacity(self.len());
        self.rows().for_each(|row| items.push(own(row)));
        items
    }

    /// Visits about `count` rows from `cursor` on, and returns the cursor at which to go on.
    ///
    /// A scan starts at 0 and ends with `None`. It visits each row that is there throughout,
    /// whatever changes between calls. Packed rows all come at once.
    pub fn scan<'a>(
        &'a self,
        cursor: u32,
        count: usize,
        mut visit: impl FnMut(Row<'a, N>),
    ) -> Option<u32> {
        match &self.0 {
            Encoding::Packed(packed) => {
                packed.rows().for_each(visit);
                None
            }
            Encoding::Hashed(hashed) => {
                hashed.table.scan(cursor, count, hashed.hasher(), |row| visit(lend(row)))
            }
        }
    }

    /// A row, each as likely as any other. Takes O(1) expected time.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<Row<'_, N>> {
        match &self.0 {
            Encoding::Packed(packed) => {
                rng.choice(0..packed.len()).map(|index| packed.row(packed.position(index)))
            }
            Encoding::Hashed(hashed) => hashed.table.random(rng).map(lend),
        }
    }

    /// Up to `count` distinct rows, chosen and ordered at random. Takes O(count) expected time.
    pub fn sample(&self, count: usize, rng: &mut fastrand::Rng) -> Vec<Row<'_, N>> {
        // Drawing until enough are distinct is slow once a good part has been drawn.
        if count > self.len() / 8 {
            let mut rows = self.collect(|row| row);
            rng.shuffle(&mut rows);
            rows.truncate(count);
            return rows;
        }
        let mut seen = HashSet::with_capacity_and_hasher(count, ahash::RandomState::new());
        let draws = std::iter::from_fn(|| self.random(rng));
        draws.filter(|row| seen.insert(row[0].bytes())).take(count).collect()
    }

    /// Adds `row`, or replaces the one with its key and returns that one's last string.
    ///
    /// A row that is only a key has nothing to replace, so it gives an empty string.
    #[inline]
    pub(crate) fn put(&mut self, row: Row<'_, N>) -> Option<Blob> {
        let (key, value) = (row[0].bytes(), row[N - 1]);
        match &mut self.0 {
            Encoding::Packed(packed) => {
                let tag = packed.tag(key);
                match packed.find(tag, key) {
                    Some(_) if N == 1 => return Some(Blob::default()),
                    Some(at) if packed::fits(&value) => {
                        return Some(packed.replace_last(at, &value));
                    }
                    None if packed.has_room_for(row) => packed.push(tag, row),
                    _ => return self.promote_and_put(row),
                }
            }
            Encoding::Hashed(hashed) => {
                let hash = hashed.hasher.hash(key);
                match hashed.table.locate(hash, |row| blob::holds(&row[0], key)) {
                    Some(_) if N == 1 => return Some(Blob::default()),
                    Some((place, _)) => {
                        let (hashed, value) = (Arc::make_mut(hashed), Blob::from(value));
                        hashed.blob_bytes += blob::heap_bytes(&value);
                        let old = mem::replace(&mut hashed.table.at_mut(place)[N - 1], value);
                        hashed.blob_bytes -= blob::heap_bytes(&old);
                        return Some(old);
                    }
                    None => Arc::make_mut(hashed).add(hash, row),
                }
            }
        }
        None
    }

    #[cold]
    fn promote_and_put(&mut self, row: Row<'_, N>) -> Option<Blob> {
        if let Encoding::Packed(packed) = &self.0 {
            let mut hashed =
                Hashed { table: Table::new(), hasher: packed.seed().hasher(), blob_bytes: 0 };
            packed.rows().for_each(|row| hashed.add(hashed.hasher.hash(&row[0]), row));
            self.0 = Encoding::Hashed(Arc::new(hashed));
        }
        self.put(row)
    }

    /// Removes the row with this `key` and returns its last string.
    #[inline]
    pub(crate) fn take(&mut self, key: &[u8]) -> Option<Blob> {
        match &mut self.0 {
            Encoding::Packed(packed) => {
                packed.find(packed.tag(key), key).map(|at| packed.remove(at))
            }
            Encoding::Hashed(hashed) => {
                let (place, _) = hashed
                    .table
                    .locate(hashed.hasher.hash(key), |row| blob::holds(&row[0], key))?;
                let hashed = Arc::make_mut(hashed);
                let mut row = hashed.table.remove_at(place, hashed.hasher());
                hashed.blob_bytes -= blob_bytes(&row);
                row.last_mut().map(mem::take)
            }
        }
    }
}

impl<const N: usize> Structure for Rows<N> {
    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Encoding::Packed(packed) => packed.heap_bytes(),
            Encoding::Hashed(hashed) => {
                allocation_bytes(size_of::<(usize, Hashed<N>)>())
                    + hashed.table.heap_bytes()
                    + hashed.blob_bytes
            }
        }
    }

    fn shed(&mut self) -> Shed {
        match &mut self.0 {
            Encoding::Packed(_) => Shed::Done,
            Encoding::Hashed(hashed) => {
                Arc::get_mut(hashed).map_or(Shed::Done, |hashed| hashed.table.shed())
            }
        }
    }

    fn check_invariants(&self) {
        for row in self.rows() {
            let found = self.row(&row[0]).expect("each key finds its row");
            assert!(std::ptr::eq(found[0].bytes(), row[0].bytes()));
        }
        match &self.0 {
            Encoding::Packed(packed) => packed.check_invariants(),
            Encoding::Hashed(hashed) => {
                hashed.table.check_invariants(hashed.hasher());
                assert_eq!(hashed.blob_bytes, hashed.table.iter().map(|row| blob_bytes(row)).sum());
            }
        }
    }
}
