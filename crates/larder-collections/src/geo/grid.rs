//! The grid of 2^26 by 2^26 squares whose *codes* are the scores of a geo set.
//!
//! A code interleaves the bits of a column and a row, so that near squares tend to have near codes.
//! As in Redis, the eastern and northern edges of the map are a column and a row of their own.

use super::MAX_LATITUDE;

const STEPS: i64 = 1 << 26;
const ROW_BITS: u64 = 0x5555_5555_5555_5555;
const COLUMN_BITS: u64 = !ROW_BITS;

pub(super) const LON: Axis = Axis { limit: 180.0 };
pub(super) const LAT: Axis = Axis { limit: MAX_LATITUDE };
pub(super) const STANDARD_LAT: Axis = Axis { limit: 90.0 };

/// Degrees from `-limit` to `limit`, cut into equal steps.
pub(super) struct Axis {
    pub(super) limit: f64,
}

impl Axis {
    #[inline]
    pub(super) fn step_at(&self, degrees: f64) -> i64 {
        ((degrees + self.limit) / (2.0 * self.limit) * STEPS as f64) as i64
    }

    #[inline]
    pub(super) fn centre(&self, step: u32) -> f64 {
        let step = f64::from(step);
        ((self.degrees_at(step) + self.degrees_at(step + 1.0)) / 2.0).min(self.limit)
    }

    /// [`Axis::centre`] but for rounding.
    #[inline]
    pub(super) fn rough_centre(&self, step: u32) -> f64 {
        self.degrees_at(f64::from(step) + 0.5).min(self.limit)
    }

    #[inline]
    fn degrees_at(&self, step: f64) -> f64 {
        step * (2.0 * self.limit / STEPS as f64) - self.limit
    }

    /// The first and last step of a span, with one to spare at each end for rounding.
    fn steps_over(&self, [from, to]: [f64; 2]) -> [i64; 2] {
        [self.step_at(from) - 1, self.step_at(to) + 1]
    }
}

/// Each has twice as many ones in a row as the one before.
const STRIPES: [u64; 6] = [
    ROW_BITS,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// The code of a column and a row.
#[inline]
pub(super) fn join(column: u32, row: u32) -> u64 {
    let spread = |step: u32| {
        (0..5).rev().fold(u64::from(step), |bits, k| (bits | bits << (1 << k)) & STRIPES[k])
    };
    spread(column) << 1 | spread(row)
}

/// The column and the row of a code.
#[inline]
pub(super) fn split(code: u64) -> (u32, u32) {
    let gather = |bits: u64| {
        (0..5).fold(bits & ROW_BITS, |bits, k| (bits | bits >> (1 << k)) & STRIPES[k + 1]) as u32
    };
    (gather(code >> 1), gather(code))
}

/// A rectangle of squares, by the codes of its south-western and north-eastern corners.
///
/// All its codes lie between those two, among codes of squares outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Patch {
    pub(super) first: u64,
    pub(super) last: u64,
}

/// One patch, or one on each side of the date line.
pub(super) type Cover = smallvec::SmallVec<[Patch; 2]>;

impl Patch {
    pub(super) const WORLD: Self = Self { first: 0, last: 3 * (STEPS * STEPS) as u64 };

    /// Disjoint patches over two spans of degrees. `lons` may run past ±180 on one side.
    pub(super) fn cover(lons: [f64; 2], lats: [f64; 2]) -> Cover {
        let [south, north] = LAT.steps_over(lats).map(|row| row.clamp(0, STEPS) as u32);
        let patch = |west: i64, east: i64| Self {
            first: join(west as u32, south),
            last: join(east as u32, north),
        };
        match LON.steps_over(lons) {
            [west, east] if east - west >= STEPS => [patch(0, STEPS)][..].into(),
            [west, east] if west <= 0 => [patch(0, east), patch(west + STEPS, STEPS)].into(),
            [west, east] if east >= STEPS => [patch(0, east - STEPS), patch(west, STEPS)].into(),
            [west, east] => [patch(west, east)][..].into(),
        }
    }

    #[inline]
    pub(super) fn contains(self, code: u64) -> bool {
        let within = |axis| {
            let start = self.first & axis;
            u64::wrapping_sub(code & axis, start) <= (self.last & axis) - start
        };
        within(COLUMN_BITS) & within(ROW_BITS)
    }

    /// Cuts a patch of more than one square where its codes jump furthest. Lower codes come first.
    pub(super) fn halves(self) -> [Self; 2] {
        let bit = 1 << (self.first ^ self.last).ilog2();
        let below = (bit - 1) & if bit & ROW_BITS == 0 { COLUMN_BITS } else { ROW_BITS };
        [
            Self { last: self.last & !bit | below, ..self },
            Self { first: (self.first | bit) & !below, ..self },
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cover_leaves_out_other_longitudes_even_across_the_date_line() {
        let covers = |lons, column| {
            let cover = Patch::cover(lons, [-1.0, 1.0]);
            cover.iter().any(|patch| patch.contains(join(column as u32, STEPS as u32 / 2)))
        };
        let west_middle_east = [0, STEPS / 2, STEPS - 1];
        assert_eq!(west_middle_east.map(|at| covers([-1.0, 1.0], at)), [false, true, false]);
        assert_eq!(west_middle_east.map(|at| covers([179.0, 181.0], at)), [true, false, true]);
    }

    #[test]
    fn a_patch_contains_just_the_squares_between_its_corners() {
        let patch = Patch { first: join(3, 5), last: join(6, 9) };
        for (column, row) in (0..16).flat_map(|column| (0..16).map(move |row| (column, row))) {
            let is_inside = (3..=6).contains(&column) && (5..=9).contains(&row);
            assert_eq!(patch.contains(join(column, row)), is_inside, "{column}, {row}");
        }
    }
}
