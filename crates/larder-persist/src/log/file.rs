//! One log's file, which one thread can write while another syncs it.

use super::record::Encoder;
use crate::Result;
use crate::directory::Directory;
use crate::disk::{Access, File, Window};
use crate::error::Origin;
use crate::frame::{HEADER_BYTES, Identity};
use std::io::{self, SeekFrom};
use std::ops::Range;

const REWRITTEN_AT_ONCE_BYTES: u64 = 1 << 20;

/// A log that is open, and synced to its end.
pub(crate) struct LogFile {
    pub(super) encoder: Encoder,
    pub(super) writer: Writer,
    pub(super) syncer: Syncer,
}

impl LogFile {
    pub(crate) fn create(directory: &Directory, file: Identity) -> Result<Self> {
        directory.put(file, |_| Ok(()))?;
        Self::open(directory, file, HEADER_BYTES)
    }

    /// Goes on with a log of `len` bytes, in the latest format.
    pub(crate) fn open(directory: &Directory, file: Identity, len: u64) -> Result<Self> {
        let origin = Origin::File(directory.path_of(file));
        let open = || directory.open(file, Access::Update).map(|(file, _)| file);
        Ok(Self {
            encoder: Encoder::new(file.seed(), len),
            writer: Writer { file: open()?, origin: origin.clone(), at: 0, maps: true },
            syncer: Syncer { file: open()?, origin },
        })
    }

    /// Makes this empty log the continuation of one of `previous_bytes`.
    pub(crate) fn following(mut self, previous_bytes: u64) -> Self {
        self.encoder.note_follows(previous_bytes);
        self
    }
}

pub(super) struct Writer {
    file: Box<dyn File>,
    origin: Origin,
    /// Where `file` stands, which saves a seek for each write.
    at: u64,
    /// Cleared once the file system has said that it cannot.
    maps: bool,
}

impl Writer {
    /// Writes `bytes`, which end at `end`.
    pub(super) fn write(&mut self, bytes: &[u8], end: u64) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let start = end - bytes.len() as u64;
        if std::mem::replace(&mut self.at, end) != start {
            self.file.seek(SeekFrom::Start(start)).map_err(self.origin.cannot("seek"))?;
        }
        self.file.write_all(bytes).map_err(self.origin.cannot("write"))
    }

    /// Without a window the log goes on with `write`, which reports a disk that is full or failing.
    pub(super) fn map(&mut self, start: u64) -> Option<Box<dyn Window>> {
        let window = self.maps.then(|| self.file.map(start))?;
        window.inspect_err(|error| self.maps = error.kind() != io::ErrorKind::Unsupported).ok()
    }
}

pub(super) struct Syncer {
    file: Box<dyn File>,
    origin: Origin,
}

impl Syncer {
    pub(super) fn sync(&mut self) -> Result<()> {
        self.file.sync().map_err(self.origin.cannot("sync"))
    }

    /// Gives back the room beyond `len`, and says whether there was any. No window may be left.
    pub(super) fn trim(&mut self, len: u64) -> Result<bool> {
        let is_longer = self.file.len().map_err(self.origin.cannot("measure"))? > len;
        if is_longer {
            self.file.truncate(len).map_err(self.origin.cannot("truncate"))?;
        }
        Ok(is_longer)
    }
}

/// Makes a log durable whose intact records end with `unproven`, and cuts what follows.
pub(crate) fn repair(directory: &Directory, file: Identity, unproven: Range<u64>) -> Result<()> {
    let (mut output, len) = directory.open(file, Access::Update)?;
    if unproven.start >= len {
        return Ok(());
    }
    rewrite(&mut *output, unproven)
        .map_err(Origin::File(directory.path_of(file)).cannot("repair the end"))
}

/// Writes the bytes again before it syncs them: after a failed sync, Linux keeps pages readable
/// that it will never store.
fn rewrite(file: &mut dyn File, unproven: Range<u64>) -> io::Result<()> {
    let mut bytes = Vec::new();
    for start in unproven.clone().step_by(REWRITTEN_AT_ONCE_BYTES as usize) {
        bytes.resize((unproven.end - start).min(REWRITTEN_AT_ONCE_BYTES) as usize, 0);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        file.seek(SeekFrom::Start(start))?;
        file.write_all(&bytes)?;
    }
    file.truncate(unproven.end)?;
    file.sync()
}
