//! Numbers as Redis reads and writes them.

use larder::{Blob, ToBytes};
use smallvec::SmallVec;
use std::io::Write;
use std::ops::Range;

/// An integer in its one spelling: no `+`, no leading zero, no space.
#[inline]
pub(crate) fn parse_integer(text: &[u8]) -> Option<i64> {
    match text {
        b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => {
            str::from_utf8(text).ok()?.parse().ok()
        }
        _ => None,
    }
}

/// An unsigned integer as C's `strtoull` reads one, with any leading space, `+` or zeros.
pub(crate) fn parse_unsigned(text: &[u8]) -> Option<u64> {
    match text.trim_ascii_start() {
        b"-0" => Some(0),
        digits => str::from_utf8(digits).ok()?.parse().ok(),
    }
}

pub(crate) fn saturated(count: u64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

/// `count`, or zero if it is negative.
pub(crate) fn clamped(count: i64) -> usize {
    saturated(count.max(0).cast_unsigned())
}

/// `limit`, unless it is zero, which in Redis's commands means none.
pub(crate) fn zero_as_unlimited(limit: usize) -> usize {
    if limit == 0 { usize::MAX } else { limit }
}

/// Those of `len` indexes from `start` to `stop`, which count from the end if they are negative.
pub(crate) fn indexes(start: i64, stop: i64, len: usize) -> Range<usize> {
    let index = |at: i64| if at < 0 { at.saturating_add_unsigned(len as u64) } else { at };
    clamped(index(start))..clamped(index(stop).saturating_add(1)).min(len)
}

/// So few elements take about as long to read as a fork takes to make.
pub(crate) const FEW_ELEMENTS: usize = 1_024;

/// Whether few ranks lie from `start` to `stop` in any collection. Negative ones count from its end.
pub(crate) fn is_short_span(start: i64, stop: i64) -> bool {
    let most = match (start < 0, stop < 0) {
        (false, true) => return false,
        (true, false) => start.saturating_neg(),
        _ => stop.saturating_sub(start),
    };
    clamped(most) < FEW_ELEMENTS
}

/// A float as C's `strtod` reads one: space may lead, and nothing at all is zero.
pub(crate) fn parse_lenient_float(text: &[u8]) -> Option<f64> {
    if text.is_empty() { Some(0.0) } else { parse_rounded_float(text.trim_ascii_start()) }
}

/// A float that is not NaN, and did not become infinite or zero by rounding.
#[inline]
pub(crate) fn parse_float(text: &[u8]) -> Option<f64> {
    if let Some(integer) = parse_integer(text) {
        return Some(integer as f64);
    }
    let number = parse_rounded_float(text)?;
    let mut digits = text.iter().take_while(|byte| !matches!(byte, b'e' | b'E' | b'p' | b'P'));
    let lost = (number.is_infinite() || number == 0.0) && digits.any(|d| matches!(d, b'1'..=b'9'));
    (!lost).then_some(number)
}

/// A float that is not NaN, in decimal or in C's hexadecimal notation.
pub(crate) fn parse_rounded_float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    text.parse().ok().or_else(|| parse_hexadecimal(text)).filter(|number| !number.is_nan())
}

/// `text`, rewritten in decimal if it is a float in hexadecimal.
pub(crate) fn in_decimal(text: &[u8]) -> Blob {
    let is_hexadecimal = text.iter().take(3).any(|byte| matches!(byte, b'x' | b'X'));
    let number = is_hexadecimal.then(|| parse_float(text)).flatten();
    // With a precision, the digits are the exact ones and not the fewest.
    number.map_or_else(|| text.into(), |number| format!("{number:.40}").into())
}

#[cold]
fn parse_hexadecimal(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let body = unsigned.strip_prefix('0')?.strip_prefix(['x', 'X'])?;
    let (digits, exponent) = body.split_once(['p', 'P']).unwrap_or((body, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(16));
    let first = f64::from(digits.next()??);
    let mantissa = digits.try_fold(first, |sum, digit| Some(sum * 16.0 + f64::from(digit?)))?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(mantissa * exponent.exp2() * if text.starts_with('-') { -1.0 } else { 1.0 })
}

/// The text of a [`Reply::Double`](crate::Reply::Double): the fewest digits that read back the same,
/// laid out as Redis does.
///
/// # Examples
/// ```
/// use larder_command::format_double;
///
/// assert_eq!([3.0, 0.25, 1e20].map(format_double), ["3", "0.25", "1e+20"]);
/// ```
pub fn format_double(number: f64) -> Blob {
    const LARGEST_WHOLE: f64 = (i64::MAX / 2) as f64;
    if number.is_nan() {
        return "nan".into();
    }
    if number == 0.0 || number.is_infinite() {
        return number.to_blob();
    }
    if number.abs() <= LARGEST_WHOLE && number as i64 as f64 == number {
        return (number as i64).to_blob();
    }
    let mut text = SmallVec::<[u8; 32]>::new();
    write!(text, "{number:e}").expect("a write to memory succeeds");
    let mark = text.iter().rposition(|&byte| byte == b'e').expect("`{:e}` writes an exponent");
    let exponent = parse_integer(&text[mark + 1..]).expect("an exponent is an integer");
    let digits = text[..mark].iter().filter(|byte| byte.is_ascii_digit()).count() as i64;
    let zeros_after = exponent + 1 - digits;
    let plain =
        if zeros_after >= 0 { zeros_after < 8 } else { zeros_after > -7 || exponent.abs() < 4 };
    if plain {
        return number.to_blob();
    }
    if exponent >= 0 {
        text.insert(mark + 1, b'+');
    }
    text[..].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_are_laid_out_as_redis_does() {
        let recorded = [
            (1e-7, "1e-7"),
            (1.5e-5, "0.000015"),
            (0.00012345678, "1.2345678e-4"),
            (1e17, "100000000000000000"),
            (5e18, "5e+18"),
            (-1234.5, "-1234.5"),
            (f64::NEG_INFINITY, "-inf"),
        ];
        for (number, text) in recorded {
            assert_eq!(format_double(number), text);
        }
    }

    #[test]
    fn floats_are_read_as_redis_does() {
        let good = [("+1", 1.0), (".5", 0.5), ("5.", 5.0), ("0x1.8p1", 3.0), ("0e9", 0.0)];
        for (text, number) in good.into_iter().chain([("Infinity", f64::INFINITY)]) {
            assert_eq!(parse_float(text.as_bytes()), Some(number), "{text}");
        }
        for text in ["", " 1", "1 ", "1e", "nan", "1e400", "1e-400", "0x", "0xg"] {
            assert_eq!(parse_float(text.as_bytes()), None, "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_written_double_reads_back_the_same(number in proptest::num::f64::NORMAL) {
            assert_eq!(parse_float(&format_double(number)), Some(number));
        }
    }
}
