//! A scalable Bloom filter: a series of blocked filters, each begun when the one before is full.
//!
//! Layer `n`, from 1, may err at `1 / (n * (n + 1))` of the filter's rate. Those shares sum to
//! less than one however many layers there are.
//!
//! The layers lie end to end in one [`Bitmap`], so memory follows the items rather than the
//! capacity, and a write after a clone copies one page.
//!
//! Invariants, verified by `check_invariants`:
//! - The layers are those that the shape and the number of items call for. So the shape, that
//!   number and the bits are all that need be stored.
//! - The bitmap ends where the last layer does.

mod layer;
mod portable;
#[cfg(test)]
mod tests;

use crate::bitmap::Bitmap;
use crate::{Shed, Structure, allocation_bytes};
use layer::{BLOCK_BYTES, Layer, Probe};
use smallvec::SmallVec;
use triomphe::Arc;
use xxhash_rust::xxh3::xxh3_128;

/// The most items that a filter can grow to hold.
pub const MAX_CAPACITY: u64 = 1 << 48;
/// The lowest error rate that a filter can promise.
pub const MIN_ERROR_RATE: f64 = 1e-20;
/// The most layers that a filter can grow. A lookup visits each.
pub const MAX_LAYERS: usize = 1024;

/// What a filter promises.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// How many items the first layer holds: from 1 to [`MAX_CAPACITY`].
    pub capacity: u64,
    /// The chance of claiming an item that was never added: from [`MIN_ERROR_RATE`] to below 1.
    pub error_rate: f64,
    /// How many times larger each layer is than the one before; 0 if there is only one.
    pub expansion: u32,
}

impl Shape {
    /// # Errors
    /// If it is out of range.
    pub fn check(self) -> Result<(), Refusal> {
        if !(1..=MAX_CAPACITY).contains(&self.capacity) {
            return Err(Refusal::Capacity);
        }
        if !(MIN_ERROR_RATE..1.0).contains(&self.error_rate) {
            return Err(Refusal::ErrorRate);
        }
        Ok(())
    }
}

/// Why a filter refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// [`Shape::capacity`] is out of range.
    Capacity,
    /// [`Shape::error_rate`] is out of range.
    ErrorRate,
    /// It holds all that it can, and may not grow.
    Full,
}

/// What [`Bloom::undo`] needs to take an item back: the bits that it was the first to set.
#[derive(Clone, Debug)]
pub struct Addition(SmallVec<[u64; 8]>);

/// A set that may claim an item that it lacks, but never denies one that it has.
#[derive(Clone, Debug)]
pub struct Bloom {
    shape: Shape,
    layers: Arc<Vec<Layer>>,
    len: u64,
    capacity: u64,
    bits: Bitmap,
}

impl Bloom {
    /// An empty filter.
    ///
    /// # Errors
    /// If `shape` is out of range.
    pub fn new(shape: Shape) -> Result<Self, Refusal> {
        shape.check()?;
        let mut bloom =
            Self { shape, layers: Arc::default(), len: 0, capacity: 0, bits: Bitmap::new() };
        bloom.grow()?;
        Ok(bloom)
    }

    /// A filter that counts `len` items but has no bit set, for [`Bloom::write_bytes`] to fill.
    ///
    /// # Errors
    /// If `shape` is out of range, or cannot grow to `len`.
    pub fn blank(shape: Shape, len: u64) -> Result<Self, Refusal> {
        let mut bloom = Self::new(shape)?;
        while bloom.capacity < len {
            bloom.grow()?;
        }
        Ok(Self { len, ..bloom })
    }

    /// Overwrites part of [`Bloom::bits`].
    ///
    /// # Panics
    /// If the part ends beyond them.
    pub fn write_bytes(&mut self, start: u64, bytes: &[u8]) {
        assert!(start.saturating_add(bytes.len() as u64) <= self.bits.len_bytes());
        self.bits.write_bytes(start, bytes);
    }

    /// What it was made with.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How many items were new when they were added.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether nothing was added.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many items it holds before it must grow again.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// How many layers it has.
    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    /// The bits of all layers, which are the same on every platform.
    pub fn bits(&self) -> &Bitmap {
        &self.bits
    }

    /// Whether `item` may have been added.
    pub fn contains(&self, item: &[u8]) -> bool {
        self.contains_hash(xxh3_128(item))
    }

