//! A store at one instant, as bytes.

use crate::admin::frozen::Frozen;
use crate::base::ClockState;
use crate::engine::{encode_path, put_clock, put_entry, put_namespace, put_serials};
use crate::{Kind, Result, Store};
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
pub struct Image {
    keys: Frozen,
    reserved_serials: u64,
}

impl Image {
    /// Calls `at_instant` while no commit is under way, so that a journal can note its position.
    pub fn take(store: &Store, at_instant: impl FnOnce()) -> Self {
        let keys = Frozen::with(&store.0, at_instant);
        // Afterwards, so that it covers every reservation before the journal's position.
        Self { keys, reserved_serials: store.0.family.serials.reserved() }
    }

    /// The store's clock at its instant.
    pub fn clock(&self) -> ClockState {
        self.keys.keyspaces[0].clock
    }

    /// Checks that every object may be left out. Takes O(n) time for n keys.
    ///
    /// # Errors
    /// [`ErrorKind::NotStorable`](crate::ErrorKind::NotStorable), with the key of one that may not.
    pub fn check_storable(&self) -> crate::Result<()> {
        self.keys.keyspaces.iter().flat_map(|keyspace| keyspace.live()).try_for_each(|entry| {
            let checked =
                entry.value().map_or(Ok(()), |value| value.check_storable(entry.retention()));
            checked.map_err(|error| error.on_key(entry.key()))
        })
    }

    /// Gives `output` every key but objects. Those that have expired and are not yet reclaimed are
    /// among them, since later commits may still remove their members one by one.
    ///
    /// # Errors
    /// The first that `output` gives.
    pub fn write<E>(self, output: &mut dyn FnMut(Piece<'_>) -> Result<(), E>) -> Result<(), E> {
        let mut pieces = Pieces { bytes: Vec::new(), is_continued: false, output, result: Ok(()) };
        if self.reserved_serials > 0 {
            put_serials(self.reserved_serials, &mut pieces);
        }
        for mut keyspace in self.keys.keyspaces {
            let (path, mut is_named) = (encode_path(&keyspace.path), false);
            // Each record has them, so that it means the same if the others are lost.
            let mut clocks = Vec::new();
            for (depth, clock) in &keyspace.own_clocks {
                put_clock(&encode_path(&keyspace.path[..*depth]), clock, &mut clocks);
            }
            for segment in keyspace.take_segments() {
                for entry in segment.iter().filter(|entry| entry.kind() != Kind::Object) {
                    if pieces.is_continued || pieces.bytes.len() >= RECORD_BYTES {
                        if std::mem::take(&mut is_named) {
                            pieces.raw(&clocks);
                        }
                        pieces.send(true);
                    }
                    if !std::mem::replace(&mut is_named, true) && !keyspace.path.is_empty() {
                        put_namespace(&path, &mut pieces);
                    }
                    put_entry(entry, &mut pieces);
                }
                if pieces.result.is_err() {
                    return pieces.result;
                }
            }
            if is_named {
                pieces.raw(&clocks);
            }
        }
        if !pieces.bytes.is_empty() {
            pieces.send(true);
        }
        pieces.result
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(&self.clock().date()).finish()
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
