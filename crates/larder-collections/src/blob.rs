//! Byte strings that are cheap to clone.

use crate::allocation_bytes;
use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use triomphe::{Arc, ThinArc};

/// The longest string that a [`Blob`] holds without allocating.
pub const INLINE_BYTES: usize = 22;

/// An immutable byte string: inline when short, reference-counted when long.
///
/// It dereferences to `[u8]`, and compares with text and bytes. Cloning takes O(1) time.
#[derive(Clone)]
pub struct Blob(Repr);

#[derive(Clone)]
enum Repr {
    Inline { len: u8, bytes: [u8; INLINE_BYTES] },
    Shared(SharedBytes),
}

impl Blob {
    /// The bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Repr::Shared(shared) => shared,
        }
    }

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

/// The first `len` of `bytes`. A copy of fixed size, which is quicker than `Blob::from`.
#[inline]
pub fn from_prefix(bytes: [u8; INLINE_BYTES], len: u8) -> Blob {
    Blob(Repr::Inline { len: len.min(INLINE_BYTES as u8), bytes })
}

/// Copies `source` to the start of `target`.
///
/// Up to 32 bytes go as two overlapping moves, which beats a call to `memcpy`.
///
/// # Panics
/// If `target` is the shorter.
#[inline(always)]
pub fn copy_short(target: &mut [u8], source: &[u8]) {
    // As integers, since the compiler would merge the arms' slice copies into one call.
    macro_rules! both_ends {
        ($word:ty) => {{
            const N: usize = size_of::<$word>();
            for at in [0, source.len() - N] {
                let word = <$word>::from_ne_bytes(*chunk(source, at));
                *target[at..].first_chunk_mut::<N>().expect(IN_BOUNDS) = word.to_ne_bytes();
            }
        }};
    }
    match source.len() {
        8..16 => both_ends!(u64),
        16..=32 => both_ends!(u128),
        4..8 => both_ends!(u32),
        len => target[..len].copy_from_slice(source),
    }
}

/// `bytes`, cut or padded with zeros to `WORDS` words.
///
/// They are put together in registers. Copying overlapping pieces into a buffer would stall the
/// processor when the buffer is then moved.
#[inline(always)]
pub fn padded<const WORDS: usize>(bytes: &[u8]) -> [[u8; 8]; WORDS] {
    let (mut words, len) = ([0; WORDS], bytes.len());
    if let Some(&last) = bytes.last_chunk() {
        for (index, word) in words.iter_mut().enumerate() {
            if len <= 8 * (index + 1) {
                *word = u64::from_le_bytes(last) >> (8 * (8 * (index + 1) - len));
                break;
            }
            *word = u64::from_le_bytes(*chunk(bytes, 8 * index));
        }
    } else if len >= 4 {
        let half = |at: usize| u64::from(u32::from_le_bytes(*chunk(bytes, at))) << (8 * at);
        words[0] = half(0) | half(len - 4);
    } else if len > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        words[0] = byte(0) | byte(len / 2) | byte(len - 1);
    }
    words.map(u64::to_le_bytes)
}

/// [`padded`] for a length of up to three words.
#[inline(always)]
pub(crate) fn padded_bytes<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *chunk(padded::<3>(bytes).as_flattened(), 0)
}

const IN_BOUNDS: &str = "the length has been checked";

#[inline(always)]
fn chunk<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..].first_chunk().expect(IN_BOUNDS)
}

/// Compares as `==` does, but without a call to `memcmp` for strings of usual length.
#[inline(always)]
pub fn eq_short(left: &[u8], right: &[u8]) -> bool {
    // More cases would make a table's lookup too large to inline.
    match left.len() {
        len if len != right.len() => false,
        8..=16 => ends_agree::<8>(left, right),
        _ => eq_of_other_length(left, right),
    }
}

/// For two strings of one length.
fn eq_of_other_length(left: &[u8], right: &[u8]) -> bool {
    match left.len() {
        16..=32 => ends_agree::<16>(left, right),
        4..=8 => ends_agree::<4>(left, right),
        _ => left == right,
    }
}

#[inline(always)]
fn ends_agree<const N: usize>(left: &[u8], right: &[u8]) -> bool {
    (left.first_chunk::<N>() == right.first_chunk())
        & (left.last_chunk::<N>() == right.last_chunk())
}