    fn contains_hash(&self, hash: u128) -> bool {
        // The newest layer holds the most items.
        self.layers.iter().rev().any(|layer| {
            layer.probes(hash).all(|probe| {
                let block = self.block(&probe);
                probe.bits.iter().fold(true, |all, &bit| all & is_set(&block, bit))
            })
        })
    }

    fn block(&self, probe: &Probe) -> [u8; BLOCK_BYTES] {
        self.bits.to_array(probe.first_byte)
    }

    /// Adds `item`, or returns `None` if it seems to be there already.
    ///
    /// # Errors
    /// [`Refusal::Full`], and then nothing changes.
    pub fn add(&mut self, item: &[u8]) -> Result<Option<Addition>, Refusal> {
        let hash = xxh3_128(item);
        if self.contains_hash(hash) {
            return Ok(None);
        }
        if self.len == self.capacity {
            self.grow()?;
        }
        let mut fresh = SmallVec::new();
        for probe in self.layers[self.layers.len() - 1].probes(hash) {
            let mut block = self.block(&probe);
            for bit in probe.bits {
                if !is_set(&block, bit) {
                    block[bit / 8] |= 0x80 >> (bit % 8);
                    fresh.push(probe.first_byte * 8 + bit as u64);
                }
            }
            self.bits.write_bytes(probe.first_byte, &block);
        }
        self.len += 1;
        Ok(Some(Addition(fresh)))
    }

    /// [`Bloom::add`] for each of `items`.
    ///
    /// # Errors
    /// [`Refusal::Full`], and then none is added.
    pub fn add_all(
        &mut self,
        items: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Option<Addition>>, Refusal> {
        let mut additions = Vec::with_capacity(items.len());
        for item in items {
            match self.add(item.as_ref()) {
                Ok(addition) => additions.push(addition),
                Err(refusal) => {
                    additions.into_iter().rev().flatten().for_each(|addition| self.undo(addition));
                    return Err(refusal);
                }
            }
        }
        Ok(additions)
    }

    /// Takes back the latest addition that has not been taken back yet.
    pub fn undo(&mut self, addition: Addition) {
        for offset in addition.0 {
            self.bits.set(offset, false);
        }
        self.len -= 1;
        if let [.., previous, newest] = self.layers[..]
            && self.len == self.capacity - newest.capacity
        {
            Arc::make_mut(&mut self.layers).pop();
            self.capacity = self.len;
            self.bits.resize(previous.end_byte());
        }
    }

    fn grow(&mut self) -> Result<(), Refusal> {
        let Shape { capacity, error_rate, expansion } = self.shape;
        let previous = self.layers.last();
        let wanted =
            previous.map_or(capacity, |layer| layer.capacity.saturating_mul(expansion.into()));
        let capacity = wanted.min(MAX_CAPACITY - self.capacity);
        if capacity == 0 || self.layers.len() == MAX_LAYERS {
            return Err(Refusal::Full);
        }
        let nth = self.layers.len() as f64 + 1.0;
        let share = if expansion == 0 { 1.0 } else { nth * (nth + 1.0) };
        let layer = Layer::after(previous, capacity, error_rate / share);
        Arc::make_mut(&mut self.layers).push(layer);
        self.capacity += capacity;
        self.bits.resize(layer.end_byte());
        Ok(())
    }
}

fn is_set(block: &[u8; BLOCK_BYTES], bit: usize) -> bool {
    block[bit / 8] & 0x80 >> (bit % 8) != 0
}

impl Structure for Bloom {
    fn heap_bytes(&self) -> usize {
        let layers = self.layers.len().next_power_of_two().max(4) * size_of::<Layer>();
        allocation_bytes(8 + size_of::<Vec<Layer>>())
            + allocation_bytes(layers)
            + self.bits.heap_bytes()
    }

    fn shed(&mut self) -> Shed {
        self.bits.shed()
    }

    fn check_invariants(&self) {
        self.bits.check_invariants();
        let expected = Self::blank(self.shape, self.len).expect("it has grown this far");
        assert_eq!((&self.layers, self.capacity), (&expected.layers, expected.capacity));
        assert_eq!(self.bits.len_bytes(), expected.bits.len_bytes());
    }
}
