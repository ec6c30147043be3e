//! Collections of named members, each of which can have a deadline.
//!
//! Invariants, verified by `check_invariants`: every deadline belongs to a member, and a
//! collection without any has no index.

use super::editor::Notice;
use super::{Collection, Editor, Effect, Slot};
use crate::digest::Digester;
use crate::keyspace::Stored;
use crate::{Blob, Expiry, Kind, Timestamp};
use larder_collections::portable::Portable;
use larder_collections::sorted::SortedSet;
use larder_collections::{Seed, Shed, Structure, allocation_bytes};
use std::ops::Deref;

/// A structure that maps members to items: a hash, a set, a sorted set or a board.
pub(crate) trait Keyed: Structure + Portable + Clone {
    const KIND: Kind;

    /// What a member has: a value, a score, or nothing.
    type Item: Portable + Clone;

    fn len(&self) -> usize;

    fn contains(&self, member: &[u8]) -> bool;

    /// Sets the item of `member`, and returns the old one.
    fn put(&mut self, member: &[u8], item: Self::Item) -> Option<Self::Item>;

    fn take(&mut self, member: &[u8]) -> Option<Self::Item>;

    /// Whether `item` may go among those that are there.
    fn admits(&self, _item: &Self::Item) -> bool {
        true
    }

    /// The item as an event shows it.
    fn show(item: &Self::Item) -> Option<Blob>;

    /// Feeds `digester` the members and items, the same for every representation of them.
    fn digest(&self, digester: &mut Digester);
}

/// A [`Keyed`] structure with its members' deadlines. It reads as the structure does.
#[derive(Clone)]
pub(crate) struct Members<K> {
    pub(super) items: K,
    pub(super) deadlines: Option<Box<SortedSet<Timestamp>>>,
}

pub(crate) enum MemberChange<I> {
    Item(Blob, Option<I>),
    Deadline(Blob, Option<Timestamp>),
}

/// When a collection's members expire.
#[derive(Clone, Copy)]
pub(crate) struct MemberDeadlines {
    pub(crate) first: Timestamp,
    /// When none is left, or `NEVER`.
    pub(crate) all: Timestamp,
}

impl MemberDeadlines {
    #[inline(never)]
    fn of(deadlines: &SortedSet<Timestamp>, members: usize) -> Option<Self> {
        let all = if deadlines.len() == members { deadlines.last()?.1 } else { Timestamp::NEVER };
        Some(Self { first: deadlines.first()?.1, all })
    }
}

impl<K: Keyed> Members<K> {
    pub(crate) fn new(items: K) -> Self {
        Self { items, deadlines: None }
    }

    #[inline]
    pub(crate) fn deadline_of(&self, member: &[u8]) -> Option<Timestamp> {
        self.deadlines.as_ref()?.score(member)
    }

    fn first_due(&self, now: Timestamp) -> Option<Blob> {
        let (member, deadline) = self.deadlines.as_ref()?.first()?;
        (deadline <= now).then(|| member.into())
    }

    fn store_deadline(
        &mut self,
        member: &[u8],
        deadline: Option<Timestamp>,
        seed: Seed,
    ) -> Option<Timestamp> {
        if let Some(deadline) = deadline {
            return self
                .deadlines
                .get_or_insert_with(|| Box::new(SortedSet::new(seed)))
                .insert(member, deadline);
        }
        let old = self.deadlines.as_mut()?.remove(member);
        self.deadlines.take_if(|deadlines| deadlines.is_empty());
        old
    }
}

impl<K> Deref for Members<K> {
    type Target = K;

    #[inline]
    fn deref(&self) -> &K {
        &self.items
    }
}

impl<K: Keyed> Structure for Members<K> {
    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        #[inline(never)]
        fn index_bytes(index: &SortedSet<Timestamp>) -> usize {
            allocation_bytes(size_of_val(index)) + index.heap_bytes()
        }
        self.items.heap_bytes() + self.deadlines.as_deref().map_or(0, index_bytes)
    }

    fn shed(&mut self) -> Shed {
        let Some(deadlines) = &mut self.deadlines else { return self.items.shed() };
        if deadlines.shed() == Shed::Done {
            self.deadlines = None;
        }
        Shed::More
    }

    fn check_invariants(&self) {
        self.items.check_invariants();
        if let Some(deadlines) = &self.deadlines {
            deadlines.check_invariants();
            assert!(
                !deadlines.is_empty()
                    && deadlines.iter().all(|(member, _)| self.items.contains(member))
            );
        }
    }
}

