//! The longest common subsequence of two byte strings.
//!
//! The usual table of lengths grows by at most one from each column to the next, so a row is
//! kept as a bit a column, and one long addition computes 64 columns at a step.

/// The most that the table may take: enough for two strings of 32,000 bytes.
pub const MAX_TABLE_BYTES: usize = 128 << 20;

/// A stretch of a common subsequence that is unbroken in both strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Where it starts in the first string.
    pub first: usize,
    /// Where it starts in the second string.
    pub second: usize,
    /// Its length.
    pub len: usize,
}

/// Whether [`runs`] can compare strings of these lengths within [`MAX_TABLE_BYTES`].
pub fn fits(first_len: u64, second_len: u64) -> bool {
    let rows = u128::from(first_len) + 256;
    rows * u128::from(second_len.div_ceil(64).max(1)) * 8 <= MAX_TABLE_BYTES as u128
}

/// The runs of a longest common subsequence, in order. Among equals it is the one Redis chooses.
///
/// Takes a bit of memory for each pair of bytes, which the caller bounds with [`fits`].
pub fn runs(first: &[u8], second: &[u8]) -> Vec<Run> {
    let width = second.len().div_ceil(64);
    let table = level_columns(first, second, width);
    let mut runs = Vec::<Run>::new();
    let (mut rows, mut columns) = (first.len(), second.len());
    while rows > 0 && columns > 0 {
        let (row, column) = (rows - 1, columns - 1);
        if first[row] == second[column] {
            let continued = runs.pop_if(|run| (run.first, run.second) == (rows, columns));
            runs.push(Run {
                first: row,
                second: column,
                len: continued.map_or(0, |run| run.len) + 1,
            });
            (rows, columns) = (row, column);
        } else if table[row * width + column / 64] >> (column % 64) & 1 == 1 {
            columns = column;
        } else {
            rows = row;
        }
    }
    runs.reverse();
    runs
}

/// For each prefix of `first`, `width` words that mark the bytes of `second` that add no length.
fn level_columns(first: &[u8], second: &[u8], width: usize) -> Vec<u64> {
    let mut columns_by_byte = vec![0_u64; 256 * width];
    for (column, &byte) in second.iter().enumerate() {
        columns_by_byte[usize::from(byte) * width + column / 64] |= 1 << (column % 64);
    }
    let mut table = Vec::with_capacity(first.len() * width);
    let mut row = vec![u64::MAX; width];
    for &byte in first {
        let mut carry = false;
        for (level, &equal) in row.iter_mut().zip(&columns_by_byte[usize::from(byte) * width..]) {
            let sum;
            (sum, carry) = level.carrying_add(*level & equal, carry);
            *level = sum | *level & !equal;
        }
        table.extend_from_slice(&row);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_length(first: &[u8], second: &[u8]) -> usize {
        let mut row = vec![0; second.len() + 1];
        for a in first {
            let above = row.clone();
            for (at, b) in second.iter().enumerate() {
                row[at + 1] = if a == b { above[at] + 1 } else { row[at].max(above[at + 1]) };
            }
        }
        row[second.len()]
    }

    #[test]
    fn runs_are_common_ordered_and_as_long_as_the_plain_table_says() {
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let letters = rng.u8(1..40);
            let [first, second]: [Vec<u8>; 2] =
                [(); 2].map(|()| (0..rng.usize(..200)).map(|_| rng.u8(..letters)).collect());
            let runs = runs(&first, &second);
            let len: usize = runs.iter().map(|run| run.len).sum();
            assert_eq!(len, plain_length(&first, &second), "seed {seed}");
            assert!(runs.is_sorted_by(|a, b| a.first + a.len <= b.first && a.second + a.len <= b.second));
            for run in runs {
                assert_eq!(first[run.first..][..run.len], second[run.second..][..run.len]);
            }
        }
    }

    #[test]
    fn the_limit_admits_what_it_states() {
        assert!(fits(32_000, 32_000));
        assert!(!fits(33_000, 33_000) && !fits(u64::MAX, u64::MAX) && !fits(u64::MAX, 0));
    }
}
