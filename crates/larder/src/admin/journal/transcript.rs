//! Small keys written straight in their stored form. See `docs/format.md`.

use super::PIECE_BYTES;
use crate::base::Deadline;
use crate::engine::{encode_path, put_head, put_namespace};
use crate::value::{HashValue, SetValue, Stored, TEXT_FORM, ZsetValue};
use crate::{Blob, MAX_NAMESPACE_NAME_BYTES, Retention, Timestamp, ToBytes};
use larder_collections::deque::Deque;
use larder_collections::portable::Sink;
use larder_collections::sorted::Score;
use std::fmt;
use xxhash_rust::xxh3::xxh3_64;

/// A record ends with the key that takes it past this.
const RECORD_BYTES: usize = PIECE_BYTES / 2;
/// A key and its value may take this much, which keeps a record within one frame.
const MOST_VALUE_BYTES: usize = PIECE_BYTES / 4;

/// Small keys in the encoding of an [`Image`](super::Image), written without making them in memory.
/// That takes about half the time.
///
/// Each method says whether it took the key. It declines one of over 64 KiB or
/// [`MAX_ITEMS`](Self::MAX_ITEMS), one with no items, and any that may be unsound: with a member
/// twice, or a score that is NaN. Make those in a [`Staging`](crate::Staging).
///
/// # Examples
/// ```
/// let mut part = larder::journal::Transcript::new();
/// assert!(part.hash("user:1", None, [("name", "ann")]));
/// assert!(!part.set("tags", None, ["tea", "tea"]));
/// assert_eq!(part.records().count(), 1);
/// ```
#[derive(Default)]
pub struct Transcript {
    bytes: Vec<u8>,
    /// Where each record starts. Each names its namespace, so that it can be loaded alone.
    starts: Vec<usize>,
    /// Whether the next key may join the last record.
    is_open: bool,
    namespace: Option<Blob>,
    /// The hashes of the members of the key at hand.
    members: Vec<u64>,
}

impl Transcript {
    /// The most items, fields or members of a key that it takes.
    pub const MAX_ITEMS: usize = 512;

    /// An empty one, whose keys are in the store itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the keys that follow in a namespace directly inside the store, or else in the store itself.
    pub fn enter(&mut self, namespace: Option<impl ToBytes>) {
        (self.namespace, self.is_open) = (namespace.map(|name| name.to_blob()), false);
    }

    /// Adds a string.
    #[must_use]
    pub fn string(
        &mut self,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        value: impl ToBytes,
    ) -> bool {
        self.put(TEXT_FORM, key, deadline, |this| this.text(&value))
    }

    /// Adds a list.
    #[must_use]
    pub fn list(
        &mut self,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        items: impl IntoIterator<Item: ToBytes, IntoIter: ExactSizeIterator>,
    ) -> bool {
        self.put_rows(Deque::FORM, key, deadline, items, |this, item| this.text(&item))
    }

    /// Adds a set.
    #[must_use]
    pub fn set(
        &mut self,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        members: impl IntoIterator<Item: ToBytes, IntoIter: ExactSizeIterator>,
    ) -> bool {
        self.put_rows(SetValue::FORM, key, deadline, members, |this, member| this.member(&member))
    }

    /// Adds a hash.
    #[must_use]
    pub fn hash(
        &mut self,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes), IntoIter: ExactSizeIterator>,
    ) -> bool {
        self.put_rows(HashValue::FORM, key, deadline, pairs, |this, (field, value)| {
            this.member(&field).and_then(|()| this.text(&value))
        })
    }

    /// Adds a sorted set.
    #[must_use]
    pub fn zset(
        &mut self,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        members: impl IntoIterator<Item = (impl ToBytes, f64), IntoIter: ExactSizeIterator>,
    ) -> bool {
        self.put_rows(ZsetValue::FORM, key, deadline, members, |this, (member, score)| {
            this.member(&member)?;
            Score::new(score).map(|score| this.bytes.put(&score))
        })
    }

    /// What it has taken, in records of at most [`PIECE_BYTES`] that can each be loaded alone.
    pub fn records(&self) -> impl Iterator<Item = &[u8]> {
        let ends = self.starts.iter().copied().skip(1).chain([self.bytes.len()]);
        self.starts.iter().zip(ends).map(|(&start, end)| &self.bytes[start..end])
    }

    #[inline]
    fn put_rows<T>(
        &mut self,
        form: u8,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        rows: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        put_row: impl Fn(&mut Self, T) -> Option<()>,
    ) -> bool {
        let mut rows = rows.into_iter();
        let count = rows.len();
        self.members.clear();
        (1..=Self::MAX_ITEMS).contains(&count)
            && self.put(form, key, deadline, |this| {
                this.bytes.put(&count);
                let end = this.bytes.len() + MOST_VALUE_BYTES;
                (0..count).try_for_each(|_| {
                    put_row(this, rows.next()?).filter(|()| this.bytes.len() <= end)
                })?;
                if form != Deque::FORM {
                    // No member has a deadline.
                    this.bytes.number(0);
                }
                Some(())
            })
    }

    /// Takes back what it has written if it declines.
    #[inline]
    fn put(
        &mut self,
        form: u8,
        key: impl ToBytes,
        deadline: Option<Timestamp>,
        put_value: impl FnOnce(&mut Self) -> Option<()>,
    ) -> bool {
        let start = self.bytes.len();
        let written = self.put_head(form, &key, deadline).and_then(|()| put_value(self));
        if written.is_none() || self.bytes.len() - start > MOST_VALUE_BYTES {
            self.bytes.truncate(start);
            return false;
        }
        if !self.is_open {
            self.starts.push(start);
        }
        self.is_open =
            self.starts.last().is_some_and(|start| self.bytes.len() - start < RECORD_BYTES);
        true
    }

    #[inline]
    fn put_head(
        &mut self,
        form: u8,
        key: &impl ToBytes,
        deadline: Option<Timestamp>,
    ) -> Option<()> {
        if let Some(name) = self.namespace.as_ref().filter(|_| !self.is_open) {
            (name.len() <= MAX_NAMESPACE_NAME_BYTES).then_some(())?;
            put_namespace(&encode_path(std::slice::from_ref(name)), &mut self.bytes);
        }
        key.with_bytes(|key| {
            (key.len() <= MOST_VALUE_BYTES).then(|| {
                let marks = (deadline.map(Deadline::date), Retention::Normal);
                put_head(form, marks, &mut self.bytes, |out, tag| {
                    out.byte(tag);
                    out.text(key);
                });
            })
        })
    }

    #[inline]
    fn text(&mut self, text: &impl ToBytes) -> Option<()> {
        text.with_bytes(|text| (text.len() <= MOST_VALUE_BYTES).then(|| self.bytes.text(text)))
    }

    #[inline]
    fn member(&mut self, member: &impl ToBytes) -> Option<()> {
        member.with_bytes(|member| {
            let hash = xxh3_64(member);
            (!self.members.contains(&hash)).then(|| self.members.push(hash))?;
            self.text(&member)
        })
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transcript").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}
