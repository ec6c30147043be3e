//! A [`Blob`] is three aligned words, so that it moves through registers.
//!
//! The last byte is the length plus one, after up to 23 bytes of text, or else `SHARED`. It is never
//! zero, which leaves room for an `Option`.
//!
//! # Safety
//! `first.shared` is initialised and owned exactly if the last byte is `SHARED`. Otherwise all three
//! words are plain integers, which lie side by side, and the length is at most `INLINE_BYTES`.
#![expect(unsafe_code, reason = "a word that is either text or a pointer")]

use super::SharedBytes;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;

/// The longest string that a [`Blob`] holds without allocating.
pub const INLINE_BYTES: usize = 23;

const SHARED: u8 = u8::MAX;

/// An immutable byte string: inline when short, reference-counted when long.
///
/// It dereferences to `[u8]`, and compares with text and bytes. Cloning takes O(1) time.
#[repr(C)]
pub struct Blob {
    first: First,
    second: u64,
    last: NonZeroU64,
}

#[repr(C)]
union First {
    text: u64,
    shared: ManuallyDrop<SharedBytes>,
}

const _: () = assert!(size_of::<Blob>() == INLINE_BYTES + 1);

/// The last word, of the text in `word` and then `byte`.
#[inline(always)]
fn ending_in(word: [u8; 8], byte: u8) -> NonZeroU64 {
    let word = u64::from_le_bytes(word) & (u64::MAX >> 8) | u64::from(byte) << 56;
    NonZeroU64::new(word.to_le()).expect("the last byte is not zero")
}

impl Blob {
    /// The first `len` bytes of `words`, but no more than `INLINE_BYTES`.
    #[inline(always)]
    pub(super) fn inline([first, second, last]: [[u8; 8]; 3], len: u8) -> Self {
        Self {
            first: First { text: u64::from_ne_bytes(first) },
            second: u64::from_ne_bytes(second),
            last: ending_in(last, len.min(INLINE_BYTES as u8) + 1),
        }
    }

    #[inline(always)]
    fn last_byte(&self) -> u8 {
        (u64::from_le(self.last.get()) >> 56) as u8
    }

    /// Its allocation, if it is long.
    #[inline(always)]
    pub(super) fn shared(&self) -> Option<&SharedBytes> {
        // SAFETY: The last byte says so.
        (self.last_byte() == SHARED).then(|| unsafe { &*self.first.shared })
    }

    /// The bytes, if they are inline and `len` long.
    #[inline(always)]
    pub(super) fn inline_bytes(&self, len: usize) -> Option<&[u8]> {
        (len <= INLINE_BYTES && usize::from(self.last_byte()) == len + 1).then(|| self.as_bytes())
    }

    /// The bytes.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        match self.shared() {
            Some(shared) => shared,
            // SAFETY: It is inline, so that many of its own bytes are initialised.
            None => unsafe {
                std::slice::from_raw_parts(
                    std::ptr::from_ref(self).cast(),
                    usize::from(self.last_byte()) - 1,
                )
            },
        }
    }
}

impl From<SharedBytes> for Blob {
    #[inline(always)]
    fn from(shared: SharedBytes) -> Self {
        Self {
            first: First { shared: ManuallyDrop::new(shared) },
            second: 0,
            last: ending_in([0; 8], SHARED),
        }
    }
}

impl From<Blob> for SharedBytes {
    #[inline]
    fn from(blob: Blob) -> Self {
        if blob.shared().is_none() {
            return blob.as_bytes().into();
        }
        // SAFETY: It is shared, and is not dropped, so the reference moves out.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(blob).first.shared) }
    }
}

impl Clone for Blob {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self.shared() {
            Some(shared) => shared.clone().into(),
            // SAFETY: It is inline.
            None => Self { first: First { text: unsafe { self.first.text } }, ..*self },
        }
    }
}

impl Drop for Blob {
    #[inline(always)]
    fn drop(&mut self) {
        if self.last_byte() == SHARED {
            // SAFETY: It is shared, and is not used again. By value, so that no address escapes.
            release(unsafe { ManuallyDrop::take(&mut self.first.shared) });
        }
    }
}

#[inline(never)]
fn release(_shared: SharedBytes) {}
