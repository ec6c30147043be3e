//! Sums of decimal numbers, as `INCRBYFLOAT` stores them.
//!
//! The limits are those of Redis on x86-64, which keeps a sum to some 15,000 digits of work.

use crate::base::Quoted;
use crate::{Blob, Error, ErrorKind, FromBytes, Result};
use smallvec::SmallVec;
use std::io::Write;

/// The longest text that counts as a number.
pub(crate) const MAX_NUMBER_BYTES: usize = 5_119;
/// The digits that a sum keeps after the point.
const PLACES: i32 = 17;
/// The range of a `long double`, as powers of ten: the first digit of a number stands within it.
const POWERS: std::ops::RangeInclusive<i64> = -4_951..=4_932;
/// The first digits of the largest `long double`.
const LARGEST: [u8; 19] = [1, 1, 8, 9, 7, 3, 1, 4, 9, 5, 3, 5, 7, 2, 3, 1, 7, 6, 5];

type Digits = SmallVec<[u8; 48]>;

/// `digits`, which start with no zero, times ten to the power of `exponent`.
pub(crate) struct Decimal {
    is_negative: bool,
    digits: Digits,
    exponent: i32,
}

/// What can be added, though the sum fails unless both are finite.
pub(crate) enum Addend {
    Finite(Decimal),
    NotFinite,
}

impl Addend {
    /// Reads what `f64` reads, apart from NaN, and keeps every digit.
    pub(crate) fn parse(text: &[u8], kind: ErrorKind) -> Result<Self> {
        let (_, word) = split_sign(text);
        if word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"infinity") {
            return Ok(Self::NotFinite);
        }
        Decimal::parse(text).map(Self::Finite).ok_or_else(|| {
            let limits = format!("of at most {MAX_NUMBER_BYTES} bytes, from 1e-4951 to 1.18e4932");
            Error::new(kind, format!("{} is not a decimal number {limits}", Quoted(text)))
        })
    }

    /// The text of this plus the number in `text`, rounded to 17 places.
    pub(crate) fn add_to(&self, text: &[u8]) -> Result<Blob> {
        let sum = match (self, Self::parse(text, ErrorKind::Parse)?) {
            (Self::Finite(one), Self::Finite(other)) => Some(one.plus(&other)),
            _ => None,
        };
        sum.filter(Decimal::is_in_range).map(|sum| sum.to_blob()).ok_or_else(|| not_finite(text))
    }

    /// [`add_to`](Self::add_to), with the `f64` that is nearest to the sum, which must be finite.
    pub(crate) fn add_as_float(&self, text: &[u8]) -> Result<(Blob, f64)> {
        let sum = self.add_to(text)?;
        let nearest = f64::from_bytes(&sum)?;
        if nearest.is_finite() { Ok((sum, nearest)) } else { Err(not_finite(text)) }
    }
}

/// The fewest digits that read back as `number`, so that 0.1 is one tenth.
impl From<f64> for Addend {
    fn from(number: f64) -> Self {
        let mut text = SmallVec::<[u8; 32]>::new();
        write!(text, "{number:e}").expect("a write to memory succeeds");
        Decimal::parse(&text).map_or(Self::NotFinite, Self::Finite)
    }
}

fn not_finite(text: &[u8]) -> Error {
    Error::new(ErrorKind::NotANumber, format!("the sum with {} is not finite", Quoted(text)))
}

/// Whether `text` starts with a minus, and what follows its sign.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (is_negative, digits) = split_sign(text);
    let add = |sum: i64, digit: &u8| {
        digit.is_ascii_digit().then(|| (sum * 10 + i64::from(digit - b'0')).min(1 << 30))
    };
    let size = digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?;
    Some(if is_negative { -size } else { size })
}

impl Decimal {
    fn new(is_negative: bool, digits: impl Iterator<Item = u8>, exponent: i32) -> Self {
        let digits: Digits = digits.skip_while(|&digit| digit == 0).collect();
        if digits.is_empty() {
            return Self { is_negative: false, digits, exponent: 0 };
        }
        Self { is_negative, digits, exponent }
    }

