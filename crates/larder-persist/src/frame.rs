//! The header of every file, and the checksummed frames of manifests and snapshots.
//! See `docs/format.md`.

use crate::error::Origin;
use crate::{Error, ErrorKind, Result};
use std::io::{self, Read, Write};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const MAGIC: u64 = u64::from_le_bytes(*b"\x89LARDER\n");
pub(crate) const HEADER_BYTES: u64 = 48;
const FRAME_HEAD_BYTES: usize = 24;

/// Appends little-endian words.
pub(crate) fn put_words(bytes: &mut Vec<u8>, words: &[u64]) {
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

/// Removes the last `N` words.
pub(crate) fn pop_words<const N: usize>(bytes: &mut Vec<u8>) -> Option<[u64; N]> {
    let start = bytes.len().checked_sub(N * 8)?;
    let words = words(&bytes[start..]);
    bytes.truncate(start);
    Some(words)
}

fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|nth| u64::from_le_bytes(bytes.as_chunks().0[nth]))
}

fn checksum<const N: usize>(words: [u64; N], seed: u64) -> u64 {
    xxh3_64_with_seed(words.map(u64::to_le_bytes).as_flattened(), seed)
}

/// The versions of the file format. Only the latest is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    One = 1,
    Two = 2,
}

impl Format {
    pub(crate) const LATEST: Self = Self::Two;
    const ALL: [Self; 2] = [Self::Two, Self::One];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Manifest = 1,
    Snapshot = 2,
    Log = 3,
}

/// Which file this is. It seeds the frames' checksums, so that a frame is valid in one place only,
/// and a user's value cannot pass for one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) role: Role,
    pub(crate) store_id: u64,
    pub(crate) generation: u64,
}

impl Identity {
    fn header(self, format: Format) -> [u64; 6] {
        let words = [MAGIC, format as u64, self.role as u64, self.store_id, self.generation];
        std::array::from_fn(|nth| words.get(nth).copied().unwrap_or_else(|| checksum(words, 0)))
    }

    /// The seed of the checksums in a file of the latest format.
    pub(crate) fn seed(self) -> u64 {
        self.header(Format::LATEST)[5]
    }
}

/// A frame's body, after room for its head, so that the two go out in one write.
pub(crate) struct Frame(Vec<u8>);

impl Default for Frame {
    fn default() -> Self {
        Self(vec![0; FRAME_HEAD_BYTES])
    }
}

impl Frame {
    /// Append to it, and leave alone what is there.
    #[inline]
    pub(crate) fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }

    pub(crate) fn clear(&mut self) {
        self.0.truncate(FRAME_HEAD_BYTES);
    }
}

pub(crate) struct FrameWriter<W> {
    pub(crate) output: W,
    pub(crate) origin: Origin,
    seed: u64,
    len: u64,
}

impl<W: Write> FrameWriter<W> {
    /// Writes the header.
    pub(crate) fn start(output: W, origin: Origin, identity: Identity) -> Result<Self> {
        let mut writer = Self { output, origin, seed: identity.seed(), len: 0 };
        let header = identity.header(Format::LATEST).map(u64::to_le_bytes);
        writer.write_bytes(header.as_flattened()).map(|()| writer)
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// Writes `frame`, and empties it.
    pub(crate) fn write(&mut self, frame: &mut Frame) -> Result<()> {
        let (head, body) = frame.0.split_at_mut(FRAME_HEAD_BYTES);
        let (len, sum) = (body.len() as u64, xxh3_64_with_seed(body, self.seed));
        let words = [len, sum, checksum([len, sum, self.len], self.seed)];
        head.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        let result = self.write_bytes(&frame.0);
        frame.clear();
        result
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.output.write_all(bytes).map_err(self.origin.cannot("write"))?;
        self.len += bytes.len() as u64;
        Ok(())
    }
}

/// Reads no byte beyond the frame that it is asked for.
pub(crate) struct FrameReader<R> {
    pub(crate) input: R,
    pub(crate) origin: Origin,
    pub(crate) format: Format,
    pub(crate) seed: u64,
    head: Vec<u8>,
    /// Where the latest frame, or the latest attempt at one, starts.
    start: u64,
    read: u64,
}

impl<R: Read> FrameReader<R> {
    pub(crate) fn new(input: R, origin: Origin) -> Self {
        Self { input, origin, format: Format::LATEST, seed: 0, head: Vec::new(), start: 0, read: 0 }
    }

    pub(crate) fn start(&self) -> u64 {
        self.start
    }

    /// How many bytes have been read.
    pub(crate) fn end(&self) -> u64 {
        self.read
    }

    pub(crate) fn damaged(&self, fault: impl std::fmt::Display) -> Error {
        self.damaged_at(self.start, fault)
    }

