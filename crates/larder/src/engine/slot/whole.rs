//! The primitives that set or remove a key as a whole.

use super::View;
use super::{Change, Slot};
use crate::base::{Action, Deadline};
use crate::keyspace::{Entry, NewText};
use crate::value::{Recording, Value};
use crate::{Expiry, Kind, Result, Retention, SetOptions};

impl Slot<'_> {
    /// The deadline that `expiry` means for this key. It may have passed.
    #[inline(always)]
    pub(crate) fn resolve(&self, expiry: Expiry) -> Option<Deadline> {
        self.recorder.resolve(expiry, || self.view().deadline())
    }

    /// Makes the key hold the string `text`, whatever it held.
    #[inline(always)]
    pub(crate) fn put_text<'t>(&mut self, text: impl Into<NewText<'t>>, mut options: SetOptions) {
        let text = text.into();
        if let Some(place) = self.place {
            let entry = self.stripe.at_mut(place);
            let deadline = self.recorder.resolve(options.expiry, || entry.deadline());
            // The key is alive, so a deadline that is no earlier than its own has not passed.
            if entry.can_postpone_to(deadline)
                && options.retention.is_none_or(|retention| retention == entry.retention())
                && (!self.recorder.writes.keeps_undo()
                    || self.recorder.reborrow().save_if_it_has_room(entry, text.bytes))
                && entry.put_in_place(text.bytes)
            {
                if deadline.is_some() {
                    entry.set_deadline(deadline);
                }
                self.recorder.note_write();
                return self.recorder.journal_put(entry, || Some(Kind::String));
            }
            options.expiry = Deadline::expiry(deadline);
        }
        self.detour(|slot| slot.replace_text(text, options));
    }

    /// Makes the key hold what `change` makes of its integer, and returns that. Its deadline stays.
    ///
    /// `read` gives the integer of a key that does not hold one as such.
    #[inline(always)]
    pub(crate) fn update_integer(
        &mut self,
        read: impl FnOnce(View<'_>) -> Result<i64>,
        change: impl FnOnce(i64) -> Result<i64>,
    ) -> Result<i64> {
        if let Some(place) = self.place
            && let entry = self.stripe.at_mut(place)
            && let Some(Value::Integer(held)) = entry.value_mut()
        {
            let (old, new) = (*held, change(*held)?);
            *held = new;
            self.recorder.record_write(|| Change::Integer(old));
            self.recorder.journal_put(entry, || Some(Kind::String));
            return Ok(new);
        }
        change(read(self.view())?).inspect(|&new| self.detour(|slot| slot.replace_by_integer(new)))
    }

    #[inline(never)]
    fn replace_by_integer(&mut self, number: i64) {
        self.put_value(Value::Integer(number), Expiry::Keep.into());
    }

    #[inline(never)]
    fn replace_text(&mut self, text: NewText<'_>, options: SetOptions) {
        self.put(options, text, Entry::from_text, Entry::put_text);
    }

    /// Makes the key hold `value`, whatever it held. An empty collection removes it.
    #[inline]
    pub(crate) fn put_value(&mut self, value: Value, options: SetOptions) {
        if value.is_vacant() {
            self.remove();
        } else {
            self.put(options, value, Entry::new, Entry::put_value);
        }
    }

    #[inline]
    fn put<T>(
        &mut self,
        options: SetOptions,
        value: T,
        create: impl FnOnce(&[u8], T) -> Entry,
        overwrite: impl FnOnce(&mut Entry, T) -> Option<Value>,
    ) {
        self.announce_expired_members();
        let deadline = self.resolve(options.expiry);
        if self.recorder.has_passed(deadline) {
            self.remove();
            return;
        }
        let mark = |entry: &mut Entry| {
            entry.set_deadline(deadline);
            if let Some(retention) = options.retention {
                entry.set_retention(retention);
            }
        };
        if let Some((entry, mut recorder)) = self.entry_mut() {
            recorder.record_overwrite(Some(entry));
            let old = overwrite(entry, value);
            mark(entry);
            if recorder.writes.announces() {
                let old_kind = old.as_ref().map_or(Kind::String, Value::kind);
                recorder.writes.open_key.untold.is_retyped = old_kind != entry.kind();
            }
            recorder.journal_put(entry, || Some(old.as_ref().map_or(Kind::String, Value::kind)));
            recorder.release(old);
        } else {
            let mut entry = create(self.recorder.name.bytes, value);
            mark(&mut entry);
            self.recorder.record_overwrite(None);
            self.recorder.journal_put(&entry, || None);
            self.insert(entry);
        }
    }

    /// Makes the key a copy of `source`, with its deadline and retention.
    ///
    /// `source` must be what its own key holds now, since the journal is told only that key.
    pub(crate) fn put_copy(&mut self, source: &Entry) {
        self.announce_expired_members();
        let old = self.exchange(Some(source.renamed(self.recorder.name.bytes)));
        self.recorder.record_overwrite(old.as_ref());
        self.recorder.writes.open_key.untold.is_new = true;
        self.recorder.journal_copy(source, old.as_ref());
        self.recorder.release(old.and_then(Entry::into_value));
    }

    /// `put_copy`, for a `source` in another namespace or store, which the journal cannot refer to.
    pub(crate) fn put_foreign_copy(&mut self, source: &Entry) {
        self.announce_expired_members();
        let old = self.exchange(Some(source.renamed(self.recorder.name.bytes)));
        self.recorder.record_overwrite(old.as_ref());
        self.recorder.writes.open_key.untold.is_new = true;
        if let Some((entry, mut recorder)) = self.entry_mut() {
            recorder.journal_put(entry, || old.as_ref().map(Entry::kind));
        }
        self.recorder.release(old.and_then(Entry::into_value));
    }

    /// Changes how the value is held, and nothing that a reader could notice.
    pub(crate) fn convert(&mut self, value: Value) {
        if let Some((entry, mut recorder)) = self.entry_mut() {
            recorder.keep_undo(|| Change::Entry(Some(entry.clone())));
            recorder.release(entry.put_value(value));
        }
    }

    /// Removes the key, and says whether it was there.
    pub(crate) fn remove(&mut self) -> bool {
        self.announce_expired_members();
        let existed = self.exists();
        self.touch();
        self.remove_unnoticed();
        existed
    }

    pub(crate) fn remove_unnoticed(&mut self) {
        let Some(old) = self.take() else { return };
        self.recorder.journal_removal(&old);
        if self.recorder.writes.announces() && !self.recorder.writes.open_key.unannounced {
            self.recorder.announce_key(self.recorder.removal(), &old);
            self.recorder.notify_removal(&old);
        }
        if self.recorder.writes.keeps_undo() {
            self.recorder.keep_undo(|| Change::Entry(Some(old)));
        } else {
            self.recorder.release(old.into_value());
        }
    }

    pub(crate) fn exchange(&mut self, new: Option<Entry>) -> Option<Entry> {
        let Some(new) = new else { return self.take() };
        if let Some((entry, _)) = self.entry_mut() {
            return Some(std::mem::replace(entry, new));
        }
        self.insert(new);
        None
    }

    /// Makes the key expire so, if it exists. As in Redis, its present deadline counts as a change.
    pub(crate) fn set_expiry(&mut self, expiry: Expiry) {
        let deadline = self.resolve(expiry);
        if expiry != Expiry::Keep && deadline.is_some() {
            self.touch();
        }
        let is_news = expiry != Expiry::Keep && deadline.or(self.view().deadline()).is_some();
        self.set_deadline(deadline);
        if is_news {
            self.notify(if deadline.is_some() { Action::Expire } else { Action::Persist });
        }
    }

    /// Sets the deadline of the key, if it exists. One that has passed removes it.
    pub(crate) fn set_deadline(&mut self, deadline: Option<Deadline>) {
        let old = self.view().deadline();
        if self.recorder.has_passed(deadline) {
            self.remove();
        } else if old != deadline
            && let Some((entry, mut recorder)) = self.entry_mut()
        {
            entry.set_deadline(deadline);
            recorder.record(|| Change::Deadline(old));
            recorder.journal_deadline(entry);
        }
    }

    /// Sets the retention of the key, if it exists.
    pub(crate) fn set_retention(&mut self, retention: Retention) {
        if let Some((entry, mut recorder)) = self.entry_mut() {
            let old = entry.retention();
            entry.set_retention(retention);
            recorder.keep_undo(|| Change::Retention(old));
            if old != retention {
                recorder.journal_retention(entry);
            }
        }
    }
}
