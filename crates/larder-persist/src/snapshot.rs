//! A store at one instant, as frames of compressed pieces.
//!
//! A record is a run of pieces that holds whole keys, so damage to one loses no other.

use crate::Result;
use crate::frame::{Format, Frame, FrameReader, FrameWriter, pop_words, put_words};
use larder::Timestamp;
use larder::journal::{ClockState, Image, Loader, PIECE_BYTES, Piece};
use lz4_flex::block;
use parking_lot::Mutex;
use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::thread;

const STARTS_RECORD: u64 = 1;
const ENDS_RECORD: u64 = 2;
/// The last frame, which has the store's clock in place of a piece.
const ENDS_SNAPSHOT: u64 = 4;

/// More would mostly wait for the one that reads and decompresses.
const MOST_LOADERS: usize = 8;

/// Writes `image`, and gives its size before compression.
pub(crate) fn write(image: Image, frames: &mut FrameWriter<impl Write>) -> Result<u64> {
    let clock = image.clock();
    let plain_bytes = pack(image, &mut |frame| frames.write(frame))?;
    write_end(clock, frames).map(|()| plain_bytes)
}

/// Gives `take` the frames of `image`'s keys, each to be emptied, and returns as `write` does.
pub(crate) fn pack(image: Image, take: &mut dyn FnMut(&mut Frame) -> Result<()>) -> Result<u64> {
    let (mut frame, mut plain_bytes) = (Frame::default(), 0);
    let mut packed = Vec::new();
    let mut starts = STARTS_RECORD;
    image.write(&mut |Piece { bytes, ends_record }| {
        let flags = starts | if ends_record { ENDS_RECORD } else { 0 };
        starts = if ends_record { STARTS_RECORD } else { 0 };
        plain_bytes += bytes.len() as u64;
        pack_piece(bytes, flags, &mut packed, &mut frame);
        take(&mut frame)
    })?;
    Ok(plain_bytes)
}

/// A frame for each of `records`, of which none is longer than a piece.
pub(crate) fn pack_records<'a>(records: impl Iterator<Item = &'a [u8]>) -> Vec<Frame> {
    let mut packed = Vec::new();
    let frames = records.map(|record| {
        let mut frame = Frame::default();
        pack_piece(record, STARTS_RECORD | ENDS_RECORD, &mut packed, &mut frame);
        frame
    });
    frames.collect()
}

fn pack_piece(piece: &[u8], flags: u64, packed: &mut Vec<u8>, frame: &mut Frame) {
    packed.resize(block::get_maximum_output_size(piece.len()).max(packed.len()), 0);
    let len = block::compress_into(piece, packed).expect("the buffer fits the piece");
    frame.buffer().reserve(len + 2 * size_of::<u64>());
    frame.buffer().extend_from_slice(&packed[..len]);
    put_words(frame.buffer(), &[piece.len() as u64, flags]);
}

pub(crate) fn write_end(clock: ClockState, frames: &mut FrameWriter<impl Write>) -> Result<()> {
    let mut frame = Frame::default();
    frame.buffer().extend(clock.to_bytes());
    put_words(frame.buffer(), &[0, ENDS_SNAPSHOT]);
    frames.write(&mut frame)
}

pub(crate) struct SnapshotReader<R> {
    pub(crate) frames: FrameReader<R>,
    /// The frame at hand: its compressed bytes, and the two words after them.
    packed: Vec<u8>,
    number: u64,
    flags: u64,
    /// Whether the frame at hand is the first of the next record.
    is_ahead: bool,
    pub(crate) keys: u64,
    pub(crate) plain_bytes: u64,
}

impl<R: Read> SnapshotReader<R> {
    /// `frames` stands after the header.
    pub(crate) fn new(frames: FrameReader<R>) -> Self {
        let packed = Vec::new();
        Self { frames, packed, number: 0, flags: 0, is_ahead: false, keys: 0, plain_bytes: 0 }
    }

    fn advance(&mut self) -> Result<()> {
        if !self.frames.next(&mut self.packed)? {
            return Err(self.frames.damaged("it ends before its last frame"));
        }
        self.split()
    }

    fn split(&mut self) -> Result<()> {
        let words = pop_words(&mut self.packed);
        [self.number, self.flags] = words.ok_or_else(|| self.frames.damaged("a frame is short"))?;
        if self.flags > ENDS_SNAPSHOT {
            return Err(self.frames.damaged("a frame has unknown flags"));
        }
        Ok(())
    }

