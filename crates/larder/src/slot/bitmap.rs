//! A bitmap in a slot.

use super::Collection;
use crate::Kind;
use crate::digest::Digester;
use larder_collections::Seed;
use larder_collections::bitmap::Bitmap;

impl Collection for Bitmap {
    const KIND: Kind = Kind::String;

    type Change = std::convert::Infallible;

    fn apply(&mut self, change: Self::Change, _: Seed) {
        match change {}
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    fn digest(&self, digester: &mut Digester) {
        digester.sparse_string(self.len_bytes(), self.nonzero_bytes());
    }
}
