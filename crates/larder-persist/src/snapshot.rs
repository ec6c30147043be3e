//! A store at one instant, as frames of compressed pieces.
//!
//! A record is a run of pieces that holds whole keys, so damage to one loses no other.

use crate::Result;
use crate::frame::{Frame, FrameReader, FrameWriter, pop_words, put_words};
use larder::Timestamp;
use larder::journal::{Image, Loader, PIECE_BYTES, Piece};
use lz4_flex::block;
use std::io::{Read, Write};

const STARTS_RECORD: u64 = 1;
const ENDS_RECORD: u64 = 2;
/// The last frame, which has the time in place of a length.
const ENDS_SNAPSHOT: u64 = 4;

/// Writes `image`, and gives its size before compression.
pub(crate) fn write(image: Image<'_>, frames: &mut FrameWriter<impl Write>) -> Result<u64> {
    let (time, mut frame, mut plain_bytes) = (image.now(), Frame::default(), 0);
    let mut packed = vec![0; block::get_maximum_output_size(PIECE_BYTES)];
    let mut starts = STARTS_RECORD;
    image.write(&mut |Piece { bytes, ends_record }| {
        let len = block::compress_into(bytes, &mut packed).expect("the buffer fits any piece");
        let flags = starts | if ends_record { ENDS_RECORD } else { 0 };
        starts = if ends_record { STARTS_RECORD } else { 0 };
        plain_bytes += bytes.len() as u64;
        frame.buffer().extend_from_slice(&packed[..len]);
        put_words(frame.buffer(), &[bytes.len() as u64, flags]);
        frames.write(&mut frame)
    })?;
    put_words(frame.buffer(), &[time.as_unix_millis(), ENDS_SNAPSHOT]);
    frames.write(&mut frame).map(|()| plain_bytes)
}

pub(crate) struct SnapshotReader<R> {
    pub(crate) frames: FrameReader<R>,
    /// The frame at hand: its compressed bytes, and the two words after them.
    packed: Vec<u8>,
    number: u64,
    flags: u64,
    /// Whether `skip_damage` has already read the next record's first frame.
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

    /// Loads the next record. After the last, gives the time at which the snapshot was taken.
    pub(crate) fn load_record(&mut self, loader: &mut Loader) -> Result<Option<Timestamp>> {
        if !std::mem::take(&mut self.is_ahead) {
            self.advance()?;
        }
        if self.flags == ENDS_SNAPSHOT {
            let time = Timestamp::from_unix_millis(self.number);
            loader.reach(time);
            return Ok(Some(time));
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
