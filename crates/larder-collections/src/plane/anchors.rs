//! The way from an id to its leaf.
//!
//! An id's anchor is a position that it has had, and that still leads to its leaf. So a move inside
//! a leaf, which most are, neither hashes nor copies anything here. Only a split can make an anchor
//! lead astray, so the ids of a leaf that splits are anchored anew.

use super::position::Entry;
use crate::table::Table;
use crate::{Seed, SeededHasher, Shed, Structure};

#[derive(Clone)]
pub(super) struct Anchors {
    table: Table<Entry>,
    hasher: SeededHasher,
}

#[inline(always)]
fn hash(hasher: &SeededHasher, id: u64) -> u64 {
    hasher.hash(&id.to_le_bytes())
}

impl Anchors {
    pub(super) fn new(seed: Seed) -> Self {
        Self { table: Table::new(), hasher: seed.hasher() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub(super) fn get(&self, id: u64) -> Option<Entry> {
        self.table.find(hash(&self.hasher, id), |anchor| anchor.id == id).copied()
    }

    /// Returns the old anchor. If that is the same, nothing is copied.
    pub(super) fn set(&mut self, anchor: Entry) -> Option<Entry> {
        let id_hash = hash(&self.hasher, anchor.id);
        let Some((place, &old)) = self.table.locate(id_hash, |old| old.id == anchor.id) else {
            self.table.insert(id_hash, anchor, |other| hash(&self.hasher, other.id));
            return None;
        };
        if old != anchor {
            *self.table.at_mut(place) = anchor;
        }
        Some(old)
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<Entry> {
        let rehash = |other: &Entry| hash(&self.hasher, other.id);
        self.table.remove(hash(&self.hasher, id), |anchor| anchor.id == id, rehash)
    }
}

impl Structure for Anchors {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.table.heap_bytes()
    }

    fn shed(&mut self) -> Shed {
        self.table.shed()
    }

    fn check_invariants(&self) {
        self.table.check_invariants(|anchor| hash(&self.hasher, anchor.id));
    }
}
