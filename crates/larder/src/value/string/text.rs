//! A string in any of its representations.

use crate::base::check_len;
use crate::{Blob, Result, ToBytes};
use larder_collections::bitmap::Bitmap;
use larder_collections::hll::Hll;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(crate) enum Text<'a> {
    Plain(&'a [u8]),
    Integer(i64),
    Bitmap(&'a Bitmap),
    Hll(&'a Hll),
}

/// What a missing key counts as.
impl Default for Text<'_> {
    fn default() -> Self {
        Self::Plain(&[])
    }
}

impl Text<'_> {
    #[inline]
    pub(crate) fn len(self) -> u64 {
        self.either(Bitmap::len_bytes, |bytes| bytes.len() as u64)
    }

    /// The bytes in `range`, cut at the end. The caller bounds its size.
    pub(crate) fn part(self, range: Range<u64>) -> Blob {
        self.either(
            |bitmap| bitmap.to_bytes(range.clone()).into(),
            |bytes| clamped(bytes, range.clone()).into(),
        )
    }

    /// The `N` bytes from `start` on, which are zeros beyond the end.
    #[inline]
    pub(crate) fn to_array<const N: usize>(self, start: u64) -> [u8; N] {
        self.either(
            |bitmap| bitmap.to_array(start),
            |bytes| {
                let (mut array, part) = ([0; N], clamped(bytes, start..start + N as u64));
                array[..part.len()].copy_from_slice(part);
                array
            },
        )
    }

    /// Lends a bitmap as it is, and any other form as its bytes.
    #[inline]
    pub(crate) fn either<R>(
        self,
        bitmap: impl FnOnce(&Bitmap) -> R,
        bytes: impl FnOnce(&[u8]) -> R,
    ) -> R {
        match self {
            Self::Plain(plain) => bytes(plain),
            Self::Integer(number) => number.with_bytes(bytes),
            Self::Bitmap(bits) => bitmap(bits),
            Self::Hll(sketch) => bytes(&sketch.to_bytes()),
        }
    }

    /// Lends the bytes, which for a bitmap or a sketch must first be written out.
    pub(crate) fn with_bytes<R>(self, lend: impl FnOnce(&[u8]) -> R) -> Result<R> {
        match self {
            Self::Bitmap(bitmap) => {
                check_len("string", bitmap.len_bytes())?;
                Ok(lend(&bitmap.to_bytes(0..bitmap.len_bytes())))
            }
            _ => Ok(self.either(|_| unreachable!("it is no bitmap"), lend)),
        }
    }
}

#[inline]
fn clamped(bytes: &[u8], range: Range<u64>) -> &[u8] {
    let end = range.end.min(bytes.len() as u64);
    &bytes[range.start.min(end) as usize..end as usize]
}
