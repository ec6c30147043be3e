//! The encoding of many members: a skip list, and a hash index of its ids.

use std::hint::black_box;

use super::list::{Aim, SkipList};
use super::member::Member;
use super::slab::arc_bytes;
use crate::blob::eq_short;
use crate::table::Table;
use crate::{Seed, Shed};

#[derive(Clone)]
pub(super) struct Indexed<S> {
    pub(super) list: SkipList<S>,
    index: Table<u32>,
}

fn hasher<S: Copy + Ord>(list: &SkipList<S>, seed: Seed) -> impl Fn(&u32) -> u64 {
    move |&id| seed.hash(list.member(id).name())
}

impl<S: Copy + Ord> Indexed<S> {
    /// `filler` is any score: empty slots have to hold one.
    pub(super) fn new(filler: S) -> Self {
        Self { list: SkipList::new(filler), index: Table::new() }
    }

    /// The id and score of `name`.
    #[inline]
    pub(super) fn find(&self, hash: u64, name: &[u8]) -> Option<(u32, S)> {
        let segment = self.index.segment_for(hash)?;
        black_box(segment.first_probe(hash).copied());
        let &id = segment.find(hash, |&id| eq_short(self.list.member(id).name(), name))?;
        Some((id, self.list.member(id).score))
    }

    #[inline]
    pub(super) fn insert(&mut self, seed: Seed, hash: u64, member: Member<S>, aim: Option<Aim>) {
        let id = self.list.insert(member, aim);
        if let Some(full) = self.index.segment_for(hash).filter(|segment| segment.is_full()) {
            // Splitting it hashes the name of each member.
            self.list.warm_members(full.iter().copied());
        }
        self.index.insert(hash, id, hasher(&self.list, seed));
    }

    pub(super) fn remove(&mut self, seed: Seed, hash: u64, id: u32) -> Member<S> {
        self.index.remove(hash, |&other| other == id, hasher(&self.list, seed));
        let last = self.list.len() as u32 - 1;
        if last != id {
            let entry = self.index.find_mut(hasher(&self.list, seed)(&last), |&id| id == last);
            *entry.expect("the index holds every id") = id;
        }
        self.list.swap_remove(id)
    }

    pub(super) fn scan<'a>(
        &'a self,
        seed: Seed,
        cursor: u32,
        count: usize,
        mut visit: impl FnMut(&'a [u8], S),
    ) -> Option<u32> {
        self.index.scan(cursor, count, hasher(&self.list, seed), |&id| {
            let member = self.list.member(id);
            visit(member.name(), member.score);
        })
    }

    /// Leaves out the names of members.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        arc_bytes(size_of::<Self>()) + self.list.heap_bytes() + self.index.heap_bytes()
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.index.shed() == Shed::More { Shed::More } else { self.list.shed() }
    }

    pub(super) fn check_invariants(&self, seed: Seed) {
        self.list.check_invariants();
        self.index.check_invariants(hasher(&self.list, seed));
        assert_eq!(self.index.len(), self.list.len());
    }
}
