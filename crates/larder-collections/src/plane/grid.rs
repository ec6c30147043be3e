//! How a node divides its part of the plane into 64 cells.
//!
//! Cells are numbered in Z-order, so each aligned run of 2^n of them is a square or half of one.
//! A set of cells is a `u64`.

use super::area::Rect;
use super::position::Entry;
use std::ops::Range;
use wide::f32x8;

pub(super) const CELLS: usize = 64;

/// A cell's side is 8 to the power of its level. Eight of the largest span every `f32`.
const TOP_LEVEL: i32 = 42;

/// Squares go down to level -50, whose cells are smaller than any `f32`. An id has 11 groups of bits.
pub(super) const MOST_DEPTH: usize = TOP_LEVEL as usize + 51 + 11;

/// The bits of a column's number, where they lie in a cell's. A row's lie one higher.
const SPREAD: [u8; 8] = [0, 1, 4, 5, 16, 17, 20, 21];

/// For each set of columns, the `SPREAD` of the first. With none, it is that of the last there is.
static FIRST_SPREAD: [u8; 256] = {
    let (mut table, mut lines) = ([0; 256], 0);
    while lines < table.len() {
        table[lines] = SPREAD[(lines | 0x80).trailing_zeros() as usize];
        lines += 1;
    }
    table
};

/// For each set of columns, their cells. Then the same for rows.
static CELLS_OF: [[u64; 256]; 2] = [cells_of(0), cells_of(1)];

const fn cells_of(axis: usize) -> [u64; 256] {
    let (mut table, mut lines) = ([0; 256], 1);
    while lines < table.len() {
        let mut across = 0;
        table[lines] = table[lines & (lines - 1)];
        while across < SPREAD.len() {
            let along = SPREAD[lines.trailing_zeros() as usize];
            table[lines] |= 1 << (along << axis | SPREAD[across] << (1 - axis));
            across += 1;
        }
        lines += 1;
    }
    table
}

/// The column or row of `cell`.
#[inline]
fn line_of(cell: usize, axis: usize) -> usize {
    let bits = cell >> axis;
    bits & 1 | bits >> 1 & 2 | bits >> 2 & 4
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Grid {
    /// Eight columns and eight rows, each from its edge up to but without the next.
    ///
    /// An edge is the first `f32` at or after a multiple of the cell's side, so that placing a
    /// point takes comparisons alone, and nothing is rounded.
    Square { edges: [[f32; 9]; 2] },
    /// Ids that share one position, divided by the six bits from `shift` up.
    Pile { at: [f32; 2], first_id: u64, shift: u32 },
}

impl Grid {
    /// The smallest grid that holds `a` and `b`, which differ. They get different cells.
    pub(super) fn around(a: Entry, b: Entry) -> Self {
        if a.at == b.at {
            let shift = (a.id ^ b.id).ilog2() / 6 * 6;
            return Self::Pile { at: a.at, first_id: (a.id >> shift & !63) << shift, shift };
        }
        let [a, b] = [a.at, b.at].map(|at| at.map(f64::from));
        let extent = (a[0] - b[0]).abs().max((a[1] - b[1]).abs());
        let exponent = (extent.to_bits() >> 52) as i32 - 1023;
        // One level lower than the extent needs, since that was rounded.
        for level in exponent.div_euclid(3) - 1..TOP_LEVEL {
            let side = cell_side(level + 1);
            let corner = |at: [f64; 2]| at.map(|value| (value / side).floor() * side);
            if corner(a) == corner(b) {
                return Self::square(corner(a), level);
            }
        }
        Self::square([-4.0 * cell_side(TOP_LEVEL); 2], TOP_LEVEL)
    }

    fn square(corner: [f64; 2], level: i32) -> Self {
        let edge = |start: f64, line: usize| {
            let exact = start + line as f64 * cell_side(level);
            let near = exact as f32;
            // Far from zero, even `f64` can lose a small side in the sum.
            let is_short = f64::from(near) < exact || (line > 0 && exact == start);
            if is_short { near.next_up() } else { near }
        };
        Self::Square { edges: corner.map(|start| std::array::from_fn(|line| edge(start, line))) }
    }

    /// Something that it holds, to stand for it in [`around`](Self::around).
    pub(super) fn corner(&self) -> Entry {
        match *self {
            Self::Square { edges: [xs, ys] } => Entry { id: 0, at: [xs[0], ys[0]] },
            Self::Pile { at, first_id, .. } => Entry { id: first_id, at },
        }
    }

    #[inline(always)]
    pub(super) fn holds(&self, Entry { id, at: [x, y] }: Entry) -> bool {
        match self {
            Self::Square { edges: [xs, ys] } => {
                (xs[0] <= x) & (x < xs[8]) & (ys[0] <= y) & (y < ys[8])
            }
            Self::Pile { at, first_id, shift } => *at == [x, y] && (id ^ first_id) >> shift < 64,
        }
    }

    /// The cell of `entry`, or the closest one if it lies outside a square.
    #[inline(always)]
    pub(super) fn cell(&self, entry: Entry) -> usize {
        match self {
            Self::Square { edges } => {
                let spread = |axis: usize| {
                    let is_before = f32x8::splat(entry.at[axis]).simd_lt(ends(&edges[axis]));
                    FIRST_SPREAD[usize::from(is_before.to_bitmask() as u8)]
                };
                usize::from(spread(0) | spread(1) << 1) % CELLS
            }
            Self::Pile { shift, .. } => (entry.id >> shift) as usize % CELLS,
        }
    }

    /// The cells that overlap `rect`.
    #[inline(always)]
    pub(super) fn cells_in(&self, Rect { low, high }: Rect) -> u64 {
        match self {
            Self::Square { edges } => {
                let cells = |axis: usize| {
                    let lines = starts(&edges[axis]).simd_le(f32x8::splat(high[axis]))
                        & f32x8::splat(low[axis]).simd_lt(ends(&edges[axis]));
                    CELLS_OF[axis][usize::from(lines.to_bitmask() as u8)]
                };
                cells(0) & cells(1)
            }
            Self::Pile { at, .. } => {
                let is_inside = (0..2).all(|axis| (low[axis]..=high[axis]).contains(&at[axis]));
                if is_inside { u64::MAX } else { 0 }
            }
        }
    }

    /// A rectangle that holds an aligned `run` of cells.
    #[inline(always)]
    pub(super) fn bounds(&self, run: Range<usize>) -> Rect {
        match self {
            Self::Square { edges } => Rect {
                low: [0, 1].map(|axis| edges[axis][line_of(run.start, axis)]),
                high: [0, 1].map(|axis| edges[axis][line_of(run.end - 1, axis) + 1]),
            },
            Self::Pile { at, .. } => Rect { low: *at, high: *at },
        }
    }
}

/// Built from its bits, since `powi` need not be exact.
fn cell_side(level: i32) -> f64 {
    f64::from_bits(((1023 + 3 * level) as u64) << 52)
}

#[inline(always)]
fn starts(&[starts @ .., _]: &[f32; 9]) -> f32x8 {
    starts.into()
}

#[inline(always)]
fn ends(&[_, ends @ ..]: &[f32; 9]) -> f32x8 {
    ends.into()
}