impl Default for Blob {
    fn default() -> Self {
        Self(Repr::Inline { len: 0, bytes: [0; INLINE_BYTES] })
    }
}

impl From<&[u8]> for Blob {
    #[inline]
    fn from(source: &[u8]) -> Self {
        if source.len() > INLINE_BYTES {
            return Self(Repr::Shared(source.into()));
        }
        Self(Repr::Inline { len: source.len() as u8, bytes: padded_bytes(source) })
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

#[doc(hidden)]
impl From<SharedBytes> for Blob {
    #[inline]
    fn from(shared: SharedBytes) -> Self {
        Self(Repr::Shared(shared))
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

/// A reference-counted byte string behind one pointer, copied on write.
///
/// The header is its length. Past that lie zeroes to grow into, so that appends take amortised
/// constant time.
#[derive(Clone)]
pub struct SharedBytes(ThinArc<usize, u8>);

impl SharedBytes {
    /// The allocation of a long `blob`.
    #[inline]
    pub fn inside(blob: &Blob) -> Option<&Self> {
        match &blob.0 {
            Repr::Inline { .. } => None,
            Repr::Shared(shared) => Some(shared),
        }
    }

    /// The bytes held on the heap, allocator overhead included.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocation_bytes(3 * size_of::<usize>() + self.0.slice.len())
    }

    /// Whether it can grow to `len` bytes where it lies, which takes that no one shares it.
    pub fn has_room_for(&self, len: usize) -> bool {
        len <= self.0.slice.len() && self.0.with_arc(Arc::is_unique)
    }

    /// Cuts the string or pads it with zeroes to `len` bytes, then lets `edit` change them.
    pub fn resize_and_edit<R>(&mut self, len: usize, edit: impl FnOnce(&mut [u8]) -> R) -> R {
        let (old_len, capacity) = (self.len(), self.0.slice.len());
        if !self.has_room_for(len) || len < capacity / 4 {
            let room = if len > old_len { len.max(old_len + old_len / 2) } else { len };
            let mut grown = Self(ThinArc::from_header_and_iter(0, std::iter::repeat_n(0, room)));
            let kept = old_len.min(len);
            grown.resize_unique(kept, |bytes| bytes.copy_from_slice(&self[..kept]));
            *self = grown;
        }
        self.resize_unique(len, edit)
    }

    fn resize_unique<R>(&mut self, len: usize, edit: impl FnOnce(&mut [u8]) -> R) -> R {
        self.0.with_arc_mut(|arc| {
            let inner = Arc::get_mut(arc).expect("a shared string is copied before an edit");
            let old_len = std::mem::replace(inner.header_mut(), len);
            inner.slice_mut()[len.min(old_len)..old_len].fill(0);
            edit(&mut inner.slice_mut()[..len])
        })
    }
}

impl From<&[u8]> for SharedBytes {
    fn from(bytes: &[u8]) -> Self {
        Self(ThinArc::from_header_and_slice(bytes.len(), bytes))
    }
}

impl From<Blob> for SharedBytes {
    fn from(blob: Blob) -> Self {
        match blob.0 {
            Repr::Shared(shared) => shared,
            Repr::Inline { .. } => blob.as_bytes().into(),
        }
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0.slice[..self.0.header.header]
    }
}

impl fmt::Debug for SharedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Blob::from(self.clone()).fmt(f)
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

    #[test]
    fn a_string_that_is_cut_short_gives_its_room_back() {
        let mut shared = SharedBytes::from(&[1; 10_000][..]);
        shared.resize_and_edit(100, |_| ());
        assert!(shared.heap_bytes() < 200);
    }

    #[test]
    fn edits_agree_with_a_vec_and_leave_clones_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut shared, mut model) = (SharedBytes::from(&b"abc"[..]), b"abc".to_vec());
        for _ in 0..2_000 {
            let before = rng.bool().then(|| (shared.clone(), model.clone()));
            let (len, byte) = (rng.usize(1..100), rng.u8(1..));
            model.resize(len, 0);
            model[len / 2] = byte;
            shared.resize_and_edit(len, |bytes| bytes[len / 2] = byte);
            assert_eq!(*shared, *model);
            assert!(before.is_none_or(|(clone, model)| *clone == *model));
        }
    }
}
