//! Writes down the changes to one key: for rollback, for the journal, and as events.

use super::change::Undo;
use super::{Change, WriteSet};
use crate::base::{Deadline, Reading};
use crate::engine::shared::Shared;
use crate::keyspace::{Entry, Name};
use crate::value::{Cause, Collection, Effect, Notice, OpenKey, Recording, Text, Value};
use crate::{Blob, EventKind, Expiry, SteadyTime, Timestamp};
use larder_collections::Seed;

pub(crate) struct Recorder<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) writes: &'a mut WriteSet,
    pub(crate) name: Name<'a>,
}

impl Recorder<'_> {
    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Recorder<'_> {
        Recorder { shared: self.shared, writes: self.writes, name: self.name }
    }

    /// Keeps what undoes a step that no reader could notice, such as a change of representation.
    #[inline]
    pub(crate) fn keep_undo(&mut self, undo: impl FnOnce() -> Change) {
        if self.writes.keeps_undo() {
            self.reborrow().push_undo(undo());
        }
    }

    fn push_undo(&mut self, change: Change) {
        let Name { hash, bytes } = self.name;
        self.writes.records().undo.push(Undo::Key { hash, key: bytes.into(), change });
    }

    /// Records a change to the key's deadline.
    #[inline(always)]
    pub(super) fn record(&mut self, undo: impl FnOnce() -> Change) {
        self.writes.open_key.changed = true;
        if self.writes.keeps_undo() {
            self.note(Effect::Overwrites);
            self.reborrow().push_undo(undo());
        }
    }

    /// Records a change to the key's value.
    #[inline(always)]
    pub(super) fn record_write(&mut self, undo: impl FnOnce() -> Change) {
        self.writes.open_key.written = true;
        self.record(undo);
    }

    /// Notes a change to the key's value, whose inverse has been kept if that is needed.
    #[inline(always)]
    pub(super) fn note_write(&mut self) {
        (self.writes.open_key.changed, self.writes.open_key.written) = (true, true);
    }

    /// Keeps what undoes an overwrite of `entry` by `text`, if that can be done in place.
    #[inline(never)]
    pub(super) fn save_if_it_has_room(&mut self, entry: &Entry, text: &[u8]) -> bool {
        entry.has_room_for(text.len()).then(|| self.record_overwrite(Some(entry))).is_some()
    }

    /// Records that the whole of `old` is about to be overwritten.
    #[inline(always)]
    pub(crate) fn record_overwrite(&mut self, old: Option<&Entry>) {
        #[inline(never)]
        fn copy(old: Option<&Entry>) -> Change {
            Change::Entry(old.cloned())
        }
        self.record_write(|| copy(old));
    }

    #[inline(never)]
    fn write_down_edit<C: Collection>(
        &mut self,
        redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    ) {
        let redo = (self.writes.announces() | self.writes.journals()).then(redo);
        if let Some(redo) = redo.as_ref().filter(|_| self.writes.journals()) {
            self.journal_edit::<C>(redo);
        }
        if self.writes.announces() | self.writes.keeps_undo() {
            let undo = undo();
            self.note(C::effect(&undo));
            if let Some(redo) = redo.filter(|_| self.writes.announces()) {
                self.announce_edit(C::notice(&redo), || C::notice(&undo));
            }
            self.keep_undo(|| Change::Collection(C::erase(undo)));
        }
    }

    #[cold]
    fn announce_edit(&mut self, after: Notice, before: impl FnOnce() -> Notice) {
        let open_key = &mut self.writes.open_key;
        open_key.unannounced = false;
        open_key.untold.is_edited |= matches!(open_key.cause, Cause::Call);
        match after {
            Notice::Nothing => {}
            Notice::Key => self.writes.open_key.written = true,
            Notice::Member(member, value) => {
                self.announce(EventKind::Set, || [Some(member.clone()), value.clone()])
            }
            Notice::NoMember(member) => {
                let last = if let Notice::Member(_, value) = before() { value } else { None };
                self.announce(self.removal(), || [Some(member.clone()), last.clone()]);
            }
        }
    }

    /// The event of something that is removed now.
    pub(super) fn removal(&self) -> EventKind {
        match self.writes.open_key.cause {
            Cause::Call => EventKind::Deleted,
            Cause::Expiry => EventKind::Expired,
            Cause::Eviction => EventKind::Evicted,
        }
    }

    /// Announces an event of the key as a whole.
    #[cold]
    pub(super) fn announce_key(&mut self, kind: EventKind, entry: &Entry) {
        // A bitmap or a sketch would have to be written out, at every change.
        let is_plain = matches!(entry.text(), Ok(Text::Plain(_) | Text::Integer(_)));
        self.announce(kind, || [None, is_plain.then(|| entry.blob().ok()).flatten()]);
    }

    fn announce(&mut self, kind: EventKind, details: impl Fn() -> [Option<Blob>; 2]) {
        self.shared.events.announce(
            &self.shared.family.broker,
            kind,
            self.name.bytes,
            details,
            &mut self.writes.records().deliveries,
        );
    }
}

