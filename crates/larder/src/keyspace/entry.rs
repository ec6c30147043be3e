//! A key with its value, deadline and marks, in 48 bytes.
//!
//! A short key and a short string share the entry itself, so reading them follows no pointer. A long
//! key and its string share one allocation, so reading them follows one.

use super::marks::{Marks, SharedMarks};
use crate::base::{Deadline, Due, Moment, Reading, StoreClock};
use crate::value::{Digester, Text, Value};
use crate::{Blob, Kind, Result, Retention, SteadyTime};
use larder_collections::blob::{
    self, INLINE_BYTES, SharedBytes, copy_short, eq_short, eq_word_pair,
};

const PAIR_BYTES: usize = 37;
/// A key or a string that is longer gets its own allocation, which is shared and never copied.
pub(crate) const COPIED_BYTES: usize = 1 << 10;

/// A string to be stored, with the `Blob` in which it lies if there is one to share.
#[derive(Clone, Copy)]
pub(crate) struct NewText<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) blob: Option<&'a Blob>,
}

impl<'a> From<&'a Blob> for NewText<'a> {
    #[inline]
    fn from(blob: &'a Blob) -> Self {
        Self { bytes: blob, blob: Some(blob) }
    }
}

impl NewText<'_> {
    fn into_value(self) -> Value {
        let shared = self.blob.and_then(SharedBytes::inside);
        Value::Bytes(shared.cloned().unwrap_or_else(|| self.bytes.into()))
    }
}

#[derive(Clone)]
pub(crate) struct Entry {
    payload: Payload,
    marks: SharedMarks,
}

#[derive(Clone)]
enum Payload {
    /// The string at the front of `bytes`, and the key at the back.
    Pair {
        key_len: u8,
        text_len: u8,
        bytes: [u8; PAIR_BYTES],
    },
    /// The key is the string's prefix.
    Joined(SharedBytes),
    Apart {
        key: Blob,
        value: Value,
    },
}

/// What time has done to an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Life {
    Alive,
    /// Alive, but holding members that have expired.
    MembersDue,
    /// Expired at this time, itself or with its last member.
    Dead(SteadyTime),
}

impl Payload {
    /// A key with a string, unless they are to lie apart.
    #[inline]
    fn together(key: &[u8], text: &[u8]) -> Option<Self> {
        if fits_a_pair(key.len(), text.len()) {
            let mut bytes = [0; PAIR_BYTES];
            copy_short(&mut bytes, text);
            copy_short(&mut bytes[PAIR_BYTES - key.len()..], key);
            return Some(Self::Pair {
                key_len: key.len() as u8,
                text_len: text.len() as u8,
                bytes,
            });
        }
        let is_joined =
            (INLINE_BYTES + 1..=COPIED_BYTES).contains(&key.len()) && text.len() <= COPIED_BYTES;
        is_joined.then(|| Self::Joined(SharedBytes::with_prefix(key, text)))
    }
}

#[inline(always)]
fn fits_a_pair(key_bytes: usize, text_bytes: usize) -> bool {
    text_bytes <= INLINE_BYTES && key_bytes + text_bytes <= PAIR_BYTES
}

impl Entry {
    pub(crate) fn new(key: &[u8], value: Value) -> Self {
        let mut entry = Self::from(Payload::Apart { key: key.into(), value });
        entry.note_member_deadlines();
        entry
    }

    #[inline]
    pub(crate) fn from_text(key: &[u8], text: NewText<'_>) -> Self {
        Payload::together(key, text.bytes)
            .map_or_else(|| Self::new(key, text.into_value()), Self::from)
    }

    #[inline]
    fn from(payload: Payload) -> Self {
        Self { payload, marks: SharedMarks::default() }
    }

    /// The same value, deadline and retention under another key.
    pub(crate) fn renamed(&self, key: &[u8]) -> Self {
        let mut entry = match &self.payload {
            Payload::Pair { text_len, bytes, .. } => {
                Self::from_text(key, (&pair_text(bytes, *text_len)).into())
            }
            Payload::Joined(text) => Self::from_text(key, NewText { bytes: text, blob: None }),
            Payload::Apart { value, .. } => Self::new(key, value.clone()),
        };
        entry.set_deadline(self.deadline());
        entry.set_retention(self.retention());
        entry
    }

