//! Writing keys into an image, and changes into the ledger's record for the journal.

use super::{Journaled, form, tag};
use crate::keyspace::{Entry, Text, Value};
use crate::slot::Ledger;
use crate::slot::recorder::{Cause, Recorder};
use crate::{Kind, Retention};
use larder_collections::portable::Sink;

/// Writes a `PUT`, unless `entry` holds an object. `begin` writes the tag and the key.
#[inline]
fn put<S: Sink>(entry: &Entry, out: &mut S, begin: impl FnOnce(&mut S, u8)) {
    let head = |out: &mut S, form| {
        let (deadline, retention) = (entry.deadline(), entry.retention());
        if deadline.is_none() && retention == Retention::Normal {
            return begin(out, tag::PUT | form);
        }
        begin(out, tag::PUT_MARKED | form);
        out.put(&deadline);
        out.put(&retention);
    };
    match (entry.text(), entry.value()) {
        (Ok(Text::Plain(text)), _) => {
            head(out, form::TEXT);
            out.text(text);
        }
        (_, Some(Value::Integer(number))) => {
            head(out, form::INTEGER);
            out.put(number);
        }
        (_, Some(Value::Bitmap(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Hll(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Hash(items))) => put_collection(&**items, out, head),
        (_, Some(Value::List(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Set(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Zset(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Board(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Stream(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Bloom(items))) => put_collection(&**items, out, head),
        (_, Some(Value::Object(_) | Value::Bytes(_)) | None) => {}
    }
}

fn put_collection<C: Journaled, S: Sink>(items: &C, out: &mut S, head: impl FnOnce(&mut S, u8)) {
    head(out, C::FORM);
    out.put(items);
}

/// Writes a key of an image. An object is left out.
#[inline]
pub(crate) fn put_entry(entry: &Entry, out: &mut impl Sink) {
    put(entry, out, |out, tag| {
        out.byte(tag);
        out.text(entry.key());
    });
}

impl Recorder<'_> {
    /// The journal knows nothing of a key while it holds an object.
    #[inline]
    fn journals(&self, entry: &Entry) -> bool {
        self.ledger.journals() && entry.kind() != Kind::Object
    }

    /// Lends the record, with a function that starts a change to this key in it.
    #[inline]
    fn with_record(&mut self) -> (&mut Vec<u8>, impl FnOnce(&mut Vec<u8>, u8)) {
        let (key, open_key) = (self.name.bytes, &mut self.ledger.open_key);
        let is_named = std::mem::replace(&mut open_key.journaled, true);
        let is_asked_for = matches!(open_key.cause, Cause::Call);
        let records = self.ledger.records();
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
    #[inline]
    pub(in crate::slot) fn journal_put(
        &mut self,
        entry: &Entry,
        old: impl FnOnce() -> Option<Kind>,
    ) {
        if self.ledger.journals() {
            self.write_put(entry, old());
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
    pub(in crate::slot) fn journal_copy(&mut self, source: &Entry, old: Option<&Entry>) {
        if !self.journals(source) {
            return self.journal_put(source, || old.map(Entry::kind));
        }
        // Replay must read the source before it opens this key.
        self.ledger.open_key.journaled = false;
        self.begin(tag::COPY).text(source.key());
    }

    #[inline]
    pub(in crate::slot) fn journal_removal(&mut self, old: &Entry) {
        if self.journals(old) {
            self.begin(tag::DELETE);
        }
    }

    #[inline]
    pub(in crate::slot) fn journal_deadline(&mut self, entry: &Entry) {
        if self.journals(entry) {
            self.begin(tag::DEADLINE).put(&entry.deadline());
        }
    }

    pub(in crate::slot) fn journal_retention(&mut self, entry: &Entry) {
        if self.journals(entry) {
            self.begin(tag::RETENTION).put(&entry.retention());
        }
    }

    pub(in crate::slot) fn journal_text(&mut self, start: u64, bytes: &[u8]) {
        if self.ledger.journals() {
            let out = self.begin(tag::EDIT | form::TEXT);
            out.number(start);
            out.text(bytes);
        }
    }

    /// Unlike the others, only for a ledger that journals.
    pub(in crate::slot) fn journal_edit<C: Journaled>(&mut self, change: &C::Change) {
        self.begin(tag::EDIT | C::FORM).put(change);
    }
}

impl Ledger {
    pub(in crate::slot) fn journal_clear(&mut self) {
        let records = self.records();
        records.is_asked_for = true;
        records.journal.byte(tag::CLEAR);
    }
}
