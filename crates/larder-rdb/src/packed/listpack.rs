//! A listpack: its size, its count, and entries that each end with their own length.

use super::Cursor;
use crate::item::Item;

pub(super) fn unpack(bytes: &[u8], items: &mut Vec<Item>) -> Option<()> {
    let mut cursor = Cursor(bytes);
    cursor.u32().filter(|&size| size == bytes.len())?;
    cursor.counted_entries(items, entry)
}

#[inline]
fn entry(cursor: &mut Cursor<'_>) -> Option<Item> {
    let before = cursor.0.len();
    let item = match cursor.byte()? {
        small @ 0x00..=0x7f => Item::Integer(small.into()),
        head @ 0x80..=0xbf => cursor.text(usize::from(head & 0x3f))?,
        head @ 0xc0..=0xdf => {
            let thirteen_bits = i16::from_be_bytes([head, cursor.byte()?]) << 3 >> 3;
            Item::Integer(thirteen_bits.into())
        }
        head @ 0xe0..=0xef => {
            let len = u16::from_be_bytes([head & 0x0f, cursor.byte()?]);
            cursor.text(len.into())?
        }
        0xf0 => cursor.u32().and_then(|len| cursor.text(len))?,
        0xf1 => cursor.integer::<2>()?,
        0xf2 => cursor.integer::<3>()?,
        0xf3 => cursor.integer::<4>()?,
        0xf4 => cursor.integer::<8>()?,
        _ => return None,
    };
    // The length has seven bits in each byte. Redis 7 puts a zero before some, such as 16,383.
    let (len, mut stated) = ((before - cursor.0.len()) as u64, 0);
    for _ in 0..5 {
        stated = stated << 7 | u64::from(cursor.byte()? & 0x7f);
        if stated >= len {
            break;
        }
    }
    (stated == len).then_some(item)
}
