//! Decimal sums, column by column as on paper.

use std::collections::BTreeMap;

/// Each digit but the zeros, with the number's sign, by its power of ten.
pub(super) type Digits = BTreeMap<i64, i64>;

const LAST_PLACE: i64 = -17;

/// Those of a finite float's `text`, if it is in the range of a `long double`.
pub(super) fn digits(text: &str) -> Option<Digits> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let text = text.trim_start_matches(['+', '-']);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse::<f64>().ok()?.clamp(-1e9, 1e9) as i64;
    let first = exponent + mantissa.find('.').unwrap_or(mantissa.len()) as i64 - 1;
    let digits: Digits = (mantissa.chars().filter_map(|digit| digit.to_digit(10)).zip(0..))
        .filter(|&(digit, _)| digit > 0)
        .map(|(digit, index)| (first - index, sign * i64::from(digit)))
        .collect();
    let is_too_small = digits.last_key_value().is_some_and(|(&power, _)| power < -4_951);
    let scaled: f64 = format!("{mantissa}e{}", exponent - 4_932).parse().ok()?;
    (!is_too_small && scaled <= 1.189_731_495_357_231_7).then_some(digits)
}

/// The digits of `sign` times the total, or `None` if that is negative.
fn carried(numbers: &[Digits], sign: i64) -> Option<Digits> {
    let powers = || numbers.iter().flat_map(Digits::keys).copied().chain([0]);
    let (mut total, mut carry) = (Digits::new(), 0);
    for power in powers().min()?..=powers().max()? + 1 {
        let column = carry + sign * numbers.iter().filter_map(|n| n.get(&power)).sum::<i64>();
        total.insert(power, column.rem_euclid(10));
        carry = column.div_euclid(10);
    }
    total.retain(|_, digit| *digit > 0);
    (carry == 0).then_some(total)
}

/// The total, rounded to 17 places with a tie going to the even digit.
pub(super) fn sum(numbers: &[Digits]) -> String {
    let positive = carried(numbers, 1);
    let sign = if positive.is_some() { "" } else { "-" };
    let mut dropped = positive.or_else(|| carried(numbers, -1)).unwrap_or_default();
    let kept = dropped.split_off(&LAST_PLACE);
    let is_odd = kept.get(&LAST_PLACE).is_some_and(|digit| digit % 2 == 1);
    let next = dropped.remove(&(LAST_PLACE - 1)).unwrap_or(0);
    let rounds_up = next > 5 || next == 5 && (is_odd || !dropped.is_empty());
    let total = carried(&[kept, [(LAST_PLACE, rounds_up.into())].into()], 1).unwrap_or_default();

    let Some((&first, _)) = total.last_key_value() else { return "0".into() };
    let digit = |power| total.get(&power).unwrap_or(&0).to_string();
    let whole: String = (0..=first.max(0)).rev().map(digit).collect();
    let fraction: String = (LAST_PLACE..0).rev().map(digit).collect();
    format!("{sign}{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').into()
}
