//! A ziplist: its size, its last entry's offset, its count, and entries that each start with the
//! length of the one before. Redis wrote these until 7.0.

use super::Cursor;
use crate::item::Item;

const LONG_PREVIOUS: u8 = 0xfe;

pub(super) fn unpack(bytes: &[u8], items: &mut Vec<Item>) -> Option<()> {
    let mut cursor = Cursor(bytes);
    cursor.u32().filter(|&size| size == bytes.len())?;
    cursor.u32()?;
    cursor.counted_entries(items, entry)
}

#[inline]
fn entry(cursor: &mut Cursor<'_>) -> Option<Item> {
    if cursor.byte()? == LONG_PREVIOUS {
        cursor.u32()?;
    }
    match cursor.byte()? {
        len @ 0x00..=0x3f => cursor.text(len.into()),
        head @ 0x40..=0x7f => {
            let len = u16::from_be_bytes([head & 0x3f, cursor.byte()?]);
            cursor.text(len.into())
        }
        0x80..=0xbf => {
            let len = u32::from_be_bytes(cursor.array()?);
            cursor.text(len.try_into().ok()?)
        }
        0xc0 => cursor.integer::<2>(),
        0xd0 => cursor.integer::<4>(),
        0xe0 => cursor.integer::<8>(),
        0xf0 => cursor.integer::<3>(),
        head @ 0xf1..=0xfd => Some(Item::Integer((head - 0xf1).into())),
        0xfe => cursor.integer::<1>(),
        _ => None,
    }
}
