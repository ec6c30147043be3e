//! Writing keys into an image, and changes into the write set's record for the journal.

use super::tag;
use crate::base::Deadline;
use crate::engine::shared::Shared;
use crate::engine::slot::recorder::Recorder;
use crate::engine::slot::write_set::WriteSet;
use crate::keyspace::{Entry, KeyHash, Name, Stripe};
use crate::value::{Cause, Collection, TEXT_FORM, Text};
use crate::{Kind, Retention};
use larder_collections::portable::Sink;

/// Writes a `PUT` up to its value. `begin` writes the tag and the key.
#[inline]
pub(crate) fn put_head<S: Sink>(
    form: u8,
    (deadline, retention): (Option<Deadline>, Retention),
    out: &mut S,
    begin: impl FnOnce(&mut S, u8),
) {
    if deadline.is_none() && retention == Retention::Normal {
        return begin(out, tag::PUT | form);
    }
    begin(out, tag::PUT_MARKED | form);
    out.put(&deadline);
    out.byte(retention as u8);
}

/// Writes a `PUT`, unless `entry` holds an object. `begin` writes the tag and the key.
#[inline]
fn put<S: Sink>(entry: &Entry, out: &mut S, begin: impl FnOnce(&mut S, u8)) {
    let head =
        |out: &mut S, form| put_head(form, (entry.deadline(), entry.retention()), out, begin);
    if let Some(value) = entry.value() {
        let Some(form) = value.form() else { return };
        head(out, form);
        value.encode(out);
    } else if let Ok(Text::Plain(text)) = entry.text() {
        head(out, TEXT_FORM);
        out.text(text);
    }
}

/// Writes a key of an image. An object is left out.
#[inline]
pub(crate) fn put_entry(entry: &Entry, out: &mut impl Sink) {
    put(entry, out, |out, tag| {
        out.byte(tag);
        out.text(entry.key());
    });
}

/// Writes the change that makes `key` hold `entry`, whatever it held.
pub(crate) fn put_state(key: &[u8], entry: Option<&Entry>, out: &mut impl Sink) {
    match entry.filter(|entry| entry.kind() != Kind::Object) {
        Some(entry) => put_entry(entry, out),
        None => {
            out.byte(tag::DELETE);
            out.text(key);
        }
    }
}

/// Writes that no serial number from `end` on has been drawn.
pub(crate) fn put_serials(end: u64, out: &mut impl Sink) {
    out.byte(tag::SERIALS);
    out.number(end);
}

/// Writes the changes that make `old` hold what `new` does. They share what has not been written to.
pub(in crate::engine::slot) fn put_differences(
    shared: &Shared,
    old: &Stripe,
    new: &Stripe,
    out: &mut Vec<u8>,
) {
    let twin = |entry: &Entry, stripe| {
        Stripe::find(
            stripe,
            Name { hash: KeyHash::of(entry.key(), shared.seed), bytes: entry.key() },
        )
    };
    let is_stored = |entry: &&Entry| entry.kind() != Kind::Object;
    for gone in old.table().unshared_with(new.table()).filter(is_stored) {
        if twin(gone, new).filter(is_stored).is_none() {
            put_state(gone.key(), None, out);
        }
    }
    for entry in new.table().unshared_with(old.table()).filter(is_stored) {
        let is_alike =
            |old: &&Entry| old.retention() == entry.retention() && old.has_value_of(entry);
        match twin(entry, old).filter(is_alike) {
            None => put_entry(entry, out),
            Some(old) if old.deadline() == entry.deadline() => {}
            Some(_) => {
                out.byte(tag::DEADLINE);
                out.text(entry.key());
                out.put(&entry.deadline());
            }
        }
    }
}

impl Recorder<'_> {
    /// The journal knows nothing of a key while it holds an object.
    #[inline]
    fn journals(&self, entry: &Entry) -> bool {
        self.writes.journals() && entry.kind() != Kind::Object
    }

    /// Lends the record, with a function that starts a change to this key in it.
    #[inline]
    fn with_record(&mut self) -> (&mut Vec<u8>, impl FnOnce(&mut Vec<u8>, u8)) {
        let (key, open_key) = (self.name.bytes, &mut self.writes.open_key);
        let is_named = std::mem::replace(&mut open_key.journaled, true);
        let is_asked_for = matches!(open_key.cause, Cause::Call);
        let records = self.writes.records();
        records.is_asked_for |= is_asked_for;
        (&mut records.journal, move |out: &mut Vec<u8>, tag| {
            out.byte(if is_named { tag | tag::SAME_KEY } else { tag });
            if !is_named {
                out.text(key);
            }
        })
    }

    fn begin(&mut self, tag: u8) -> &mut Vec<u8> {
        let (out, begin) = self.with_record();
        begin(out, tag);
        out
    }

    /// The key holds `entry`, in place of a value of the kind that `old` gives.
    #[inline(always)]
    pub(in crate::engine::slot) fn journal_put(
        &mut self,
        entry: &Entry,
        old: impl FnOnce() -> Option<Kind>,
    ) {
        if self.writes.journals() {
            self.reborrow().write_put(entry, old());
        }
    }

    fn write_put(&mut self, entry: &Entry, old: Option<Kind>) {
        if entry.kind() != Kind::Object {
            let (out, begin) = self.with_record();
            put(entry, out, begin);
        } else if old.is_some_and(|old| old != Kind::Object) {
            self.begin(tag::DELETE);
        }
    }

    /// The key holds what the key of `source` holds now, however large that is.
    pub(in crate::engine::slot) fn journal_copy(&mut self, source: &Entry, old: Option<&Entry>) {
        if !self.journals(source) {
            return self.journal_put(source, || old.map(Entry::kind));
        }
        // Replay must read the source before it opens this key.
        self.writes.open_key.journaled = false;
        self.begin(tag::COPY).text(source.key());
    }

    #[inline]
    pub(in crate::engine::slot) fn journal_removal(&mut self, old: &Entry) {
        if self.journals(old) {
            self.begin(tag::DELETE);
        }
    }

    #[inline]
    pub(in crate::engine::slot) fn journal_deadline(&mut self, entry: &Entry) {
        if self.journals(entry) {
            self.begin(tag::DEADLINE).put(&entry.deadline());
        }
    }

    pub(in crate::engine::slot) fn journal_retention(&mut self, entry: &Entry) {
        if self.journals(entry) {
            self.begin(tag::RETENTION).byte(entry.retention() as u8);
        }
    }

    pub(in crate::engine::slot) fn journal_text(&mut self, start: u64, bytes: &[u8]) {
        if self.writes.journals() {
            let out = self.begin(tag::EDIT | TEXT_FORM);
            out.number(start);
            out.text(bytes);
        }
    }

    /// Unlike the others, only for a write set that journals.
    pub(in crate::engine::slot) fn journal_edit<C: Collection>(&mut self, change: &C::Change) {
        self.begin(tag::EDIT | C::FORM).put(change);
    }
}

impl WriteSet {
    pub(in crate::engine::slot) fn journal_clear(&mut self) {
        let records = self.records();
        records.is_asked_for = true;
        records.journal.byte(tag::CLEAR);
    }
}
