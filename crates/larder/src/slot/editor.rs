//! Changing a collection in place. Each type's primitives are in a file of its own.

use super::change::Change;
use super::stored::Journaled;
use super::{Effect, MemberDeadlines, Recorder, Slot};
use crate::digest::Digester;
use crate::keyspace::{Entry, Stored, Value};
use crate::{Blob, Kind, Result};
use larder_collections::{Seed, Structure};
use std::ops::Deref;
use triomphe::Arc;

/// A structure that a key can hold.
pub(crate) trait Collection: Stored + Structure + Clone {
    const KIND: Kind;

    /// A primitive change with resolved values, no larger than what it changes.
    type Change;

    /// Makes a recorded change, to the state that it was recorded on.
    fn apply(&mut self, change: Self::Change, seed: Seed);

    /// Whether it has emptied and its key must go, as for Redis's lists but not its streams.
    fn is_vacant(&self) -> bool;

    /// Feeds `digester` the contents, the same for every representation of them.
    fn digest(&self, digester: &mut Digester);

    /// What the change that `undo` takes back means to a memory limit.
    fn effect(_undo: &Self::Change) -> Effect {
        Effect::Adds
    }

    /// What an event tells of the state after `change`.
    fn notice(_change: &Self::Change) -> Notice {
        Notice::Key
    }

    #[inline]
    fn member_deadlines(&self) -> Option<MemberDeadlines> {
        None
    }

    /// Removes up to `most` members whose deadlines have come.
    fn purge(_slot: &mut Slot<'_>, _most: usize) {}
}

/// What a change shows to those who subscribe to events.
pub(crate) enum Notice {
    Nothing,
    /// The key has been written.
    Key,
    /// This member is there, with this value.
    Member(Blob, Option<Blob>),
    NoMember(Blob),
}

/// A collection that is open for change. It reads as the collection does.
pub(crate) struct Editor<'a, C> {
    pub(super) items: &'a mut C,
    pub(super) recorder: Recorder<'a>,
}

impl<C: Journaled> Editor<'_, C> {
    /// Records a primitive that has been made on `items`: what makes it, and what undoes it.
    #[inline]
    pub(super) fn record(
        &mut self,
        redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    ) {
        self.recorder.record_edit::<C>(redo, undo);
    }
}

impl<C> Deref for Editor<'_, C> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        self.items
    }
}

impl Slot<'_> {
    /// The collection, if the key exists; an error if it holds anything else.
    #[inline]
    pub(crate) fn edit<C: Collection>(&mut self) -> Result<Option<Editor<'_, C>>> {
        let Some((entry, recorder)) = self.entry_mut() else { return Ok(None) };
        if entry.value().and_then(C::inside).is_none() {
            return Err(C::KIND.mismatch(entry.kind()));
        }
        recorder.ledger.open_key.edited = true;
        let items = entry.value_mut().and_then(C::inside_mut);
        Ok(items.map(|items| Editor { items: Arc::make_mut(items), recorder }))
    }

    /// Like `edit`, but a missing key gets what `create` makes. If that stays vacant, it goes again.
    #[inline]
    pub(crate) fn edit_or_create<C: Collection>(
        &mut self,
        create: impl FnOnce(Seed) -> C,
    ) -> Result<Editor<'_, C>> {
        if !self.exists() {
            self.create(create(self.view().seed()).into_value());
        }
        Ok(self.edit()?.expect("the key has just been created"))
    }

    fn create(&mut self, value: Value) {
        if value.is_vacant() {
            self.recorder.ledger.open_key.unannounced = true;
            self.recorder.keep_undo(|| Change::Entry(None));
        } else {
            self.recorder.record_overwrite(None);
        }
        let entry = Entry::new(self.recorder.name.bytes, value);
        self.recorder.journal_put(&entry, || None);
        self.insert(entry);
    }

    #[inline]
    pub(super) fn end_edit(&mut self) {
        let Some((entry, _)) = self.entry_mut() else { return };
        entry.note_member_deadlines();
        if entry.value().is_some_and(Value::is_vacant) {
            self.remove_unnoticed();
        }
    }
}
