//! Collections of named members, each of which can have a deadline.
//!
//! Invariants, verified by `check_invariants`: every deadline belongs to a member, and a
//! collection without any has no index.

mod expired;
mod parts;

pub(crate) use expired::LiveMembers;
use parts::Parts;
pub(crate) use parts::{Beside, Folded};

use super::collection::{MISFIT, MemberDeadlines};
use super::holder::Pointer;
use super::{Collection, Digester, Editor, Effect, Notice, Recording, Stored};
use crate::base::{Deadline, Due, Reading};
use crate::{Blob, Expiry, Kind, Result};
use larder_collections::dict::Dict;
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::sorted::SortedSet;
use larder_collections::{Seed, Shed, Structure, blob};
use std::ops::Deref;

/// A structure that maps members to items: a hash, a set, a sorted set, a board or a plane.
pub(crate) trait Keyed:
    Structure + Portable + Clone + Wrapped<In = Members<Self>> + Wrapped<In: Stored>
{
    const KIND: Kind;

    /// What a member has: a value, a score, or nothing.
    type Item: Portable + Clone;

    /// What it stores beside its members.
    type Settings: Portable + Copy;

    /// How it lies with the deadlines of its members.
    type Parts: Parts<Self>;

    fn len(&self) -> usize;

    fn contains(&self, member: &[u8]) -> bool;

    /// Sets the item of `member`, and returns the old one.
    fn put(&mut self, member: &[u8], item: Self::Item) -> Option<Self::Item>;

    fn take(&mut self, member: &[u8]) -> Option<Self::Item>;

    /// Whether `item` may go among those that are there.
    fn admits(&self, _item: &Self::Item) -> bool {
        true
    }

    /// Whether `member` is a name that it can hold.
    fn admits_member(_member: &[u8]) -> bool {
        true
    }

    /// Whether it has settings to remember, for which its key stays when it is empty.
    #[inline]
    fn outlasts_members(&self) -> bool {
        false
    }

    /// Whether `settings` may replace those that it has.
    fn admits_settings(&self, _settings: Self::Settings) -> bool {
        false
    }

    fn put_settings(&mut self, _settings: Self::Settings) {}

    /// The bytes that `item` holds on the heap.
    fn item_bytes(_item: &Self::Item) -> usize {
        0
    }

    /// The item as an event shows it.
    fn show(item: &Self::Item) -> Option<Blob>;

    /// Feeds `digester` the members and items, the same for every representation of them.
    fn digest(&self, digester: &mut Digester);
}

/// Lets `K: Keyed` imply that `Members<K>` has a row in the table of types.
pub(crate) trait Wrapped {
    type In;
}

impl<K: Keyed> Wrapped for K {
    type In = Members<K>;
}

/// A [`Keyed`] structure with its members' deadlines. It reads as the structure does.
#[derive(Clone)]
pub(crate) struct Members<K: Keyed>(K::Parts);

pub(crate) enum MemberChange<K: Keyed> {
    Item(Blob, Option<K::Item>),
    Deadline(Blob, Option<Deadline>),
    Settings(K::Settings),
}

impl MemberDeadlines {
    #[inline(never)]
    fn of(deadlines: &SortedSet<Deadline>, items: &impl Keyed) -> Option<Self> {
        let (first, last) = (deadlines.first()?.1, deadlines.last()?.1);
        let (mut first_due, mut last_due) = (Due::from(first), Due::from(last));
        if first.is_date() != last.is_date() {
            let steady = deadlines.range_by_score(..Deadline::FIRST_DATE).len();
            let mut around = deadlines.range(steady - 1..).map(|(_, deadline)| Due::from(deadline));
            (last_due, first_due) = (last_due.min(around.next()?), first_due.min(around.next()?));
        }
        let ends = deadlines.len() == items.len() && !items.outlasts_members();
        Some(Self { first: first_due, last: if ends { last_due } else { Due::NEVER } })
    }
}

impl<K: Keyed> Members<K> {
    pub(crate) fn new(items: K) -> Self {
        Self(Parts::new(items, None))
    }

    #[inline]
    pub(super) fn items_mut(&mut self) -> &mut K {
        self.0.items_mut()
    }

    #[inline]
    pub(super) fn has_deadlines(&self) -> bool {
        self.0.deadlines().is_some()
    }

    #[inline]
    pub(crate) fn deadline_of(&self, member: &[u8]) -> Option<Deadline> {
        self.0.deadlines()?.score(member)
    }

    fn store_deadline(
        &mut self,
        member: &[u8],
        deadline: Option<Deadline>,
        seed: Seed,
    ) -> Option<Deadline> {
        let Some(deadline) = deadline else { return self.remove_deadline(member) };
        if self.0.deadlines().is_none() {
            self.0.set_deadlines(Some(SortedSet::new(seed)));
        }
        self.0.deadlines_mut()?.insert(member, deadline)
    }

