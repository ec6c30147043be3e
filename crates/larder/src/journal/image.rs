//! A store at one instant, as bytes.

use crate::slot::put_entry;
use crate::store::Frozen;
use crate::{Store, Timestamp};
use larder_collections::portable::Sink;
use std::fmt;

/// No piece is longer, whatever the size of a value.
pub const PIECE_BYTES: usize = 256 << 10;
/// A record ends with the key that takes it past this.
const RECORD_BYTES: usize = PIECE_BYTES / 2;

/// Part of an image. The pieces of one record hold whole keys, and are loaded together.
#[derive(Debug)]
pub struct Piece<'a> {
    /// At most [`PIECE_BYTES`].
    pub bytes: &'a [u8],
    /// Whether it is the last of its record.
    pub ends_record: bool,
}

/// A fork that can only be written out.
pub struct Image<'a>(Frozen<'a>);

impl<'a> Image<'a> {
    /// Calls `at_instant` while no commit is under way, so that a journal can note its position.
    pub fn take(store: &'a Store, at_instant: impl FnOnce()) -> Self {
        Self(Frozen::with(&store.0, at_instant))
    }

    /// Its instant, on the store's clock.
    pub fn now(&self) -> Timestamp {
        self.0.now()
    }

    /// Gives `output` every key but objects. Those that have expired and are not yet reclaimed are
    /// among them, since later commits may still remove their members one by one.
    ///
    /// # Errors
    /// The first that `output` gives.
    pub fn write<E>(self, output: &mut dyn FnMut(Piece<'_>) -> Result<(), E>) -> Result<(), E> {
        let mut pieces = Pieces { bytes: Vec::new(), is_continued: false, output, result: Ok(()) };
        for segment in self.0.into_segments() {
            for entry in segment.iter() {
                put_entry(entry, &mut pieces);
                if pieces.is_continued || pieces.bytes.len() >= RECORD_BYTES {
                    pieces.send(true);
                }
            }
            if pieces.result.is_err() {
                return pieces.result;
            }
        }
        if !pieces.bytes.is_empty() {
            pieces.send(true);
        }
        pieces.result
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(&self.now()).finish()
    }
}

/// A full piece is sent only when another byte comes, so the last of a record is never empty.
struct Pieces<'a, E> {
    bytes: Vec<u8>,
    /// Whether a piece of this record has been sent.
    is_continued: bool,
    output: &'a mut dyn FnMut(Piece<'_>) -> Result<(), E>,
    result: Result<(), E>,
}

impl<E> Pieces<'_, E> {
    #[cold]
    fn send(&mut self, ends_record: bool) {
        if self.result.is_ok() {
            self.result = (self.output)(Piece { bytes: &self.bytes, ends_record });
        }
        self.bytes.clear();
        self.is_continued = !ends_record;
    }
}

impl<E> Sink for Pieces<'_, E> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        if self.bytes.len() == PIECE_BYTES {
            self.send(false);
        }
        self.bytes.push(byte);
    }

    #[inline]
    fn raw(&mut self, mut bytes: &[u8]) {
        while self.bytes.len() + bytes.len() > PIECE_BYTES {
            let (fits, rest) = bytes.split_at(PIECE_BYTES - self.bytes.len());
            self.bytes.extend_from_slice(fits);
            self.send(false);
            bytes = rest;
        }
        self.bytes.extend_from_slice(bytes);
    }
}
