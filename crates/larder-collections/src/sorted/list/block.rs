//! A run of members in the bottom lane.
//!
//! A member keeps its slot while others come and go, and a byte for each gives their order. Those
//! bytes lie apart, in little enough memory to stay in the cache. A rank or a removal reads nothing
//! else, and an insert moves nothing else.

use super::lane::{Parent, WIDTH};
use crate::sorted::Ordinal;

/// The bit of a slot's byte that says that its member is the first of a tier. A free slot lacks it.
const MARK: u8 = 1 << 7;

/// The contents of a block's slots.
#[derive(Clone)]
pub(in crate::sorted) struct Block {
    pub(super) ordinals: [i64; WIDTH],
    pub(super) ids: [u32; WIDTH],
}

impl Block {
    pub(super) const EMPTY: Self = Self { ordinals: [0; WIDTH], ids: [0; WIDTH] };

    /// The ordinal and the id in `slot`.
    #[inline(always)]
    pub(in crate::sorted) fn get(&self, slot: u8) -> (i64, u32) {
        let slot = usize::from(slot) % WIDTH;
        (self.ordinals[slot], self.ids[slot])
    }

    #[inline(always)]
    pub(super) fn set(&mut self, slot: u8, (ordinal, id): (i64, u32)) {
        let slot = usize::from(slot) % WIDTH;
        (self.ordinals[slot], self.ids[slot]) = (ordinal, id);
    }
}

/// The order of a block's members, and its link.
#[derive(Clone)]
#[repr(C)]
pub(super) struct Head {
    pub(super) parent: Parent,
    len: u8,
    /// Every slot once: first the taken ones, in the order of their members, then the free ones.
    slots: [u8; WIDTH],
}

impl Head {
    pub(super) fn new() -> Self {
        Self { parent: Parent::OF_ROOT, len: 0, slots: std::array::from_fn(|slot| slot as u8) }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.into()
    }

    /// The slots of the members, lowest first, with their marks.
    #[inline]
    pub(super) fn taken(&self) -> &[u8] {
        &self.slots[..self.len()]
    }

    /// The free slots, of which an insert takes the first.
    #[inline]
    pub(super) fn free(&self) -> &[u8] {
        &self.slots[self.len()..]
    }

    /// How many members come before the one in `slot`.
    #[inline]
    pub(super) fn position_of<S: Ordinal>(&self, slot: u8) -> usize {
        let mask = if S::HAS_TIERS { !MARK } else { u8::MAX };
        // Without an early exit it takes a few vector instructions, and nothing is mispredicted.
        let all = self.slots.iter().zip(0_u8..);
        all.fold(0, |found, (&other, at)| found | if other & mask == slot { at } else { 0 }).into()
    }

    /// Gives the member at `position` the mark or takes it away, and returns the change in marks.
    #[inline(always)]
    pub(super) fn set_mark(&mut self, position: usize, is_marked: bool) -> i32 {
        let byte = &mut self.slots[position % WIDTH];
        let was_marked = has_mark(*byte);
        *byte = unmarked(*byte) | if is_marked { MARK } else { 0 };
        i32::from(is_marked) - i32::from(was_marked)
    }

    /// How many of the members before `position` are marked.
    pub(super) fn marks_before(&self, position: usize) -> u32 {
        self.slots[..position].iter().map(|&byte| u8::from(has_mark(byte))).sum::<u8>().into()
    }

    /// Puts a free slot at `position`, and returns it.
    #[inline]
    pub(super) fn insert(&mut self, position: usize) -> u8 {
        let (len, slot) = (self.len(), self.slots[self.len()]);
        self.slots.copy_within(position..len, position + 1);
        self.slots[position] = slot;
        self.len += 1;
        slot
    }

    /// Frees the slot at `position`.
    #[inline]
    pub(super) fn remove(&mut self, position: usize) {
        let (len, slot) = (self.len(), self.slots[position]);
        self.slots.copy_within(position + 1..len, position);
        self.slots[len - 1] = slot;
        self.len -= 1;
    }

    /// Puts `count` free slots at `position`.
    pub(super) fn insert_many(&mut self, position: usize, count: usize) {
        self.len += count as u8;
        self.slots[position..self.len.into()].rotate_right(count);
    }

    /// Frees `count` slots from `position` on.
    pub(super) fn remove_many(&mut self, position: usize, count: usize) {
        self.slots[position..self.len.into()].rotate_left(count);
        self.len -= count as u8;
    }
}

#[inline(always)]
pub(super) fn has_mark(slot: u8) -> bool {
    slot & MARK != 0
}

#[inline(always)]
pub(super) fn unmarked(slot: u8) -> u8 {
    slot & !MARK
}

/// The slot of a block that a member is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Home {
    pub(super) block: u32,
    pub(super) slot: u8,
}

impl Home {
    #[inline]
    pub(super) fn from_locator(locator: u64) -> Self {
        Self { block: (locator / WIDTH as u64) as u32, slot: (locator % WIDTH as u64) as u8 }
    }

    #[inline]
    pub(super) fn locator(self) -> u64 {
        u64::from(self.block) * WIDTH as u64 + u64::from(self.slot)
    }
}
