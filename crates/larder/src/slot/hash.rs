//! A hash in a slot. Its primitives are those of [`Members`].

use super::{Keyed, Members};
use crate::digest::Digester;
use crate::{Blob, Kind};
use larder_collections::dict::Dict;

pub(crate) type HashValue = Members<Dict>;

impl Keyed for Dict {
    const KIND: Kind = Kind::Hash;

    type Item = Blob;

    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn contains(&self, field: &[u8]) -> bool {
        self.get(field).is_some()
    }

    #[inline]
    fn put(&mut self, field: &[u8], value: Blob) -> Option<Blob> {
        self.insert_piece(field, (&value).into())
    }

    #[inline]
    fn take(&mut self, field: &[u8]) -> Option<Blob> {
        self.remove(field)
    }

    fn show(value: &Blob) -> Option<Blob> {
        Some(value.clone())
    }

    fn digest(&self, digester: &mut Digester) {
        digester.unordered(self.iter(), |digester, (field, value)| {
            digester.bytes(field);
            digester.bytes(value);
        });
    }
}
