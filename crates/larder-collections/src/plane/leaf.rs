//! A few entries in the order of their ids, laid out to be tested eight at a time.

use super::area::Area;
use super::position::Entry;
use super::sieve::LANES;
use crate::allocation_bytes;
use bytemuck::{cast_slice, cast_slice_mut};
use std::hint::select_unpredictable;
use std::mem::replace;
use triomphe::Arc;

/// The most entries in a leaf: one for each bit of a `u64`.
pub(super) const LEAF_LEN: usize = 64;

/// Never empty. Its room is its length rounded up to whole lanes.
#[derive(Clone)]
pub(super) struct Leaf {
    /// Every `x`, then every `y`, then every id. The type tells the compiler that lanes are whole.
    words: Arc<[[u64; 2 * LANES]]>,
    len: u8,
}

impl Leaf {
    /// `entries` ascend by id.
    pub(super) fn new(entries: &[Entry]) -> Self {
        let mut leaf = Self::blank(entries.len());
        let (xs, ys, ids) = leaf.columns_mut();
        for (index, entry) in entries.iter().enumerate() {
            ([xs[index], ys[index]], ids[index]) = (entry.at, entry.id);
        }
        leaf
    }

    fn blank(len: usize) -> Self {
        let words = std::iter::repeat_n([0; 2 * LANES], len.div_ceil(LANES)).collect();
        Self { words, len: len as u8 }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len.into()
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes(size_of::<usize>() + size_of_val(&*self.words))
    }

    #[inline(always)]
    fn columns(&self) -> (&[f32], &[f32], &[u64]) {
        let room = self.words.len() * LANES;
        let (positions, ids) = self.words.as_flattened().split_at(room);
        let (xs, ys) = cast_slice(positions).split_at(room);
        (xs, &ys[..room], &ids[..room])
    }

    #[inline(always)]
    fn columns_mut(&mut self) -> (&mut [f32], &mut [f32], &mut [u64]) {
        if !self.words.is_unique() {
            self.copy_with_len(self.len());
        }
        let words = Arc::get_mut(&mut self.words).expect("a fresh copy is not shared");
        let room = words.len() * LANES;
        let (positions, ids) = words.as_flattened_mut().split_at_mut(room);
        let (xs, ys) = cast_slice_mut(positions).split_at_mut(room);
        (xs, ys, ids)
    }

    #[inline(never)]
    fn copy_with_len(&mut self, len: usize) {
        let (mut copy, kept) = (Self::blank(len), len.min(self.len()));
        let (from, to) = (self.columns(), copy.columns_mut());
        to.0[..kept].copy_from_slice(&from.0[..kept]);
        to.1[..kept].copy_from_slice(&from.1[..kept]);
        to.2[..kept].copy_from_slice(&from.2[..kept]);
        *self = copy;
    }

    fn set_len(&mut self, len: usize) {
        if len.div_ceil(LANES) != self.len().div_ceil(LANES) {
            self.copy_with_len(len);
        }
        self.len = len as u8;
    }

    #[inline]
    pub(super) fn first(&self) -> Entry {
        let (xs, ys, ids) = self.columns();
        Entry { id: ids[0], at: [xs[0], ys[0]] }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Entry> {
        let (xs, ys, ids) = self.columns();
        (0..self.len()).map(|index| Entry { id: ids[index], at: [xs[index], ys[index]] })
    }

    /// Where `id` is, or belongs.
    #[inline]
    fn index_of(&self, id: u64) -> usize {
        self.columns().2[..self.len()].partition_point(|&other| other < id)
    }

    #[inline]
    pub(super) fn position(&self, id: u64) -> Option<[f32; 2]> {
        let (xs, ys, ids) = self.columns();
        find(&ids[..self.len()], id).map(|index| [xs[index], ys[index]])
    }

    /// Gives an id its new position if it is here, and returns the old one.
    #[inline(always)]
    pub(super) fn update(&mut self, entry: Entry) -> Option<[f32; 2]> {
        let len = self.len();
        let (xs, ys, ids) = self.columns_mut();
        let index = find(&ids[..len], entry.id)?;
        Some([replace(&mut xs[index], entry.at[0]), replace(&mut ys[index], entry.at[1])])
    }

    /// Adds a new id to a leaf that is not full.
    pub(super) fn insert(&mut self, entry: Entry) {
        let (index, len) = (self.index_of(entry.id), self.len());
        self.set_len(len + 1);
        let (xs, ys, ids) = self.columns_mut();
        xs.copy_within(index..len, index + 1);
        ys.copy_within(index..len, index + 1);
        ids.copy_within(index..len, index + 1);
        ([xs[index], ys[index]], ids[index]) = (entry.at, entry.id);
    }

    /// Removes an id that is here and not alone, and returns where it was.
    pub(super) fn remove(&mut self, id: u64) -> [f32; 2] {
        let (index, len) = (self.index_of(id), self.len());
        let (xs, ys, ids) = self.columns_mut();
        let at = [xs[index], ys[index]];
        xs.copy_within(index + 1..len, index);
        ys.copy_within(index + 1..len, index);
        ids.copy_within(index + 1..len, index);
        self.set_len(len - 1);
        at
    }

    /// A bit for each entry in `area`.
    #[inline(always)]
    pub(super) fn sift(&self, area: &impl Area) -> u64 {
        let (xs, ys, _) = self.columns();
        area.sift(xs.as_chunks().0, ys.as_chunks().0) & u64::MAX >> (LEAF_LEN - self.len())
    }

    /// Visits the entries that `sift` has found.
    #[inline(always)]
    pub(super) fn visit(&self, mut found: u64, visit: &mut impl FnMut(u64, [f32; 2])) {
        let (xs, ys, ids) = self.columns();
        while found != 0 {
            let index = found.trailing_zeros() as usize;
            found &= found - 1;
            visit(ids[index], [xs[index], ys[index]]);
        }
    }

    #[cfg(test)]
    pub(super) fn address(&self) -> *const () {
        self.words.as_ptr().cast()
    }

    pub(super) fn check_invariants(&self) {
        assert!((1..=LEAF_LEN).contains(&self.len()));
        assert_eq!(self.words.len(), self.len().div_ceil(LANES));
        assert!(self.iter().is_sorted_by(|a, b| a.id < b.id));
    }
}

/// A binary search that takes the same steps for any length, so that no branch is mispredicted.
#[inline(always)]
fn find(ids: &[u64], id: u64) -> Option<usize> {
    let (last, mut index) = (ids.len().checked_sub(1)?, 0);
    for bit in (0..LEAF_LEN.ilog2()).rev() {
        let probe = (index + (1 << bit)).min(last);
        index = select_unpredictable(ids[probe] <= id, probe, index);
    }
    (ids.get(index) == Some(&id)).then_some(index)
}
