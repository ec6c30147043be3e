//! A change to part of a string.

use super::Text;
use crate::Blob;
use larder_collections::blob::SharedBytes;
use larder_collections::portable_fields;

/// A string holds `bytes` from `start` on, and is `len` bytes long.
pub(crate) struct Patch {
    pub(crate) start: u64,
    pub(crate) bytes: Blob,
    pub(crate) len: u64,
}

impl Patch {
    /// What restores `text` after a write of `written` bytes from `start` on.
    pub(crate) fn restoring(text: Text<'_>, start: u64, written: usize) -> Self {
        let len = text.len();
        Self { start: start.min(len), bytes: text.part(start..start + written as u64), len }
    }
}

portable_fields!(Patch { start, bytes, len });

/// Whether `bytes`, written at `start`, end at `end` or before.
pub(crate) fn end_by(start: u64, bytes: &Blob, end: u64) -> bool {
    start.checked_add(bytes.len() as u64).is_some_and(|written| written <= end)
}

pub(crate) fn write_plain(plain: &mut SharedBytes, start: u64, bytes: &[u8], len: u64) {
    plain.resize_and_edit(len as usize, |all| {
        all[start as usize..][..bytes.len()].copy_from_slice(bytes);
    });
}
