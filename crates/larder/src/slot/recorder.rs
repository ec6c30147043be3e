//! Writes down the changes to one key: for rollback, for the journal, and as events.

use super::change::{Change, Undo};
use super::editor::Notice;
use super::stored::Journaled;
use super::{Effect, Ledger};
use crate::keyspace::{Entry, Name, Text, Value};
use crate::store::Shared;
use crate::{Blob, EventKind, Expiry, Timestamp};

/// What has happened to the key whose slot is open.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenKey {
    /// Something that a reader could notice.
    pub(super) changed: bool,
    /// Its collection was lent out, and may have emptied.
    pub(super) edited: bool,
    /// Its value was written in a way that no event of a member tells.
    pub(super) written: bool,
    /// It holds a collection that was created empty, and that no event has told of.
    pub(super) unannounced: bool,
    /// The journal's record has named it.
    pub(super) journaled: bool,
    pub(super) cause: Cause,
}

/// Why things are being removed.
#[derive(Clone, Copy, Default)]
pub(super) enum Cause {
    #[default]
    Call,
    Expiry,
    Eviction,
}

pub(super) struct Recorder<'a> {
    pub(super) shared: &'a Shared,
    pub(super) ledger: &'a mut Ledger,
    pub(super) name: Name<'a>,
}

impl<'a> Recorder<'a> {
    #[inline]
    pub(super) fn new(shared: &'a Shared, ledger: &'a mut Ledger, name: Name<'a>) -> Self {
        ledger.open_key = OpenKey::default();
        Self { shared, ledger, name }
    }

    #[inline]
    pub(super) fn reborrow(&mut self) -> Recorder<'_> {
        Recorder { shared: self.shared, ledger: self.ledger, name: self.name }
    }

    #[inline]
    pub(super) fn now(&self) -> Timestamp {
        self.ledger.now.get(&self.shared.clock)
    }

    /// The deadline that `expiry` means, given the `present` one.
    #[inline(always)]
    pub(super) fn resolve(
        &self,
        expiry: Expiry,
        present: impl FnOnce() -> Option<Timestamp>,
    ) -> Option<Timestamp> {
        match expiry {
            Expiry::Never => None,
            Expiry::Keep => present(),
            Expiry::After(ttl) => Some(self.now() + ttl),
            Expiry::At(time) => Some(time),
            Expiry::Between(one, other) => Some(self.between(self.now() + one, self.now() + other)),
        }
    }

    fn between(&self, one: Timestamp, other: Timestamp) -> Timestamp {
        let [from, to] = [one.min(other), one.max(other)].map(Timestamp::as_unix_millis);
        Timestamp::from_unix_millis(self.shared.rng().u64(from..=to))
    }

    #[inline]
    pub(super) fn has_passed(&self, deadline: Option<Timestamp>) -> bool {
        deadline.is_some_and(|deadline| self.ledger.now.has_reached(deadline, &self.shared.clock))
    }

    /// Keeps what undoes a step that no reader could notice, such as a change of representation.
    #[inline]
    pub(super) fn keep_undo(&mut self, undo: impl FnOnce() -> Change) {
        if self.ledger.keeps_undo() {
            self.push_undo(undo());
        }
    }

    fn push_undo(&mut self, change: Change) {
        let Name { hash, bytes } = self.name;
        self.ledger.records().undo.push(Undo::Key { hash, key: bytes.into(), change });
    }

    /// Records a change to the key's deadline.
    #[inline(always)]
    pub(super) fn record(&mut self, undo: impl FnOnce() -> Change) {
        self.ledger.open_key.changed = true;
        if self.ledger.keeps_undo() {
            self.ledger.note(Effect::Overwrites);
            self.push_undo(undo());
        }
    }

    /// Records a change to the key's value.
    #[inline(always)]
    pub(super) fn record_write(&mut self, undo: impl FnOnce() -> Change) {
        self.ledger.open_key.written = true;
        self.record(undo);
    }

    /// Records that the whole of `old` is about to be overwritten.
    #[inline(always)]
    pub(super) fn record_overwrite(&mut self, old: Option<&Entry>) {
        #[inline(never)]
        fn copy(old: Option<&Entry>) -> Change {
            Change::Entry(old.cloned())
        }
        self.record_write(|| copy(old));
    }

    /// Lets go of a value whose entry the undo log holds, if one is kept.
    #[inline]
    pub(super) fn release(&mut self, overwritten: Option<Value>) {
        if let Some(value) = overwritten
            && !self.ledger.keeps_undo()
        {
            self.ledger.discard(value);
        }
    }

    /// Records a change inside a collection. Neither closure runs unless its result is needed.
    #[inline]
    pub(super) fn record_edit<C: Journaled>(
        &mut self,
        redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    ) {
        self.ledger.open_key.changed = true;
        if !self.ledger.records_anything() {
            return;
        }
        let redo = (self.ledger.announces() | self.ledger.journals()).then(redo);
        if let Some(redo) = redo.as_ref().filter(|_| self.ledger.journals()) {
            self.journal_edit::<C>(redo);
        }
        if self.ledger.announces() | self.ledger.keeps_undo() {
            let undo = undo();
            self.ledger.note(C::effect(&undo));
            if let Some(redo) = redo.filter(|_| self.ledger.announces()) {
                self.announce_edit(C::notice(&redo), || C::notice(&undo));
            }
            self.keep_undo(|| Change::Collection(C::erase(undo)));
        }
    }

    #[cold]
    fn announce_edit(&mut self, after: Notice, before: impl FnOnce() -> Notice) {
        self.ledger.open_key.unannounced = false;
        match after {
            Notice::Nothing => {}
            Notice::Key => self.ledger.open_key.written = true,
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
        match self.ledger.open_key.cause {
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
        self.shared.hub.announce(
            kind,
            self.name.bytes,
            details,
            &mut self.ledger.records().deliveries,
        );
    }
}
