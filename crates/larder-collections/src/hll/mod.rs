//! A HyperLogLog sketch with Redis's hash, registers and estimator, so that both count alike.
//!
//! A small sketch lists its non-zero registers. A large one spends a byte on every register,
//! where Redis spends six bits, so that a merge is a plain vector maximum.
//!
//! Invariants, verified by `check_invariants`:
//! - Every register fits in six bits, and the histogram says how many hold each value.
//! - A list ascends by index, and holds no zero and at most `MAX_LISTED` registers.

mod bytes;
mod histogram;
mod portable;
#[cfg(test)]
mod tests;

pub use bytes::{DecodeError, MAX_BYTES};

use crate::{Shed, Structure, allocation_bytes};
use histogram::Histogram;
use smallvec::SmallVec;

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
/// The bits of a hash that are left to give a register its value.
const VALUE_HASH_BITS: u32 = u64::BITS - INDEX_BITS;
const MAX_VALUE: u8 = 63;
/// A list this long takes half the memory of an array.
const MAX_LISTED: usize = 2048;
const HASH_SEED: u64 = 0xadc8_3b19;

type Array = [u8; REGISTERS];

/// One of a sketch's registers, and a value for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register {
    index: u16,
    value: u8,
}

impl Register {
    /// The register that `item` falls in, with the least value that `item` leaves there.
    #[inline]
    pub fn of(item: &[u8]) -> Self {
        let hash = murmur2::murmur64a(item, HASH_SEED);
        let zeros = (hash >> INDEX_BITS | 1 << VALUE_HASH_BITS).trailing_zeros();
        Self { index: (hash % REGISTERS as u64) as u16, value: zeros as u8 + 1 }
    }
}

/// An estimate of how many distinct items were added, with a standard error of 0.81%.
///
/// It is its own unit of copying: `clone` copies the registers, 16 KiB at most.
#[derive(Clone, Debug)]
pub struct Hll {
    registers: Registers,
    histogram: Histogram,
}

#[derive(Clone, Debug)]
enum Registers {
    List(Vec<Register>),
    Array(Box<Array>),
}

impl Hll {
    /// A sketch of no items.
    pub fn new() -> Self {
        Self::from_list(Vec::new())
    }

    /// Adds `item`. If that changed a register, returns it as it was, for [`Hll::set`].
    #[inline]
    pub fn add(&mut self, item: &[u8]) -> Option<Register> {
        let register = Register::of(item);
        self.is_raised_by(register).then(|| self.set(register))
    }

    /// Whether `register` has a greater value than the sketch holds for it.
    #[inline]
    pub fn is_raised_by(&self, register: Register) -> bool {
        let held = match &self.registers {
            Registers::Array(array) => array[usize::from(register.index) % REGISTERS],
            Registers::List(list) => find(list, register.index).map_or(0, |at| list[at].value),
        };
        register.value > held
    }

    /// Gives a register a value, greater or less, and returns the register as it was.
    pub fn set(&mut self, register: Register) -> Register {
        let value = self.registers.replace(register);
        self.histogram.shift(value, register.value);
        Register { value, ..register }
    }

    /// The estimated number of distinct items. Takes O(1) time.
    #[inline]
    pub fn count(&self) -> u64 {
        self.histogram.estimate()
    }