    fn parse(text: &[u8]) -> Option<Self> {
        if text.len() > MAX_NUMBER_BYTES {
            return None;
        }
        let (is_negative, text) = split_sign(text);
        let mut parts = text.splitn(2, |byte| matches!(byte, b'e' | b'E'));
        let mut halves = parts.next()?.splitn(2, |&byte| byte == b'.');
        let (whole, fraction) = (halves.next()?, halves.next().unwrap_or_default());
        let exponent = parts.next().map_or(Some(0), parse_exponent)? - fraction.len() as i64;
        let digits = whole.iter().chain(fraction);
        if whole.len() + fraction.len() == 0 || !digits.clone().all(u8::is_ascii_digit) {
            return None;
        }
        Some(Self::new(is_negative, digits.map(|digit| digit - b'0'), exponent as i32))
            .filter(Self::is_in_range)
    }

    /// The power of ten that is just above the first digit.
    fn end(&self) -> i32 {
        self.exponent + self.digits.len() as i32
    }

    fn is_in_range(&self) -> bool {
        let first = i64::from(self.end() - 1);
        POWERS.contains(&first) && (first < *POWERS.end() || self.digits[..] <= LARGEST[..])
    }

    /// The digit that counts `10^power`.
    fn digit(&self, power: i32) -> u8 {
        let index = usize::try_from(self.end() - 1 - power).ok();
        index.and_then(|index| self.digits.get(index)).copied().unwrap_or(0)
    }

    /// The exact sum, rounded once, with a tie going to the even digit.
    fn plus(&self, other: &Self) -> Self {
        // The top has room for a carry, from the sum or from rounding.
        let powers = self.exponent.min(other.exponent)..self.end().max(other.end()).max(0) + 1;
        let mut orders = powers.clone().rev().map(|at| self.digit(at).cmp(&other.digit(at)));
        let is_smaller = orders.find(|order| order.is_ne()).is_some_and(|order| order.is_lt());
        let (large, small) = if is_smaller { (other, self) } else { (self, other) };
        let sign = if self.is_negative == other.is_negative { 1 } else { -1 };

        let mut carry = 0;
        let column = |at| {
            let sum = large.digit(at).cast_signed() + sign * small.digit(at).cast_signed() + carry;
            carry = sum.div_euclid(10);
            sum.rem_euclid(10).cast_unsigned()
        };
        let mut rising: Digits = powers.clone().map(column).collect();

        let exponent = powers.start.max(-PLACES);
        let (dropped, kept) = rising.split_at_mut((exponent - powers.start) as usize);
        if let [rest @ .., first] = dropped
            && (*first > 5 || *first == 5 && (kept[0] % 2 == 1 || rest.iter().any(|&d| d > 0)))
        {
            for digit in kept.iter_mut() {
                *digit = (*digit + 1) % 10;
                if *digit > 0 {
                    break;
                }
            }
        }
        Self::new(large.is_negative, kept.iter().rev().copied(), exponent)
    }

    /// With no exponent, and no zero at the end of a fraction.
    fn to_blob(&self) -> Blob {
        let last = (self.exponent..0).find(|&power| self.digit(power) > 0).unwrap_or(0);
        let mut text = Digits::new();
        text.extend(self.is_negative.then_some(b'-'));
        for power in (last..self.end().max(1)).rev() {
            text.extend((power == -1).then_some(b'.'));
            text.push(b'0' + self.digit(power));
        }
        text[..].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(one: &str, other: &str) -> Result<Blob> {
        Addend::parse(one.as_bytes(), ErrorKind::Parse)?.add_to(other.as_bytes())
    }

    proptest::proptest! {
        /// The model counts in units of 1e-20.
        #[test]
        fn sums_agree_with_integers(
            parts in [(-99_999_i128..99_999, 0_u32..30), (-99_999_i128..99_999, 0_u32..30)],
        ) {
            let units: i128 = parts.iter().map(|(digits, power)| digits * 10_i128.pow(*power)).sum();
            let (down, rest) = (units.abs() / 1_000, units.abs() % 1_000);
            let size = down + i128::from(rest > 500 || rest == 500 && down % 2 == 1);
            let sign = if units < 0 && size > 0 { "-" } else { "" };
            let text = format!("{sign}{}.{:017}", size / 10_i128.pow(17), size % 10_i128.pow(17));
            let [one, other] = parts.map(|(digits, power)| format!("{digits}e{}", power as i32 - 20));
            assert_eq!(sum(&one, &other).unwrap(), text.trim_end_matches('0').trim_end_matches('.'));
        }

        #[test]
        fn it_reads_what_a_float_reads(text in "[-+.eE015]{0,5}") {
            assert_eq!(Decimal::parse(text.as_bytes()).is_some(), text.parse::<f64>().is_ok());
        }
    }
}
