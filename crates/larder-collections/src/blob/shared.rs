//! The allocation behind a long [`Blob`].

use super::{Blob, INLINE_BYTES};
use crate::allocation_bytes;
use crate::table::prefetch;
use std::fmt;
use std::ops::Deref;
use triomphe::{Arc, ThinArc};

/// The count, the bounds and the capacity.
const HEADER_BYTES: usize = 2 * size_of::<usize>() + size_of::<Bounds>();

/// A reference-counted byte string behind one pointer, copied on write.
///
/// A prefix can lie before it, so that a key and its value take one allocation. Past it lie zeroes to
/// grow into, so that appends take amortised constant time.
#[derive(Clone)]
pub struct SharedBytes(ThinArc<Bounds, u8>);

/// Where the string ends, above the length of the prefix.
#[derive(Clone, Copy)]
struct Bounds(u64);

impl Bounds {
    #[inline]
    fn new(start: u16, end: usize) -> Self {
        Self((end as u64) << u16::BITS | u64::from(start))
    }

    #[inline]
    fn start(self) -> u16 {
        self.0 as u16
    }

    #[inline]
    fn end(self) -> usize {
        (self.0 >> u16::BITS) as usize
    }
}

impl SharedBytes {
    /// The allocation of a long `blob`.
    #[inline]
    pub fn inside(blob: &Blob) -> Option<&Self> {
        blob.shared()
    }

    /// `bytes`, with `prefix` before them in the same allocation.
    ///
    /// # Panics
    /// If `prefix` has 65,536 bytes or more.
    pub fn with_prefix(prefix: &[u8], bytes: &[u8]) -> Self {
        let (start, end) =
            (prefix.len().try_into().expect("a prefix is short"), prefix.len() + bytes.len());
        // What the allocator would add anyway is room for a longer string.
        let room = allocation_bytes(HEADER_BYTES + end) - size_of::<usize>() - HEADER_BYTES;
        let mut shared = Self::zeroed(Bounds::new(start, end), room.max(end));
        shared.edit_unique(|_, all| {
            all[..prefix.len()].copy_from_slice(prefix);
            all[prefix.len()..end].copy_from_slice(bytes);
        });
        shared
    }

    fn zeroed(bounds: Bounds, capacity: usize) -> Self {
        Self(ThinArc::from_header_and_iter(bounds, std::iter::repeat_n(0, capacity)))
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        self.0.header.header
    }

    /// Starts loading its first few cache lines, without waiting to learn how many it has.
    #[inline(always)]
    pub fn warm(&self) {
        let start = self.0.heap_ptr().cast::<u8>();
        (1..=4).for_each(|line| prefetch(start.wrapping_add(line * 64)));
    }

    /// What lies before the string.
    #[inline]
    pub fn prefix(&self) -> &[u8] {
        &self.0.slice[..self.bounds().start().into()]
    }

    /// The bytes held on the heap, allocator overhead included.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocation_bytes(HEADER_BYTES + self.0.slice.len())
    }

    /// Whether it can grow to `len` bytes where it lies, which takes that no one shares it.
    #[inline]
    pub fn has_room_for(&self, len: usize) -> bool {
        usize::from(self.bounds().start()) + len <= self.0.slice.len()
            && self.0.with_arc(Arc::is_unique)
    }

    /// Whether a string of `len` bytes can take its place, and leave little room unused.
    #[inline]
    pub fn suits(&self, len: usize) -> bool {
        let capacity = self.0.slice.len();
        (capacity / 4 * 3..=capacity).contains(&(usize::from(self.bounds().start()) + len))
    }

    /// The string. A short one is copied, which costs less than counting a reference.
    #[inline]
    pub fn to_blob(&self) -> Blob {
        if self.len() <= INLINE_BYTES { Blob::from(&**self) } else { self.clone().into() }
    }

    /// Replaces the string, and keeps the prefix and the capacity.
    ///
    /// # Panics
    /// If `bytes` do not fit that.
    #[inline]
    pub fn overwrite(&mut self, bytes: &[u8]) {
        if !self.0.with_arc(Arc::is_unique) {
            *self = Self(ThinArc::from_header_and_slice(self.bounds(), &self.0.slice));
        }
        self.resize_unique(bytes.len(), |old| old.copy_from_slice(bytes));
    }

    /// Cuts the string or pads it with zeroes to `len` bytes, then lets `edit` change them. The
    /// prefix may be lost.
    pub fn resize_and_edit<R>(&mut self, len: usize, edit: impl FnOnce(&mut [u8]) -> R) -> R {
        let (old_len, capacity) = (self.len(), self.0.slice.len());
        if !self.has_room_for(len) || len < capacity / 4 {
            let room = if len > old_len { len.max(old_len + old_len / 2) } else { len };
            let mut grown = Self::zeroed(Bounds::new(0, 0), room);
            let kept = old_len.min(len);
            grown.resize_unique(kept, |bytes| bytes.copy_from_slice(&self[..kept]));
            *self = grown;
        }
        self.resize_unique(len, edit)
    }

    #[inline]
    fn resize_unique<R>(&mut self, len: usize, edit: impl FnOnce(&mut [u8]) -> R) -> R {
        self.edit_unique(|bounds, all| {
            let (start, old_end) = (usize::from(bounds.start()), bounds.end());
            *bounds = Bounds::new(bounds.start(), start + len);
            if start + len < old_end {
                all[start + len..old_end].fill(0);
            }
            edit(&mut all[start..][..len])
        })
    }

    #[inline]
    fn edit_unique<R>(&mut self, edit: impl FnOnce(&mut Bounds, &mut [u8]) -> R) -> R {
        self.0.with_arc_mut(|arc| {
            let inner = Arc::get_mut(arc).expect("a shared string is copied before an edit");
            let mut bounds = *inner.header();
            let result = edit(&mut bounds, inner.slice_mut());
            *inner.header_mut() = bounds;
            result
        })
    }
}

impl From<&[u8]> for SharedBytes {
    fn from(bytes: &[u8]) -> Self {
        Self(ThinArc::from_header_and_slice(Bounds::new(0, bytes.len()), bytes))
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0.slice[self.bounds().start().into()..self.bounds().end()]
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
    fn a_string_that_is_cut_short_gives_its_room_back() {
        let mut shared = SharedBytes::from(&[1; 10_000][..]);
        shared.resize_and_edit(100, |_| ());
        assert!(shared.heap_bytes() < 200);
    }

    #[test]
    fn a_prefix_stays_while_the_string_is_overwritten() {
        let mut shared = SharedBytes::with_prefix(b"key", &[1; 100]);
        assert!(!shared.suits(50) && !shared.suits(150) && shared.suits(100) && shared.suits(90));
        let clone = shared.clone();
        shared.overwrite(&[2; 90]);
        assert_eq!((&*clone, clone.heap_bytes()), (&[1; 100][..], shared.heap_bytes()));
        assert_eq!((shared.prefix(), &*shared), (&b"key"[..], &[2; 90][..]));
        shared.resize_and_edit(95, |_| ());
        assert_eq!(shared[89..], [2, 0, 0, 0, 0, 0]);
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
