//! A key with its value, deadline and marks, in 48 bytes.
//!
//! A short key and a short string share the entry itself, so reading them follows no pointer.

use super::marks::{Marks, SharedMarks};
use super::{Kind, Text, Value};
use crate::time::{Clock, Moment};
use crate::{Blob, Result, Retention, Timestamp};
use larder_collections::blob::{self, INLINE_BYTES, SharedBytes, copy_short, eq_short};

const PAIR_BYTES: usize = 37;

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
    Dead(Timestamp),
}

impl Payload {
    #[inline]
    fn text(key: &[u8], text: &Blob) -> Self {
        if !fits_a_pair(key, text) {
            return Self::Apart { key: key.into(), value: Value::Bytes(text.clone().into()) };
        }
        let mut bytes = [0; PAIR_BYTES];
        copy_short(&mut bytes, text);
        copy_short(&mut bytes[PAIR_BYTES - key.len()..], key);
        Self::Pair { key_len: key.len() as u8, text_len: text.len() as u8, bytes }
    }
}

#[inline]
fn fits_a_pair(key: &[u8], text: &[u8]) -> bool {
    text.len() <= INLINE_BYTES && key.len() + text.len() <= PAIR_BYTES
}

impl Entry {
    pub(crate) fn new(key: &[u8], value: Value) -> Self {
        let mut entry = Self::from(Payload::Apart { key: key.into(), value });
        entry.note_member_deadlines();
        entry
    }

    #[inline]
    pub(crate) fn from_text(key: &[u8], text: &Blob) -> Self {
        Self::from(Payload::text(key, text))
    }

    #[inline]
    fn from(payload: Payload) -> Self {
        Self { payload, marks: SharedMarks::default() }
    }

    /// The same value, deadline and retention under another key.
    pub(crate) fn renamed(&self, key: &[u8]) -> Self {
        let mut entry = match &self.payload {
            Payload::Pair { text_len, bytes, .. } => {
                Self::from_text(key, &pair_text(bytes, *text_len))
            }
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
            Payload::Apart { key, .. } => key,
        }
    }

    #[inline(always)]
    pub(crate) fn has_key(&self, key: &[u8]) -> bool {
        eq_short(key, self.key())
    }

    /// The value, unless it is a string that lies in the entry itself.
    #[inline]
    pub(crate) fn value(&self) -> Option<&Value> {
        match &self.payload {
            Payload::Pair { .. } => None,
            Payload::Apart { value, .. } => Some(value),
        }
    }

    #[inline]
    pub(crate) fn value_mut(&mut self) -> Option<&mut Value> {
        match &mut self.payload {
            Payload::Pair { .. } => None,
            Payload::Apart { value, .. } => Some(value),
        }
    }

    #[inline]
    pub(crate) fn into_value(self) -> Option<Value> {
        match self.payload {
            Payload::Pair { .. } => None,
            Payload::Apart { value, .. } => Some(value),
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.value().map_or(Kind::String, Value::kind)
    }

    #[inline]
    pub(crate) fn text(&self) -> Result<Text<'_>> {
        match &self.payload {
            Payload::Pair { text_len, bytes, .. } => {
                Ok(Text::Plain(&bytes[..usize::from(*text_len)]))
            }
            Payload::Apart { value, .. } => match value {
                Value::Bytes(bytes) => Ok(Text::Plain(bytes)),
                Value::Integer(number) => Ok(Text::Integer(*number)),
                Value::Bitmap(bitmap) => Ok(Text::Bitmap(bitmap)),
                Value::Hll(sketch) => Ok(Text::Hll(sketch)),
                other => Err(Kind::String.mismatch(other.kind())),
            },
        }
    }

    /// The string, sharing its bytes if they are long.
    #[inline(always)]
    pub(crate) fn blob(&self) -> Result<Blob> {
        match &self.payload {
            Payload::Pair { text_len, bytes, .. } => Ok(pair_text(bytes, *text_len)),
            Payload::Apart { value: Value::Bytes(bytes), .. } => Ok(bytes.clone().into()),
            Payload::Apart { .. } => self.written_out().map(Blob::from),
        }
    }

    /// Its result fits in registers, which lets `blob` keep its own there too.
    fn written_out(&self) -> Result<SharedBytes> {
        self.text()?.with_bytes(|bytes| bytes.into())
    }