    /// The sketch of all items that were added to any of `sketches`.
    pub fn union<'a>(sketches: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut listed = Vec::new();
        let mut arrays = SmallVec::<[&Array; 32]>::new();
        let mut merged: Option<Box<Array>> = None;
        for sketch in sketches {
            match &sketch.registers {
                Registers::Array(array) => arrays.push(array),
                Registers::List(list) if listed.len() + list.len() <= MAX_LISTED => {
                    listed.extend_from_slice(list);
                }
                Registers::List(list) => raise_listed(merged.get_or_insert_with(zeros), list),
            }
        }
        if merged.is_none() && arrays.is_empty() {
            // Of the entries for one index, the greatest comes first and stays.
            listed.sort_by_key(|register| (register.index, MAX_VALUE - register.value));
            listed.dedup_by_key(|register| register.index);
            return Self::from_list(listed);
        }
        let mut merged = merged.unwrap_or_else(zeros);
        raise_listed(&mut merged, &listed);
        raise_all(&mut merged, &arrays);
        Self::from_array(merged)
    }

    fn from_list(mut list: Vec<Register>) -> Self {
        if list.len() > MAX_LISTED {
            return Self::from_array(to_array(&list));
        }
        list.shrink_to_fit();
        let histogram = Histogram::of_list(&list);
        Self { registers: Registers::List(list), histogram }
    }

    fn from_array(array: Box<Array>) -> Self {
        let histogram = Histogram::of_array(&array);
        if histogram.non_zero() <= MAX_LISTED {
            return Self::from_list(non_zero(&array).collect());
        }
        Self { registers: Registers::Array(array), histogram }
    }
}

impl Registers {
    fn replace(&mut self, new: Register) -> u8 {
        match self {
            Self::Array(array) => std::mem::replace(&mut array[usize::from(new.index)], new.value),
            Self::List(list) => match find(list, new.index) {
                Ok(at) if new.value == 0 => list.remove(at).value,
                Ok(at) => std::mem::replace(&mut list[at].value, new.value),
                Err(_) if new.value == 0 => 0,
                Err(at) if list.len() < MAX_LISTED => {
                    list.reserve_exact((list.len() + 1).next_power_of_two() - list.len());
                    list.insert(at, new);
                    0
                }
                Err(_) => {
                    *self = Self::Array(to_array(list));
                    self.replace(new)
                }
            },
        }
    }
}

#[inline]
fn find(list: &[Register], index: u16) -> Result<usize, usize> {
    list.binary_search_by_key(&index, |register| register.index)
}

fn zeros() -> Box<Array> {
    Box::new([0; REGISTERS])
}

fn to_array(list: &[Register]) -> Box<Array> {
    let mut array = zeros();
    raise_listed(&mut array, list);
    array
}

fn non_zero(array: &Array) -> impl Iterator<Item = Register> {
    let all = array.iter().zip(0..).map(|(&value, index)| Register { index, value });
    all.filter(|register| register.value != 0)
}

fn raise_listed(array: &mut Array, list: &[Register]) {
    for register in list {
        let held = &mut array[usize::from(register.index)];
        *held = register.value.max(*held);
    }
}

/// Runs with the widest vector instructions that the processor has.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn raise_all(merged: &mut Array, arrays: &[&Array]) {
    raise_all_portably(merged, arrays);
}

/// Always inlined, which is what compiles it with its caller's instructions.
#[inline(always)]
fn raise_all_portably(merged: &mut Array, arrays: &[&Array]) {
    for array in arrays {
        for (held, &value) in merged.iter_mut().zip(*array) {
            *held = value.max(*held);
        }
    }
}

impl Default for Hll {
    fn default() -> Self {
        Self::new()
    }
}

impl Structure for Hll {
    fn heap_bytes(&self) -> usize {
        allocation_bytes(match &self.registers {
            // What the list may have grown to. Its capacity would differ from a clone's.
            Registers::List(list) => list.len().next_power_of_two() * size_of::<Register>(),
            Registers::Array(_) => REGISTERS,
        })
    }

    fn shed(&mut self) -> Shed {
        Shed::Done
    }

    fn check_invariants(&self) {
        let list = match &self.registers {
            Registers::List(list) => {
                assert!(list.len() <= MAX_LISTED, "a list of {} registers", list.len());
                list.clone()
            }
            Registers::Array(array) => non_zero(array).collect(),
        };
        assert!(list.is_sorted_by(|a, b| a.index < b.index), "the list is out of order");
        for register in &list {
            assert!(usize::from(register.index) < REGISTERS, "{register:?}");
            assert!((1..=MAX_VALUE).contains(&register.value), "{register:?}");
        }
        assert_eq!(self.histogram, Histogram::of_list(&list));
    }
}
