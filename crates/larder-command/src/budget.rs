//! How large a reply may be.

use crate::Reply;
use crate::failure::{Failure, Limit, Outcome, require};
use crate::number::saturated;
use larder::{MAX_VALUE_BYTES, Scope};

/// What each element of a reply counts for, besides its bytes. It is more than RESP adds.
const ELEMENT_BYTES: usize = 32;

/// The bytes that are left for a reply, and the limit that they come from.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    left: usize,
    limit: Limit,
}

/// What `reply` counts for. Bytes that it shares count each time, since sending copies them.
#[inline]
pub(crate) fn reply_bytes(reply: &Reply) -> usize {
    ELEMENT_BYTES
        + match reply {
            Reply::Status(bytes)
            | Reply::Error(bytes)
            | Reply::Bulk(bytes)
            | Reply::Text(bytes) => bytes.len(),
            Reply::Array(items)
            | Reply::Set(items)
            | Reply::Push(items)
            | Reply::Several(items) => items.iter().map(reply_bytes).fold(0, usize::saturating_add),
            Reply::Map(pairs) => {
                let parts = pairs.iter().flat_map(|(name, value)| [name, value]);
                parts.map(reply_bytes).fold(0, usize::saturating_add)
            }
            _ => 0,
        }
        .min(usize::MAX - ELEMENT_BYTES)
}

impl Budget {
    #[inline]
    pub(crate) fn new(left: usize, limit: Limit) -> Self {
        Self { left, limit }
    }

    /// Whichever of the two has less left.
    #[inline]
    pub(crate) fn min(self, other: Self) -> Self {
        if other.left < self.left { other } else { self }
    }

    pub(crate) fn at_least(self, bytes: usize) -> Self {
        Self { left: self.left.max(bytes), ..self }
    }

    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize) -> Outcome<()> {
        require(bytes <= self.left, Failure::Exceeded(self.limit))?;
        self.left -= bytes;
        Ok(())
    }

    /// Spends what elements of these `lengths` take.
    pub(crate) fn spend_elements(
        &mut self,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Outcome<()> {
        lengths.into_iter().try_for_each(|len| self.spend(ELEMENT_BYTES + len))
    }

    /// Spends what `reply` takes, and hands it back.
    #[inline]
    pub(crate) fn spend_on(&mut self, reply: Reply) -> Outcome {
        self.spend(reply_bytes(&reply)).map(|()| reply)
    }

    /// `reply`, if it fits.
    #[inline]
    pub(crate) fn check(mut self, reply: Reply) -> Outcome {
        self.spend_on(reply)
    }

    /// Fails if `count` elements cannot fit, however short they are.
    pub(crate) fn check_count(mut self, count: usize) -> Outcome<()> {
        self.spend(count.saturating_mul(ELEMENT_BYTES))
    }

    /// `count`, or else just enough elements to fail the check that every read's reply gets.
    pub(crate) fn clip(self, count: usize) -> usize {
        count.min(self.left / ELEMENT_BYTES + 1)
    }

    /// Refuses, before a sparse one is written out, the strings at `keys` if they do not fit.
    #[inline]
    pub(crate) fn check_strings(self, db: &impl Scope, keys: &[&[u8]]) -> Outcome<()> {
        self.check_string_parts(db, keys, |len| len)
    }

    /// [`check_strings`](Self::check_strings) for the `part` of each, which is given its length.
    #[inline]
    pub(crate) fn check_string_parts(
        mut self,
        db: &impl Scope,
        keys: &[&[u8]],
        part: impl Fn(usize) -> usize,
    ) -> Outcome<()> {
        // The store writes out no more than this in one call, so `GET` usually looks only once.
        if self.left >= MAX_VALUE_BYTES {
            return Ok(());
        }
        keys.iter().try_for_each(|key| {
            self.spend(part(saturated(db.key(key).stored_size()?.string_bytes)))
        })
    }

    /// Refuses, before they are copied, elements of `key` that do not fit.
    ///
    /// `measure` spends what they take. It runs only for a key that is large enough to matter.
    pub(crate) fn check_ahead(
        mut self,
        db: &impl Scope,
        key: &[u8],
        measure: impl FnOnce(&mut Self) -> larder::Result<Option<Outcome<()>>>,
    ) -> Outcome<()> {
        if db.key(key).stored_size()?.memory_bytes <= self.left / ELEMENT_BYTES {
            return Ok(());
        }
        measure(&mut self)?.unwrap_or(Ok(()))
    }
}
