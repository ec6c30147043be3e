//! Changing part of a string.
//!
//! A string turns into a bitmap when a write would leave a wide gap of zeros, or sets bits in one
//! that is no longer small. It never turns back, and either form takes every kind of write, so
//! mixing the kinds of call converts at most once.

use super::{Change, Slot};
use crate::keyspace::Entry;
use crate::value::{Patch, Text, Value, write_plain};
use crate::{Blob, Expiry, Result};
use larder_collections::bitmap::Bitmap;
use larder_collections::blob::{INLINE_BYTES, SharedBytes};

/// The longest run of zeros that a write past the end of a plain string may allocate.
const PLAIN_GAP_BYTES: u64 = 64 << 10;

pub(super) fn plain_mut(entry: &mut Entry) -> &mut SharedBytes {
    let Some(Value::Bytes(plain)) = entry.value_mut() else {
        unreachable!("a string is made plain before it is patched")
    };
    plain
}

impl Slot<'_> {
    /// Overwrites the string from `start` on, creating it and padding it with zeros as needed.
    /// Returns its length. The caller bounds where the write ends.
    pub(crate) fn write_text(&mut self, start: u64, bytes: &[u8]) -> Result<u64> {
        let text = self.view().text()?.unwrap_or_default();
        let old_len = text.len();
        let len = old_len.max(start + bytes.len() as u64);
        if matches!(text, Text::Bitmap(_)) || start > old_len + PLAIN_GAP_BYTES {
            self.edit_string_as(Bitmap::new)?.write(start, bytes);
        } else if len <= INLINE_BYTES as u64 {
            let mut short = [0; INLINE_BYTES];
            text.with_bytes(|old| short[..old.len()].copy_from_slice(old))?;
            short[start as usize..][..bytes.len()].copy_from_slice(bytes);
            self.put_text(&Blob::from(&short[..len as usize]), Expiry::Keep.into());
        } else {
            self.make_plain()?;
            let (entry, mut recorder) = self.entry_mut().expect("it has been made plain");
            if !plain_mut(entry).has_room_for(len as usize) {
                // The write copies the string anyway, so a rollback can have the old allocation.
                recorder.keep_undo(|| Change::Entry(Some(entry.clone())));
            }
            let plain = plain_mut(entry);
            recorder.record_write(|| {
                Change::Text(Patch::restoring(Text::Plain(plain), start, bytes.len()))
            });
            recorder.journal_text(start, bytes);
            write_plain(plain, start, bytes, len);
        }
        Ok(len)
    }

    fn make_plain(&mut self) -> Result<()> {
        if !matches!(self.entry().and_then(Entry::value), Some(Value::Bytes(_))) {
            let text = self.view().text()?.unwrap_or_default();
            let plain = Value::Bytes(text.with_bytes(|bytes| bytes.into())?);
            if self.exists() {
                self.convert(plain)
            } else {
                self.put_value(plain, Expiry::Never.into())
            }
        }
        Ok(())
    }
}