    fn remove_deadline(&mut self, member: &[u8]) -> Option<Deadline> {
        let deadlines = self.0.deadlines_mut()?;
        let old = deadlines.remove(member);
        if deadlines.is_empty() {
            self.0.set_deadlines(None);
        }
        old
    }
}

impl Pointer for Members<Dict> {
    fn address(&self) -> usize {
        match &self.0 {
            Folded::Plain(items) => items.address(),
            Folded::Timed(both) => triomphe::Arc::as_ptr(both).addr(),
        }
    }
}

impl<K: Keyed> Deref for Members<K> {
    type Target = K;

    #[inline]
    fn deref(&self) -> &K {
        self.0.items()
    }
}

impl<K: Keyed> Structure for Members<K> {
    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    #[inline]
    fn most_copied_bytes(&self) -> usize {
        self.0.items().most_copied_bytes()
            + self.0.deadlines().map_or(0, Structure::most_copied_bytes)
    }

    fn shed(&mut self) -> Shed {
        if self.0.is_shared() {
            return Shed::Done;
        }
        let Some(deadlines) = self.0.deadlines_mut() else { return self.items_mut().shed() };
        if deadlines.shed() == Shed::Done {
            self.0.set_deadlines(None);
        }
        Shed::More
    }

    fn check_invariants(&self) {
        self.0.items().check_invariants();
        if let Some(deadlines) = self.0.deadlines() {
            deadlines.check_invariants();
            assert!(
                !deadlines.is_empty()
                    && deadlines.iter().all(|(member, _)| self.0.items().contains(member))
            );
        }
    }
}

impl<K: Keyed> Portable for Members<K> {
    fn encode(&self, out: &mut impl Sink) {
        out.put(self.0.items());
        match self.0.deadlines() {
            Some(deadlines) => out.put(deadlines),
            None => out.number(0),
        }
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (items, deadlines): (K, SortedSet<Deadline>) = (input.get()?, input.get()?);
        if deadlines.is_empty() {
            return Ok(Self::new(items));
        }
        let all_present = deadlines.iter().all(|(member, _)| items.contains(member));
        Malformed::unless(all_present, "a deadline belongs to no member")?;
        Ok(Self(Parts::new(items, Some(deadlines))))
    }
}

portable_change!(MemberChange<K> {
    0 => Item { 0: member, 1: item },
    1 => Deadline { 0: member, 1: deadline },
    2 => Settings { 0: settings },
});

impl<K: Keyed> Collection for Members<K> {
    const KIND: Kind = K::KIND;

    type Change = MemberChange<K>;

    fn apply(&mut self, change: Self::Change, seed: Seed) {
        match change {
            MemberChange::Item(member, Some(item)) => _ = self.items_mut().put(&member, item),
            MemberChange::Item(member, None) => _ = self.items_mut().take(&member),
            MemberChange::Deadline(member, deadline) => {
                _ = self.store_deadline(&member, deadline, seed)
            }
            MemberChange::Settings(settings) => self.items_mut().put_settings(settings),
        }
    }

    #[inline]
    fn replay(&mut self, change: Self::Change, seed: Seed) -> Result<(), Malformed> {
        let fits = match &change {
            MemberChange::Item(member, Some(item)) => {
                K::admits_member(member) && self.0.items().admits(item)
            }
            MemberChange::Item(member, None) => self.deadline_of(member).is_none(),
            MemberChange::Deadline(member, deadline) => {
                deadline.is_none() || self.0.items().contains(member)
            }
            MemberChange::Settings(settings) => self.0.items().admits_settings(*settings),
        };
        Malformed::unless(fits, MISFIT).map(|()| self.apply(change, seed))
    }

    #[inline]
    fn effect(undo: &Self::Change) -> Effect {
        match undo {
            MemberChange::Item(_, None) | MemberChange::Deadline(_, None) => Effect::Adds,
            // `record_item` tells an overwrite from a removal.
            MemberChange::Item(..) | MemberChange::Deadline(..) => Effect::Frees,
            MemberChange::Settings(_) => Effect::Overwrites,
        }
    }

    #[inline]
    fn change_bytes(change: &Self::Change) -> usize {
        match change {
            MemberChange::Item(member, item) => {
                blob::heap_bytes(member) + item.as_ref().map_or(0, K::item_bytes)
            }
            MemberChange::Deadline(member, _) => blob::heap_bytes(member),
            MemberChange::Settings(_) => 0,
        }
    }

    fn notice(change: &Self::Change) -> Notice {
        match change {
            MemberChange::Item(member, Some(item)) => Notice::Member(member.clone(), K::show(item)),
            MemberChange::Item(member, None) => Notice::NoMember(member.clone()),
            MemberChange::Deadline(..) | MemberChange::Settings(_) => Notice::Nothing,
        }
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        self.0.items().len() == 0 && !self.0.items().outlasts_members()
    }

