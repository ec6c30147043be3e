//! A few short rows in one buffer.
//!
//! ```text
//! | a tag for each row | N lengths for each row | the strings, end to end | spare room |
//! ```
//!
//! A tag is one byte of the key's hash, so a lookup scans the tags eight at a time, adds
//! up the lengths before the hit, and as a rule compares a single key.

use super::{Piece, Row, words};
use crate::blob::{Blob, copy_short, eq_short};
use crate::{Seed, allocation_bytes};
use std::fmt;
use std::hint::black_box;
use triomphe::Arc;

const MAX_ROWS: usize = 128;
const MAX_STRING_BYTES: usize = 64;
/// The reference count, which precedes the buffer.
const OVERHEAD_BYTES: usize = size_of::<usize>();
const FIRST_CAPACITY: usize = 64;
const CACHE_LINE_BYTES: usize = 64;

#[inline]
pub(super) fn fits(string: &[u8]) -> bool {
    string.len() <= MAX_STRING_BYTES
}

#[derive(Clone)]
pub(super) struct Packed<const N: usize> {
    buffer: Arc<[u8]>,
    pub(super) seed: Seed,
    rows: u16,
    used_bytes: u16,
}

/// A row's number, and where its strings start in the buffer.
#[derive(Clone, Copy)]
pub(super) struct Position {
    index: usize,
    start: usize,
}

impl<const N: usize> Packed<N> {
    pub(super) fn new(seed: Seed) -> Self {
        Self { buffer: Arc::from(&[0; FIRST_CAPACITY][..]), seed, rows: 0, used_bytes: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.rows.into()
    }

    #[inline]
    fn used_bytes(&self) -> usize {
        self.used_bytes.into()
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes(OVERHEAD_BYTES + self.buffer.len())
    }

    #[inline]
    pub(super) fn has_room_for(&self, row: Row<'_, N>) -> bool {
        self.len() < MAX_ROWS && row.iter().all(|string| fits(string))
    }

    #[inline]
    pub(super) fn tag(&self, key: &[u8]) -> u8 {
        self.seed.hash(key) as u8
    }

    /// Where the lengths of row `index` start in the buffer.
    #[inline]
    fn lengths_at(&self, index: usize) -> usize {
        self.len() + index * N
    }

    #[inline]
    pub(super) fn position(&self, index: usize) -> Position {
        let before = words::sum(&self.buffer, self.lengths_at(0)..self.lengths_at(index));
        Position { index, start: self.lengths_at(self.len()) + before }
    }

    #[inline(always)]
    pub(super) fn find(&self, tag: u8, key: &[u8]) -> Option<Position> {
        let bytes = &*self.buffer;
        // Loading the strings along with the tags overlaps their cache misses.
        let last = bytes.len() - 1;
        black_box([1, 2, 3].map(|line| bytes[last.min(line * CACHE_LINE_BYTES)]));
        words::find_map(bytes, self.len(), tag, |index| {
            let at = self.position(index);
            let held = &bytes[at.start..][..bytes[self.lengths_at(index)].into()];
            eq_short(held, key).then_some(at)
        })
    }

    #[inline]
    pub(super) fn row(&self, Position { index, mut start }: Position) -> Row<'_, N> {
        let bytes = &*self.buffer;
        std::array::from_fn(|part| {
            let string = &bytes[start..][..bytes[self.lengths_at(index) + part].into()];
            start += string.len();
            Piece::Plain(string)
        })
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row<'_, N>> + Clone {
        let mut start = self.position(0).start;
        (0..self.len()).map(move |index| {
            let row = self.row(Position { index, start });
            start += string_bytes(row);
            row
        })
    }

    pub(super) fn push(&mut self, tag: u8, row: Row<'_, N>) {
        let (rows, used, strings) = (self.len(), self.used_bytes(), self.lengths_at(self.len()));
        self.edit(rows + 1, used + 1 + N + string_bytes(row), |bytes| {
            bytes.copy_within(strings..used, strings + 1 + N);
            bytes.copy_within(rows..strings, rows + 1);
            bytes[rows] = tag;
            let mut start = used + 1 + N;
            for (part, string) in row.iter().enumerate() {
                bytes[strings + 1 + part] = string.len() as u8;
                copy_short(&mut bytes[start..], string);
                start += string.len();
            }
        });
    }

    /// Replaces the last string of a row and returns it.
    pub(super) fn replace_last(&mut self, at: Position, new: &[u8]) -> Blob {
        let row = self.row(at);
        let (old, end) = (Blob::from(row[N - 1]), at.start + string_bytes(row));
        let (used, start, length_at) =
            (self.used_bytes(), end - old.len(), self.lengths_at(at.index + 1) - 1);
        self.edit(self.len(), used - old.len() + new.len(), |bytes| {
            if new.len() != old.len() {
                bytes.copy_within(end..used, start + new.len());
                bytes[length_at] = new.len() as u8;
            }
            copy_short(&mut bytes[start..], new);
        });
        old
    }

    /// Removes a row and returns its last string.
    pub(super) fn remove(&mut self, at: Position) -> Blob {
        let row = self.row(at);
        let (last, size) = (Blob::from(row[N - 1]), string_bytes(row));
        let (used, lengths) = (self.used_bytes(), self.lengths_at(at.index));
        self.edit(self.len() - 1, used - 1 - N - size, |bytes| {
            bytes.copy_within(at.index + 1..lengths, at.index);
            bytes.copy_within(lengths + N..at.start, lengths - 1);
            bytes.copy_within(at.start + size..used, at.start - 1 - N);
        });
        last
    }

    /// Lets `edit` turn the contents into `rows` rows of `used` bytes, in a buffer that no clone
    /// shares and that is big enough for the contents both before and after.
    #[inline]
    fn edit(&mut self, rows: usize, used: usize, edit: impl FnOnce(&mut [u8])) {
        let (needed, capacity) = (used.max(self.used_bytes()), self.buffer.len());
        let oversized = capacity > 2 * (needed + FIRST_CAPACITY);
        if needed > capacity || oversized || !self.buffer.is_unique() {
            self.reallocate(needed);
        }
        (self.rows, self.used_bytes) = (rows as u16, used as u16);
        edit(self.bytes_mut());
    }

    fn reallocate(&mut self, needed: usize) {
        // Small buffers are many and cheap to move, so only bigger ones get room to spare.
        let capacity = (needed + needed.saturating_sub(256) / 8).next_multiple_of(16).max(16);
        let old = std::mem::replace(&mut self.buffer, std::iter::repeat_n(0, capacity).collect());
        let used = self.used_bytes();
        self.bytes_mut()[..used].copy_from_slice(&old[..used]);
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        Arc::get_mut(&mut self.buffer).expect("a shared buffer is copied before an edit")
    }

    pub(super) fn check_invariants(&self) {
        assert!(self.len() <= MAX_ROWS && self.rows().flatten().all(|string| fits(&string)));
        assert_eq!(self.position(self.len()).start, self.used_bytes());
    }
}

#[inline]
fn string_bytes<const N: usize>(row: Row<'_, N>) -> usize {
    row.iter().map(|string| string.len()).sum()
}

impl<const N: usize> fmt::Debug for Packed<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows().map(|row| row.map(Blob::from))).finish()
    }
}
