//! A few short rows in one buffer.
//!
//! ```text
//! | rows | bytes used | directory | the strings, end to end | spare room |
//! ```
//!
//! The directory has one of two [`Layout`]s. It gives the length of each string, and so its place.

use super::{Piece, Row, words};
use crate::blob::{Blob, copy_short, eq_short};
use crate::seed::ShortSeed;
use crate::{Seed, allocation_bytes};
use std::fmt;
use std::hint::black_box;
use triomphe::{Arc, ThinArc};

const MAX_ROWS: usize = 128;
const MAX_STRING_BYTES: usize = 64;
const MAX_NIBBLE_ROWS: usize = 16;
const MAX_NIBBLE: usize = 15;
/// The number of rows in one byte, and of bytes in use after the header in two.
const HEADER_BYTES: usize = 3;
/// The reference count and the length, which precede the buffer.
const OVERHEAD_BYTES: usize = 2 * size_of::<usize>();
const FIRST_CAPACITY: usize = 64;
const CACHE_LINE_BYTES: usize = 64;

#[inline]
pub(super) fn fits(string: &[u8]) -> bool {
    string.len() <= MAX_STRING_BYTES
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// For a few short pairs: a byte for each, with both lengths. A lookup compares the keys that
    /// have the right length, and hashes nothing.
    Nibbles,
    /// A tag for each row, then `N` lengths for each. A tag is one byte of the key's hash, so a
    /// lookup scans the tags eight at a time, and as a rule compares a single key.
    Tagged,
}

/// Two words. The enums around it keep their tags in the first byte, and so are no larger.
#[derive(Clone)]
#[repr(C)]
pub(super) struct Packed<const N: usize> {
    layout: Layout,
    seed: ShortSeed,
    buffer: ThinArc<(), u8>,
}

/// A row's number, and where its strings start in the body.
#[derive(Clone, Copy)]
pub(super) struct Position {
    index: usize,
    start: usize,
}

/// A buffer with at least `capacity` bytes after its header, and all that the allocator would waste.
fn allocate(capacity: usize) -> ThinArc<(), u8> {
    let len = (HEADER_BYTES + capacity + 8).next_multiple_of(16) - 8;
    ThinArc::from_header_and_iter((), std::iter::repeat_n(0, len))
}

#[inline]
fn nibbles(key_len: usize, value_len: usize) -> u8 {
    (key_len << 4 | value_len) as u8
}

impl<const N: usize> Packed<N> {
    pub(super) fn address(&self) -> usize {
        self.buffer.heap_ptr().addr()
    }

    pub(super) fn new(seed: Seed) -> Self {
        let layout = if N == 2 { Layout::Nibbles } else { Layout::Tagged };
        Self { layout, seed: seed.into(), buffer: allocate(FIRST_CAPACITY) }
    }

    /// `None` if rows of these `lengths` do not all fit.
    pub(super) fn with_room(
        seed: Seed,
        lengths: impl IntoIterator<Item = [usize; N]>,
    ) -> Option<Self> {
        let (mut rows, mut bytes, mut longest) = (0, 0, 0);
        for row in lengths {
            longest = row.into_iter().fold(longest, usize::max);
            if rows == MAX_ROWS || longest > MAX_STRING_BYTES {
                return None;
            }
            (rows, bytes) = (rows + 1, bytes + row.iter().sum::<usize>());
        }
        let has_nibbles = N == 2 && rows <= MAX_NIBBLE_ROWS && longest <= MAX_NIBBLE;
        let (layout, each) =
            if has_nibbles { (Layout::Nibbles, 1) } else { (Layout::Tagged, 1 + N) };
        let buffer = allocate(FIRST_CAPACITY.max(rows * each + bytes));
        Some(Self { layout, seed: seed.into(), buffer })
    }

    #[inline]
    pub(super) fn seed(&self) -> Seed {
        self.seed.into()
    }

    #[inline]
    fn has_nibbles(&self) -> bool {
        N == 2 && self.layout == Layout::Nibbles
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.buffer.slice[0].into()
    }

    #[inline]
    fn used_bytes(&self) -> usize {
        u16::from_ne_bytes([self.buffer.slice[1], self.buffer.slice[2]]).into()
    }

