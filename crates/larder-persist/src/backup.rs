//! A store in a stream of bytes, with no directory.

use crate::disk::random_id;
use crate::error::Origin;
use crate::frame::{Format, FrameReader, FrameWriter, Identity, Role};
use crate::snapshot::{self, SnapshotReader};
use crate::upgrade::upgrade;
use crate::{ErrorKind, Result};
use larder::journal::{Image, Loader};
use larder::{Store, StoreBuilder};
use std::io::{Read, Write};

/// Writes `store` as it is at one instant, and flushes `output`.
///
/// Writers go on meanwhile, as beside a [fork](Store::fork). Takes O(n) time in the size of the
/// data. The writes are large, so `output` needs no buffer.
///
/// # Errors
/// [`ErrorKind::Io`] if `output` fails. [`ErrorKind::NotStorable`], with nothing written, if the
/// store holds an [object](larder::Object) that is neither evictable nor transient. Objects that
/// are either are left out.
///
/// # Examples
/// ```
/// use larder::Store;
///
/// let game = Store::new();
/// game.counter("turn").set(41)?;
/// let mut saved = Vec::new();
/// larder_persist::save(&game, &mut saved)?;
///
/// let resumed = larder_persist::load(Store::builder(), &saved[..])?;
/// assert_eq!(resumed.counter("turn").incr(1)?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save(store: &Store, output: impl Write) -> Result<()> {
    let image = Image::take(store, || {});
    image
        .check_storable()
        .map_err(|error| Origin::Stream.refusal(ErrorKind::NotStorable, error))?;
    let identity = Identity { role: Role::Snapshot, store_id: random_id(), generation: 0 };
    let mut frames = FrameWriter::start(output, Origin::Stream, identity)?;
    snapshot::write(image, &mut frames)?;
    frames.output.flush().map_err(Origin::Stream.cannot("write"))
}

/// Makes a store in memory, with `settings`, from what [`save`] wrote or from a snapshot's file.
///
/// The time since the save counts as passed, so what has expired meanwhile is gone. Reads no byte
/// beyond the end of the store, so other data may follow it.
///
/// # Errors
/// [`NotAStore`](crate::ErrorKind::NotAStore), [`NewerFormat`](crate::ErrorKind::NewerFormat),
/// [`Damaged`](crate::ErrorKind::Damaged) or [`Io`](crate::ErrorKind::Io).
pub fn load(settings: StoreBuilder, input: impl Read) -> Result<Store> {
    let mut frames = FrameReader::new(input, Origin::Stream);
    frames.header(Role::Snapshot)?;
    let (mut snapshot, mut loader) = (SnapshotReader::new(frames), Loader::new(settings));
    loop {
        if let Some(clock) = snapshot.load_record(&loader)? {
            loader.note_clock(clock);
            upgrade(&loader, snapshot.frames.format, Format::LATEST);
            return Ok(loader.finish(None));
        }
    }
}
