//! A key's value, in each of its encodings.

use super::envelope::Format;
use super::input::Input;
use super::stream::{self, Layout};
use crate::batch::{Batch, Piece, Shape};
use crate::error::{Error, Result};
use crate::item::parse_score;
use crate::packed::Packing::{self, Intset, Listpack, Ziplist, Zipmap};
use crate::summary::Summary;
use std::io::Read;

/// The numbers of the encodings.
pub(super) mod encoding {
    pub(super) const STRING: u8 = 0;
    pub(super) const LIST: u8 = 1;
    pub(super) const SET: u8 = 2;
    pub(super) const ZSET_TEXT: u8 = 3;
    pub(super) const HASH: u8 = 4;
    pub(super) const ZSET_BINARY: u8 = 5;
    pub(in crate::read) const EARLY_MODULE: u8 = 6;
    pub(in crate::read) const MODULE: u8 = 7;
    pub(super) const HASH_ZIPMAP: u8 = 9;
    pub(super) const LIST_ZIPLIST: u8 = 10;
    pub(super) const SET_INTSET: u8 = 11;
    pub(super) const ZSET_ZIPLIST: u8 = 12;
    pub(super) const HASH_ZIPLIST: u8 = 13;
    pub(super) const LIST_ZIPLISTS: u8 = 14;
    pub(super) const STREAM_1: u8 = 15;
    pub(super) const HASH_LISTPACK: u8 = 16;
    pub(super) const ZSET_LISTPACK: u8 = 17;
    pub(super) const LIST_NODES: u8 = 18;
    pub(super) const STREAM_2: u8 = 19;
    pub(super) const SET_LISTPACK: u8 = 20;
    pub(super) const STREAM_3: u8 = 21;
    /// Valkey's last, and its only one with deadlines. In Redis's files it has another layout.
    pub(in crate::read) const EARLY_TIMED_HASH: u8 = 22;
    pub(super) const EARLY_TIMED_HASH_LISTPACK: u8 = 23;
    pub(super) const TIMED_HASH: u8 = 24;
    pub(super) const TIMED_HASH_LISTPACK: u8 = 25;
    pub(super) const STREAM_4: u8 = 26;
    pub(super) const STREAM_5: u8 = 27;
    pub(in crate::read) const ARRAY: u8 = 28;
}

/// Reads a value into a batch.
pub(super) struct ValueReader<'a, R> {
    pub(super) input: &'a mut Input<R>,
    pub(super) batch: &'a mut Batch,
    pub(super) summary: &'a mut Summary,
    pub(super) format: Format,
}

