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
        let key = self.0;
        let state = ahash::RandomState::with_seeds(
            key,
            key.rotate_left(17),
            key.rotate_left(31),
            key.rotate_left(47),
        );
        let mut hasher = state.build_hasher();
        hasher.write(bytes);
        hasher.finish()
    }
}
