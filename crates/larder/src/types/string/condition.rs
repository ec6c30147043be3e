//! What a conditional write expects to find.

use crate::base::check_len;
use crate::engine::View;
use crate::value::Text;
use crate::{Blob, Result, ToBytes};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// What a key must be like for a conditional write or delete to happen.
///
/// A missing key equals no string and has no checksum.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Condition {
    /// See [`ALWAYS`](Self::ALWAYS).
    Always,
    /// See [`ABSENT`](Self::ABSENT).
    Absent,
    /// See [`PRESENT`](Self::PRESENT).
    Present,
    /// See [`equal`](Self::equal).
    Equal(Blob),
    /// See [`not_equal`](Self::not_equal).
    NotEqual(Blob),
    /// See [`checksum_equal`](Self::checksum_equal).
    ChecksumEqual(u64),
    /// See [`checksum_not_equal`](Self::checksum_not_equal).
    ChecksumNotEqual(u64),
}

impl Condition {
    /// Any key meets it.
    pub const ALWAYS: Self = Self::Always;

    /// The key does not exist.
    #[doc(alias = "NX")]
    pub const ABSENT: Self = Self::Absent;

    /// The key exists, with any type.
    #[doc(alias = "XX")]
    pub const PRESENT: Self = Self::Present;

    /// The string is `value`.
    #[doc(alias = "IFEQ")]
    pub fn equal(value: impl ToBytes) -> Self {
        Self::Equal(value.to_blob())
    }

    /// The string is missing, or is not `value`.
    #[doc(alias = "IFNE")]
    pub fn not_equal(value: impl ToBytes) -> Self {
        Self::NotEqual(value.to_blob())
    }

    /// The string has this [`checksum`](crate::Str::checksum).
    #[doc(alias = "IFDEQ")]
    pub const fn checksum_equal(checksum: u64) -> Self {
        Self::ChecksumEqual(checksum)
    }

    /// The string is missing, or has another [`checksum`](crate::Str::checksum).
    #[doc(alias = "IFDNE")]
    pub const fn checksum_not_equal(checksum: u64) -> Self {
        Self::ChecksumNotEqual(checksum)
    }

    pub(super) fn holds(&self, view: View<'_>) -> Result<bool> {
        let equals = |value: &Blob| match view.text()? {
            Some(text) if text.len() == value.len() as u64 => text.with_bytes(|old| value == old),
            _ => Ok(false),
        };
        Ok(match self {
            Self::Always => true,
            Self::Absent => view.entry().is_none(),
            Self::Present => view.entry().is_some(),
            Self::Equal(value) => equals(value)?,
            Self::NotEqual(value) => !equals(value)?,
            Self::ChecksumEqual(expected) => checksum(view)? == Some(*expected),
            Self::ChecksumNotEqual(expected) => checksum(view)? != Some(*expected),
        })
    }
}

pub(super) fn checksum(view: View<'_>) -> Result<Option<u64>> {
    const PIECE_BYTES: u64 = 4 << 10;
    let Some(text) = view.text()? else { return Ok(None) };
    let Text::Bitmap(bitmap) = text else { return text.with_bytes(xxh3_64).map(Some) };
    check_len("string", text.len())?;
    let mut hasher = Xxh3Default::new();
    for start in (0..text.len()).step_by(PIECE_BYTES as usize) {
        let piece = bitmap.to_array::<{ PIECE_BYTES as usize }>(start);
        hasher.update(&piece[..PIECE_BYTES.min(text.len() - start) as usize]);
    }
    Ok(Some(hasher.digest()))
}