    /// All that follows the header.
    #[inline]
    fn body(&self) -> &[u8] {
        &self.buffer.slice[HEADER_BYTES..]
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes(OVERHEAD_BYTES + self.buffer.slice.len())
    }

    #[inline]
    pub(super) fn has_room_for(&self, row: Row<'_, N>) -> bool {
        self.len() < MAX_ROWS && row.iter().all(|string| fits(string))
    }

    /// What [`find`](Self::find) and [`push`](Self::push) need to know of `key`.
    #[inline]
    pub(super) fn tag(&self, key: &[u8]) -> u8 {
        if self.has_nibbles() { 0 } else { self.seed().hash(key) as u8 }
    }

    /// Where the lengths of row `index` start in the body.
    #[inline]
    fn lengths_at(&self, index: usize) -> usize {
        if self.has_nibbles() { index } else { self.len() + index * N }
    }

    #[inline]
    fn lengths(&self, index: usize) -> [usize; N] {
        let bytes = &self.body()[self.lengths_at(index)..];
        std::array::from_fn(|part| match self.has_nibbles() {
            true => usize::from(bytes[0] >> (4 - 4 * part) & 0xf),
            false => bytes[part].into(),
        })
    }

    #[inline]
    pub(super) fn position(&self, index: usize) -> Position {
        let before = match self.has_nibbles() {
            true => (0..index).flat_map(|index| self.lengths(index)).sum(),
            false => words::sum(self.body(), self.lengths_at(0)..self.lengths_at(index)),
        };
        Position { index, start: self.lengths_at(self.len()) + before }
    }

    #[inline(always)]
    pub(super) fn find(&self, tag: u8, key: &[u8]) -> Option<Position> {
        let (body, rows) = (self.body(), self.len());
        // Loading the strings along with the directory overlaps their cache misses.
        for line in 1..4 {
            let Some(&byte) = body.get(line * CACHE_LINE_BYTES - OVERHEAD_BYTES) else { break };
            black_box(byte);
        }
        if !self.has_nibbles() {
            return words::find_map(body, rows, tag, |index| {
                let start = rows * (1 + N) + words::sum(body, rows..rows + index * N);
                let held = &body[start..][..body[rows + index * N].into()];
                eq_short(held, key).then_some(Position { index, start })
            });
        }
        let mut start = rows;
        for (index, lengths) in body[..rows].iter().map(|&byte| usize::from(byte)).enumerate() {
            if lengths >> 4 == key.len() && eq_short(&body[start..][..key.len()], key) {
                return Some(Position { index, start });
            }
            start += (lengths >> 4) + (lengths & 0xf);
        }
        None
    }

