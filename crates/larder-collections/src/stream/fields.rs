//! The fields of an entry, packed as a run of names and a run of values.
//!
//! Each item of a run follows its length. Names are kept apart from values because neighbouring
//! entries mostly repeat them, and a chunk then stores them once.

use std::fmt;

use smallvec::SmallVec;

use super::StreamId;
use crate::blob::Blob;

/// The fields of one entry, in order. A name may repeat.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fields<'a> {
    pub(super) names: &'a [u8],
    pub(super) values: &'a [u8],
}

impl Fields<'_> {
    /// Whether there are no fields. Every entry of a stream has at least one.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub(super) fn packed_len(&self) -> usize {
        self.names.len() + self.values.len()
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a [u8], &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((take_item(&mut self.names)?, take_item(&mut self.values)?))
    }
}

impl fmt::Debug for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.map(|(name, value)| (Blob::from(name), Blob::from(value)));
        f.debug_map().entries(pairs).finish()
    }
}

/// Gathers the fields of a new entry, on the stack if they are few and short.
#[derive(Clone, Debug, Default)]
pub struct FieldsBuilder {
    names: SmallVec<[u8; 64]>,
    values: SmallVec<[u8; 192]>,
}

impl FieldsBuilder {
    /// Adds a field after the others.
    #[inline]
    pub fn push(&mut self, name: &[u8], value: &[u8]) {
        put_length(name.len(), |byte| self.names.push(byte));
        self.names.extend_from_slice(name);
        put_length(value.len(), |byte| self.values.push(byte));
        self.values.extend_from_slice(value);
    }

    /// The fields so far.
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields { names: &self.names, values: &self.values }
    }
}

/// The fields of one entry, copied out of the stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedFields {
    names: Blob,
    values: Blob,
}

impl OwnedFields {
    /// Lends the fields.
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields { names: &self.names, values: &self.values }
    }
}

impl From<Fields<'_>> for OwnedFields {
    #[inline]
    fn from(fields: Fields<'_>) -> Self {
        Self { names: fields.names.into(), values: fields.values.into() }
    }
}

/// An entry as a stream lends it.
pub type Entry<'a> = (StreamId, Fields<'a>);

/// Writes `length` seven bits a byte, lowest first; the top bit says that more follow.
#[inline]
pub(super) fn put_length(mut length: usize, mut put: impl FnMut(u8)) {
    while length >= 0x80 {
        put(length as u8 | 0x80);
        length >>= 7;
    }
    put(length as u8);
}

/// Splits one item, and the length before it, off the front of `run`.
#[inline]
pub(super) fn take_item<'a>(run: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (mut length, mut shift) = (0, 0);
    loop {
        let byte = *run.split_off_first()?;
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return run.split_off(..length);
        }
        shift += 7;
    }
}
