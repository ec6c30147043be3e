//! The loops that test a leaf's points eight at a time.
//!
//! `wide` picks its instructions at compile time, and the compiler makes no bit mask of plain
//! comparisons. So the loop that most of a frame is spent in has a copy for AVX.
//!
//! # Safety
//! The one `unsafe` block calls that copy, once the processor has said that it has AVX. The copy
//! itself is safe code.

#![allow(unsafe_code)]

use wide::f32x8;

pub(super) const LANES: usize = 8;

/// Coordinates that are tested together.
pub(super) type Lanes = [f32; LANES];

/// A bit for each point that passes `test`. There are at most 64.
#[inline(always)]
pub(super) fn passing(xs: &[Lanes], ys: &[Lanes], mut test: impl FnMut(Lanes, Lanes) -> u8) -> u64 {
    xs.iter().zip(ys).rev().fold(0, |found, (&xs, &ys)| found << LANES | u64::from(test(xs, ys)))
}

/// Squared distances from `centre` in `f32`: inside below `inner`, and outside above `outer`.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    pub(super) centre: [f32; 2],
    pub(super) inner: f32,
    pub(super) outer: f32,
}

impl Ring {
    /// A bit for each point that is inside, unless one may be neither inside nor outside.
    #[inline(always)]
    pub(super) fn sift(&self, xs: &[Lanes], ys: &[Lanes]) -> Option<u64> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx") {
            // SAFETY: The processor has AVX, which is all that the function asks.
            return unsafe { self.sift_with_avx(xs, ys) };
        }
        self.sift_anywhere(xs, ys)
    }

    #[cfg_attr(target_arch = "x86_64", cold)]
    #[cfg_attr(not(target_arch = "x86_64"), inline(always))]
    pub(super) fn sift_anywhere(&self, xs: &[Lanes], ys: &[Lanes]) -> Option<u64> {
        let ([x, y], mut farthest) = (self.centre.map(f32x8::splat), f32x8::ZERO);
        let found = passing(xs, ys, |xs, ys| {
            let (dx, dy) = (x - f32x8::from(xs), y - f32x8::from(ys));
            let squared = dx * dx + dy * dy;
            let passes = squared.simd_le(f32x8::splat(self.outer));
            farthest = farthest.fast_max(squared & passes);
            passes.to_bitmask() as u8
        });
        farthest.simd_lt(f32x8::splat(self.inner)).all().then_some(found)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx")]
    fn sift_with_avx(&self, xs: &[Lanes], ys: &[Lanes]) -> Option<u64> {
        use bytemuck::cast;
        use std::arch::x86_64::*;

        let (x, y) = (_mm256_set1_ps(self.centre[0]), _mm256_set1_ps(self.centre[1]));
        let (outer, mut farthest, mut found) = (_mm256_set1_ps(self.outer), _mm256_setzero_ps(), 0);
        for (&xs, &ys) in xs.iter().zip(ys).rev() {
            let (dx, dy) = (_mm256_sub_ps(x, cast(xs)), _mm256_sub_ps(y, cast(ys)));
            let squared = _mm256_add_ps(_mm256_mul_ps(dx, dx), _mm256_mul_ps(dy, dy));
            let passes = _mm256_cmp_ps::<_CMP_LE_OQ>(squared, outer);
            farthest = _mm256_max_ps(farthest, _mm256_and_ps(squared, passes));
            found = found << LANES | _mm256_movemask_ps(passes) as u64;
        }
        let doubtful = _mm256_cmp_ps::<_CMP_GE_OQ>(farthest, _mm256_set1_ps(self.inner));
        (_mm256_movemask_ps(doubtful) == 0).then_some(found)
    }
}
