//! An intset: the width of its integers, their count, and the integers.

use super::Cursor;
use crate::item::Item;

pub(super) fn unpack(bytes: &[u8], items: &mut Vec<Item>) -> Option<()> {
    let mut cursor = Cursor(bytes);
    let integer = match cursor.u32()? {
        2 => Cursor::integer::<2>,
        4 => Cursor::integer::<4>,
        8 => Cursor::integer::<8>,
        _ => return None,
    };
    for _ in 0..cursor.u32()? {
        items.push(integer(&mut cursor)?);
    }
    cursor.0.is_empty().then_some(())
}
