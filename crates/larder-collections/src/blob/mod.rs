//! Byte strings that are cheap to clone.

mod repr;
mod shared;
mod short;

pub use repr::{Blob, INLINE_BYTES};
pub use shared::SharedBytes;
pub use short::{copy_short, eq_short, eq_word_pair, pad_to, padded};
use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

impl Blob {
    /// The bytes as text, if they are UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self).ok()
    }
}

/// The bytes that `blob` holds on the heap, allocator overhead included.
#[inline]
pub fn heap_bytes(blob: &Blob) -> usize {
    SharedBytes::inside(blob).map_or(0, SharedBytes::heap_bytes)
}

/// Whether `blob` holds `bytes`. One of usual length is compared in a few instructions.
#[inline(always)]
pub fn holds(blob: &Blob, bytes: &[u8]) -> bool {
    match blob.inline_bytes(bytes.len()) {
        Some(own) => eq_short(bytes, own),
        None => blob.shared().is_some_and(|shared| holds_shared(shared, bytes)),
    }
}

/// [`holds`], for `bytes` from 4 to 16 long and a `blob` that was made by copying.
#[inline(always)]
pub fn holds_inline(blob: &Blob, bytes: &[u8]) -> bool {
    blob.inline_bytes(bytes.len()).is_some_and(|own| eq_word_pair(bytes, own))
}

#[inline(never)]
fn holds_shared(shared: &SharedBytes, bytes: &[u8]) -> bool {
    eq_short(shared, bytes)
}

/// The first `len` of `bytes`. A copy of fixed size, which is quicker than `Blob::from`.
#[inline(always)]
pub fn from_prefix(bytes: [u8; INLINE_BYTES], len: u8) -> Blob {
    Blob::inline(padded(&bytes), len)
}

/// [`from_prefix`] for bytes that have another after them, and so are three whole words.
#[inline(always)]
pub fn from_words(bytes: &[u8; INLINE_BYTES + 1], len: u8) -> Blob {
    Blob::inline(bytemuck::cast(*bytes), len)
}

impl Default for Blob {
    fn default() -> Self {
        Self::inline([[0; 8]; 3], 0)
    }
}

impl From<&[u8]> for Blob {
    #[inline(always)]
    fn from(source: &[u8]) -> Self {
        fn of_other_length(source: &[u8]) -> Blob {
            let words = match source.len() {
                ..=8 => pad_to(padded::<1>(source)),
                9..=INLINE_BYTES => padded(source),
                _ => return SharedBytes::from(source).into(),
            };
            Blob::inline(words, source.len() as u8)
        }
        // Each arm knows how many words it fills, and so keeps them in registers.
        let words = match source.len() {
            9..=16 => pad_to(padded::<2>(source)),
            _ => return of_other_length(source),
        };
        Self::inline(words, source.len() as u8)
    }
}

impl<const N: usize> From<&[u8; N]> for Blob {
    fn from(bytes: &[u8; N]) -> Self {
        bytes.as_slice().into()
    }
}

impl From<&str> for Blob {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Blob {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}

impl From<Blob> for Vec<u8> {
    fn from(blob: Blob) -> Self {
        blob.to_vec()
    }
}

impl TryFrom<Blob> for String {
    type Error = std::string::FromUtf8Error;

    fn try_from(blob: Blob) -> Result<Self, Self::Error> {
        Self::from_utf8(blob.into())
    }
}

impl Deref for Blob {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<[u8]> for Blob {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Blob {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Blob {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        eq_short(self, other)
    }
}

impl Eq for Blob {}

macro_rules! compare_with {
    ($([$($generics:tt)*] $other:ty),*) => {$(
        impl<$($generics)*> PartialEq<$other> for Blob {
            fn eq(&self, other: &$other) -> bool {
                self.as_bytes() == AsRef::<[u8]>::as_ref(other)
            }
        }

        impl<$($generics)*> PartialEq<Blob> for $other {
            fn eq(&self, other: &Blob) -> bool {
                other == self
            }
        }
    )*};
}

compare_with!(
    [] str, [] &str, [] String, [] [u8], [] &[u8], [] Vec<u8>,
    [const N: usize] [u8; N], [const N: usize] &[u8; N]
);

impl PartialOrd for Blob {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Blob {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_bytes().cmp(other)
    }
}

impl Hash for Blob {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

/// Quoted, with control characters and bytes that are not UTF-8 escaped.
impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for chunk in self.utf8_chunks() {
            write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())?;
        }
        f.write_str("\"")
    }
}

/// As text, with U+FFFD for bytes that are not UTF-8.
impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_survives_and_differs_in_each_byte() {
        for len in 0..70_u8 {
            let bytes: Vec<u8> = (1..=len).collect();
            let blob = Blob::from(bytes.as_slice());
            assert_eq!(blob, bytes);
            assert_eq!(*SharedBytes::from(blob.clone()), *bytes);
            let zero_filled = bytes.iter().copied().chain(std::iter::repeat(0)).take(64);
            assert_eq!(padded::<8>(&bytes).concat(), Vec::from_iter(zero_filled));
            assert_eq!(heap_bytes(&blob) == 0, bytes.len() <= INLINE_BYTES);
            for at in 0..bytes.len() {
                let mut other = bytes.clone();
                other[at] = 0;
                assert_ne!(blob, Blob::from(other));
            }
        }
    }

    #[test]
    fn debug_escapes_what_could_steer_a_terminal() {
        let blob = Blob::from(b"Z\xc3\xbcrich\x1b\n\xff");
        assert_eq!(format!("{blob:?}"), r#""Zürich\u{1b}\n\xff""#);
        assert_eq!(format!("{:?}", SharedBytes::from(blob.clone())), format!("{blob:?}"));
    }

    #[test]
    fn only_utf8_becomes_a_string() {
        assert_eq!(String::try_from(Blob::from("Zürich")).as_deref(), Ok("Zürich"));
        assert!(String::try_from(Blob::from(b"\xff")).is_err());
    }
}
