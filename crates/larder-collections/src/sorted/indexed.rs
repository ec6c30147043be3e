//! The encoding of many members: a skip list, and a hash index of its ids.

use super::list::{Aim, SkipList};
use super::member::Member;
use super::paged::arc_bytes;
use super::{MAX_LEN, Ordinal};
use crate::blob::eq_short;
use crate::table::Table;
use crate::{Seed, Shed};

#[derive(Clone)]
pub(super) struct Indexed<S> {
    pub(super) list: SkipList<S>,
    index: Table<u32>,
    /// No name is longer.
    pub(super) longest_name_bytes: usize,
}

fn hasher<S: Ordinal>(list: &SkipList<S>, seed: Seed) -> impl Fn(&u32) -> u64 {
    move |&id| seed.hash(list.member(id).name())
}

impl<S: Ordinal> Indexed<S> {
    /// Indexes `members`, which ascend.
    pub(super) fn from_sorted(seed: Seed, members: Vec<Member<S>>) -> Self {
        let (mut list, mut index) = (SkipList::new(), Table::new());
        let longest_name_bytes = members.iter().map(|one| one.name().len()).fold(0, usize::max);
        for (id, member) in (0..).zip(members) {
            index.insert(seed.hash(member.name()), id, hasher(&list, seed));
            list.append(member);
        }
        Self { list, index, longest_name_bytes }
    }

    /// Starts to load the index's entry for `hash`, and the block for this key.
    #[inline(always)]
    pub(super) fn aim(&self, hash: u64, score: S, name: &[u8]) -> Aim {
        if self.list.is_large() {
            self.index.segment_for(hash).inspect(|segment| segment.warm(hash));
        }
        self.list.aim(score, name)
    }

    /// The id and score of `name`.
    #[inline(always)]
    pub(super) fn find(&self, hash: u64, name: &[u8]) -> Option<(u32, S)> {
        let &id = self.index.find(hash, |&id| eq_short(self.list.member(id).name(), name))?;
        Some((id, self.list.member(id).score))
    }

    /// Adds a new member, and returns the bytes that its name takes on the heap.
    #[inline]
    pub(super) fn insert(
        &mut self,
        seed: Seed,
        hash: u64,
        name: &[u8],
        score: S,
        aim: Aim,
    ) -> usize {
        assert!(self.list.len() < MAX_LEN, "a sorted set holds at most MAX_LEN members");
        if self.list.is_large()
            && let Some(full) = self.index.segment_for(hash).filter(|segment| segment.is_full())
        {
            // Splitting it hashes the name of each member.
            self.list.warm_members(full.iter().copied());
        }
        self.longest_name_bytes = self.longest_name_bytes.max(name.len());
        // The index comes first, since the block may still be on its way from memory.
        self.index.insert(hash, self.list.len() as u32, hasher(&self.list, seed));
        self.list.insert(name, score, aim)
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
