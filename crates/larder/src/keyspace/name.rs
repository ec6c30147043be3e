//! A key's bytes and its hash.
//!
//! A key is hashed once. The high half of the hash picks its stripe; the low half, its tag,
//! finds it there.

use crate::base::too_large;
use crate::{Blob, MAX_KEY_BYTES, Result};
use larder_collections::blob::{pad_to, padded};
use larder_collections::table::stagger;
use larder_collections::{Seed, SeededHasher};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyHash(pub(crate) u64);

impl KeyHash {
    #[inline]
    pub(crate) fn of(key: &[u8], seed: Seed) -> Self {
        Self(seed.hash(key))
    }

    /// Staggered, so that the stripes' tables do not all double at the same time.
    #[inline]
    pub(crate) fn stripe(self, stripes: usize) -> usize {
        ((u64::from(stagger((self.0 >> 32) as u32)) * stripes as u64) >> 32) as usize
    }

    #[inline]
    pub(crate) fn tag(self) -> Tag {
        Tag(self.0 as u32)
    }
}

/// Stands for a key in a stripe's indexes, in four bytes. Two keys can share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Tag(u32);

impl Tag {
    /// Fills the empty places among ghosts.
    pub(super) const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn table_hash(self) -> u64 {
        u64::from(self.0).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}

/// A borrowed key of an allowed length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name<'a> {
    pub(crate) hash: KeyHash,
    pub(crate) bytes: &'a [u8],
}

const SHORT_KEY_BYTES: usize = 64;

/// An owned key, as a handle holds it. One that is too long fails when it is used.
#[derive(Clone, Debug)]
pub(crate) struct KeyName {
    hash: KeyHash,
    len: usize,
    short: [[u8; 8]; SHORT_KEY_BYTES / 8],
    /// The bytes of a key that is not short; of one that is too long, only the start.
    long: Option<Box<[u8]>>,
}

impl KeyName {
    /// Each range of lengths gets code of its own, in which the words never leave the registers.
    #[inline]
    pub(crate) fn new(key: &[u8], hasher: &SeededHasher) -> Self {
        match key.len() {
            9..=16 => Self::short::<2>(key, hasher),
            _ => Self::of_other_length(key, hasher),
        }
    }

    #[inline(always)]
    fn short<const WORDS: usize>(key: &[u8], hasher: &SeededHasher) -> Self {
        let short = pad_to(padded::<WORDS>(key));
        Self { hash: KeyHash(hasher.hash(key)), len: key.len(), short, long: None }
    }

    #[inline(never)]
    fn of_other_length(key: &[u8], hasher: &SeededHasher) -> Self {
        match key.len() {
            ..=8 => Self::short::<1>(key, hasher),
            17..=24 => Self::short::<3>(key, hasher),
            25..=32 => Self::short::<4>(key, hasher),
            33..=40 => Self::short::<5>(key, hasher),
            41..=48 => Self::short::<6>(key, hasher),
            49..=SHORT_KEY_BYTES => Self::short::<8>(key, hasher),
            len => {
                let kept = if len > MAX_KEY_BYTES { &key[..1_024] } else { key };
                let (short, long) = (Default::default(), Some(kept.into()));
                Self { hash: KeyHash(hasher.hash(kept)), len, short, long }
            }
        }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        self.short.as_flattened().get(..self.len).or(self.long.as_deref()).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn hash(&self) -> KeyHash {
        self.hash
    }

    pub(crate) fn to_blob(&self) -> Blob {
        self.bytes().into()
    }

    #[inline(always)]
    pub(crate) fn checked(&self) -> Result<Name<'_>> {
        let bytes = match self.short.as_flattened().get(..self.len) {
            Some(short) => short,
            None => self.checked_long()?,
        };
        Ok(Name { hash: self.hash, bytes })
    }

    #[cold]
    fn checked_long(&self) -> Result<&[u8]> {
        if self.len > MAX_KEY_BYTES {
            return Err(too_large("key", self.len as u64, MAX_KEY_BYTES).on_key(self.bytes()));
        }
        Ok(self.bytes())
    }
}
