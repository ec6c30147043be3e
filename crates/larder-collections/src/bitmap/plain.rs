//! The questions that a [`Bitmap`](super::Bitmap) answers, asked of a plain string in place.

use super::kernel;
use std::ops::RangeInclusive;

/// The bit at `offset`, which is zero beyond the end.
#[inline]
pub fn get(bytes: &[u8], offset: u64) -> bool {
    let byte = usize::try_from(offset / 8).ok().and_then(|at| bytes.get(at));
    byte.is_some_and(|byte| byte & 0x80 >> (offset % 8) != 0)
}

/// How many bits are set among `offsets`.
pub fn count_in(bytes: &[u8], offsets: RangeInclusive<u64>) -> u64 {
    let (first, end) =
        (*offsets.start(), offsets.end().saturating_add(1).min(bytes.len() as u64 * 8));
    if first >= end {
        return 0;
    }
    let bytes = &bytes[(first / 8) as usize..end.div_ceil(8) as usize];
    let before = bytes[0] & !(0xff >> (first % 8));
    let after = bytes[bytes.len() - 1] & 0x7f >> ((end - 1) % 8);
    let (head, words, tail) = bytemuck::pod_align_to::<u8, u64>(bytes);
    let in_words = words.chunks(super::PAGE_BYTES / 8).map(kernel::count);
    let ones = head.iter().chain(tail).map(|byte| byte.count_ones()).chain(in_words);
    ones.map(u64::from).sum::<u64>() - u64::from(before.count_ones() + after.count_ones())
}

/// The first of `offsets` whose bit has `value`. Bits beyond the end are zero.
pub fn find(bytes: &[u8], value: bool, offsets: RangeInclusive<u64>) -> Option<u64> {
    let (first, flip) = (*offsets.start(), if value { 0 } else { 0xff });
    let bytes = &bytes[..(offsets.end() / 8 + 1).min(bytes.len() as u64) as usize];
    let mut at = (first / 8).min(bytes.len() as u64) as usize;
    let mut wanted = 0xff >> (first % 8);
    while let Some(byte) = bytes.get(at) {
        let matching = (byte ^ flip) & wanted;
        if matching != 0 {
            let offset = at as u64 * 8 + u64::from(matching.leading_zeros());
            return offsets.contains(&offset).then_some(offset);
        }
        let (words, _) = bytes[at + 1..].as_chunks::<8>();
        at += 1 + 8 * words.iter().take_while(|&&word| word == [flip; 8]).count();
        wanted = 0xff;
    }
    Some(first.max(bytes.len() as u64 * 8)).filter(|offset| !value && offsets.contains(offset))
}
