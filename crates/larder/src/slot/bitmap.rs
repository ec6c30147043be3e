//! A bitmap in a slot.

use super::string::{Patch, SMALL_BITMAP_BYTES};
use super::{Collection, Editor, Slot};
use crate::digest::Digester;
use crate::keyspace::{Stored, Text};
use crate::{Kind, Result, SetOptions};
use larder_collections::Seed;
use larder_collections::bitmap::Bitmap;

impl Collection for Bitmap {
    const KIND: Kind = Kind::String;

    type Change = Patch;

    fn apply(&mut self, Patch { start, bytes, len }: Patch, _: Seed) {
        self.write_bytes(start, &bytes);
        self.resize(len);
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    fn digest(&self, digester: &mut Digester) {
        digester.sparse_string(self.len_bytes(), self.nonzero_bytes());
    }
}

impl Editor<'_, Bitmap> {
    pub(super) fn write(&mut self, start: u64, bytes: &[u8]) {
        let bitmap = &*self.items;
        let len = bitmap.len_bytes().max(start + bytes.len() as u64);
        self.recorder.record_edit::<Bitmap>(
            || Patch { start, bytes: bytes.into(), len },
            || Patch::restoring(Text::Bitmap(bitmap), start, bytes.len()),
        );
        self.items.write_bytes(start, bytes);
    }

    #[inline]
    fn set(&mut self, offset: u64, value: bool) -> bool {
        let old_len = self.len_bytes();
        let old = self.items.set(offset, value);
        let (bitmap, start) = (&*self.items, offset / 8);
        if old != value || start >= old_len {
            let patch = |value, len| {
                let [byte] = bitmap.to_array(start);
                Patch { start, bytes: (&[with_bit(byte, offset, value)]).into(), len }
            };
            self.recorder
                .record_edit::<Bitmap>(|| patch(value, bitmap.len_bytes()), || patch(old, old_len));
        }
        old
    }
}

fn with_bit(byte: u8, offset: u64, value: bool) -> u8 {
    let mask = 0x80 >> (offset % 8);
    if value { byte | mask } else { byte & !mask }
}

/// Whether `text` is still best held as a plain string after bits are written before byte `end`.
#[inline]
fn stays_small(text: Text<'_>, end: u64) -> bool {
    !matches!(text, Text::Bitmap(_)) && text.len().max(end) <= SMALL_BITMAP_BYTES
}

impl Slot<'_> {
    /// Sets a bit of the string, which is created or extended to hold it, and returns the old one.
    #[inline]
    pub(crate) fn set_bit(&mut self, offset: u64, value: bool) -> Result<bool> {
        let (text, start) = (self.view().text()?.unwrap_or_default(), offset / 8);
        if !stays_small(text, start + 1) {
            return Ok(self.edit_as_bitmap()?.set(offset, value));
        }
        let [byte] = text.to_array(start);
        let old = with_bit(byte, offset, true) == byte;
        if old != value || start >= text.len() {
            self.write_text(start, &[with_bit(byte, offset, value)])?;
        }
        Ok(old)
    }

    /// Like `write_text`, for bytes that stand for bits.
    pub(crate) fn write_bits(&mut self, start: u64, bytes: &[u8]) -> Result<()> {
        if stays_small(self.view().text()?.unwrap_or_default(), start + bytes.len() as u64) {
            self.write_text(start, bytes)?;
        } else {
            self.edit_as_bitmap()?.write(start, bytes);
        }
        Ok(())
    }

    /// Makes the key hold `bitmap`, whatever it held. One of no length removes it.
    pub(crate) fn put_bitmap(&mut self, bitmap: Bitmap) {
        match bitmap.len_bytes() {
            0 => drop(self.remove()),
            len @ ..=SMALL_BITMAP_BYTES => {
                self.put_text(&bitmap.to_bytes(0..len).into(), SetOptions::new());
            }
            _ => self.put_value(bitmap.into_value(), SetOptions::new()),
        }
    }
}
