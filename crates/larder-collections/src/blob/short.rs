//! Copying and comparing short byte strings without a call into the C library.

/// Copies `source` to the start of `target`.
///
/// Up to 32 bytes go as two overlapping moves, which beats a call to `memcpy`.
///
/// # Panics
/// If `target` is the shorter.
#[inline(always)]
pub fn copy_short(target: &mut [u8], source: &[u8]) {
    // As integers, since the compiler would merge the arms' slice copies into one call.
    macro_rules! both_ends {
        ($word:ty) => {{
            const N: usize = size_of::<$word>();
            for at in [0, source.len() - N] {
                let word = <$word>::from_ne_bytes(*chunk(source, at));
                *target[at..].first_chunk_mut::<N>().expect(IN_BOUNDS) = word.to_ne_bytes();
            }
        }};
    }
    match source.len() {
        8..16 => both_ends!(u64),
        16..=32 => both_ends!(u128),
        4..8 => both_ends!(u32),
        2..4 => both_ends!(u16),
        1 => target[0] = source[0],
        len => target[..len].copy_from_slice(source),
    }
}

/// `bytes`, cut or padded with zeros to `WORDS` words.
///
/// They are put together in registers. Copying overlapping pieces into a buffer would stall the
/// processor when the buffer is then moved.
#[inline(always)]
pub fn padded<const WORDS: usize>(bytes: &[u8]) -> [[u8; 8]; WORDS] {
    let (mut words, len) = ([0; WORDS], bytes.len());
    if let Some(&last) = bytes.last_chunk() {
        for (index, word) in words.iter_mut().enumerate() {
            if len <= 8 * (index + 1) {
                *word = u64::from_le_bytes(last) >> (8 * (8 * (index + 1) - len));
                break;
            }
            *word = u64::from_le_bytes(*chunk(bytes, 8 * index));
        }
    } else if len >= 4 {
        let half = |at: usize| u64::from(u32::from_le_bytes(*chunk(bytes, at))) << (8 * at);
        words[0] = half(0) | half(len - 4);
    } else if len > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        words[0] = byte(0) | byte(len / 2) | byte(len - 1);
    }
    words.map(u64::to_le_bytes)
}

/// `words`, followed by zeros.
#[inline(always)]
pub fn pad_to<const N: usize, const WORDS: usize>(words: [[u8; 8]; N]) -> [[u8; 8]; WORDS] {
    std::array::from_fn(|at| words.get(at).copied().unwrap_or_default())
}

const IN_BOUNDS: &str = "the length has been checked";

#[inline(always)]
fn chunk<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..].first_chunk().expect(IN_BOUNDS)
}

/// Compares as `==` does, but without a call to `memcmp` for strings of usual length.
#[inline(always)]
pub fn eq_short(left: &[u8], right: &[u8]) -> bool {
    // More cases would make a table's lookup too large to inline.
    match left.len() {
        len if len != right.len() => false,
        8..=16 => ends_agree::<8>(left, right),
        _ => eq_of_other_length(left, right),
    }
}

/// [`eq_short`] for two strings of one length, from 4 to 16 bytes.
#[inline(always)]
pub fn eq_word_pair(left: &[u8], right: &[u8]) -> bool {
    debug_assert!(left.len() == right.len() && (4..=16).contains(&left.len()));
    if left.len() < 8 { ends_agree::<4>(left, right) } else { ends_agree::<8>(left, right) }
}

/// For two strings of one length.
#[inline(never)]
fn eq_of_other_length(left: &[u8], right: &[u8]) -> bool {
    match left.len() {
        16..=32 => ends_agree::<16>(left, right),
        33..=64 => ends_agree::<32>(left, right),
        4..=8 => ends_agree::<4>(left, right),
        _ => left == right,
    }
}

#[inline(always)]
fn ends_agree<const N: usize>(left: &[u8], right: &[u8]) -> bool {
    (left.first_chunk::<N>() == right.first_chunk())
        & (left.last_chunk::<N>() == right.last_chunk())
}
