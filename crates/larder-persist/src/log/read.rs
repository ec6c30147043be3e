//! Reading a log of any format.

use super::record::{KIND_BITS, Kind, WORD_BYTES, checksum};
use crate::directory::FileReader;
use crate::frame::{Format, pop_words};
use crate::{Error, Result};
use larder::Timestamp;
use larder::journal::ClockState;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

const CUT_SHORT: &str = "it ends within a record";

/// What the part of a log that has been read says.
#[derive(Default)]
pub(crate) struct Contents {
    /// The changes of whole commits, until the caller takes them.
    pub(crate) commits: Vec<u8>,
    pub(crate) clock: ClockState,
    pub(crate) synced_bytes: u64,
    /// The length of the log that this one continues.
    pub(crate) follows: Option<u64>,
}

pub(crate) struct LogReader {
    frames: FileReader,
    /// Where the last intact record ends.
    end: u64,
}

impl LogReader {
    /// `frames` stands after the header.
    pub(crate) fn new(frames: FileReader) -> Self {
        Self { end: frames.end(), frames }
    }

    pub(crate) fn format(&self) -> Format {
        self.frames.format
    }

    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    pub(crate) fn damaged_at(&self, offset: u64, fault: impl std::fmt::Display) -> Error {
        self.frames.damaged_at(offset, fault)
    }

    fn damaged(&self, fault: impl std::fmt::Display) -> Error {
        self.damaged_at(self.end, fault)
    }

    fn failed(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged(CUT_SHORT),
            _ => self.frames.origin.cannot("read")(error),
        }
    }

    /// Adds the next record to `contents`, or says that the log ends cleanly.
    pub(crate) fn next(&mut self, contents: &mut Contents) -> Result<bool> {
        let kept = contents.commits.len();
        let found = match self.format() {
            Format::One => self.next_frame(contents),
            Format::Two => self.next_record(contents),
        };
        found.inspect_err(|_| contents.commits.truncate(kept))
    }

    /// The greatest length that anything after the last intact record says was synced, or zero.
    pub(crate) fn synced_bytes_beyond(&mut self) -> Result<u64> {
        let mut synced_bytes = 0;
        match self.format() {
            Format::One => {
                let mut body = Vec::new();
                while self.frames.next_intact(&mut body)? {
                    synced_bytes = synced_bytes.max(self.pop_stamp(&mut body)?.1);
                }
            }
            Format::Two => {
                self.find_marks(&mut synced_bytes).map_err(|error| self.failed(error))?
            }
        }
        Ok(synced_bytes)
    }

    /// A frame of format 1 holds commits, then the time and the length that was synced.
    fn next_frame(&mut self, contents: &mut Contents) -> Result<bool> {
        let mut body = Vec::new();
        if !self.frames.next(&mut body)? {
            return Ok(false);
        }
        let (time, synced_bytes) = self.pop_stamp(&mut body)?;
        contents.clock.keep_later(time.into());
        contents.synced_bytes = contents.synced_bytes.max(synced_bytes);
        contents.commits.append(&mut body);
        self.end = self.frames.end();
        Ok(true)
    }

    fn pop_stamp(&self, body: &mut Vec<u8>) -> Result<(Timestamp, u64)> {
        let words = pop_words(body).filter(|&[_, synced]| synced <= self.frames.start());
        let [time, synced] = words.ok_or_else(|| self.frames.damaged("a frame has no stamp"))?;
        Ok((Timestamp::from_unix_millis(time), synced))
    }

    fn next_record(&mut self, contents: &mut Contents) -> Result<bool> {
        // Room that was taken and not used reads as zeros, and no record starts with one.
        if self.peek()?.is_none_or(|byte| byte == 0) {
            return self.only_zeros_follow().map(|()| false);
        }
        let (head, head_bytes) = self.head()?;
        let (kind, len, start) = (Kind::of(head), head >> KIND_BITS, contents.commits.len());
        let mut sum = [0; WORD_BYTES];
        let read = append(&mut self.frames.input, len, &mut contents.commits);
        read.and_then(|()| self.frames.input.read_exact(&mut sum))
            .map_err(|error| self.failed(error))?;
        let body = &contents.commits[start..];
        if sum != checksum(self.frames.seed, self.end, kind, body) {
            return Err(self.damaged("a record fails its checksum"));
        }
        let word = || body.try_into().map(u64::from_le_bytes).ok();
        let senseless = || self.damaged("a record makes no sense");
        match kind {
            Kind::Commit => {}
            Kind::Synced => {
                let bytes = word().filter(|&bytes| bytes <= self.end).ok_or_else(senseless)?;
                contents.synced_bytes = contents.synced_bytes.max(bytes);
            }
            Kind::Clock => {
                contents.clock.keep_later(ClockState::from_bytes(body).map_err(|_| senseless())?);
            }
            Kind::Follows => contents.follows = Some(word().ok_or_else(senseless)?),
        }
        if kind != Kind::Commit {
            contents.commits.truncate(start);
        }
        self.end += head_bytes + len + WORD_BYTES as u64;
        Ok(true)
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        let first = self.frames.input.fill_buf().map(|bytes| bytes.first().copied());
        first.map_err(|error| self.failed(error))
    }

    /// A record's head, and how many bytes that took.
    fn head(&mut self) -> Result<(u64, u64)> {
        let mut head = 0;
        for nth in 0..9 {
            let byte = self.peek()?.ok_or_else(|| self.damaged(CUT_SHORT))?;
            self.frames.input.consume(1);
            head |= u64::from(byte & 0x7f) << (7 * nth);
            if byte < 0x80 {
                return Ok((head, nth + 1));
            }
        }
        Err(self.damaged("a record's length is too great"))
    }

    fn only_zeros_follow(&mut self) -> Result<()> {
        let other = (&mut self.frames.input).bytes().find(|byte| !matches!(byte, Ok(0)));
        match other.transpose().map_err(|error| self.failed(error))? {
            Some(_) => Err(self.damaged("a record is missing")),
            None => Ok(()),
        }
    }

    /// Looks at every offset for a record of a sync. They all have one size and one first byte.
    fn find_marks(&mut self, synced_bytes: &mut u64) -> io::Result<()> {
        const HEAD: u8 = Kind::Synced.head(WORD_BYTES) as u8;
        const BYTES: usize = 1 + 2 * WORD_BYTES;
        let (input, mut offset, mut bytes) = (&mut self.frames.input, self.end, Vec::new());
        input.seek(SeekFrom::Start(offset))?;
        while input.take(64 << 10).read_to_end(&mut bytes)? > 0 {
            for record in bytes.windows(BYTES) {
                if let ([body, sum], HEAD) = (record[1..].as_chunks().0, record[0])
                    && *sum == checksum(self.frames.seed, offset, Kind::Synced, body)
                {
                    *synced_bytes = u64::from_le_bytes(*body).max(*synced_bytes);
                }
                offset += 1;
            }
            bytes.drain(..bytes.len().saturating_sub(BYTES - 1));
        }
        Ok(())
    }
}

/// Appends `len` bytes. Memory is taken only as they come, so a false length costs little.
fn append(input: &mut impl BufRead, mut len: u64, out: &mut Vec<u8>) -> io::Result<()> {
    while len > 0 {
        let ready = input.fill_buf()?;
        let taken = len.min(ready.len() as u64) as usize;
        if taken == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        out.extend_from_slice(&ready[..taken]);
        input.consume(taken);
        len -= taken as u64;
    }
    Ok(())
}
