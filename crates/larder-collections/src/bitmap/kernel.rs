//! The loops over plain words. Each is written once, as portable code, and is compiled again for
//! each set of vector instructions; the best that the processor has is chosen at run time.

use super::BitOp;

/// What the loops take at a step: few enough words to stay in vector registers.
pub(super) type Block = [u64; 32];
pub(super) const EMPTY_BLOCK: Block = [0; 32];

macro_rules! vectorized {
    ($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> u32) => {
        $(#[$doc])*
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512vl+avx512bw+avx512vpopcntdq",
            "x86_64+avx2+popcnt",
            "x86_64+sse4.2+popcnt",
        ))]
        pub(super) fn $name($($argument: $type),*) -> u32 {
            portable::$name($($argument),*)
        }
    };
}

vectorized! {
    /// Counts the set bits.
    fn count(words: &[u64]) -> u32
}

vectorized! {
    /// Combines the first `len` blocks of `sources` in one pass and counts the set bits of the
    /// result, which it appends to `output` if there is one. A short source continues with zeros.
    fn combine(operation: BitOp, sources: &[&[Block]], len: usize, output: Option<&mut Vec<Block>>) -> u32
}

/// Always inlined, which is what compiles them with their caller's instructions.
pub(super) mod portable {
    use super::{BitOp, Block, EMPTY_BLOCK};

    #[inline(always)]
    pub(in super::super) fn count(words: &[u64]) -> u32 {
        let mut ones = 0;
        for word in words {
            ones += u64::from(word.count_ones());
        }
        ones as u32
    }

    #[inline(always)]
    pub(in super::super) fn combine(
        operation: BitOp,
        sources: &[&[Block]],
        len: usize,
        mut output: Option<&mut Vec<Block>>,
    ) -> u32 {
        let (first, rest) = (sources[0], &sources[1..]);
        let mut ones = 0;
        for at in 0..len {
            let first = *block(first, at);
            let result = match operation {
                BitOp::And => fold(first, rest, at, |a, b| a & b),
                BitOp::Or => fold(first, rest, at, |a, b| a | b),
                BitOp::Xor => fold(first, rest, at, |a, b| a ^ b),
                BitOp::OnlyFirst => fold(first, rest, at, |a, b| a & !b),
                BitOp::OnlyRest => zip(union(rest, at), &first, |a, b| a & !b),
                BitOp::FirstAndAny => zip(union(rest, at), &first, |a, b| a & b),
                BitOp::ExactlyOne => exactly_one(first, rest, at),
            };
            ones += count(&result);
            if let Some(output) = &mut output {
                output.push(result);
            }
        }
        ones
    }

    #[inline(always)]
    fn block(source: &[Block], at: usize) -> &Block {
        source.get(at).unwrap_or(&EMPTY_BLOCK)
    }

    #[inline(always)]
    fn zip(mut left: Block, right: &Block, join: impl Fn(u64, u64) -> u64) -> Block {
        for (left, right) in left.iter_mut().zip(right) {
            *left = join(*left, *right);
        }
        left
    }

    #[inline(always)]
    fn fold(
        mut result: Block,
        sources: &[&[Block]],
        at: usize,
        join: impl Fn(u64, u64) -> u64,
    ) -> Block {
        for source in sources {
            result = zip(result, block(source, at), &join);
        }
        result
    }

    #[inline(always)]
    fn union(sources: &[&[Block]], at: usize) -> Block {
        fold(EMPTY_BLOCK, sources, at, |a, b| a | b)
    }

    #[inline(always)]
    fn exactly_one(first: Block, rest: &[&[Block]], at: usize) -> Block {
        let (mut seen, mut repeated) = (first, EMPTY_BLOCK);
        for source in rest {
            let block = block(source, at);
            repeated = zip(repeated, &zip(seen, block, |a, b| a & b), |a, b| a | b);
            seen = zip(seen, block, |a, b| a | b);
        }
        zip(seen, &repeated, |a, b| a & !b)
    }
}
