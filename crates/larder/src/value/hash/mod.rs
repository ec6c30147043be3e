//! A hash as a value. Its primitives are those of [`Members`].

use super::{Digester, Folded, Keyed, Members};
use crate::{Blob, Kind};
use larder_collections::dict::Dict;

pub(crate) type HashValue = Members<Dict>;

impl Keyed for Dict {
    const KIND: Kind = Kind::Hash;

    type Item = Blob;
    type Settings = ();
    type Parts = Folded<Self>;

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

    #[inline]
    fn item_bytes(value: &Blob) -> usize {
        larder_collections::blob::heap_bytes(value)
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