    #[inline(always)]
    pub(crate) fn key(&self) -> &[u8] {
        match &self.payload {
            Payload::Pair { key_len, bytes, .. } => &bytes[PAIR_BYTES - usize::from(*key_len)..],
            Payload::Joined(text) => text.prefix(),
            Payload::Apart { key, .. } => key,
        }
    }

    /// Whether its key is `key`. A string that lies behind its key starts loading meanwhile.
    #[inline(always)]
    pub(super) fn has_key(&self, key: &[u8]) -> bool {
        if let Payload::Joined(text) = &self.payload {
            text.warm();
        }
        eq_short(key, self.key())
    }

    /// Whether its key is `key`, which has from 4 to 16 bytes.
    #[inline(always)]
    pub(super) fn has_short_key(&self, key: &[u8]) -> bool {
        if let Payload::Pair { key_len, bytes, .. } = &self.payload {
            return usize::from(*key_len) == key.len()
                && eq_word_pair(key, &bytes[PAIR_BYTES - key.len()..]);
        }
        matches!(&self.payload, Payload::Apart { key: own, .. } if blob::holds_inline(own, key))
    }

    /// The value, unless it is a string that lies with its key.
    #[inline]
    pub(crate) fn value(&self) -> Option<&Value> {
        match &self.payload {
            Payload::Pair { .. } | Payload::Joined(_) => None,
            Payload::Apart { value, .. } => Some(value),
        }
    }

    #[inline]
    pub(crate) fn value_mut(&mut self) -> Option<&mut Value> {
        match &mut self.payload {
            Payload::Pair { .. } | Payload::Joined(_) => None,
            Payload::Apart { value, .. } => Some(value),
        }
    }

    #[inline]
    pub(crate) fn into_value(self) -> Option<Value> {
        match self.payload {
            Payload::Pair { .. } => None,
            Payload::Joined(text) => Some(Value::Bytes(text)),
            Payload::Apart { value, .. } => Some(value),
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.value().map_or(Kind::String, Value::kind)
    }

    #[inline(always)]
    pub(crate) fn text(&self) -> Result<Text<'_>> {
        match &self.payload {
            Payload::Pair { text_len, bytes, .. } => {
                Ok(Text::Plain(&bytes[..usize::from(*text_len)]))
            }
            Payload::Joined(text) => Ok(Text::Plain(text)),
            Payload::Apart { value, .. } => {
                value.text().ok_or_else(|| Kind::String.mismatch(value.kind()))
            }
        }
    }

    /// The string, sharing its bytes if they are long.
    #[inline(always)]
    pub(crate) fn blob(&self) -> Result<Blob> {
        match &self.payload {
            Payload::Pair { text_len, bytes, .. } => Ok(pair_text(bytes, *text_len)),
            Payload::Joined(text) | Payload::Apart { value: Value::Bytes(text), .. } => {
                Ok(text.to_blob())
            }
            Payload::Apart { .. } => self.written_out().map(Blob::from),
        }
    }

    /// Its result fits in registers, which lets `blob` keep its own there too.
    fn written_out(&self) -> Result<SharedBytes> {
        self.text()?.with_bytes(|bytes| bytes.into())
    }

    /// Whether a string of `len` bytes can take the place of the one that it has, at the same size.
    #[inline(always)]
    pub(crate) fn has_room_for(&self, len: usize) -> bool {
        match &self.payload {
            Payload::Pair { key_len, .. } => fits_a_pair((*key_len).into(), len),
            Payload::Joined(text) | Payload::Apart { value: Value::Bytes(text), .. } => {
                len <= COPIED_BYTES && text.suits(len)
            }
            Payload::Apart { .. } => false,
        }
    }

