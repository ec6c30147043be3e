//! A member with its score, as both encodings hold it.

use crate::blob::{Blob, SharedBytes, copy_short, from_words};

const INLINE_BYTES: usize = 18;
const LEN_BITS: u32 = 5;
const LEN_MASK: u8 = (1 << LEN_BITS) - 1;

/// Takes 32 bytes when the score takes 8.
#[derive(Clone)]
pub(super) struct Member<S> {
    pub(super) score: S,
    name: Name,
}

/// Unlike a `Blob`, it leaves room for the locator among its 24 bytes.
///
/// The locator's low 32 bits are `low`. `high` has its other three, above an inline name's length.
#[derive(Clone)]
#[repr(u8)]
enum Name {
    Inline { high: u8, bytes: [u8; INLINE_BYTES], low: u32 },
    Shared { high: u8, bytes: SharedBytes, _gap: u32, low: u32 },
}

impl<S> Member<S> {
    /// A member that is yet to get its name, which is quicker to write where the member then lies.
    #[inline(always)]
    pub(super) fn unnamed(score: S, locator: u64) -> Self {
        let (high, low) = (((locator >> 32) as u8) << LEN_BITS, locator as u32);
        Self { score, name: Name::Inline { high, bytes: [0; INLINE_BYTES], low } }
    }

    /// Names an unnamed member, and returns the bytes that the name takes on the heap.
    #[inline(always)]
    pub(super) fn give_name(&mut self, name: &[u8]) -> usize {
        let Name::Inline { high, bytes, low } = &mut self.name else {
            unreachable!("a member is named once");
        };
        if name.len() <= INLINE_BYTES {
            *high |= name.len() as u8;
            copy_short(bytes, name);
            return 0;
        }
        self.name = Name::Shared { high: *high, bytes: name.into(), _gap: 0, low: *low };
        self.heap_bytes()
    }

    #[inline]
    pub(super) fn name(&self) -> &[u8] {
        match &self.name {
            Name::Inline { high, bytes, .. } => &bytes[..usize::from(high & LEN_MASK)],
            Name::Shared { bytes, .. } => bytes,
        }
    }

    #[inline(always)]
    pub(super) fn to_blob(&self) -> Blob {
        match &self.name {
            Name::Inline { high, bytes, .. } => {
                // Whole words, since reading back a buffer that was filled in pieces would stall.
                let (words, rest) = bytes.as_chunks::<8>();
                let last = u64::from(u16::from_le_bytes([rest[0], rest[1]])).to_le_bytes();
                from_words(&bytemuck::cast([words[0], words[1], last]), high & LEN_MASK)
            }
            Name::Shared { bytes, .. } => bytes.clone().into(),
        }
    }

    /// 35 bits that speed up finding it: its slot in a skip list, part of its hash in a packed set.
    #[inline]
    pub(super) fn locator(&self) -> u64 {
        let (Name::Inline { high, low, .. } | Name::Shared { high, low, .. }) = self.name;
        u64::from(high >> LEN_BITS) << 32 | u64::from(low)
    }

    #[inline]
    pub(super) fn set_locator(&mut self, locator: u64) {
        let (Name::Inline { high, low, .. } | Name::Shared { high, low, .. }) = &mut self.name;
        (*high, *low) = (*high & LEN_MASK | ((locator >> 32) as u8) << LEN_BITS, locator as u32);
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        match &self.name {
            Name::Inline { .. } => 0,
            Name::Shared { bytes, .. } => bytes.heap_bytes(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_locator_leaves_the_name_alone() {
        for name in [&[7; INLINE_BYTES][..], &[7; INLINE_BYTES + 1]] {
            let mut member = Member::unnamed(0_i64, (1 << 35) - 1);
            member.give_name(name);
            assert_eq!((member.name(), member.locator()), (name, (1 << 35) - 1));
            member.set_locator(5 << 32 | 9);
            assert_eq!((&member.to_blob()[..], member.locator()), (name, 5 << 32 | 9));
            assert_eq!(size_of_val(&member), 32);
        }
    }
}
