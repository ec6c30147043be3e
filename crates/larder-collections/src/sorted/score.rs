//! The score of a Redis sorted set.

use std::fmt;

use super::Ordinal;

/// A floating-point number other than NaN, which makes its order total.
///
/// As in Redis, `-0.0` is the same score as `0.0`, and reads back as `0.0`.
// Held as an integer with the same order, since a search compares far more often than it converts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Score(i64);

impl Score {
    /// The score of `number`, or `None` if it is NaN.
    #[inline]
    pub const fn new(number: f64) -> Option<Self> {
        if number.is_nan() {
            return None;
        }
        // Adding zero turns -0.0 into 0.0 and leaves every other number as it is.
        Some(Self(flip_negative((number + 0.0).to_bits().cast_signed())))
    }

    /// The number that it stands for.
    #[inline]
    pub const fn get(self) -> f64 {
        f64::from_bits(flip_negative(self.0).cast_unsigned())
    }
}

impl Ordinal for Score {
    #[inline]
    fn ordinal(self) -> i64 {
        self.0
    }

    #[inline]
    fn from_ordinal(ordinal: i64) -> Option<Self> {
        Some(Self(ordinal))
    }
}

/// Converts between sign-and-magnitude order and two's complement order, either way.
#[inline]
const fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl fmt::Debug for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
