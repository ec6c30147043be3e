//! A place on a plane, and an id that is there.

/// Finite `x` and `y`, neither of them `-0.0`, so that equal positions have equal bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position(pub(super) [f32; 2]);

impl Position {
    /// `None` for NaN or infinity. `-0.0` becomes `0.0`.
    #[inline]
    pub fn new([x, y]: [f32; 2]) -> Option<Self> {
        (x.is_finite() && y.is_finite()).then_some(Self([x + 0.0, y + 0.0]))
    }

    /// Its `x` and `y`.
    #[inline]
    pub fn get(self) -> [f32; 2] {
        self.0
    }

    /// In `f64`, where no such square overflows or vanishes.
    #[inline(always)]
    pub(super) fn squared_distance(self, [x, y]: [f32; 2]) -> f64 {
        let (dx, dy) = (f64::from(x) - f64::from(self.0[0]), f64::from(y) - f64::from(self.0[1]));
        dx * dx + dy * dy
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) id: u64,
    pub(super) at: [f32; 2],
}