    /// Whether a short string can be overwritten so, with no change to its size or to any index.
    #[inline(always)]
    pub(crate) fn takes_in_place(&self, text: &[u8], deadline: Option<Timestamp>) -> bool {
        let (old, new) = (self.marks().deadline_or_never(), deadline.unwrap_or(Timestamp::NEVER));
        let Payload::Pair { key_len, .. } = self.payload else { return false };
        text.len() <= INLINE_BYTES.min(PAIR_BYTES - usize::from(key_len))
            && (old == new || old < new && deadline.is_some())
    }

    /// Makes a change that `takes_in_place` allows.
    #[inline(always)]
    pub(crate) fn put_in_place(&mut self, text: &[u8], deadline: Option<Timestamp>) {
        if let Payload::Pair { text_len, bytes, .. } = &mut self.payload {
            copy_short(bytes, text);
            *text_len = text.len() as u8;
        }
        self.set_deadline(deadline);
    }

    /// Replaces the value by `text`, and returns the old one if it lay apart.
    pub(crate) fn put_text(&mut self, text: &Blob) -> Option<Value> {
        if !fits_a_pair(self.key(), text) {
            return self.put_value(Value::Bytes(SharedBytes::from(text.clone())));
        }
        let pair = Payload::text(self.key(), text);
        self.marks.update(|marks| marks.with_member_deadlines(false));
        Self::from(std::mem::replace(&mut self.payload, pair)).into_value()
    }

    /// Replaces the value, and returns the old one if it lay apart.
    pub(crate) fn put_value(&mut self, new: Value) -> Option<Value> {
        let old = match &mut self.payload {
            Payload::Apart { value, .. } => Some(std::mem::replace(value, new)),
            Payload::Pair { .. } => {
                self.payload = Payload::Apart { key: self.key().into(), value: new };
                None
            }
        };
        self.note_member_deadlines();
        old
    }

    /// The bytes held outside the entry.
    #[inline(always)]
    pub(crate) fn heap_bytes(&self) -> usize {
        match &self.payload {
            Payload::Pair { .. } => 0,
            Payload::Apart { key, value } => blob::heap_bytes(key) + value.heap_bytes(),
        }
    }

    /// `heap_bytes`, unless its collection has emptied, or has or had members with deadlines.
    #[inline(always)]
    pub(super) fn plain_heap_bytes(&self) -> Option<usize> {
        match &self.payload {
            _ if self.marks().has_member_deadlines() => None,
            Payload::Pair { .. } => Some(0),
            Payload::Apart { key, value } => {
                Some(blob::heap_bytes(key) + value.plain_heap_bytes()?)
            }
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
    pub(crate) fn deadline(&self) -> Option<Timestamp> {
        self.marks().deadline_or_never().unless_never()
    }

    #[inline]
    pub(crate) fn set_deadline(&mut self, deadline: Option<Timestamp>) {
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

    /// Whether the key or any member has a deadline.
    #[inline]
    pub(crate) fn is_timed(&self) -> bool {
        self.marks().is_timed()
    }

    /// The earliest deadline of the key and its members, or `NEVER`.
    #[inline(always)]
    pub(crate) fn due(&self) -> Timestamp {
        let marks = self.marks();
        let deadline = marks.deadline_or_never();
        if marks.has_member_deadlines() {
            deadline.min(self.first_member_deadline())
        } else {
            deadline
        }
    }

    fn first_member_deadline(&self) -> Timestamp {
        self.value()
            .and_then(Value::member_deadlines)
            .map_or(Timestamp::NEVER, |members| members.first)
    }

    #[inline(always)]
    pub(crate) fn life(&self, now: &Moment, clock: &Clock) -> Life {
        if self.is_timed() && now.has_reached(self.due(), clock) {
            return self.life_once_due(now.get(clock));
        }
        Life::Alive
    }

    #[cold]
    fn life_once_due(&self, now: Timestamp) -> Life {
        let members = self.value().and_then(Value::member_deadlines);
        let end = self
            .marks()
            .deadline_or_never()
            .min(members.map_or(Timestamp::NEVER, |members| members.all));
        if end <= now { Life::Dead(end) } else { Life::MembersDue }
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

#[inline]
fn pair_text(bytes: &[u8; PAIR_BYTES], len: u8) -> Blob {
    blob::from_prefix(std::array::from_fn(|at| bytes[at]), len)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_takes_48_bytes() {
        assert!(size_of::<super::Entry>() <= 48);
    }
}
