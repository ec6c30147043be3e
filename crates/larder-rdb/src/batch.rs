//! Some keys as they were read: told apart, but still compressed and packed.
//!
//! Every encoding of a type comes down to the same series of items, so what follows the reader knows
//! only the types.

use crate::error::Result;
use crate::item::Item;
use crate::lzf;
use crate::packed::Packing;
use larder::{Blob, StreamId, Timestamp};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) records: Vec<Record>,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) struct Record {
    /// Where it starts in the file.
    pub(crate) offset: u64,
    pub(crate) database: u64,
    /// In the batch's bytes.
    pub(crate) key: Range<usize>,
    pub(crate) deadline: Option<Timestamp>,
    pub(crate) shape: Shape,
    /// In the batch's pieces.
    pub(crate) pieces: Range<usize>,
}

/// What a key's items mean.
pub(crate) enum Shape {
    String,
    List,
    Set,
    /// Each member is followed by its score.
    Zset,
    /// Each field is followed by its value.
    Hash,
    /// Each field is followed by its value, and by its deadline in Unix milliseconds or else 0.
    TimedHash,
    /// Each piece is a node.
    Stream(Box<StreamState>),
}

/// One item, or a string that packs several.
#[derive(Clone, Copy)]
pub(crate) enum Piece {
    Text(Stored),
    Integer(i64),
    Score(f64),
    Packed(Packing, Stored),
}

/// A string in the batch's bytes.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub(crate) start: usize,
    pub(crate) len: u32,
    /// Its length once it is expanded, if it is compressed.
    pub(crate) plain_len: Option<u32>,
}

/// All that a stream has beside its entries.
pub(crate) struct StreamState {
    /// For each node, the id that those of its entries are relative to.
    pub(crate) node_ids: Vec<StreamId>,
    pub(crate) len: u64,
    pub(crate) last_id: StreamId,
    /// Files before Redis 7.0 lack these, and the groups' counts.
    pub(crate) counts: Option<StreamCounts>,
    pub(crate) groups: Vec<Group>,
}

#[derive(Clone, Copy)]
pub(crate) struct StreamCounts {
    pub(crate) max_deleted_id: StreamId,
    pub(crate) entries_added: u64,
}

pub(crate) struct Group {
    pub(crate) name: Blob,
    pub(crate) last_delivered: StreamId,
    pub(crate) entries_read: Option<u64>,
    pub(crate) consumers: Vec<Consumer>,
    /// In order of id.
    pub(crate) pending: Vec<Pending>,
}

pub(crate) struct Consumer {
    pub(crate) name: Blob,
    pub(crate) seen_at: Timestamp,
    pub(crate) active_at: Option<Timestamp>,
}

pub(crate) struct Pending {
    pub(crate) id: StreamId,
    pub(crate) consumer: Option<Blob>,
    pub(crate) delivered_at: Timestamp,
    pub(crate) deliveries: u64,
}

impl Stored {
    /// Its plain bytes, which are put in `scratch` if it is compressed.
    #[inline]
    pub(crate) fn plain<'a>(self, bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let stored = &bytes[self.start..][..self.len as usize];
        let Some(len) = self.plain_len else { return Ok(stored) };
        scratch.clear();
        lzf::expand(stored, len as usize, scratch)?;
        Ok(scratch)
    }
}

impl Piece {
    /// Appends its items.
    #[inline]
    pub(crate) fn unpack(
        self,
        bytes: &[u8],
        scratch: &mut Vec<u8>,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        items.push(match self {
            Self::Text(text) => Item::Text(text.plain(bytes, scratch)?.into()),
            Self::Integer(number) => Item::Integer(number),
            Self::Score(score) => Item::Score(score),
            Self::Packed(packing, text) => {
                return packing.unpack(text.plain(bytes, scratch)?, items);
            }
        });
        Ok(())
    }
}
