//! What two strings have in common.

use super::Str;
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::{Blob, Error, ErrorKind, Result, Scope, ToBytes};
use larder_collections::lcs;
use std::ops::Range;

/// A longest common subsequence, from [`Str::common_subsequence`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommonSubsequence {
    /// Its bytes.
    pub bytes: Blob,
    /// Where they lie, from the start of the strings to their end.
    pub runs: Vec<CommonRun>,
}

/// A part of a [`CommonSubsequence`] that is unbroken in both strings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommonRun {
    /// Its place in the handle's string.
    pub first: Range<usize>,
    /// Its place in the other string.
    pub second: Range<usize>,
}

impl<S: Scope> Str<'_, S> {
    /// A longest subsequence that this string shares with that of the key `other`: the same one
    /// as Redis finds. A missing string is empty.
    ///
    /// For strings of m and n bytes it takes m × n / 64 steps and m × n bits, and on a store it
    /// holds no lock meanwhile.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if either key holds another type, and [`ErrorKind::TooLarge`] if
    /// it would take over 128 MiB, which is enough for two strings of 32,000 bytes.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.set_many([("a", "larder"), ("b", "harder still")])?;
    /// assert_eq!(store.string("a").common_subsequence("b")?.bytes, "arder");
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "LCS")]
    pub fn common_subsequence(&self, other: impl ToBytes) -> Result<CommonSubsequence> {
        let (first, second) = read_both(self.key.scope(), &self.key.and([other]))?;
        Ok(CommonSubsequence::of(&first, &second))
    }
}

fn read_both(scope: &impl Access, keys: &[KeyName]) -> Result<(Blob, Blob)> {
    scope.read_many(keys, |views| {
        let text = |at: usize| views[at].text().map_err(|error| error.on_key(keys[at].bytes()));
        let (first, second) =
            (text(0)?.unwrap_or_default().len(), text(1)?.unwrap_or_default().len());
        if !lcs::fits(first, second) {
            let limit = lcs::MAX_TABLE_BYTES >> 20;
            let cause = format!("comparing {first} bytes with {second} takes over {limit} MiB");
            return Err(Error::new(ErrorKind::TooLarge, cause).on_key(keys[0].bytes()));
        }
        Ok((views[0].blob()?.unwrap_or_default(), views[1].blob()?.unwrap_or_default()))
    })
}

impl CommonSubsequence {
    fn of(first: &[u8], second: &[u8]) -> Self {
        let runs = lcs::runs(first, second).into_iter().map(|lcs::Run { first, second, len }| {
            CommonRun { first: first..first + len, second: second..second + len }
        });
        let runs: Vec<_> = runs.collect();
        let bytes: Vec<u8> =
            runs.iter().flat_map(|run| &first[run.first.clone()]).copied().collect();
        Self { bytes: bytes.into(), runs }
    }
}