    pub(crate) fn damaged_at(&self, offset: u64, fault: impl std::fmt::Display) -> Error {
        self.origin.damaged(offset, fault)
    }

    /// Appends up to `len` bytes, and says whether all came. Memory is taken only as they do.
    fn fill(&mut self, buffer: &mut Vec<u8>, len: u64) -> Result<bool> {
        let read: io::Result<_> = self.input.by_ref().take(len).read_to_end(buffer);
        let read = read.map_err(self.origin.cannot("read"))? as u64;
        self.read += read;
        Ok(read == len)
    }

    /// Reads the header of a file that has `role`.
    pub(crate) fn header(&mut self, role: Role) -> Result<Identity> {
        self.header_into(role, &mut Vec::new())
    }

    fn header_into(&mut self, role: Role, bytes: &mut Vec<u8>) -> Result<Identity> {
        let is_whole = self.fill(bytes, HEADER_BYTES)?;
        let is_ours = bytes.iter().zip(MAGIC.to_le_bytes()).all(|(byte, magic)| *byte == magic);
        if !is_ours && matches!(self.origin, Origin::Stream) {
            return Err(self.origin.at(0, ErrorKind::NotAStore, "it was not written by Larder"));
        }
        if !is_whole {
            return Err(self.damaged("it ends within its header"));
        }
        let [header @ .., sum] = words::<6>(bytes);
        let [_, format, stored_role, store_id, generation] = header;
        if !is_ours || sum != checksum(header, 0) {
            return Err(self.damaged("its header fails its checksum"));
        }
        let latest = Format::LATEST as u64;
        if format > latest {
            let cause = format!("it has format {format}, and this Larder reads up to {latest}");
            return Err(self.origin.at(0, ErrorKind::NewerFormat, cause));
        }
        let known = Format::ALL.into_iter().find(|&known| known as u64 == format);
        self.format = known.ok_or_else(|| self.damaged("its header names no format"))?;
        if stored_role != role as u64 {
            return Err(self.damaged("it is another kind of Larder's files"));
        }
        self.seed = sum;
        Ok(Identity { role, store_id, generation })
    }

    /// Reads the header of a known file. Whatever is wrong with it, frames can still be read.
    pub(crate) fn expect_header(&mut self, expected: Identity) -> Result<()> {
        let mut bytes = Vec::new();
        let found = self.header_into(expected.role, &mut bytes);
        // What is left of a damaged header still tells the format.
        let differences = |format: &Format| {
            let sound = expected.header(*format).map(u64::to_le_bytes);
            sound.as_flattened().iter().zip(&bytes).filter(|(one, other)| one != other).count()
        };
        self.format = Format::ALL.into_iter().min_by_key(differences).unwrap_or(Format::LATEST);
        self.seed = expected.header(self.format)[5];
        if found? == expected {
            return Ok(());
        }
        Err(self.damaged("it belongs to another store, or has been renamed"))
    }

    /// Puts the next frame in `body`, or says that the input ends cleanly.
    pub(crate) fn next(&mut self, body: &mut Vec<u8>) -> Result<bool> {
        let mut head = std::mem::take(&mut self.head);
        head.clear();
        self.start = self.read;
        let is_whole = self.fill(&mut head, FRAME_HEAD_BYTES as u64)?;
        self.head = head;
        match is_whole {
            false if self.head.is_empty() => Ok(false),
            false => Err(self.damaged("it ends within a frame")),
            true if self.head_is_valid() => self.body(body).map(|()| true),
            true => Err(self.damaged("a frame's head fails its checksum")),
        }
    }

    fn head_is_valid(&self) -> bool {
        let [len, sum, head_sum] = words(&self.head);
        head_sum == checksum([len, sum, self.start], self.seed)
    }

    fn body(&mut self, body: &mut Vec<u8>) -> Result<()> {
        let [len, sum] = words(&self.head);
        self.head.clear();
        body.clear();
        if !self.fill(body, len)? {
            return Err(self.damaged("it ends within a frame"));
        }
        if sum != xxh3_64_with_seed(body, self.seed) {
            return Err(self.damaged("a frame fails its checksum"));
        }
        Ok(())
    }

    /// Like `next`, but passes over damage, a byte at a time.
    pub(crate) fn next_intact(&mut self, body: &mut Vec<u8>) -> Result<bool> {
        loop {
            let found = if self.head.len() < FRAME_HEAD_BYTES {
                self.next(body)
            } else {
                let mut head = std::mem::take(&mut self.head);
                head.remove(0);
                self.start += 1;
                if !self.fill(&mut head, 1)? {
                    return Ok(false);
                }
                self.head = head;
                if !self.head_is_valid() {
                    continue;
                }
                self.body(body).map(|()| true)
            };
            if !found.as_ref().is_err_and(|error| error.kind() == ErrorKind::Damaged) {
                return found;
            }
        }
    }
}
