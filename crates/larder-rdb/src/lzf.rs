//! LZF, in which a file has most strings of over 20 bytes.
//!
//! The top three bits of a control byte give the length of a copy from earlier output, less 2. The
//! length 7 is continued in the next byte. The low five bits and one more byte give the distance,
//! less 1. If the top bits are zero, the low ones count the literal bytes that follow, less 1.

use crate::error::{Error, Result};

/// Three bytes make at most 264.
const MOST_GROWTH: usize = 88;

/// Appends the `len` bytes that `packed` stands for.
pub(crate) fn expand(packed: &[u8], len: usize, out: &mut Vec<u8>) -> Result<()> {
    let is_possible = len <= packed.len().saturating_mul(MOST_GROWTH);
    let is_sound = is_possible && try_expand(packed, len, out).is_some();
    Error::unless(is_sound, "a compressed string does not expand to its length")
}

fn try_expand(mut packed: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
    let (start, end) = (out.len(), out.len() + len);
    while let Some(&control) = packed.split_off_first() {
        let (mut count, low) = (usize::from(control >> 5), usize::from(control & 0x1f));
        if count == 0 {
            out.extend_from_slice(packed.split_off(..=low)?);
        } else {
            if count == 7 {
                count += usize::from(*packed.split_off_first()?);
            }
            let distance = (low << 8 | usize::from(*packed.split_off_first()?)) + 1;
            let from = out.len().checked_sub(distance).filter(|&from| from >= start)?;
            // A copy that overlaps its own output repeats it, so each round can take twice as much.
            let mut left = count + 2;
            while left > 0 {
                let step = left.min(out.len() - from);
                out.extend_from_within(from..from + step);
                left -= step;
            }
        }
        if out.len() > end {
            return None;
        }
    }
    (out.len() == end).then_some(())
}