impl<R: Read> ValueReader<'_, R> {
    #[inline]
    pub(super) fn read(&mut self, encoding: u8) -> Result<Shape> {
        use encoding::*;
        let (shape, read) = match encoding {
            STRING => (Shape::String, self.string()),
            LIST => (Shape::List, self.each(Self::string)),
            LIST_ZIPLIST => (Shape::List, self.packed(Ziplist)),
            LIST_ZIPLISTS => (Shape::List, self.each(|this| this.packed(Ziplist))),
            LIST_NODES => (Shape::List, self.each(Self::list_node)),
            SET => (Shape::Set, self.each(Self::string)),
            SET_INTSET => (Shape::Set, self.packed(Intset)),
            SET_LISTPACK => (Shape::Set, self.packed(Listpack)),
            ZSET_TEXT => (Shape::Zset, self.each(Self::member_with_text_score)),
            ZSET_BINARY => (Shape::Zset, self.each(Self::member_with_binary_score)),
            ZSET_ZIPLIST => (Shape::Zset, self.packed(Ziplist)),
            ZSET_LISTPACK => (Shape::Zset, self.packed(Listpack)),
            HASH => (Shape::Hash, self.each(Self::field)),
            HASH_ZIPMAP => (Shape::Hash, self.packed(Zipmap)),
            HASH_ZIPLIST => (Shape::Hash, self.packed(Ziplist)),
            HASH_LISTPACK => (Shape::Hash, self.packed(Listpack)),
            EARLY_TIMED_HASH if self.format == Format::Valkey => {
                (Shape::TimedHash, self.each(Self::field_before_deadline))
            }
            EARLY_TIMED_HASH => (Shape::TimedHash, self.each(|this| this.field_after_deadline(1))),
            EARLY_TIMED_HASH_LISTPACK => (Shape::TimedHash, self.packed(Listpack)),
            TIMED_HASH => {
                let earliest = self.input.millis()?;
                (Shape::TimedHash, self.each(|this| this.field_after_deadline(earliest)))
            }
            TIMED_HASH_LISTPACK => {
                self.input.millis()?;
                (Shape::TimedHash, self.packed(Listpack))
            }
            STREAM_1 => return self.stream(Layout::First),
            STREAM_2 => return self.stream(Layout::WithCounts),
            STREAM_3 => return self.stream(Layout::WithActiveTimes),
            STREAM_4 => return self.stream(Layout::WithProducers),
            STREAM_5 => return self.stream(Layout::WithReleased),
            _ => return Err(unknown_type(encoding)),
        };
        read.map(|()| shape)
    }

    /// Reads a count, and so many elements. Each takes a byte or more, so a false count soon ends.
    #[inline]
    fn each(&mut self, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..self.input.length()?).try_for_each(|_| element(self))
    }

    #[inline]
    fn string(&mut self) -> Result<()> {
        let piece = self.input.string(&mut self.batch.bytes)?;
        self.batch.pieces.push(piece);
        Ok(())
    }

    #[inline]
    fn packed(&mut self, packing: Packing) -> Result<()> {
        let Piece::Text(text) = self.input.string(&mut self.batch.bytes)? else {
            return Err(Error::damaged("a number stands in the place of a collection"));
        };
        self.batch.pieces.push(Piece::Packed(packing, text));
        Ok(())
    }

    fn list_node(&mut self) -> Result<()> {
        match self.input.length()? {
            1 => self.string(),
            2 => self.packed(Listpack),
            _ => Err(Error::damaged("a list's node has an unknown form")),
        }
    }

    fn member_with_text_score(&mut self) -> Result<()> {
        self.string()?;
        let score = match self.input.byte()? {
            253 => f64::NAN,
            254 => f64::INFINITY,
            255 => f64::NEG_INFINITY,
            len => {
                let mut digits = Vec::new();
                self.input.chunks(len.into(), |chunk| digits.extend_from_slice(chunk))?;
                parse_score(&digits)
            }
        };
        self.batch.pieces.push(Piece::Score(score));
        Ok(())
    }

    fn member_with_binary_score(&mut self) -> Result<()> {
        self.string()?;
        self.batch.pieces.push(Piece::Score(f64::from_le_bytes(self.input.array()?)));
        Ok(())
    }

    fn field(&mut self) -> Result<()> {
        self.string().and_then(|()| self.string())
    }

    /// Redis has 0 for no deadline, and 1 for the one at `earliest`.
    fn field_after_deadline(&mut self, earliest: i64) -> Result<()> {
        let after = self.input.length()?.checked_sub(1);
        let deadline = after.map_or(0, |after| earliest.saturating_add_unsigned(after).max(1));
        self.field().map(|()| self.batch.pieces.push(Piece::Integer(deadline)))
    }

    /// Valkey has -1 for no deadline.
    fn field_before_deadline(&mut self) -> Result<()> {
        self.field()?;
        let deadline = Some(self.input.millis()?).filter(|&millis| millis != -1);
        self.batch.pieces.push(Piece::Integer(deadline.map_or(0, |millis| millis.max(1))));
        Ok(())
    }

    fn stream(&mut self, layout: Layout) -> Result<Shape> {
        let mut node_ids = Vec::new();
        self.each(|this| {
            node_ids.push(stream::node_id(this.input)?);
            this.packed(Listpack)
        })?;
        Ok(Shape::Stream(stream::state(self.input, layout, node_ids, self.summary)?.into()))
    }
}

pub(super) fn unknown_type(number: u8) -> Error {
    Error::damaged(format_args!("a record has the unknown type {number}"))
}
