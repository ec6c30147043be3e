//! The primitives that set or remove a key as a whole.

use super::Slot;
use super::change::Change;
use crate::keyspace::{Entry, Name, Stripe, Value};
use crate::store::Shared;
use crate::{Blob, Expiry, Kind, Retention, SetOptions, Timestamp};
use larder_collections::blob::INLINE_BYTES;
use larder_collections::table::Place;

/// Does what [`Slot::put_text`] would on a store with no feature on, if that is only to overwrite
/// a short string that no one is waiting on. So the commonest write needs no slot and no ledger.
#[inline(always)]
pub(crate) fn overwrite_unnoticed(
    shared: &Shared,
    stripe: &mut Stripe,
    name: Name<'_>,
    text: &[u8],
    options: SetOptions,
) -> Option<()> {
    let is_observed = !shared.shard(name.hash).observers.is_empty();
    if text.len() > INLINE_BYTES || options.retention.is_some() || is_observed {
        return None;
    }
    let (place, entry) = stripe.locate(name)?;
    let deadline = match options.expiry {
        Expiry::Never => None,
        Expiry::After(ttl) if entry.is_timed() => {
            Some(Some(shared.clock.now()).filter(|&now| now < entry.due())? + ttl)
        }
        _ => return None,
    };
    entry.takes_in_place(text, deadline).then_some(())?;
    stripe.at_mut(place).put_in_place(text, deadline);
    Some(())
}

impl Slot<'_> {
    /// The deadline that `expiry` means for this key. It may have passed.
    #[inline(always)]
    pub(crate) fn resolve(&self, expiry: Expiry) -> Option<Timestamp> {
        self.recorder.resolve(expiry, || self.view().deadline())
    }

    /// Makes the key hold the string `text`, whatever it held.
    #[inline(always)]
    pub(crate) fn put_text(&mut self, text: &Blob, mut options: SetOptions) {
        if let Some(place) = self.place_for_silent_change() {
            let deadline = self.resolve(options.expiry);
            let entry = self.stripe.at_mut(place);
            let bytes = text.as_bytes();
            // The key is alive, so a deadline that is no earlier than its own has not passed.
            if entry.takes_in_place(bytes, deadline)
                && options.retention.is_none_or(|retention| retention == entry.retention())
            {
                self.recorder.record_overwrite(Some(entry));
                entry.put_in_place(bytes, deadline);
                return self.recorder.journal_put(entry, || Some(Kind::String));
            }
            options.expiry = deadline.map_or(Expiry::Never, Expiry::At);
        }
        self.replace_text(text, options);
    }

    /// Makes the key hold `number`, whatever it held. Its deadline stays.
    #[inline(always)]
    pub(crate) fn put_integer(&mut self, number: i64) {
        if let Some(place) = self.place_for_silent_change() {
            let entry = self.stripe.at_mut(place);
            if let Some(Value::Integer(held)) = entry.value_mut() {
                let old = std::mem::replace(held, number);
                self.recorder.record_write(|| Change::Integer(old));
                return self.recorder.journal_put(entry, || Some(Kind::String));
            }
        }
        self.replace_by_integer(number);
    }

    /// Where the key lies, if a change that keeps its footprint leaves `close` nothing to do.
    #[inline(always)]
    fn place_for_silent_change(&self) -> Option<Place> {
        self.place.filter(|_| !self.recorder.ledger.announces())
    }

    fn replace_by_integer(&mut self, number: i64) {
        self.put_value(Value::Integer(number), Expiry::Keep.into());
    }

    fn replace_text(&mut self, text: &Blob, options: SetOptions) {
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
        let old = self.exchange(Some(source.renamed(self.recorder.name.bytes)));
        self.recorder.record_overwrite(old.as_ref());
        self.recorder.journal_copy(source, old.as_ref());
        self.recorder.release(old.and_then(Entry::into_value));
    }

    /// Changes how the value is held, and nothing that a reader could notice.
    pub(super) fn convert(&mut self, value: Value) {
        if let Some((entry, mut recorder)) = self.entry_mut() {
            recorder.keep_undo(|| Change::Entry(Some(entry.clone())));
            recorder.release(entry.put_value(value));
        }
    }

    /// Removes the key, and says whether it was there.
    pub(crate) fn remove(&mut self) -> bool {
        let existed = self.exists();
        self.touch();
        self.remove_unnoticed();
        existed
    }

    pub(super) fn remove_unnoticed(&mut self) {
        let Some(old) = self.take() else { return };
        self.recorder.journal_removal(&old);
        if self.recorder.ledger.announces() && !self.recorder.ledger.open_key.unannounced {
            self.recorder.announce_key(self.recorder.removal(), &old);
        }
        if self.recorder.ledger.keeps_undo() {
            self.recorder.keep_undo(|| Change::Entry(Some(old)));
        } else {
            self.recorder.release(old.into_value());
        }
    }

    pub(super) fn exchange(&mut self, new: Option<Entry>) -> Option<Entry> {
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
        self.set_deadline(deadline);
    }

    /// Sets the deadline of the key, if it exists. One that has passed removes it.
    pub(super) fn set_deadline(&mut self, deadline: Option<Timestamp>) {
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
