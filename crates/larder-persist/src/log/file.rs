//! One log file. A frame holds whole commits, then the clock and the length known to be synced.

use crate::Result;
use crate::directory::{Directory, FileReader, FileWriter};
use crate::disk::{Access, File};
use crate::error::Origin;
use crate::frame::{Frame, FrameWriter, HEADER_BYTES, Identity, pop_words, put_words};
use larder::Timestamp;
use std::io::{self, SeekFrom};
use std::ops::Range;

const REWRITTEN_AT_ONCE_BYTES: u64 = 1 << 20;

pub(crate) struct LogFile {
    frames: FileWriter,
    synced_bytes: u64,
}

impl LogFile {
    pub(crate) fn create(directory: &Directory, file: Identity) -> Result<Self> {
        Ok(Self { frames: directory.put(file, |_| Ok(()))?, synced_bytes: HEADER_BYTES })
    }

    /// Opens a log whose intact frames end with `unproven`, which may not have reached the disk.
    /// Cuts what follows, and makes the rest durable.
    pub(crate) fn resume(
        directory: &Directory,
        file: Identity,
        unproven: Range<u64>,
    ) -> Result<Self> {
        let (mut output, len) = directory.open(file, Access::Update)?;
        let (origin, end) = (Origin::File(directory.path_of(file)), unproven.end);
        if unproven.start < len {
            repair(&mut *output, unproven).map_err(origin.cannot("repair the end"))?;
        }
        output.seek(SeekFrom::Start(end)).map_err(origin.cannot("seek"))?;
        Ok(Self { frames: FrameWriter::resume(output, origin, file, end), synced_bytes: end })
    }

    pub(crate) fn len(&self) -> u64 {
        self.frames.len()
    }

    /// Writes `commits`, if there are any, and empties the frame.
    pub(super) fn append(&mut self, commits: &mut Frame, clock: Timestamp) -> Result<()> {
        if commits.len() == 0 {
            return Ok(());
        }
        put_words(commits.buffer(), &[clock.as_unix_millis(), self.synced_bytes]);
        self.frames.write(commits)
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        if self.synced_bytes < self.len() {
            self.frames.sync()?;
            self.synced_bytes = self.len();
        }
        Ok(())
    }
}

/// Writes the bytes again before it syncs them: after a failed sync, Linux keeps pages readable
/// that it will never store.
fn repair(file: &mut dyn File, unproven: Range<u64>) -> io::Result<()> {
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

/// What a frame says besides its commits.
pub(crate) struct Stamp {
    pub(crate) clock: Timestamp,
    pub(crate) synced_bytes: u64,
}

impl Stamp {
    /// Takes the stamp off the frame that `frames` has just read, which leaves its commits.
    pub(crate) fn pop(body: &mut Vec<u8>, frames: &FileReader) -> Result<Self> {
        let words = pop_words(body).filter(|&[_, synced_bytes]| synced_bytes <= frames.start());
        let [clock, synced_bytes] = words.ok_or_else(|| frames.damaged("a frame has no stamp"))?;
        Ok(Self { clock: Timestamp::from_unix_millis(clock), synced_bytes })
    }
}

/// Whether any frame still to be read says that the log was synced beyond `offset`.
pub(crate) fn was_synced_beyond(offset: u64, frames: &mut FileReader) -> Result<bool> {
    let mut body = Vec::new();
    while frames.next_intact(&mut body)? {
        if Stamp::pop(&mut body, frames)?.synced_bytes > offset {
            return Ok(true);
        }
    }
    Ok(false)
}
