//! A fingerprint of a store's contents.

use crate::Timestamp;
use crate::base::{Deadline, Reading};
use std::fmt;
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// A 128-bit fingerprint of a store's contents, from [`Store::digest`](crate::Store::digest).
///
/// It is for comparing states under one version of Larder, and is no defence against forgery.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(u128);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({self})")
    }
}

/// Strings are digested in blocks, leaving out those that are all zero, as a bitmap does.
const BLOCK_BYTES: usize = 64;

/// Folds a sequence of parts into a [`Digest`].
pub(crate) struct Digester {
    state: u128,
    now: Reading,
}

impl Digester {
    pub(crate) fn new(now: Reading) -> Self {
        Self { state: 0, now }
    }

    pub(crate) fn now(&self) -> Reading {
        self.now
    }

    /// For what follows, which is on another clock.
    pub(crate) fn set_now(&mut self, now: Reading) {
        self.now = now;
    }

    pub(crate) fn finish(self) -> Digest {
        Digest(self.state)
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.state = self.state.rotate_left(64) ^ xxh3_128_with_seed(bytes, self.state as u64);
    }

    pub(crate) fn number(&mut self, number: u64) {
        self.bytes(&number.to_le_bytes());
    }

    pub(crate) fn deadline(&mut self, deadline: Option<Deadline>) {
        self.number(deadline.map_or(Timestamp::NEVER, |at| self.now.date_of(at)).as_unix_millis());
    }

    /// Digests `items` so that their order makes no difference.
    pub(crate) fn unordered<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        let mut sum = Self::new(self.now);
        items.into_iter().for_each(|item| sum.add(|part| each(part, item)));
        self.bytes(&sum.state.to_le_bytes());
    }

    pub(crate) fn string(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        for (index, chunk) in (0..).zip(bytes.chunks(BLOCK_BYTES)) {
            let mut block = [0; BLOCK_BYTES];
            block[..chunk.len()].copy_from_slice(chunk);
            self.block(index, &block);
        }
    }

    /// The same as `string`, from the length and the bytes that are not zero, in order.
    pub(crate) fn sparse_string(&mut self, len: u64, nonzero: impl Iterator<Item = (u64, u8)>) {
        self.number(len);
        let (mut index, mut block) = (0, [0; BLOCK_BYTES]);
        for (at, byte) in nonzero {
            if at / BLOCK_BYTES as u64 != index {
                self.block(index, &block);
                (index, block) = (at / BLOCK_BYTES as u64, [0; BLOCK_BYTES]);
            }
            block[(at % BLOCK_BYTES as u64) as usize] = byte;
        }
        self.block(index, &block);
    }

    fn block(&mut self, index: u64, block: &[u8; BLOCK_BYTES]) {
        if *block != [0; BLOCK_BYTES] {
            self.number(index);
            self.bytes(block);
        }
    }

    /// Adds what `part` digests, in any order.
    pub(crate) fn add(&mut self, part: impl FnOnce(&mut Self)) {
        let mut digester = Self::new(self.now);
        part(&mut digester);
        self.state = self.state.wrapping_add(digester.state);
    }
}