    #[inline]
    pub(super) fn row(&self, Position { index, start }: Position) -> Row<'_, N> {
        let (lengths, mut rest) = (self.lengths(index), &self.body()[start..]);
        std::array::from_fn(|part| {
            let string;
            (string, rest) = rest.split_at(lengths[part]);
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

    pub(super) fn push(&mut self, mut tag: u8, row: Row<'_, N>) {
        let is_short = || row.iter().all(|string| string.len() <= MAX_NIBBLE);
        if self.has_nibbles() && !(self.len() < MAX_NIBBLE_ROWS && is_short()) {
            self.add_tags();
            tag = self.tag(&row[0]);
        }
        let (rows, used, strings) = (self.len(), self.used_bytes(), self.lengths_at(self.len()));
        let has_nibbles = self.has_nibbles();
        let growth = if has_nibbles { 1 } else { 1 + N };
        self.edit(rows + 1, used + growth + string_bytes(row), |body| {
            body.copy_within(strings..used, strings + growth);
            if has_nibbles {
                body[rows] = nibbles(row[0].len(), row[N - 1].len());
            } else {
                body.copy_within(rows..strings, rows + 1);
                body[rows] = tag;
                (0..N).for_each(|part| body[strings + 1 + part] = row[part].len() as u8);
            }
            let mut start = used + growth;
            for string in row {
                copy_short(&mut body[start..], &string);
                start += string.len();
            }
        });
    }

    /// Changes the layout from nibbles to tags.
    fn add_tags(&mut self) {
        let (rows, used) = (self.len(), self.used_bytes());
        if rows > 0 {
            let mut directory = [0; 3 * MAX_NIBBLE_ROWS];
            for (index, row) in self.rows().enumerate() {
                directory[index] = self.seed().hash(&row[0]) as u8;
                (0..N).for_each(|part| directory[rows + index * N + part] = row[part].len() as u8);
            }
            let strings = rows * (1 + N);
            self.edit(rows, used + rows * N, |body| {
                body.copy_within(rows..used, strings);
                body[..strings].copy_from_slice(&directory[..strings]);
            });
        }
        self.layout = Layout::Tagged;
    }

    /// Replaces the last string of a row and returns it.
    pub(super) fn replace_last(&mut self, mut at: Position, new: &[u8]) -> Blob {
        if self.has_nibbles() && new.len() > MAX_NIBBLE {
            self.add_tags();
            at = self.position(at.index);
        }
        let row = self.row(at);
        let (old, end) = (Blob::from(row[N - 1]), at.start + string_bytes(row));
        let (used, start, length_at) =
            (self.used_bytes(), end - old.len(), self.lengths_at(at.index + 1) - 1);
        let length = nibbles(if self.has_nibbles() { row[0].len() } else { 0 }, new.len());
        self.edit(self.len(), used - old.len() + new.len(), |body| {
            if new.len() != old.len() {
                body.copy_within(end..used, start + new.len());
                body[length_at] = length;
            }
            copy_short(&mut body[start..], new);
        });
        old
    }

    /// Removes a row and returns its last string.
    pub(super) fn remove(&mut self, at: Position) -> Blob {
        let row = self.row(at);
        let (last, size) = (Blob::from(row[N - 1]), string_bytes(row));
        let lengths = self.lengths_at(at.index)..self.lengths_at(at.index + 1);
        let (used, tag_bytes) = (self.used_bytes(), usize::from(!self.has_nibbles()));
        let shrinkage = tag_bytes + lengths.len();
        self.edit(self.len() - 1, used - shrinkage - size, |body| {
            body.copy_within(at.index + tag_bytes..lengths.start, at.index);
            body.copy_within(lengths.end..at.start, lengths.start - tag_bytes);
            body.copy_within(at.start + size..used, at.start - shrinkage);
        });
        last
    }

    /// Lets `edit` turn the body into `rows` rows of `used` bytes, in a buffer that no clone
    /// shares and that is big enough for the contents both before and after.
    #[inline]
    fn edit(&mut self, rows: usize, used: usize, edit: impl FnOnce(&mut [u8])) {
        let (needed, capacity) = (used.max(self.used_bytes()), self.body().len());
        // A buffer that grows may be filling the room that it was given.
        let oversized = used <= self.used_bytes() && capacity > 2 * (needed + FIRST_CAPACITY);
        if needed > capacity || oversized || !self.buffer.with_arc(Arc::is_unique) {
            self.reallocate(needed);
        }
        self.with_bytes_mut(|bytes| {
            let ([low, high], (header, body)) =
                ((used as u16).to_ne_bytes(), bytes.split_at_mut(HEADER_BYTES));
            header.copy_from_slice(&[rows as u8, low, high]);
            edit(body);
        });
    }

    fn reallocate(&mut self, needed: usize) {
        // Small buffers are many and cheap to move, so only bigger ones get room to spare.
        let capacity = needed + needed.saturating_sub(256) / 8;
        let kept = HEADER_BYTES + self.used_bytes();
        let old = std::mem::replace(&mut self.buffer, allocate(capacity));
        self.with_bytes_mut(|bytes| bytes[..kept].copy_from_slice(&old.slice[..kept]));
    }

    #[inline(always)]
    fn with_bytes_mut(&mut self, edit: impl FnOnce(&mut [u8])) {
        self.buffer.with_arc_mut(|arc| {
            edit(Arc::get_mut(arc).expect("a shared buffer is copied before an edit").slice_mut());
        });
    }

    pub(super) fn check_invariants(&self) {
        assert!(self.len() <= if self.has_nibbles() { MAX_NIBBLE_ROWS } else { MAX_ROWS });
        assert!(self.rows().flatten().all(|string| fits(&string)));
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
