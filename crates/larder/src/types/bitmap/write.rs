//! Writing bits into a string, which stays plain while it is small.

use crate::base::Action;
use crate::engine::Slot;
use crate::value::{Stored, Text, with_bit};
use crate::{Blob, Result, SetOptions};
use larder_collections::bitmap::Bitmap;

/// Up to this length, a bitmap takes less memory as a plain string.
const SMALL_BITMAP_BYTES: u64 = 256;

/// Whether `text` is still best held as a plain string after bits are written before byte `end`.
#[inline]
fn stays_small(text: Text<'_>, end: u64) -> bool {
    !matches!(text, Text::Bitmap(_)) && text.len().max(end) <= SMALL_BITMAP_BYTES
}

impl Slot<'_> {
    /// Sets a bit of the string, which is created or extended to hold it, and returns the old one.
    #[inline]
    pub(super) fn set_bit(&mut self, offset: u64, value: bool) -> Result<bool> {
        self.stand_for(Action::SetBit);
        let (text, start) = (self.view().text()?.unwrap_or_default(), offset / 8);
        if !stays_small(text, start + 1) {
            return Ok(self.edit_string_as(Bitmap::new)?.set(offset, value));
        }
        let [byte] = text.to_array(start);
        let old = with_bit(byte, offset, true) == byte;
        if old != value || start >= text.len() {
            self.write_text(start, &[with_bit(byte, offset, value)])?;
        }
        Ok(old)
    }

    /// Like `write_text`, for bytes that stand for bits.
    pub(super) fn write_bits(&mut self, start: u64, bytes: &[u8]) -> Result<()> {
        self.stand_for(Action::SetBit);
        if stays_small(self.view().text()?.unwrap_or_default(), start + bytes.len() as u64) {
            self.write_text(start, bytes)?;
        } else {
            self.edit_string_as(Bitmap::new)?.write(start, bytes);
        }
        Ok(())
    }

    /// Makes the key hold `bitmap`, whatever it held. One of no length removes it.
    pub(super) fn put_bitmap(&mut self, bitmap: Bitmap) {
        self.stand_for(Action::Set);
        match bitmap.len_bytes() {
            0 => drop(self.remove()),
            len @ ..=SMALL_BITMAP_BYTES => {
                self.put_text(&Blob::from(bitmap.to_bytes(0..len)), SetOptions::new());
            }
            _ => self.put_value(bitmap.into_value(), SetOptions::new()),
        }
    }
}
