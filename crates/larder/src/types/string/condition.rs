//! What a conditional write expects to find.

use crate::slot::View;
use crate::{Blob, Result, ToBytes};
use xxhash_rust::xxh3::xxh3_64;

/// What a key must be like for a conditional write or delete to happen.
///
/// A missing key equals no string and has no checksum.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Condition {
    pub(crate) test: Test,
    /// The outcome of the test that lets the write happen.
    pub(crate) outcome: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Test {
    Nothing,
    Exists,
    Equals(Blob),
    HasChecksum(u64),
}

impl Condition {
    /// Any key meets it.
    pub const ALWAYS: Self = Self { test: Test::Nothing, outcome: true };

    /// The key does not exist.
    #[doc(alias = "NX")]
    pub const ABSENT: Self = Self { test: Test::Exists, outcome: false };

    /// The key exists, with any type.
    #[doc(alias = "XX")]
    pub const PRESENT: Self = Self { test: Test::Exists, outcome: true };

    /// The string is `value`.
    #[doc(alias = "IFEQ")]
    pub fn equal(value: impl ToBytes) -> Self {
        Self { test: Test::Equals(value.to_blob()), outcome: true }
    }

    /// The string is missing, or is not `value`.
    #[doc(alias = "IFNE")]
    pub fn not_equal(value: impl ToBytes) -> Self {
        Self { outcome: false, ..Self::equal(value) }
    }

    /// The string has this [`checksum`](crate::Str::checksum).
    #[doc(alias = "IFDEQ")]
    pub const fn checksum_equal(checksum: u64) -> Self {
        Self { test: Test::HasChecksum(checksum), outcome: true }
    }

    /// The string is missing, or has another [`checksum`](crate::Str::checksum).
    #[doc(alias = "IFDNE")]
    pub const fn checksum_not_equal(checksum: u64) -> Self {
        Self { test: Test::HasChecksum(checksum), outcome: false }
    }

    pub(super) fn holds(&self, view: View<'_>) -> Result<bool> {
        let outcome = match &self.test {
            Test::Nothing => true,
            Test::Exists => view.entry().is_some(),
            Test::Equals(value) => match view.text()? {
                Some(text) if text.len() == value.len() as u64 => {
                    text.with_bytes(|bytes| value == bytes)?
                }
                _ => false,
            },
            Test::HasChecksum(expected) => checksum(view)? == Some(*expected),
        };
        Ok(outcome == self.outcome)
    }
}

pub(super) fn checksum(view: View<'_>) -> Result<Option<u64>> {
    view.text()?.map(|text| text.with_bytes(xxh3_64)).transpose()
}
