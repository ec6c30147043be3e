//! A fingerprint of a store's contents.

use crate::keyspace::{Entry, Text};
use crate::{Kind, Timestamp};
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
    now: Timestamp,
}

impl Digester {
    pub(crate) fn new(now: Timestamp) -> Self {
        Self { state: 0, now }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.now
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

    /// Digests `items` so that their order makes no difference.
    pub(crate) fn unordered<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        let sum = items.into_iter().fold(0_u128, |sum, item| {
            let mut part = Self::new(self.now);
            each(&mut part, item);
            sum.wrapping_add(part.state)
        });
        self.bytes(&sum.to_le_bytes());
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

    /// Adds a live key, in any order. An object adds nothing, since its contents cannot be seen.
    pub(crate) fn add_entry(&mut self, entry: &Entry) {
        if entry.kind() != Kind::Object {
            let mut part = Self::new(self.now);
            part.entry(entry);
            self.state = self.state.wrapping_add(part.state);
        }
    }

    fn entry(&mut self, entry: &Entry) {
        self.bytes(entry.key());
        self.bytes(&[entry.kind() as u8, entry.retention() as u8]);
        self.number(entry.deadline().unwrap_or(Timestamp::NEVER).as_unix_millis());
        match (entry.text(), entry.value()) {
            (Ok(Text::Plain(bytes)), _) => self.string(bytes),
            (Ok(Text::Integer(number)), _) => {
                self.string(itoa::Buffer::new().format(number).as_bytes());
            }
            (_, value) => value.into_iter().for_each(|value| value.digest_collection(self)),
        }
    }
}
