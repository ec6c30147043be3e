//! A bitmap as a value.

use super::collection::MISFIT;
use super::{Collection, Digester, Editor, Patch, Recording, Text, end_by};
use crate::{Kind, Result};
use larder_collections::Seed;
use larder_collections::bitmap::Bitmap;
use larder_collections::portable::Malformed;

impl Collection for Bitmap {
    const KIND: Kind = Kind::String;

    type Change = Patch;

    fn apply(&mut self, Patch { start, bytes, len }: Patch, _: Seed) {
        self.write_bytes(start, &bytes);
        self.resize(len);
    }

    fn replay(&mut self, patch: Patch, seed: Seed) -> Result<(), Malformed> {
        let fits = patch.len <= Self::MAX_BYTES && end_by(patch.start, &patch.bytes, patch.len);
        Malformed::unless(fits, MISFIT).map(|()| self.apply(patch, seed))
    }

    fn change_bytes(patch: &Patch) -> usize {
        patch.bytes.len()
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    #[inline]
    fn as_text(&self) -> Option<Text<'_>> {
        Some(Text::Bitmap(self))
    }

    fn from_text(text: Text<'_>) -> Result<Self> {
        text.with_bytes(Self::from_bytes)
    }

    fn digest(&self, digester: &mut Digester) {
        digester.sparse_string(self.len_bytes(), self.nonzero_bytes());
    }
}

impl<R: Recording> Editor<'_, Bitmap, R> {
    pub(crate) fn write(&mut self, start: u64, bytes: &[u8]) {
        let bitmap = &*self.items;
        let len = bitmap.len_bytes().max(start + bytes.len() as u64);
        self.recorder.record_edit::<Bitmap>(
            || Patch { start, bytes: bytes.into(), len },
            || Patch::restoring(Text::Bitmap(bitmap), start, bytes.len()),
        );
        self.items.write_bytes(start, bytes);
    }

    #[inline]
    pub(crate) fn set(&mut self, offset: u64, value: bool) -> bool {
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

pub(crate) fn with_bit(byte: u8, offset: u64, value: bool) -> u8 {
    let mask = 0x80 >> (offset % 8);
    if value { byte | mask } else { byte & !mask }
}
