//! Writes down the changes to one key.

use super::change::{Change, Undo};
use super::{Collection, Ledger};
use crate::keyspace::{Entry, Name, Value};
use crate::store::Shared;
use crate::{Expiry, Timestamp};

/// What has happened to the key whose slot is open.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenKey {
    /// Something that a reader could notice.
    pub(super) changed: bool,
    /// Its collection was lent out, and may have emptied.
    pub(super) edited: bool,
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
    #[inline]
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
            Expiry::Between(one, other) => {
                let [from, to] =
                    [one.min(other), one.max(other)].map(|ttl| (self.now() + ttl).as_unix_millis());
                Some(Timestamp::from_unix_millis(self.shared.rng().u64(from..=to)))
            }
        }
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

    /// Records a change to the key itself.
    #[inline]
    pub(super) fn record(&mut self, undo: impl FnOnce() -> Change) {
        self.ledger.open_key.changed = true;
        self.keep_undo(undo);
    }

    /// Records that the whole of `old` is about to be overwritten.
    #[inline]
    pub(super) fn record_overwrite(&mut self, old: Option<&Entry>) {
        self.record(|| Change::Entry(old.cloned()));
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
    pub(super) fn record_edit<C: Collection>(
        &mut self,
        _redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    ) {
        self.record(|| Change::Collection(C::erase(undo())));
    }
}
