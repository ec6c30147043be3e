//! Counts tiers, which are runs of tied members, as spans count members.
//!
//! Invariants, where `S::HAS_TIERS`:
//! - A member is marked in its block's head exactly when it is the first of its tier.
//! - Each link has the number of marks under it.

use super::{NONE, Place, Run, SkipList, WIDTH};
use crate::sorted::{Ordinal, Tiers};

#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

impl<S: Ordinal> SkipList<S> {
    /// Whether it has the count of these `tiers`.
    #[inline]
    pub(in crate::sorted) fn counts(&self, tiers: Tiers) -> bool {
        S::HAS_TIERS && self.tiers == tiers
    }

    /// How many tiers begin at or before `rank`, which is below `len`.
    pub(in crate::sorted) fn tiers_through(&self, mut rank: usize) -> usize {
        let (mut id, mut tiers) = (self.root, 0);
        for _ in 0..self.height {
            let (node, mut slot) = (&self.lanes[id], 0);
            while let Some(rest) = rank.checked_sub(node.body.spans[slot] as usize) {
                (rank, slot) = (rest, slot + 1);
            }
            tiers += node.tiers()[..slot].iter().sum::<u32>();
            id = node.body.children[slot];
        }
        (tiers + self.heads[id].marks_before(rank + 1)) as usize
    }

    /// Counts `tiers` from now on. Takes O(n) time.
    #[cold]
    pub(in crate::sorted) fn count_anew(&mut self, tiers: Tiers) {
        self.tiers = tiers;
        let (mut next, mut last) = (Some(Place { block: self.first_block, position: 0 }), None);
        while let Some(place) = next {
            let score = self.members[self.contents_at(place).1].score;
            let is_first = last.replace(score).is_none_or(|last| !tiers.are_tied(last, score));
            self.mark_and_count(place, is_first);
            next = self.beside(place, Side::After);
        }
    }

    /// Marks the member that has come to `place`, if it begins a tier. Returns the change in its
    /// block's marks, which the caller adds to the links.
    #[inline(always)]
    pub(super) fn join_tier(&mut self, place: Place, score: S) -> i32 {
        if !S::HAS_TIERS {
            return 0;
        }
        // Mostly the ordinals on both sides are in this block, and settle it.
        let Run { block, slots } = self.run(place.block);
        if let Some(&[before, _, after]) =
            slots.get(place.position.wrapping_sub(1)..place.position + 2)
        {
            let (ordinal, before) = (score.ordinal(), block.get(before).0);
            if before == ordinal && self.tiers == Tiers::ByOrdinal {
                return 0;
            }
            if before != ordinal && block.get(after).0 != ordinal {
                return self.heads[place.block].set_mark(place.position, true);
            }
        }
        self.join_tier_anywhere(place, score)
    }

    #[inline(never)]
    fn join_tier_anywhere(&mut self, place: Place, score: S) -> i32 {
        if self.tied_beside(place, Side::Before, score).is_some() {
            return 0;
        }
        if let Some(old_first) = self.tied_beside(place, Side::After, score) {
            self.mark_and_count(old_first, false);
        }
        self.heads[place.block].set_mark(place.position, true)
    }

    /// Passes on the mark of the member that is about to leave `place`. Returns as `join_tier` does.
    #[inline(always)]
    pub(super) fn leave_tier(&mut self, place: Place) -> i32 {
        if !S::HAS_TIERS {
            return 0;
        }
        let head = &mut self.heads[place.block];
        if head.set_mark(place.position, false) == 0 {
            return 0;
        }
        // The next member begins a tier now, whether that is its own or the rest of this one.
        if place.position + 1 < head.len() {
            return head.set_mark(place.position + 1, true) - 1;
        }
        if let Some(next) = self.in_other_block(place.block, Side::After) {
            self.mark_and_count(next, true);
        }
        -1
    }

    /// Counts the marks under link `slot` of `lane` again, from the node that it leads to.
    pub(super) fn recount_tiers(&mut self, lane: u32, level: u8, slot: usize) {
        if S::HAS_TIERS {
            let count = self.marks_under(lane, level, slot);
            self.lanes[lane].tiers_mut()[slot] = count;
        }
    }

    pub(super) fn marks_under(&self, lane: u32, level: u8, slot: usize) -> u32 {
        let child = self.lanes[lane].body.children[slot];
        match level {
            1 => self.heads[child].marks_before(WIDTH),
            _ => self.lanes[child].tiers()[..self.lanes[child].len()].iter().sum(),
        }
    }

    #[inline(never)]
    fn mark_and_count(&mut self, place: Place, is_first: bool) {
        let head = &mut self.heads[place.block];
        let (change, link) = (head.set_mark(place.position, is_first), head.parent);
        if change != 0 {
            self.add_to_spans(link, 0, change);
        }
    }

    /// The member on that `side` of `place`, if it is tied with `score`.
    #[inline(always)]
    fn tied_beside(&self, place: Place, side: Side, score: S) -> Option<Place> {
        let other = self.beside(place, side)?;
        let (ordinal, id) = self.contents_at(other);
        let is_tied = ordinal == score.ordinal()
            && (self.tiers == Tiers::ByOrdinal || self.members[id].score == score);
        is_tied.then_some(other)
    }

    #[inline(always)]
    fn contents_at(&self, Place { block, position }: Place) -> (i64, u32) {
        self.blocks[block].get(self.heads[block].taken()[position])
    }

    #[inline(always)]
    fn beside(&self, Place { block, position }: Place, side: Side) -> Option<Place> {
        match side {
            Side::Before if position > 0 => Some(Place { block, position: position - 1 }),
            Side::After if position + 1 < self.heads[block].len() => {
                Some(Place { block, position: position + 1 })
            }
            Side::Before if block == self.first_block => None,
            Side::After if block == self.tail.block => None,
            _ => self.in_other_block(block, side),
        }
    }

    /// The nearest member on that `side` of `block`. A member that is moving may have emptied one.
    #[inline(never)]
    fn in_other_block(&self, mut block: u32, side: Side) -> Option<Place> {
        loop {
            block = self.block_beside(block, side)?;
            if let Some(last) = self.heads[block].len().checked_sub(1) {
                let position = if matches!(side, Side::Before) { last } else { 0 };
                return Some(Place { block, position });
            }
        }
    }

    fn block_beside(&self, block: u32, side: Side) -> Option<u32> {
        let ((mut lane, mut slot), mut levels) = (self.heads[block].parent.get(), 0);
        while lane != NONE {
            let node = &self.lanes[lane];
            let other = match side {
                Side::Before => slot.checked_sub(1),
                Side::After => Some(slot + 1).filter(|&next| next < node.len()),
            };
            if let Some(other) = other {
                return Some((0..levels).fold(node.body.children[other], |id, _| {
                    let node = &self.lanes[id];
                    node.body.children
                        [if matches!(side, Side::Before) { node.len() - 1 } else { 0 }]
                }));
            }
            ((lane, slot), levels) = (node.parent.get(), levels + 1);
        }
        None
    }
}