impl Recording for Recorder<'_> {
    #[inline(always)]
    fn open_key(&mut self) -> &mut OpenKey {
        &mut self.writes.open_key
    }

    #[inline(always)]
    fn records_anything(&self) -> bool {
        self.writes.records_anything()
    }

    #[inline]
    fn note(&mut self, effect: Effect) {
        self.writes.effect = self.writes.effect.max(effect);
    }

    fn keep_copy(&mut self, copy: Value) {
        self.keep_undo(|| Change::Value(copy));
    }

    fn count_expired_member(&mut self) {
        self.writes.records().tally.expired_members += 1;
        self.writes.open_key.untold.has_lost_members = true;
    }

    #[inline]
    fn seed(&self) -> Seed {
        self.shared.seed
    }

    #[inline]
    fn now(&self) -> Reading {
        self.writes.now.reading(&self.shared.clock)
    }

    #[inline(always)]
    fn resolve(
        &self,
        expiry: Expiry,
        present: impl FnOnce() -> Option<Deadline>,
    ) -> Option<Deadline> {
        let now = || self.writes.now.steady(&self.shared.clock);
        match expiry {
            Expiry::Never => None,
            Expiry::Keep => present(),
            Expiry::After(ttl) => Some(Deadline::steady(now() + ttl)),
            Expiry::At(date) => Some(at_date(self.shared, self.now(), date)),
            Expiry::Until(time) => Some(Deadline::steady(time)),
            Expiry::Between(one, other) => Some(between(self.shared, now() + one, now() + other)),
        }
    }

    #[inline]
    fn has_passed(&self, deadline: Option<Deadline>) -> bool {
        deadline.is_some_and(|at| self.writes.now.has_reached(at.into(), &self.shared.clock))
    }

    fn note_expiry(&mut self, most: usize) {
        self.keep_undo(|| Change::Expiry(most));
    }

    #[inline]
    fn release(&mut self, overwritten: Option<Value>) {
        if let Some(value) = overwritten
            && !self.writes.keeps_undo()
        {
            self.writes.discard(value);
        }
    }

    #[inline(always)]
    fn record_edit<C: Collection>(
        &mut self,
        redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    ) {
        self.writes.open_key.changed = true;
        if self.records_anything() {
            self.reborrow().write_down_edit::<C>(redo, undo);
        }
    }
}

/// After a step back, a date can be still to come that keys have already expired at. Until those
/// are reclaimed, the new deadline is kept as the time that is left.
pub(super) fn at_date(shared: &Shared, now: Reading, date: Timestamp) -> Deadline {
    let deadline = Deadline::date(date);
    if now.date() < date && date <= now.passed_date() {
        if shared.first_date_on_its_clock() <= now.passed_date() {
            return Deadline::steady(now.steady_of(deadline));
        }
        shared.clock.forget_passed(now.passed_date());
    }
    deadline
}

fn between(shared: &Shared, one: SteadyTime, other: SteadyTime) -> Deadline {
    let [from, to] = [one.min(other), one.max(other)].map(SteadyTime::as_millis);
    Deadline::steady(SteadyTime::from_millis(shared.rng().u64(from..=to)))
}
