//! Sixteen control bytes, compared at once.

/// The buckets that one comparison covers.
pub(super) const WIDTH: usize = 16;

/// A bucket that is free, and at which a search may stop.
pub(super) const EMPTY: u8 = 0xff;
/// A bucket that is free, but that a search must go past.
pub(super) const DELETED: u8 = 0x80;

/// The control byte of a bucket that holds an entry with `hash`. Its top bit is clear.
#[inline(always)]
pub(super) fn tag(hash: u64) -> u8 {
    (hash >> 57) as u8
}

#[inline(always)]
pub(super) fn is_full(control: u8) -> bool {
    control < DELETED
}

#[derive(Clone, Copy)]
pub(super) struct Group(pub(super) [u8; WIDTH]);

/// Some of a group's buckets, which it gives in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Buckets(pub(super) u16);

impl Group {
    #[inline(always)]
    pub(super) fn matching(self, control: u8) -> Buckets {
        let found = native::matching(self.0, control);
        #[cfg(test)]
        assert_eq!(found, portable::matching(self.0, control));
        Buckets(found)
    }

    #[inline(always)]
    pub(super) fn free(self) -> Buckets {
        let found = native::top_bits(self.0);
        #[cfg(test)]
        assert_eq!(found, portable::top_bits(self.0));
        Buckets(found)
    }

    #[inline(always)]
    pub(super) fn full(self) -> Buckets {
        Buckets(!self.free().0)
    }
}

impl Buckets {
    #[inline(always)]
    pub(super) fn any(self) -> bool {
        self.0 != 0
    }

    /// Without those from `count` on, which in a small segment repeat the ones before.
    #[inline]
    pub(super) fn below(self, count: usize) -> Self {
        Self(self.0 & ((1_u32 << count.min(WIDTH)) - 1) as u16)
    }
}

impl Iterator for Buckets {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let first = std::num::NonZeroU16::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(first as usize)
    }
}

#[cfg(any(target_feature = "sse2", target_feature = "neon"))]
mod native {
    use wide::u8x16;

    #[inline(always)]
    pub(super) fn matching(bytes: [u8; 16], byte: u8) -> u16 {
        u8x16::from_array(bytes).simd_eq(u8x16::splat(byte)).to_bitmask() as u16
    }

    #[inline(always)]
    pub(super) fn top_bits(bytes: [u8; 16]) -> u16 {
        u8x16::from_array(bytes).to_bitmask() as u16
    }
}

#[cfg(not(any(target_feature = "sse2", target_feature = "neon")))]
use portable as native;

/// The same in two plain words. The tests hold every use of the native path to it.
#[cfg(any(test, not(any(target_feature = "sse2", target_feature = "neon"))))]
mod portable {
    const ONES: u128 = u128::MAX / 0xff;

    #[inline]
    pub(super) fn matching(bytes: [u8; 16], byte: u8) -> u16 {
        let (differences, low) =
            (u128::from_le_bytes(bytes) ^ (ONES * u128::from(byte)), ONES * 0x7f);
        // Adding carries into the top bit of each byte that has a low bit set.
        !top_bits((((differences & low) + low) | differences).to_le_bytes())
    }

    #[inline]
    pub(super) fn top_bits(bytes: [u8; 16]) -> u16 {
        let tops = (u128::from_le_bytes(bytes) >> 7) & ONES;
        // The product has the lowest bit of each byte in its top byte.
        let gather = |half: u64| (half.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u16;
        gather(tops as u64) | gather((tops >> 64) as u64) << 8
    }
}
