//! Reading past the parts of a file that the disk cannot read.

use std::io::{self, Read, Seek, SeekFrom};

/// The system fails a read for a whole page.
const PAGE_BYTES: u64 = 4 << 10;
/// Zeros would pass for the unused end of a log.
const FILLER: u8 = 0xff;

/// Gives filler in place of each page that fails, which checksums then find as damage.
pub(crate) struct Patched<F> {
    file: F,
    len: u64,
}

impl<F> Patched<F> {
    pub(crate) fn new(file: F, len: u64) -> Self {
        Self { file, len }
    }
}

impl<F: Read + Seek> Read for Patched<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.file.read(buffer) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => {}
            read => return read,
        }
        let start = self.file.stream_position()?;
        let end = (start + 1).next_multiple_of(PAGE_BYTES).min(self.len);
        let len = buffer.len().min(end.saturating_sub(start) as usize);
        self.file.seek(SeekFrom::Start(start + len as u64))?;
        buffer[..len].fill(FILLER);
        Ok(len)
    }
}

impl<F: Seek> Seek for Patched<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
