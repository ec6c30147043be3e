//! A string in any of its representations.

use crate::limits::check_len;
use crate::{Blob, Result, ToBytes};
use larder_collections::bitmap::Bitmap;
use larder_collections::hll::Hll;

#[derive(Clone, Copy)]
pub(crate) enum Text<'a> {
    Plain(&'a [u8]),
    Integer(i64),
    Bitmap(&'a Bitmap),
    Hll(&'a Hll),
}

impl Text<'_> {
    /// Lends the bytes, which for a bitmap or a sketch must first be written out.
    pub(crate) fn with_bytes<R>(self, lend: impl FnOnce(&[u8]) -> R) -> Result<R> {
        Ok(match self {
            Self::Plain(bytes) => lend(bytes),
            Self::Integer(number) => number.with_bytes(lend),
            Self::Bitmap(bitmap) => {
                check_len("string", bitmap.len_bytes())?;
                lend(&bitmap.to_bytes(0..bitmap.len_bytes()))
            }
            Self::Hll(sketch) => lend(&sketch.to_bytes()),
        })
    }

    pub(crate) fn to_blob(self) -> Result<Blob> {
        self.with_bytes(|bytes| bytes.into())
    }
}
