//! How many registers hold each value, which is all that an estimate needs.
//!
//! The estimator is Otmar Ertl's "improved raw estimator" (arXiv:1702.01284), as in Redis.

use super::{Array, MAX_VALUE, REGISTERS, Register, VALUE_HASH_BITS};

const VALUES: usize = MAX_VALUE as usize + 1;
/// The value that an item leaves when its hash has run out of bits.
const SATURATED: usize = VALUE_HASH_BITS as usize + 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Histogram([u16; VALUES]);

impl Histogram {
    pub(super) fn of_list(list: &[Register]) -> Self {
        let mut histogram = Self([0; VALUES]);
        histogram.0[0] = REGISTERS as u16;
        for register in list {
            histogram.shift(0, register.value);
        }
        histogram
    }

    pub(super) fn of_array(array: &Array) -> Self {
        // Neighbours often hold the same value. In one table each increment would wait for the last.
        const TABLES: usize = 8;
        let mut tables = [[0_u32; VALUES]; TABLES];
        for values in array.as_chunks::<TABLES>().0 {
            for (table, value) in tables.iter_mut().zip(values) {
                table[usize::from(value & MAX_VALUE)] += 1;
            }
        }
        Self(std::array::from_fn(|value| tables.iter().map(|table| table[value] as u16).sum()))
    }

    /// Records that a register went from one value to another.
    pub(super) fn shift(&mut self, from: u8, to: u8) {
        self.0[usize::from(from)] -= 1;
        self.0[usize::from(to)] += 1;
    }

    pub(super) fn non_zero(&self) -> usize {
        REGISTERS - usize::from(self.0[0])
    }

    pub(super) fn estimate(&self) -> u64 {
        let all = REGISTERS as f64;
        let mut sum = all * tau(1.0 - f64::from(self.0[SATURATED]) / all);
        // The order of these steps decides the rounding, and so agreement with Redis.
        for &registers in self.0[1..SATURATED].iter().rev() {
            if registers != 0 || sum != 0.0 {
                sum = (sum + f64::from(registers)) * 0.5;
            }
        }
        sum += all * sigma(f64::from(self.0[0]) / all);
        let alpha = 0.5 * std::f64::consts::LOG2_E;
        (alpha * all * all / sum).round() as u64
    }
}

/// The correction for the share `x` of registers that are zero: x + Σ x^(2^k) · 2^(k-1).
fn sigma(x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    let mut power = x;
    let terms = (0..).map(|k| {
        power *= power;
        power * f64::from(1_u32 << k)
    });
    converge(x, terms)
}

/// The correction for the share `x` that are not saturated: (1 - x - Σ (1 - x^(2^-k))² · 2^-k) / 3.
fn tau(x: f64) -> f64 {
    if x == 0.0 || x == 1.0 {
        return 0.0;
    }
    let mut root = x;
    let terms = (1..).map(|k| {
        root = root.sqrt();
        -(1.0 - root).powi(2) * 0.5_f64.powi(k)
    });
    converge(1.0 - x, terms) / 3.0
}

/// Adds `terms` to `sum` until one is too small to change it.
fn converge(mut sum: f64, terms: impl Iterator<Item = f64>) -> f64 {
    for term in terms {
        if sum + term == sum {
            break;
        }
        sum += term;
    }
    sum
}
