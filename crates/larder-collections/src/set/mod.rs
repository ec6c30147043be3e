//! A set: [`Rows`] of one string, whose module lists the invariants.

mod algebra;

use crate::rows::{Piece, Rows};
pub use algebra::{Operation, combine, intersection};

/// A set of byte strings.
pub type Set = Rows<1>;

impl Set {
    /// Adds `member` and returns whether it is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8]) -> bool {
        self.insert_piece(member.into())
    }

    /// Like [`insert`](Self::insert), but shares a long `member` that lies in a blob.
    #[inline]
    pub fn insert_piece(&mut self, member: Piece<'_>) -> bool {
        self.put([member]).is_none()
    }

    /// Removes `member` and returns whether it was there.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        self.take(member).is_some()
    }

    /// Every member, in the order of [`rows`](Self::rows).
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.rows().map(|[member]| member.bytes())
    }
}