    fn digest(&self, digester: &mut Digester) {
        let mut live = self.0.items().clone();
        let timed = self.0.deadlines().into_iter().flatten();
        let now = digester.now();
        let unexpired =
            timed.filter(|&(member, at)| !now.has_reached(at) || live.take(member).is_none());
        digester.unordered(unexpired, |digester, (member, deadline)| {
            digester.bytes(member);
            digester.deadline(Some(deadline));
        });
        live.digest(digester);
    }

    fn with_moved_deadlines(&self, moved: &impl Fn(Deadline) -> Deadline) -> Option<Self> {
        let (old, mut new) = (self.0.deadlines()?, None);
        for (member, deadline) in old {
            let moved = moved(deadline);
            if moved != deadline {
                new.get_or_insert_with(|| old.clone()).insert(member, moved);
            }
        }
        new.map(|new| Self(Parts::new(self.0.items().clone(), Some(new))))
    }

    fn has_members(&self) -> bool {
        true
    }

    #[inline(always)]
    fn member_deadlines(&self) -> Option<MemberDeadlines> {
        MemberDeadlines::of(self.0.deadlines()?, self.0.items())
    }

    fn members_due_after(&self, now: Reading) -> Due {
        self.due_after(now)
    }

    fn purge(mut members: Editor<'_, Self, impl Recording>, most: usize) {
        members.purge(most);
    }
}

impl<K: Keyed, R: Recording> Editor<'_, Members<K>, R> {
    /// Sets the item of `member`, and returns the old one. Its deadline stays.
    #[inline]
    pub(crate) fn put(&mut self, member: &[u8], item: K::Item) -> Option<K::Item> {
        self.prepare(member);
        let old = self.items.items_mut().put(member, item.clone());
        self.record_item(member, Some(&item), old.as_ref());
        old
    }

    /// Removes `member` with its deadline, and returns its item.
    #[inline]
    pub(crate) fn remove(&mut self, member: &[u8]) -> Option<K::Item> {
        self.expire_if_due(member);
        self.take_out(member)
    }

    /// Like `remove`, whether or not `member` has expired.
    #[inline]
    pub(super) fn take_out(&mut self, member: &[u8]) -> Option<K::Item> {
        let old = self.items.items_mut().take(member)?;
        self.record_removal(member, &old);
        Some(old)
    }

    /// For a type's own primitives: `member` has been taken out of `items_mut`.
    #[inline]
    pub(super) fn record_removal(&mut self, member: &[u8], old: &K::Item) {
        self.set_member_deadline(member, None);
        self.record_item(member, None, Some(old));
    }

    /// For a type's own primitives: the item of `member` has been changed in `items_mut`.
    #[inline(always)]
    pub(super) fn record_item(
        &mut self,
        member: &[u8],
        new: Option<&K::Item>,
        old: Option<&K::Item>,
    ) {
        self.recorder.open_key().changed = true;
        if self.recorder.records_anything() {
            self.write_down_item(member, new, old);
        }
    }

    fn write_down_item(&mut self, member: &[u8], new: Option<&K::Item>, old: Option<&K::Item>) {
        let change = |item: Option<&K::Item>| MemberChange::Item(member.into(), item.cloned());
        self.record(|| change(new), || change(old));
        if new.is_some() {
            self.recorder.note(Effect::Overwrites);
        }
    }

    /// The deadline that `expiry` means for `member`. It may have passed.
    #[inline]
    pub(crate) fn resolve(&self, member: &[u8], expiry: Expiry) -> Option<Deadline> {
        self.recorder.resolve(expiry, || self.deadline_of(member))
    }

    /// Makes `member`, which must exist, expire so. A deadline that has passed removes it.
    #[inline(always)]
    pub(crate) fn expire_member(&mut self, member: &[u8], expiry: Expiry) {
        match expiry {
            Expiry::Keep => {}
            Expiry::Never => self.set_member_deadline(member, None),
            _ => self.time_member(member, expiry),
        }
    }

    #[inline(never)]
    fn time_member(&mut self, member: &[u8], expiry: Expiry) {
        match self.resolve(member, expiry) {
            deadline if self.recorder.has_passed(deadline) => _ = self.remove(member),
            deadline => {
                self.recorder.open_key().changed |= deadline.is_some();
                self.guard_spare_room(|members| {
                    deadline.is_some() && members.deadline_of(member).is_none()
                });
                self.set_member_deadline(member, deadline);
            }
        }
    }

    #[inline(always)]
    fn set_member_deadline(&mut self, member: &[u8], deadline: Option<Deadline>) {
        if deadline.is_some() || self.0.deadlines().is_some() {
            self.change_member_deadline(member, deadline);
        }
    }

    fn change_member_deadline(&mut self, member: &[u8], deadline: Option<Deadline>) {
        let old = self.items.store_deadline(member, deadline, self.recorder.seed());
        if old != deadline {
            let change = |deadline| MemberChange::Deadline(member.into(), deadline);
            self.record(|| change(deadline), || change(old));
        }
    }
}
