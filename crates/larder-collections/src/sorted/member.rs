//! A member with its score, as both encodings hold it.

use crate::blob::{Blob, SharedBytes, from_prefix, padded_bytes};

const INLINE_BYTES: usize = 18;

/// Takes 32 bytes when the score takes 8.
#[derive(Clone)]
pub(super) struct Member<S> {
    pub(super) score: S,
    name: Name,
}

/// Unlike a `Blob`, it leaves room for the locator among its 24 bytes.
#[derive(Clone)]
enum Name {
    Inline { locator: u32, len: u8, bytes: [u8; INLINE_BYTES] },
    Shared { locator: u32, bytes: SharedBytes },
}

impl<S> Member<S> {
    #[inline]
    pub(super) fn new(name: &[u8], score: S, locator: u32) -> Self {
        let name = match name.len() {
            len @ ..=INLINE_BYTES => {
                Name::Inline { locator, len: len as u8, bytes: padded_bytes(name) }
            }
            _ => Name::Shared { locator, bytes: SharedBytes::from(name) },
        };
        Self { score, name }
    }

    #[inline]
    pub(super) fn name(&self) -> &[u8] {
        match &self.name {
            Name::Inline { len, bytes, .. } => &bytes[..usize::from(*len)],
            Name::Shared { bytes, .. } => bytes,
        }
    }

    #[inline(always)]
    pub(super) fn to_blob(&self) -> Blob {
        match &self.name {
            Name::Inline { len, bytes, .. } => {
                from_prefix(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)), *len)
            }
            Name::Shared { bytes, .. } => bytes.clone().into(),
        }
    }

    /// What speeds up finding it: its block in a skip list, part of its hash in a packed set.
    #[inline]
    pub(super) fn locator(&self) -> u32 {
        let (Name::Inline { locator, .. } | Name::Shared { locator, .. }) = self.name;
        locator
    }

    #[inline]
    pub(super) fn set_locator(&mut self, new: u32) {
        let (Name::Inline { locator, .. } | Name::Shared { locator, .. }) = &mut self.name;
        *locator = new;
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        match &self.name {
            Name::Inline { .. } => 0,
            Name::Shared { bytes, .. } => bytes.heap_bytes(),
        }
    }
}

impl<S: Copy> Member<S> {
    /// What members are ordered by.
    #[inline]
    pub(super) fn key(&self) -> (S, &[u8]) {
        (self.score, self.name())
    }
}