impl<K: Keyed> Collection for Members<K>
where
    Self: Stored,
{
    const KIND: Kind = K::KIND;

    type Change = MemberChange<K::Item>;

    fn apply(&mut self, change: Self::Change, seed: Seed) {
        match change {
            MemberChange::Item(member, Some(item)) => _ = self.items.put(&member, item),
            MemberChange::Item(member, None) => _ = self.items.take(&member),
            MemberChange::Deadline(member, deadline) => {
                _ = self.store_deadline(&member, deadline, seed)
            }
        }
    }

    #[inline]
    fn effect(undo: &Self::Change) -> Effect {
        match undo {
            MemberChange::Item(_, None) | MemberChange::Deadline(_, None) => Effect::Adds,
            // `record_item` tells an overwrite from a removal.
            MemberChange::Item(..) | MemberChange::Deadline(..) => Effect::Frees,
        }
    }

    fn notice(change: &Self::Change) -> Notice {
        match change {
            MemberChange::Item(member, Some(item)) => Notice::Member(member.clone(), K::show(item)),
            MemberChange::Item(member, None) => Notice::NoMember(member.clone()),
            MemberChange::Deadline(..) => Notice::Nothing,
        }
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        self.items.len() == 0
    }

    fn digest(&self, digester: &mut Digester) {
        let mut live = self.items.clone();
        for (member, deadline) in self.deadlines.iter().flat_map(|deadlines| deadlines.iter()) {
            if deadline <= digester.now() {
                live.take(member);
            } else {
                digester.bytes(member);
                digester.number(deadline.as_unix_millis());
            }
        }
        live.digest(digester);
    }

    #[inline(always)]
    fn member_deadlines(&self) -> Option<MemberDeadlines> {
        MemberDeadlines::of(self.deadlines.as_ref()?, self.items.len())
    }

    fn purge(slot: &mut Slot<'_>, most: usize) {
        let now = slot.now();
        let Ok(Some(mut members)) = slot.edit::<Self>() else { return };
        for _ in 0..most {
            let Some(member) = members.first_due(now) else { break };
            members.remove(&member);
            members.recorder.ledger.records().tally.expired_members += 1;
        }
    }
}

impl<K: Keyed> Editor<'_, Members<K>>
where
    Members<K>: Collection<Change = MemberChange<K::Item>>,
{
    /// Sets the item of `member`, and returns the old one. Its deadline stays.
    #[inline]
    pub(crate) fn put(&mut self, member: &[u8], item: K::Item) -> Option<K::Item> {
        let old = self.items.items.put(member, item.clone());
        self.record_item(member, Some(&item), old.as_ref());
        old
    }

    /// Removes `member` with its deadline, and returns its item.
    #[inline]
    pub(crate) fn remove(&mut self, member: &[u8]) -> Option<K::Item> {
        let old = self.items.items.take(member)?;
        self.record_removal(member, &old);
        Some(old)
    }

    /// For a type's own primitives: `member` has been taken out of `items.items`.
    #[inline]
    pub(super) fn record_removal(&mut self, member: &[u8], old: &K::Item) {
        self.set_member_deadline(member, None);
        self.record_item(member, None, Some(old));
    }

    /// For a type's own primitives: the item of `member` has been changed in `items.items`.
    #[inline(always)]
    pub(super) fn record_item(
        &mut self,
        member: &[u8],
        new: Option<&K::Item>,
        old: Option<&K::Item>,
    ) {
        self.recorder.ledger.open_key.changed = true;
        if self.recorder.ledger.records_anything() {
            self.write_down_item(member, new, old);
        }
    }

    fn write_down_item(&mut self, member: &[u8], new: Option<&K::Item>, old: Option<&K::Item>) {
        let change = |item: Option<&K::Item>| MemberChange::Item(member.into(), item.cloned());
        self.record(|| change(new), || change(old));
        if new.is_some() && self.recorder.ledger.keeps_undo() {
            self.recorder.ledger.note(Effect::Overwrites);
        }
    }

    /// The deadline that `expiry` means for `member`. It may have passed.
    #[inline]
    pub(crate) fn resolve(&self, member: &[u8], expiry: Expiry) -> Option<Timestamp> {
        self.recorder.resolve(expiry, || self.deadline_of(member))
    }

    /// Makes `member`, which must exist, expire so. A deadline that has passed removes it.
    #[inline]
    pub(crate) fn expire_member(&mut self, member: &[u8], expiry: Expiry) {
        if expiry == Expiry::Keep {
            return;
        }
        match self.resolve(member, expiry) {
            deadline if self.recorder.has_passed(deadline) => _ = self.remove(member),
            deadline => {
                self.recorder.ledger.open_key.changed |= deadline.is_some();
                self.set_member_deadline(member, deadline);
            }
        }
    }

    #[inline(always)]
    fn set_member_deadline(&mut self, member: &[u8], deadline: Option<Timestamp>) {
        if deadline.is_some() || self.deadlines.is_some() {
            self.change_member_deadline(member, deadline);
        }
    }

    fn change_member_deadline(&mut self, member: &[u8], deadline: Option<Timestamp>) {
        let old = self.items.store_deadline(member, deadline, self.recorder.shared.seed);
        if old != deadline {
            let change = |deadline| MemberChange::Deadline(member.into(), deadline);
            self.record(|| change(deadline), || change(old));
        }
    }
}
