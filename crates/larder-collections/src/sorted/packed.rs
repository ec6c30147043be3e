//! The encoding of few members: all of them in order, in one allocation.

use super::member::Member;
use super::paged::clone_with_capacity;
use super::{Cut, Ordinal, PACKED_MAX};
use crate::blob::eq_short;
use crate::{Seed, allocation_bytes};

pub(super) struct Packed<S>(Vec<Member<S>>);

impl<S: Clone> Clone for Packed<S> {
    fn clone(&self) -> Self {
        Self(clone_with_capacity(&self.0))
    }
}

/// The locator of a packed member: it lets a lookup pass over others without reading their names.
#[inline]
fn tag(hash: u64) -> u32 {
    hash as u32
}

impl<S: Ordinal> Packed<S> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn with_room(count: usize) -> Self {
        Self(Vec::with_capacity(count))
    }

    /// Packs `members`, which ascend.
    pub(super) fn from_sorted<'a>(
        seed: Seed,
        members: impl ExactSizeIterator<Item = &'a Member<S>>,
    ) -> Self
    where
        S: 'a,
    {
        let mut tagged = Vec::with_capacity(members.len());
        tagged.extend(members.cloned().map(|mut member| {
            member.set_locator(tag(seed.hash(member.name())).into());
            member
        }));
        Self(tagged)
    }

    #[inline]
    pub(super) fn members(&self) -> &[Member<S>] {
        &self.0
    }

    pub(super) fn take_members(&mut self) -> Vec<Member<S>> {
        std::mem::take(&mut self.0)
    }

    /// The rank and score of `name`.
    #[inline]
    pub(super) fn find(&self, hash: u64, name: &[u8]) -> Option<(u32, S)> {
        let rank = self.0.iter().position(|member| {
            member.locator() as u32 == tag(hash) && eq_short(member.name(), name)
        })?;
        Some((rank as u32, self.0[rank].score))
    }

    /// How many members come before `cut`.
    pub(super) fn rank_of(&self, score: S, cut: Cut<'_>) -> usize {
        let below = self.0.partition_point(|member| member.score < score);
        let rest = &self.0[below..];
        if rest.first().is_none_or(|next| next.score != score) {
            return below;
        }
        below + rest.partition_point(|member| cut.follows(score, member.score, || member.name()))
    }

    /// Adds a new member, and returns the bytes that its name takes on the heap.
    pub(super) fn insert(&mut self, hash: u64, name: &[u8], score: S) -> usize {
        let (len, rank) = (self.0.len(), self.rank_of(score, Cut::After(name)));
        if len == self.0.capacity() {
            self.0.reserve_exact((1 + len / 4).min(PACKED_MAX - len));
        }
        self.0.insert(rank, Member::unnamed(score, tag(hash).into()));
        self.0[rank].give_name(name)
    }

    pub(super) fn rescore(&mut self, rank: usize, name: &[u8], score: S) {
        let target = self.rank_of(score, Cut::After(name));
        self.0[rank].score = score;
        if target > rank {
            self.0[rank..target].rotate_left(1);
        } else {
            self.0[target..=rank].rotate_right(1);
        }
    }

    pub(super) fn remove(&mut self, rank: usize) -> Member<S> {
        let member = self.0.remove(rank);
        let roomy = 2 * self.0.len() + 2;
        if self.0.capacity() > 2 * roomy {
            self.0.shrink_to(roomy);
        }
        member
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes(self.0.capacity() * size_of::<Member<S>>())
    }

    pub(super) fn check_invariants(&self, seed: Seed) {
        assert!(self.0.len() <= PACKED_MAX);
        for member in &self.0 {
            assert_eq!(member.locator(), tag(seed.hash(member.name())).into());
        }
    }
}
