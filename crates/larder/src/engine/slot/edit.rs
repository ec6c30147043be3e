//! Lending a key's collection out for change.

use super::recorder::Recorder;
use super::{Change, Slot};
use crate::Result;
use crate::keyspace::Entry;
use crate::value::{Collection, Value};
use larder_collections::Seed;

pub(crate) type Editor<'a, C> = crate::value::Editor<'a, C, Recorder<'a>>;

impl Slot<'_> {
    /// The collection, if the key exists; an error if it holds anything else.
    #[inline(always)]
    pub(crate) fn edit<C: Collection>(&mut self) -> Result<Option<Editor<'_, C>>> {
        if self.recorder.writes.open_key.is_limited {
            self.detour(|slot| slot.plan_exact_undo());
        }
        let Some(place) = self.place else { return Ok(None) };
        let (entry, recorder) = (self.stripe.at_mut(place), self.recorder.reborrow());
        if entry.value().and_then(C::inside).is_none() {
            return Err(C::KIND.mismatch(entry.kind()));
        }
        if entry.has_member_deadlines() {
            recorder.writes.note_before(entry);
        }
        let items = entry.value_mut().and_then(C::inside_mut);
        Ok(items.map(|items| Editor::new(items, recorder)))
    }

    /// Like `edit`, but a missing key gets what `create` makes. If that stays vacant, it goes again.
    #[inline(always)]
    pub(crate) fn edit_or_create<C: Collection>(
        &mut self,
        create: impl FnOnce(Seed) -> C,
    ) -> Result<Editor<'_, C>> {
        if !self.exists() {
            self.detour(|slot| slot.create(create(slot.view().seed()).into_value()));
        }
        Ok(self.edit()?.expect("the key has just been created"))
    }

    /// Like `edit_or_create`, for a collection that is a way to hold a string.
    #[inline]
    pub(crate) fn edit_string_as<C: Collection>(
        &mut self,
        create: impl FnOnce() -> C,
    ) -> Result<Editor<'_, C>> {
        self.hold_in_form(C::FORM)?;
        self.edit_or_create(|_| create())
    }

    /// Makes sure that the value, if there is one, has `form`, to which a string is converted.
    #[inline]
    pub(super) fn hold_in_form(&mut self, form: u8) -> Result<()> {
        match self.entry().filter(|entry| entry.value().and_then(Value::form) != Some(form)) {
            Some(entry) => Value::from_text(form, entry.text()?).map(|value| self.convert(value)),
            None => Ok(()),
        }
    }

    /// The value, to be changed as a collection of whichever type it is.
    pub(super) fn edit_value(&mut self) -> Option<(&mut Value, Recorder<'_>)> {
        if self.recorder.writes.open_key.is_limited {
            self.plan_exact_undo();
        }
        let (entry, recorder) = self.entry_mut()?;
        recorder.writes.open_key.is_edited = true;
        Some((entry.value_mut()?, recorder))
    }

    #[inline(never)]
    fn create(&mut self, value: Value) {
        if value.is_vacant() {
            self.recorder.writes.open_key.unannounced = true;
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
