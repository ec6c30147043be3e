//! Searching and adding up a few bytes, eight at a time. For a dozen, a call to `memchr` or a
//! vector loop costs three times as much.

use std::ops::Range;

const ONES: u64 = u64::from_le_bytes([1; 8]);

#[inline(always)]
fn word(buffer: &[u8], start: usize) -> u64 {
    #[cold]
    fn last_word(rest: &[u8]) -> u64 {
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let rest = &buffer[start..];
    rest.first_chunk().map_or_else(|| last_word(rest), |&word| u64::from_le_bytes(word))
}

/// The first thing that `check` makes of an index below `len` at which `byte` may be.
///
/// It is offered every index that holds `byte`, and rarely another.
#[inline(always)]
pub(super) fn find_map<T>(
    buffer: &[u8],
    len: usize,
    byte: u8,
    mut check: impl FnMut(usize) -> Option<T>,
) -> Option<T> {
    let mut start = 0;
    while start < len {
        let differences = word(buffer, start) ^ (ONES * u64::from(byte));
        let mut zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        while zeros != 0 {
            let index = start + zeros.trailing_zeros() as usize / 8;
            if index >= len {
                return None;
            }
            if let Some(found) = check(index) {
                return Some(found);
            }
            zeros &= zeros - 1;
        }
        start += 8;
    }
    None
}

/// The sum of the bytes in `range`, which must be below 2^16.
#[inline(always)]
pub(super) fn sum(buffer: &[u8], range: Range<usize>) -> usize {
    const PAIRS: u64 = 0x0001_0001_0001_0001;
    let (mut start, mut mask, mut sums) = (range.start & !7, u64::MAX << (range.start % 8 * 8), 0);
    while start < range.end {
        if range.end - start < 8 {
            mask &= !(u64::MAX << ((range.end - start) * 8));
        }
        let bytes = word(buffer, start) & mask;
        sums += (bytes & (PAIRS * 0xff)) + (bytes >> 8 & (PAIRS * 0xff));
        (start, mask) = (start + 8, u64::MAX);
    }
    (sums.wrapping_mul(PAIRS) >> 48) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_a_loop_over_the_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let buffer: [u8; 29] = std::array::from_fn(|_| [0, 1, 2, 128, 255][rng.usize(..5)]);
            let (end, byte) = (rng.usize(..=29), buffer[rng.usize(..29)]);
            let start = rng.usize(..=end);
            assert_eq!(
                sum(&buffer, start..end),
                buffer[start..end].iter().map(|&b| usize::from(b)).sum()
            );
            let check = |index: usize| (index >= start && buffer[index] == byte).then_some(index);
            assert_eq!(find_map(&buffer, end, byte, check), (0..end).find_map(check));
        }
    }
}
