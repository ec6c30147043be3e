//! Stored bytes, arriving in pieces that may be cut anywhere.

use super::{Malformed, Portable};
use crate::Seed;
use crate::blob::Blob;
use std::fmt;

const ENDS_EARLY: Malformed = Malformed("the data ends in the middle of a value");

/// Where stored bytes come from.
pub struct Source<'a> {
    piece: Vec<u8>,
    read: usize,
    refill: &'a mut dyn FnMut(&mut Vec<u8>) -> bool,
    seed: Seed,
}

impl<'a> Source<'a> {
    /// `refill` puts the next piece in an empty buffer, or says that there is none. `seed` is for
    /// the structures that are decoded.
    pub fn new(refill: &'a mut dyn FnMut(&mut Vec<u8>) -> bool, seed: Seed) -> Self {
        Self { piece: Vec::new(), read: 0, refill, seed }
    }

    /// The seed for new structures.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// Whether every byte has been read.
    #[inline]
    pub fn is_exhausted(&mut self) -> bool {
        self.read == self.piece.len() && !self.next_piece()
    }

    #[cold]
    fn next_piece(&mut self) -> bool {
        self.read = 0;
        self.piece.clear();
        while self.piece.is_empty() {
            if !(self.refill)(&mut self.piece) {
                self.piece.clear();
                return false;
            }
        }
        true
    }

    /// Reads a value.
    ///
    /// # Errors
    /// As [`Portable::decode`].
    #[inline]
    pub fn get<T: Portable>(&mut self) -> Result<T, Malformed> {
        T::decode(self)
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8, Malformed> {
        if self.is_exhausted() {
            return Err(ENDS_EARLY);
        }
        self.read += 1;
        Ok(self.piece[self.read - 1])
    }

    /// The next `len` bytes. Memory is taken only as they arrive.
    #[inline]
    pub(crate) fn raw(&mut self, len: u64) -> Result<Blob, Malformed> {
        let len = usize::try_from(len).map_err(|_| ENDS_EARLY)?;
        let Some(bytes) = self.piece[self.read..].get(..len) else { return self.gather(len) };
        self.read += len;
        Ok(bytes.into())
    }

    #[cold]
    fn gather(&mut self, len: usize) -> Result<Blob, Malformed> {
        let mut bytes = Vec::new();
        while bytes.len() < len {
            if self.is_exhausted() {
                return Err(ENDS_EARLY);
            }
            let part = (len - bytes.len()).min(self.piece.len() - self.read);
            bytes.extend_from_slice(&self.piece[self.read..][..part]);
            self.read += part;
        }
        Ok(bytes[..].into())
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").finish_non_exhaustive()
    }
}