    /// Whether it can get `deadline` with no change to its size or to any index.
    #[inline(always)]
    pub(crate) fn can_postpone_to(&self, deadline: Option<Deadline>) -> bool {
        match (self.deadline(), deadline) {
            (Some(old), Some(new)) => old <= new && old.is_date() == new.is_date(),
            (old, new) => old == new,
        }
    }

    /// Replaces its string if it has room for `new`, and says whether it did.
    #[inline(always)]
    pub(crate) fn put_in_place(&mut self, new: &[u8]) -> bool {
        match &mut self.payload {
            Payload::Pair { key_len, text_len, bytes }
                if fits_a_pair((*key_len).into(), new.len()) =>
            {
                copy_short(bytes, new);
                *text_len = new.len() as u8;
            }
            Payload::Joined(text) | Payload::Apart { value: Value::Bytes(text), .. }
                if new.len() <= COPIED_BYTES && text.suits(new.len()) =>
            {
                text.overwrite(new);
            }
            _ => return false,
        }
        true
    }

    /// Replaces the value by `text`, and returns the old one unless it lay in the entry.
    pub(crate) fn put_text(&mut self, text: NewText<'_>) -> Option<Value> {
        let Some(together) = Payload::together(self.key(), text.bytes) else {
            return self.put_value(text.into_value());
        };
        self.marks.update(|marks| marks.with_member_deadlines(false));
        Self::from(std::mem::replace(&mut self.payload, together)).into_value()
    }

    /// Replaces the value, and returns the old one unless it lay in the entry.
    pub(crate) fn put_value(&mut self, new: Value) -> Option<Value> {
        let old = match self.value_mut() {
            Some(value) => Some(std::mem::replace(value, new)),
            None => {
                let apart = Payload::Apart { key: self.key().into(), value: new };
                Self::from(std::mem::replace(&mut self.payload, apart)).into_value()
            }
        };
        self.note_member_deadlines();
        old
    }

    /// A copy with the deadlines that `moved` makes of its own, unless those are the same.
    pub(crate) fn with_moved_deadlines(
        &self,
        moved: &impl Fn(Deadline) -> Deadline,
    ) -> Option<Self> {
        let deadline = self.deadline().map(moved);
        let value = self.value().and_then(|value| value.with_moved_deadlines(moved));
        (deadline != self.deadline() || value.is_some()).then(|| {
            let mut entry = self.clone();
            entry.set_deadline(deadline);
            value.into_iter().for_each(|value| _ = entry.put_value(value));
            entry
        })
    }

    /// Whether both hold the same string, or share one collection or object.
    pub(crate) fn has_value_of(&self, other: &Self) -> bool {
        fn plain(entry: &Entry) -> Option<&[u8]> {
            match &entry.payload {
                Payload::Pair { text_len, bytes, .. } => Some(&bytes[..usize::from(*text_len)]),
                Payload::Joined(text) | Payload::Apart { value: Value::Bytes(text), .. } => {
                    Some(text)
                }
                Payload::Apart { .. } => None,
            }
        }
        match (plain(self), plain(other)) {
            (Some(own), Some(other)) => std::ptr::eq(own, other) || own == other,
            _ => self.value().zip(other.value()).is_some_and(|(own, other)| own.is_clone_of(other)),
        }
    }

    /// The bytes held outside the entry.
    #[inline(always)]
    pub(crate) fn heap_bytes(&self) -> usize {
        match &self.payload {
            Payload::Pair { .. } => 0,
            Payload::Joined(text) => text.heap_bytes(),
            Payload::Apart { key, value } => blob::heap_bytes(key) + value.heap_bytes(),
        }
    }

    /// Starts loading both ends of the entry, which can lie in two cache lines.
    #[inline]
    pub(crate) fn warm(&self) {
        self.marks();
        std::hint::black_box(self.value().is_some());
    }

