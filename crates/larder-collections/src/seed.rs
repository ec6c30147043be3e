//! Seeded hashing of byte strings.

use std::hash::{BuildHasher, Hasher};

/// Chooses a hash function. One word, so that even a tiny collection can carry its own.
///
/// The same seed gives the same hashes on the same build; nothing stored may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(u64);

impl Seed {
    /// The seed that `number` names.
    pub fn new(number: u64) -> Self {
        Self(fastrand::Rng::with_seed(number).u64(..))
    }

    /// A seed from the operating system's randomness.
    pub fn random() -> Self {
        Self(ahash::RandomState::new().hash_one(0_u8))
    }

    /// Hashes `bytes`.
    #[inline]
    pub fn hash(self, bytes: &[u8]) -> u64 {
        self.hasher().hash(bytes)
    }

    /// The same function, ready for use.
    #[inline]
    pub fn hasher(self) -> SeededHasher {
        let [a, b, c, d] = [0, 17, 31, 47].map(|bits| self.0.rotate_left(bits));
        SeededHasher(ahash::RandomState::with_seeds(a, b, c, d))
    }
}

/// A [`Seed`]'s hash function with its keys worked out, for an owner that has room for four words.
#[derive(Clone, Debug)]
pub struct SeededHasher(ahash::RandomState);

impl SeededHasher {
    /// As [`Seed::hash`].
    #[inline(always)]
    pub fn hash(&self, bytes: &[u8]) -> u64 {
        let mut hasher = self.0.build_hasher();
        hasher.write(bytes);
        hasher.finish()
    }
}

/// Seven bytes of a [`Seed`], which share a word with a tag.
#[derive(Clone, Copy)]
pub(crate) struct ShortSeed([u8; 7]);

impl From<Seed> for ShortSeed {
    #[inline]
    fn from(seed: Seed) -> Self {
        let [_, rest @ ..] = seed.0.to_le_bytes();
        Self(rest)
    }
}

impl From<ShortSeed> for Seed {
    #[inline]
    fn from(short: ShortSeed) -> Self {
        let mut bytes = [1; 8];
        bytes[1..].copy_from_slice(&short.0);
        Self(u64::from_le_bytes(bytes))
    }
}
