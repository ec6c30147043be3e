//! A page as a roaring bitmap, with the counts that roaring cannot give in constant time.

use super::page::PAGE_BITS;
use crate::allocation_bytes;
use roaring::RoaringBitmap;

/// Roaring keeps a container for each run of this many bits that is in use.
const CONTAINER_BITS: u32 = 1 << 16;
/// A container is an array of `u16` up to this many values, and then a bit set of the same size.
const ARRAY_MAX: usize = 4096;
const CONTAINER_HEADER_BYTES: usize = 40;

#[derive(Clone, Debug)]
pub(super) struct Sparse {
    bits: RoaringBitmap,
    ones_by_container: [u16; (PAGE_BITS / CONTAINER_BITS) as usize],
    ones: u32,
    heap_bytes: u32,
}

impl Sparse {
    /// Takes ascending bits, fewer than 2^16 of them.
    pub(super) fn from_bits(bits: &[u32]) -> Self {
        let mut ones_by_container = [0; _];
        let bits = bits
            .iter()
            .copied()
            .inspect(|bit| ones_by_container[(bit / CONTAINER_BITS) as usize] += 1);
        let bits = RoaringBitmap::from_sorted_iter(bits).expect("the bits ascend");
        let ones = bits.len() as u32;
        Self { bits, ones, heap_bytes: heap_bytes(&ones_by_container), ones_by_container }
    }

    pub(super) fn bits(&self) -> &RoaringBitmap {
        &self.bits
    }

    /// The bits, ascending.
    pub(super) fn to_bits(&self) -> Vec<u32> {
        if self.ones_by_container.iter().any(|&ones| usize::from(ones) > ARRAY_MAX) {
            return self.bits.iter().collect();
        }
        // Roaring's iterator makes a call for each value. Its portable format is several times
        // quicker to write and read, and ends with the arrays, one after another.
        let mut encoded = Vec::with_capacity(self.bits.serialized_size());
        self.bits.serialize_into(&mut encoded).expect("a vector takes any write");
        let (mut values, _) = encoded[encoded.len() - self.ones as usize * 2..].as_chunks();
        let mut bits = Vec::with_capacity(values.len());
        for (container, &ones) in (0..).zip(&self.ones_by_container) {
            let lows;
            (lows, values) = values.split_at(ones.into());
            let base = container * CONTAINER_BITS;
            bits.extend(lows.iter().map(|&low| base + u32::from(u16::from_le_bytes(low))));
        }
        bits
    }

    pub(super) fn ones(&self) -> u32 {
        self.ones
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes as usize
    }

    /// Returns the bit's previous value.
    #[inline]
    pub(super) fn set(&mut self, bit: u32, value: bool) -> bool {
        let changed = if value { self.bits.insert(bit) } else { self.bits.remove(bit) };
        if !changed {
            return value;
        }
        let in_container = &mut self.ones_by_container[(bit / CONTAINER_BITS) as usize];
        let before = *in_container;
        (*in_container, self.ones) =
            if value { (before + 1, self.ones + 1) } else { (before - 1, self.ones - 1) };
        // An array's room changes only at powers of two.
        if before.min(*in_container).count_ones() <= 1 {
            self.heap_bytes = heap_bytes(&self.ones_by_container);
        }
        !value
    }

    pub(super) fn check_invariants(&self) {
        let recounted = Self::from_bits(&self.to_bits());
        assert_eq!(recounted.bits, self.bits);
        assert_eq!(recounted.ones_by_container, self.ones_by_container);
        assert_eq!((recounted.ones, recounted.heap_bytes), (self.ones, self.heap_bytes));
    }
}

fn heap_bytes(ones_by_container: &[u16]) -> u32 {
    let vec_bytes = |len: usize, each| allocation_bytes(len.next_power_of_two().max(4) * each);
    let in_use = ones_by_container.iter().filter(|&&ones| ones > 0);
    let headers = vec_bytes(in_use.clone().count(), CONTAINER_HEADER_BYTES);
    let values: usize = in_use.map(|&ones| vec_bytes(ARRAY_MAX.min(ones.into()), 2)).sum();
    (allocation_bytes(8 + size_of::<Sparse>()) + headers + values) as u32
}
