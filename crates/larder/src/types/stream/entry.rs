//! Entries, copied out of a stream or lent by it.

use super::StreamId;
use crate::{Blob, ToBytes};
use larder_collections::stream::{Entry, FieldsBuilder, OwnedFields, Span, Stream as Log};
use std::fmt;
use std::ops::RangeBounds;

/// An entry of a [`Stream`](super::Stream): an id, and fields in the order in which they were given.
#[derive(Clone, PartialEq, Eq)]
pub struct StreamEntry {
    /// The entry's id.
    pub id: StreamId,
    fields: OwnedFields,
}

impl StreamEntry {
    /// An entry with these names and values.
    pub fn new(
        id: StreamId,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Self {
        let mut packed = FieldsBuilder::default();
        fields.into_iter().for_each(|(name, value)| packed.push(&name.to_blob(), &value.to_blob()));
        Self::copied((id, packed.fields()))
    }

    #[inline]
    pub(crate) fn copied((id, fields): Entry<'_>) -> Self {
        Self { id, fields: fields.into() }
    }

    /// The value of the first field named `field`. Takes O(n) time for n fields.
    pub fn get(&self, field: impl ToBytes) -> Option<Blob> {
        field.with_bytes(|field| Some(self.fields().find(|(name, _)| *name == field)?.1.into()))
    }

    /// The names and values of the fields. A name may repeat.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.fields.fields()
    }
}

impl fmt::Debug for StreamEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.id, self.fields.fields())
    }
}

/// Copies out the first `limit` of `entries`, which are at most `len`.
#[inline]
pub(super) fn copy_out<'a>(
    entries: impl Iterator<Item = Entry<'a>>,
    limit: usize,
    len: usize,
) -> Vec<StreamEntry> {
    /// A large limit mostly means "all there is", which may be little.
    const MOST_RESERVED: usize = 128;
    let mut entries = entries.take(limit);
    let Some(first) = entries.next() else { return Vec::new() };
    let mut copies = Vec::with_capacity(limit.min(len).min(MOST_RESERVED));
    copies.push(StreamEntry::copied(first));
    entries.for_each(|entry| copies.push(StreamEntry::copied(entry)));
    copies
}

/// A stream's entries, as [`Stream::read`](super::Stream::read) lends them.
#[derive(Clone, Copy, Debug)]
pub struct StreamView<'a>(pub(super) &'a Log);

impl<'a> StreamView<'a> {
    /// How many entries there are.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The ids in `range`, oldest first, each with its fields' names and values.
    pub fn range(
        self,
        range: impl RangeBounds<StreamId>,
    ) -> impl Iterator<Item = (StreamId, impl Iterator<Item = (&'a [u8], &'a [u8])>)> {
        self.0.range(Span::new(range))
    }

    /// Like [`range`](Self::range), newest first.
    pub fn rev_range(
        self,
        range: impl RangeBounds<StreamId>,
    ) -> impl Iterator<Item = (StreamId, impl Iterator<Item = (&'a [u8], &'a [u8])>)> {
        self.0.range_rev(Span::new(range))
    }
}
