//! A map from fields to values: [`Rows`] of two strings, whose module lists the invariants.

use crate::blob::Blob;
use crate::rows::{Piece, Rows};

/// A map from byte strings to byte strings.
pub type Dict = Rows<2>;

impl Dict {
    /// The value of `field`.
    #[inline]
    pub fn get(&self, field: &[u8]) -> Option<&[u8]> {
        self.row(field).map(|[_, value]| value.bytes())
    }

    /// The value of `field`, shared and not copied if it is long.
    #[inline(always)]
    pub fn get_blob(&self, field: &[u8]) -> Option<Blob> {
        self.with_row(field, |[_, value]| value.into())
    }

    /// Sets `field` to `value` and returns its old value.
    #[inline]
    pub fn insert(&mut self, field: &[u8], value: &[u8]) -> Option<Blob> {
        self.insert_piece(field, value.into())
    }

    /// Like [`insert`](Self::insert), but shares a long `value` that lies in a [`Blob`].
    #[inline]
    pub fn insert_piece(&mut self, field: &[u8], value: Piece<'_>) -> Option<Blob> {
        self.put([field.into(), value])
    }

    /// Removes `field` and returns its value.
    #[inline]
    pub fn remove(&mut self, field: &[u8]) -> Option<Blob> {
        self.take(field)
    }

    /// Every field with its value, in the order of [`rows`](Self::rows).
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.rows().map(|[field, value]| (field.bytes(), value.bytes()))
    }
}
