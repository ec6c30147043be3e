//! One filter of fixed size: how big it must be, and which bits stand for an item.
//!
//! Both are stored formats. Sizes come from `+`, `*` and `/` alone, which give the same result
//! on every platform, as `exp` and `ln` do not.

use xxhash_rust::xxh3::xxh3_128_with_seed;

/// A cache line. A probe sets one bit in each of its eight lanes of 64 bits.
pub(super) const BLOCK_BYTES: usize = 64;
const LANES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layer {
    pub(super) capacity: u64,
    first_block: u64,
    blocks: u64,
    /// How many blocks an item has bits in: one, unless the error rate is tiny.
    probes: u64,
}

/// The bits that stand for an item in one block.
pub(super) struct Probe {
    pub(super) first_byte: u64,
    /// Offsets within the block.
    pub(super) bits: [usize; LANES],
}

impl Layer {
    /// The smallest layer after `previous` that holds `capacity` items at `error_rate`.
    pub(super) fn after(previous: Option<&Self>, capacity: u64, error_rate: f64) -> Self {
        // The best filter sets about one bit for each halving of the rate.
        let halvings = u64::from(((1.0 / error_rate) as u128).ilog2());
        let probes = ((halvings + 2) / LANES as u64).max(1);
        let (mut load, mut too_much) = (0.0, 256.0);
        for _ in 0..14 {
            let middle = (load + too_much) / 2.0;
            let rate = power(block_error_rate(middle), probes);
            *(if rate <= error_rate { &mut load } else { &mut too_much }) = middle;
        }
        let blocks = ((capacity * probes) as f64 / load).ceil() as u64;
        let first_block = previous.map_or(0, |layer| layer.first_block + layer.blocks);
        Self { capacity, first_block, blocks, probes }
    }

    pub(super) fn end_byte(&self) -> u64 {
        (self.first_block + self.blocks) * BLOCK_BYTES as u64
    }

    pub(super) fn probes(&self, hash: u128) -> impl Iterator<Item = Probe> {
        (0..self.probes).map(move |probe| {
            // Each layer and probe must err independently of the others.
            let mixed = xxh3_128_with_seed(&hash.to_le_bytes(), self.first_block << 8 | probe);
            let block = self.first_block + (((mixed >> 64) * u128::from(self.blocks)) >> 64) as u64;
            let bits = std::array::from_fn(|lane| lane * 64 + (mixed >> (lane * 6)) as usize % 64);
            Probe { first_byte: block * BLOCK_BYTES as u64, bits }
        })
    }
}

/// The chance that a probe finds all its bits set, when blocks have had `load` probes on average.
///
/// The number in any one block follows Poisson's distribution. The crowded blocks are why a
/// blocked filter needs more room than the textbook formula gives.
fn block_error_rate(load: f64) -> f64 {
    let (mut weight, mut bit_is_clear) = (1.0, 1.0);
    let (mut weights, mut errors) = (0.0, 0.0);
    for probes in 1..load as u32 * 2 + 40 {
        weights += weight;
        errors += weight * power(1.0 - bit_is_clear, LANES as u64);
        weight *= load / f64::from(probes);
        bit_is_clear *= 63.0 / 64.0;
    }
    errors / weights
}

fn power(base: f64, exponent: u64) -> f64 {
    (0..exponent).map(|_| base).product()
}
