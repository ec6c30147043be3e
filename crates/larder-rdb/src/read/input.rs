//! The file's bytes with their checksum, and the lengths and strings that all records are made of.

use crate::batch::{Piece, Stored};
use crate::error::{Error, ErrorKind, Result};
use crc::{CRC_64_REDIS, Crc, Digest, Table};
use larder::{Blob, ToBytes};
use std::io::{self, Read};

const BUFFER_BYTES: usize = 64 << 10;
/// The most that a server packs into one string. A value may have half as much.
const MOST_STRING_BYTES: u64 = 1 << 30;

static CRC: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

pub(super) struct Input<R> {
    source: R,
    /// Its bytes from `next` up to `end` are unread.
    buffer: Box<[u8]>,
    next: usize,
    end: usize,
    /// The length and the checksum of all that came before the buffer.
    earlier_bytes: u64,
    earlier_sum: Digest<'static, u64, Table<16>>,
}

/// What the first byte of a length or a string starts.
enum Head {
    Length(u64),
    /// A string in the special form with this number.
    Special(u8),
}

impl<R: Read> Input<R> {
    pub(super) fn new(source: R) -> Self {
        let buffer = vec![0; BUFFER_BYTES].into();
        Self { source, buffer, next: 0, end: 0, earlier_bytes: 0, earlier_sum: CRC.digest() }
    }

    #[inline]
    pub(super) fn offset(&self) -> u64 {
        self.earlier_bytes + self.next as u64
    }

    /// The checksum of all that has been read.
    pub(super) fn checksum(&self) -> u64 {
        let mut sum = self.earlier_sum.clone();
        sum.update(&self.buffer[..self.next]);
        sum.finalize()
    }

    /// The next bytes, which stay unread: at least `len`, unless the file ends before.
    #[cold]
    pub(super) fn peek(&mut self, len: usize) -> Result<&[u8]> {
        self.earlier_sum.update(&self.buffer[..self.next]);
        self.earlier_bytes += self.next as u64;
        self.buffer.copy_within(self.next..self.end, 0);
        (self.next, self.end) = (0, self.end - self.next);
        while self.end < len {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(read) => self.end += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    let cause = format_args!("the file cannot be read: {error}");
                    return Err(Error::new(ErrorKind::Io(error.kind()), cause));
                }
            }
        }
        Ok(&self.buffer[..self.end])
    }

    /// Reads at least `least` bytes, and at most `most`.
    #[inline]
    fn take(&mut self, least: usize, most: usize) -> Result<&[u8]> {
        if self.end - self.next < least && self.peek(least)?.len() < least {
            return Err(self.truncated());
        }
        let start = self.next;
        self.next += most.min(self.end - start);
        Ok(&self.buffer[start..self.next])
    }

    #[cold]
    fn truncated(&self) -> Error {
        let len = self.earlier_bytes + self.end as u64;
        Error::new(ErrorKind::Truncated, format_args!("the file is cut off after {len} bytes"))
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N, N)?.try_into().expect("so many bytes were taken"))
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    /// Gives `each` the next `len` bytes as they come, so that a false length takes no memory.
    #[inline]
    pub(super) fn chunks(&mut self, mut len: usize, mut each: impl FnMut(&[u8])) -> Result<()> {
        while len > 0 {
            let chunk = self.take(1, len)?;
            len -= chunk.len();
            each(chunk);
        }
        Ok(())
    }

    /// A time in Unix milliseconds.
    #[inline]
    pub(super) fn millis(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    #[inline]
    fn head(&mut self) -> Result<Head> {
        Ok(Head::Length(match self.byte()? {
            len @ 0x00..=0x3f => len.into(),
            high @ 0x40..=0x7f => u16::from_be_bytes([high & 0x3f, self.byte()?]).into(),
            0x80 => u32::from_be_bytes(self.array()?).into(),
            0x81 => u64::from_be_bytes(self.array()?),
            special @ 0xc0.. => return Ok(Head::Special(special & 0x3f)),
            _ => return Err(Error::damaged("a length has an unknown form")),
        }))
    }

    /// A count, or any other number without a sign.
    #[inline]
    pub(super) fn length(&mut self) -> Result<u64> {
        match self.head()? {
            Head::Length(len) => Ok(len),
            Head::Special(_) => Err(Error::damaged("a string stands in the place of a length")),
        }
    }

    pub(super) fn skip_lengths(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.length().map(drop))
    }

    /// A string, whose stored bytes go to `each`. It is taken to lie at `start`.
    #[inline]
    fn string_to(&mut self, start: usize, each: impl FnMut(&[u8])) -> Result<Piece> {
        let (len, plain_len) = match self.head()? {
            Head::Length(len) => (string_len(len)?, None),
            Head::Special(0) => return Ok(Piece::Integer(i8::from_le_bytes(self.array()?).into())),
            Head::Special(1) => {
                return Ok(Piece::Integer(i16::from_le_bytes(self.array()?).into()));
            }
            Head::Special(2) => {
                return Ok(Piece::Integer(i32::from_le_bytes(self.array()?).into()));
            }
            Head::Special(3) => (string_len(self.length()?)?, Some(string_len(self.length()?)?)),
            Head::Special(_) => return Err(Error::damaged("a string has an unknown form")),
        };
        self.chunks(len as usize, each)?;
        Ok(Piece::Text(Stored { start, len, plain_len }))
    }

    /// A string, which is appended to `bytes` as it is stored.
    #[inline]
    pub(super) fn string(&mut self, bytes: &mut Vec<u8>) -> Result<Piece> {
        self.string_to(bytes.len(), |chunk| bytes.extend_from_slice(chunk))
    }

    pub(super) fn skip_string(&mut self) -> Result<()> {
        self.string_to(0, |_| {}).map(drop)
    }

    /// Appends a string to `bytes` as plain text.
    #[inline]
    pub(super) fn plain_string(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        match self.string(bytes)? {
            Piece::Integer(number) => number.with_bytes(|digits| bytes.extend_from_slice(digits)),
            Piece::Text(text @ Stored { plain_len: Some(_), .. }) => {
                let mut plain = Vec::new();
                text.plain(bytes, &mut plain)?;
                bytes.truncate(text.start);
                bytes.append(&mut plain);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn blob(&mut self) -> Result<Blob> {
        let mut bytes = Vec::new();
        self.plain_string(&mut bytes)?;
        Ok(bytes[..].into())
    }
}

#[inline]
fn string_len(len: u64) -> Result<u32> {
    if len > MOST_STRING_BYTES {
        return Err(Error::damaged(format_args!(
            "a string claims {len} bytes, which is over 1 GiB"
        )));
    }
    Ok(len as u32)
}
