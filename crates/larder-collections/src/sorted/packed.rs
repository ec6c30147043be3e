//! The encoding of few members: all of them in order, in one allocation.

use super::member::Member;
use super::slab::Page;
use super::{Cut, PACKED_MAX};
use crate::Seed;

#[derive(Clone)]
pub(super) struct Packed<S> {
    /// The members fill its first `len` slots. Absent until the first insert.
    page: Option<Page<Member<S>>>,
    len: u32,
}

/// The locator of a packed member: it lets a lookup pass over others without reading their names.
#[inline]
pub(super) fn tag(hash: u64) -> u32 {
    hash as u32
}

#[inline]
pub(super) fn occupant<S>(slot: &Option<Member<S>>) -> &Member<S> {
    slot.as_ref().expect("the first `len` slots are taken")
}

impl<S: Copy + Ord> Packed<S> {
    pub(super) fn new() -> Self {
        Self { page: None, len: 0 }
    }

    /// Packs `members`, which ascend.
    pub(super) fn from_sorted<'a>(
        seed: Seed,
        members: impl ExactSizeIterator<Item = &'a Member<S>>,
    ) -> Self
    where
        S: 'a,
    {
        let len = members.len();
        let tagged = members.cloned().map(|mut member| {
            member.set_locator(tag(seed.hash(member.name())));
            member
        });
        Self { page: Some(Page::new(len, tagged)), len: len as u32 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub(super) fn slots(&self) -> &[Option<Member<S>>] {
        self.page.as_ref().map_or(&[], |page| &page.slots()[..self.len()])
    }

    fn slots_mut(&mut self) -> &mut [Option<Member<S>>] {
        self.page.as_mut().map_or(&mut [], |page| &mut page.slots_mut()[..self.len as usize])
    }

    /// The rank and score of `name`.
    #[inline]
    pub(super) fn find(&self, hash: u64, name: &[u8]) -> Option<(u32, S)> {
        let mut members = self.slots().iter().map(occupant).enumerate();
        let (rank, member) =
            members.find(|(_, member)| member.locator() == tag(hash) && member.name() == name)?;
        Some((rank as u32, member.score))
    }

    /// How many members come before `cut`.
    pub(super) fn rank_of(&self, score: S, cut: Cut<'_>) -> usize {
        self.slots().partition_point(|slot| match cut {
            Cut::Below => occupant(slot).score < score,
            Cut::Above => occupant(slot).score <= score,
            Cut::After(name) => occupant(slot).key() <= (score, name),
        })
    }

    pub(super) fn insert(&mut self, member: Member<S>) {
        let (len, rank) = (self.len(), self.rank_of(member.score, Cut::After(member.name())));
        let page = self.page.get_or_insert_with(|| Page::new(1, std::iter::empty()));
        if page.slots().len() == len {
            page.resize((len + 1 + len / 4).min(PACKED_MAX));
        }
        self.len += 1;
        let slots = self.slots_mut();
        slots[len] = Some(member);
        slots[rank..].rotate_right(1);
    }

    pub(super) fn rescore(&mut self, rank: usize, name: &[u8], score: S) {
        let target = self.rank_of(score, Cut::After(name));
        let slots = self.slots_mut();
        slots[rank].as_mut().expect("the first `len` slots are taken").score = score;
        if target > rank {
            slots[rank..target].rotate_left(1);
        } else {
            slots[target..=rank].rotate_right(1);
        }
    }

    pub(super) fn remove(&mut self, rank: usize) -> Member<S> {
        let slots = self.slots_mut();
        let member = slots[rank].take().expect("the first `len` slots are taken");
        slots[rank..].rotate_left(1);
        self.len -= 1;
        let roomy = 2 * self.len() + 2;
        if let Some(page) = self.page.as_mut().filter(|page| page.slots().len() > 2 * roomy) {
            page.resize(roomy);
        }
        member
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.page.as_ref().map_or(0, Page::heap_bytes)
    }

    pub(super) fn check_invariants(&self, seed: Seed) {
        assert!(self.len() <= PACKED_MAX);
        let taken = self.page.iter().flat_map(Page::slots).flatten().count();
        assert_eq!(taken, self.len());
        for member in self.slots().iter().map(occupant) {
            assert_eq!(member.locator(), tag(seed.hash(member.name())));
        }
    }
}
