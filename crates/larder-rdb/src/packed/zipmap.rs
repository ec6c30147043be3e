//! A zipmap: a rough count, and then fields and values, of which each may have spare room after it.
//! Redis wrote these until 2.6.

use super::{Cursor, END};
use crate::item::Item;

const LONG: u8 = 0xfe;

pub(super) fn unpack(bytes: &[u8], items: &mut Vec<Item>) -> Option<()> {
    let mut cursor = Cursor(bytes);
    cursor.byte()?;
    while *cursor.0.first()? != END {
        let field_len = length(&mut cursor)?;
        items.push(cursor.text(field_len)?);
        let (value_len, spare) = (length(&mut cursor)?, cursor.byte()?);
        items.push(cursor.text(value_len)?);
        cursor.bytes(spare.into())?;
    }
    (cursor.0.len() == 1).then_some(())
}

fn length(cursor: &mut Cursor<'_>) -> Option<usize> {
    match cursor.byte()? {
        END => None,
        LONG => cursor.u32(),
        len => Some(len.into()),
    }
}
