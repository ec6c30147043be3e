//! An open file of a simulated disk.

use super::platter::Edit;
use super::{SimulatedDisk, Step};
use crate::disk::{File, Window};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

/// Small, so that a short history goes through many windows.
const WINDOW_BYTES: usize = 256;

pub(super) struct OpenFile {
    pub(super) disk: SimulatedDisk,
    pub(super) index: usize,
    pub(super) at: usize,
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let state = self.disk.0.lock();
        let mut rest = state.platter.files[self.index].seen.get(self.at..).unwrap_or_default();
        rest.read(buffer).inspect(|len| self.at += len)
    }
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let state = &mut *self.disk.0.lock();
        let result = state.step(Step::Write);
        let free = state.free_bytes();
        let file = &mut state.platter.files[self.index];
        let fits = bytes.len().min(free.saturating_add(file.seen.len() - self.at));
        let len = if result.is_ok() { fits } else { state.rng.usize(..=fits) };
        file.change(Edit::Write { at: self.at, bytes: bytes[..len].into() });
        self.at += len;
        result?;
        if len == 0 && !bytes.is_empty() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(len) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let state = self.disk.0.lock();
        let mut cursor = io::Cursor::new(&state.platter.files[self.index].seen);
        cursor.set_position(self.at as u64);
        cursor.seek(to).inspect(|&at| self.at = at as usize)
    }
}

impl File for OpenFile {
    fn len(&self) -> io::Result<u64> {
        Ok(self.disk.0.lock().platter.files[self.index].seen.len() as u64)
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.disk.step(Step::Write)?.platter.files[self.index].change(Edit::Truncate(len as usize));
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let state = &mut *self.disk.0.lock();
        let result = state.step(Step::Sync);
        let file = &mut state.platter.files[self.index];
        result.inspect_err(|_| file.fail_sync(&mut state.rng)).map(|()| file.sync())
    }

    fn map(&mut self, start: u64) -> io::Result<Box<dyn Window>> {
        let (state, end) = (&mut *self.disk.0.lock(), start as usize + WINDOW_BYTES);
        if !state.maps {
            return Err(io::ErrorKind::Unsupported.into());
        }
        state.step(Step::Write)?;
        let len = state.platter.files[self.index].seen.len();
        if end.saturating_sub(len) > state.free_bytes() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        state.platter.files[self.index].change(Edit::Truncate(end.max(len)));
        Ok(Box::new(Mapped {
            disk: self.disk.clone(),
            index: self.index,
            range: start..end as u64,
        }))
    }
}

struct Mapped {
    disk: SimulatedDisk,
    index: usize,
    range: Range<u64>,
}

impl Window for Mapped {
    fn end(&self) -> u64 {
        self.range.end
    }

    fn write(&mut self, at: u64, bytes: &[u8]) {
        assert!(self.range.start <= at && at + bytes.len() as u64 <= self.range.end);
        let state = &mut *self.disk.0.lock();
        state.record();
        let write = Edit::Write { at: at as usize, bytes: bytes.into() };
        state.platter.files[self.index].change(write);
    }
}
