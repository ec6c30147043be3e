//! The forms in which a server packs a small collection into one string.

mod intset;
mod listpack;
mod ziplist;
mod zipmap;

use crate::error::{Error, Result};
use crate::item::Item;

/// Ends all of them but an intset.
const END: u8 = 0xff;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Packing {
    Listpack,
    Ziplist,
    Zipmap,
    Intset,
}

impl Packing {
    /// Appends the elements of `bytes` to `items`.
    pub(crate) fn unpack(self, bytes: &[u8], items: &mut Vec<Item>) -> Result<()> {
        let (unpacked, fault) = match self {
            Self::Listpack => (listpack::unpack(bytes, items), "a listpack is malformed"),
            Self::Ziplist => (ziplist::unpack(bytes, items), "a ziplist is malformed"),
            Self::Zipmap => (zipmap::unpack(bytes, items), "a zipmap is malformed"),
            Self::Intset => (intset::unpack(bytes, items), "an intset is malformed"),
        };
        Error::unless(unpacked.is_some(), fault)
    }
}

/// The bytes that are still to be read. A method gives `None` if there are too few.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    #[inline]
    fn u32(&mut self) -> Option<usize> {
        u32::from_le_bytes(self.array()?).try_into().ok()
    }

    #[inline]
    fn text(&mut self, len: usize) -> Option<Item> {
        Some(Item::Text(self.bytes(len)?.into()))
    }

    /// A little-endian integer of `N` bytes, with a sign.
    #[inline]
    fn integer<const N: usize>(&mut self) -> Option<Item> {
        let mut word = [0; 8];
        word[8 - N..].copy_from_slice(self.bytes(N)?);
        Some(Item::Integer(i64::from_le_bytes(word) >> (64 - 8 * N)))
    }

    /// Reads a count of 16 bits, in which all ones mean "unknown", and the entries up to the end.
    #[inline]
    fn counted_entries(
        &mut self,
        items: &mut Vec<Item>,
        entry: impl Fn(&mut Self) -> Option<Item>,
    ) -> Option<()> {
        let (count, earlier) = (u16::from_le_bytes(self.array()?), items.len());
        while *self.0.first()? != END {
            items.push(entry(self)?);
        }
        let is_counted = count == u16::MAX || usize::from(count) == items.len() - earlier;
        (is_counted && self.0.len() == 1).then_some(())
    }
}