    #[inline]
    pub(super) fn marks(&self) -> Marks {
        self.marks.get()
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Deadline> {
        self.marks().deadline()
    }

    #[inline]
    pub(crate) fn set_deadline(&mut self, deadline: Option<Deadline>) {
        self.marks.update(|marks| marks.with_deadline(deadline));
    }

    #[inline]
    pub(crate) fn retention(&self) -> Retention {
        self.marks().retention()
    }

    #[inline]
    pub(crate) fn set_retention(&mut self, retention: Retention) {
        self.marks.update(|marks| marks.with_retention(retention));
    }

    /// Counts a use, for eviction.
    #[inline]
    pub(crate) fn count_use(&self) {
        self.marks.count_use();
    }

    #[inline]
    pub(super) fn spend_use(&self) {
        self.marks.spend_use();
    }

    #[inline]
    pub(super) fn promote(&mut self) {
        self.marks.update(Marks::promoted);
    }

    /// Brings the mark for members with deadlines up to date.
    #[inline]
    pub(crate) fn note_member_deadlines(&mut self) {
        let any = self.value().is_some_and(|value| value.member_deadlines().is_some());
        self.marks.update(|marks| marks.with_member_deadlines(any));
    }

    #[inline]
    pub(crate) fn has_member_deadlines(&self) -> bool {
        self.marks().has_member_deadlines()
    }

    /// Whether the key or any member has a deadline.
    #[inline]
    pub(crate) fn is_timed(&self) -> bool {
        self.marks().is_timed()
    }

    /// The earliest deadlines of the key and its members.
    #[inline(always)]
    pub(crate) fn due(&self) -> Due {
        let marks = self.marks();
        if marks.has_member_deadlines() { marks.due().min(self.members_due()) } else { marks.due() }
    }

    /// Like `due`, without the members that have expired by `now`.
    pub(crate) fn due_after(&self, now: Reading) -> Due {
        self.marks()
            .due()
            .min(self.value().map_or(Due::NEVER, |value| value.members_due_after(now)))
    }

    fn members_due(&self) -> Due {
        self.value().and_then(Value::member_deadlines).map_or(Due::NEVER, |members| members.first)
    }

    #[inline(always)]
    pub(crate) fn life(&self, now: &Moment, clock: &StoreClock) -> Life {
        if self.is_timed() && now.has_reached(self.due(), clock) {
            return self.life_once_due(now.reading(clock));
        }
        Life::Alive
    }

    pub(crate) fn is_live_at(&self, now: Reading) -> bool {
        !self.is_timed() || self.life_once_due(now) == Life::MembersDue
    }

    #[cold]
    fn life_once_due(&self, now: Reading) -> Life {
        let members = self.value().and_then(Value::member_deadlines);
        let last = members.into_iter().flat_map(|members| members.last.deadlines());
        let ends = |at| {
            if now.has_reached(at) { now.steady_of(at).min(now.steady) } else { SteadyTime::NEVER }
        };
        let end = self.deadline().map(ends).into_iter().chain(last.map(ends).max()).min();
        end.and_then(SteadyTime::unless_never).map_or(Life::MembersDue, Life::Dead)
    }

    pub(crate) fn digest(&self, digester: &mut Digester) {
        digester.bytes(self.key());
        digester.bytes(&[self.kind() as u8, self.retention() as u8]);
        digester.deadline(self.deadline());
        match &self.payload {
            Payload::Pair { text_len, bytes, .. } => {
                digester.string(&bytes[..usize::from(*text_len)])
            }
            Payload::Joined(text) => digester.string(text),
            Payload::Apart { value, .. } => value.digest(digester),
        }
    }

    pub(crate) fn check_invariants(&self) {
        let members = self.value().and_then(Value::member_deadlines);
        assert_eq!(self.marks().has_member_deadlines(), members.is_some());
        if let Some(value) = self.value() {
            assert!(!value.is_vacant(), "an empty collection keeps no key");
            value.check_invariants();
        }
    }
}

#[inline(always)]
fn pair_text(bytes: &[u8; PAIR_BYTES], len: u8) -> Blob {
    blob::from_words(bytes.first_chunk().expect("a pair is longer than a blob"), len)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_takes_48_bytes() {
        assert!(size_of::<super::Entry>() <= 48);
    }
}
