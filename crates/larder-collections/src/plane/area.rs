//! The shapes that a search can have.

use super::Position;
use super::sieve::{Lanes, Ring, passing};
use wide::f32x8;

/// A part of the plane to search.
pub(super) trait Area {
    /// A rectangle that holds it.
    fn bounds(&self) -> Rect;

    /// Whether it may share a point with `rect`, which overlaps its bounds.
    fn reaches(&self, rect: Rect) -> bool;

    /// A bit for each point that is inside. There are at most 64.
    fn sift(&self, xs: &[Lanes], ys: &[Lanes]) -> u64;
}

/// A rectangle with its edges.
#[derive(Clone, Copy)]
pub(super) struct Rect {
    pub(super) low: [f32; 2],
    pub(super) high: [f32; 2],
}

impl Rect {
    #[inline]
    pub(super) fn between(Position(a): Position, Position(b): Position) -> Self {
        Self { low: [a[0].min(b[0]), a[1].min(b[1])], high: [a[0].max(b[0]), a[1].max(b[1])] }
    }

    /// Its point that is closest to `to`.
    #[inline(always)]
    pub(super) fn closest(self, Position(to): Position) -> [f32; 2] {
        // `f32::max` would spend instructions on NaN.
        let clamp = |axis: usize| {
            let raised = if to[axis] < self.low[axis] { self.low[axis] } else { to[axis] };
            if raised > self.high[axis] { self.high[axis] } else { raised }
        };
        [clamp(0), clamp(1)]
    }
}

impl Area for Rect {
    #[inline(always)]
    fn bounds(&self) -> Rect {
        *self
    }

    #[inline(always)]
    fn reaches(&self, _: Rect) -> bool {
        true
    }

    #[inline(always)]
    fn sift(&self, xs: &[Lanes], ys: &[Lanes]) -> u64 {
        let between = |values: f32x8, axis: usize| {
            values.simd_ge(f32x8::splat(self.low[axis]))
                & values.simd_le(f32x8::splat(self.high[axis]))
        };
        passing(xs, ys, |xs, ys| (between(xs.into(), 0) & between(ys.into(), 1)).to_bitmask() as u8)
    }
}

/// A circle with its edge. Quick tests in `f32` decide, except close to the edge, where `f64` does.
pub(super) struct Circle {
    centre: Position,
    squared_radius: f64,
    /// Wide enough for whatever `f32` rounds, or lets overflow or vanish.
    edge: Ring,
    bounds: Rect,
}

impl Circle {
    /// `radius` is not negative.
    #[inline]
    pub(super) fn new(centre: Position, radius: f32) -> Self {
        Self::with_reach(centre, f64::from(radius) * f64::from(radius), radius)
    }

    #[inline]
    pub(super) fn from_squared(centre: Position, squared_radius: f64) -> Self {
        Self::with_reach(centre, squared_radius, squared_radius.sqrt() as f32)
    }

    #[inline(always)]
    fn with_reach(centre: Position, squared_radius: f64, radius: f32) -> Self {
        const MARGIN: f32 = 8.0 * f32::EPSILON;
        let ([x, y], reach, rough) = (centre.0, radius.next_up(), squared_radius as f32);
        Self {
            centre,
            squared_radius,
            edge: Ring {
                centre: centre.0,
                inner: rough.min(f32::MAX) * (1.0 - MARGIN) - f32::MIN_POSITIVE,
                outer: rough * (1.0 + MARGIN) + f32::MIN_POSITIVE,
            },
            bounds: Rect { low: [x - reach, y - reach], high: [x + reach, y + reach] },
        }
    }

    #[inline(always)]
    fn holds(&self, at: [f32; 2]) -> bool {
        self.centre.squared_distance(at) <= self.squared_radius
    }

    #[cold]
    fn sift_exactly(&self, xs: &[Lanes], ys: &[Lanes]) -> u64 {
        let points = xs.as_flattened().iter().zip(ys.as_flattened());
        points.rev().fold(0, |found, (&x, &y)| found << 1 | u64::from(self.holds([x, y])))
    }
}

impl Area for Circle {
    #[inline(always)]
    fn bounds(&self) -> Rect {
        self.bounds
    }

    #[inline(always)]
    fn reaches(&self, rect: Rect) -> bool {
        self.holds(rect.closest(self.centre))
    }

    #[inline(always)]
    fn sift(&self, xs: &[Lanes], ys: &[Lanes]) -> u64 {
        self.edge.sift(xs, ys).unwrap_or_else(|| self.sift_exactly(xs, ys))
    }
}