    fn unpack(&mut self, piece: &mut Vec<u8>) -> Result<()> {
        piece.resize(self.number.min(PIECE_BYTES as u64) as usize, 0);
        match block::decompress_into(&self.packed, piece) {
            Ok(len) if len as u64 == self.number => self.plain_bytes += self.number,
            _ => return Err(self.frames.damaged("a frame does not decompress")),
        }
        Ok(())
    }

    /// Loads the next record. After the last, gives the clock at which the snapshot was taken.
    pub(crate) fn load_record(&mut self, loader: &Loader) -> Result<Option<ClockState>> {
        if !std::mem::take(&mut self.is_ahead) {
            self.advance()?;
        }
        if self.flags == ENDS_SNAPSHOT {
            let clock = match self.frames.format {
                Format::One => Ok(Timestamp::from_unix_millis(self.number).into()),
                Format::Two => ClockState::from_bytes(&self.packed),
            };
            return clock.map(Some).map_err(|fault| self.frames.damaged(fault));
        }
        let (mut is_first, mut read) = (true, Ok(()));
        let loaded = loader.apply(&mut |piece| {
            if read.is_err() || !is_first && self.flags & ENDS_RECORD != 0 {
                return false;
            }
            let at_hand = if std::mem::take(&mut is_first) { Ok(()) } else { self.advance() };
            read = at_hand.and_then(|()| self.unpack(piece));
            read.is_ok()
        });
        read?;
        self.keys += loaded.map_err(|fault| self.frames.damaged(fault))?;
        Ok(None)
    }

    /// After an error, moves on to the next record that starts intact, if there is one.
    pub(crate) fn skip_damage(&mut self) -> Result<bool> {
        while !self.is_ahead && self.frames.next_intact(&mut self.packed)? {
            self.is_ahead =
                self.split().is_ok() && self.flags & (STARTS_RECORD | ENDS_SNAPSHOT) != 0;
        }
        Ok(self.is_ahead)
    }
}

impl<R: Read + Send> SnapshotReader<R> {
    /// Loads every record on several threads, and stops before the last frame.
    ///
    /// `on_read` is told how many bytes have been read, on this thread.
    pub(crate) fn load_in_parallel(
        &mut self,
        loader: &Loader,
        on_read: impl FnMut(u64),
    ) -> Result<()> {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let shared = Mutex::new(Ok(self));
        let work = |on_read: &mut dyn FnMut(u64)| Self::load_share(&shared, loader, on_read);
        thread::scope(|scope| {
            for _ in 1..cores.min(MOST_LOADERS) {
                // Those that do start do all the work.
                _ = thread::Builder::new().spawn_scoped(scope, || work(&mut |_| {}));
            }
            work(&mut { on_read });
        });
        shared.into_inner().map(drop)
    }

    /// Takes records until none is left, or a thread has put an error in the reader's place.
    fn load_share(
        shared: &Mutex<Result<&mut Self>>,
        loader: &Loader,
        on_read: &mut dyn FnMut(u64),
    ) {
        while let Some(Some((start, record))) = Self::step(shared, |reader| reader.take(loader)) {
            let loaded = loader.apply_whole(record);
            Self::step(shared, |reader| {
                reader.keys += loaded.map_err(|fault| reader.frames.damaged_at(start, fault))?;
                Ok(())
            });
            on_read(start);
        }
    }

    /// An error replaces the reader before that is unlocked. Otherwise another thread would go on
    /// in the middle of a frame, and report damage that is not there.
    fn step<T>(
        shared: &Mutex<Result<&mut Self>>,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let mut reader = shared.lock();
        step(reader.as_mut().ok()?).map_err(|error| *reader = Err(error)).ok()
    }

    /// The next record and its offset. One of several frames is loaded as it is read, and comes empty.
    fn take(&mut self, loader: &Loader) -> Result<Option<(u64, Vec<u8>)>> {
        if self.is_ahead {
            return Ok(None);
        }
        self.advance()?;
        let (start, mut record) = (self.frames.start(), Vec::new());
        if self.flags == STARTS_RECORD | ENDS_RECORD {
            self.unpack(&mut record)?;
        } else {
            self.is_ahead = true;
            self.is_ahead = self.load_record(loader)?.is_some();
        }
        Ok(Some((start, record)))
    }
}
