//! Borrowed bytes that remember whether they can be shared.

use crate::blob::Blob;
use std::ops::Deref;

/// Borrowed bytes. If they lie in a [`Blob`], making a `Blob` of them shares it and copies nothing.
#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    /// Bytes that must be copied to be kept.
    Plain(&'a [u8]),
    /// Bytes that can be shared.
    Shared(&'a Blob),
}

impl<'a> Piece<'a> {
    /// The bytes, for as long as they are borrowed.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Shared(blob) => blob,
        }
    }
}

impl<'a> From<&'a [u8]> for Piece<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::Plain(bytes)
    }
}

impl<'a> From<&'a Blob> for Piece<'a> {
    #[inline]
    fn from(blob: &'a Blob) -> Self {
        Self::Shared(blob)
    }
}

impl From<Piece<'_>> for Blob {
    #[inline]
    fn from(piece: Piece<'_>) -> Self {
        match piece {
            Piece::Plain(bytes) => bytes.into(),
            Piece::Shared(blob) => blob.clone(),
        }
    }
}

impl Deref for Piece<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}
