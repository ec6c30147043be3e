//! Splitting nodes that are full and merging those that have emptied.

use std::ops::Range;

use triomphe::Arc;

use super::block::{Block, Head, Home, has_mark, unmarked};
use super::lane::{Fence, Link, Parent, WIDTH};
use super::{Place, SkipList, Tail};
use crate::blob::Blob;
use crate::sorted::Ordinal;

/// Neighbours merge when they fit in this many slots, and a block this full still takes a share of
/// a full neighbour. The gap to `WIDTH` keeps one insert and one removal from undoing each other.
const ROOMY: usize = 52;

impl<S: Ordinal> SkipList<S> {
    /// Frees a slot in the full block where a member belongs at `place`.
    ///
    /// Sharing with a neighbour before splitting leaves blocks four fifths full, not two thirds.
    #[inline(never)]
    pub(super) fn make_room(&mut self, place: Place) {
        self.share_or_split(place);
        (self.first_block, self.tail) = self.find_ends();
    }

    fn share_or_split(&mut self, Place { block, position }: Place) {
        let is_first = || self.rank_at(Place { block, position: 0 }) == 0;
        // Members that arrive in order leave full blocks behind them.
        let keep = if block == self.tail.block && position > ROOMY {
            position.min(WIDTH - 1)
        } else if position < WIDTH - ROOMY && is_first() {
            position.max(1)
        } else {
            let (parent, slot) = self.heads[block].parent.get();
            match self.emptier_neighbour(parent, 1, slot) {
                Some((left, len)) if len <= ROOMY => {
                    return self.deal(parent, left, WIDTH.midpoint(len));
                }
                _ => WIDTH / 2,
            }
        };
        self.split_if_full(self.heads[block].parent.lane, 1);
        let (parent, slot) = self.heads[block].parent.get();
        self.add_block(parent, slot + 1);
        self.deal(parent, slot, keep);
    }

    pub(super) fn find_ends(&self) -> (u32, Tail) {
        let first = (0..self.height).fold(self.root, |id, _| self.lanes[id].body.children[0]);
        let tail = (0..self.height).fold(Tail { block: self.root, floor: i64::MIN }, |above, _| {
            let node = &self.lanes[above.block];
            let (lane, last) = (&node.body, node.len() - 1);
            Tail { block: lane.children[last], floor: above.floor.max(lane.ordinals[last]) }
        });
        (first, tail)
    }

    /// Links an empty block into `lane`, which has room.
    pub(super) fn add_block(&mut self, lane: u32, slot: usize) {
        let child = self.blocks.len() as u32;
        self.blocks.push(Block::EMPTY);
        self.heads.push(Head::new());
        self.link(lane, 1, slot, Link { fence: Fence::LOWEST, child, span: 0 });
    }

    /// Frees `block`, which has no link. The last block takes over its id.
    fn free_block(&mut self, block: u32) {
        self.blocks.swap_remove(block);
        self.heads.swap_remove(block);
        if block as usize != self.blocks.len() {
            let (lane, slot) = self.heads[block].parent.get();
            self.lanes[lane].body_mut().children[slot] = block;
            self.rehome(block, 0..self.heads[block].len());
        }
    }

    /// Tells the members at these `positions` of `block` where they are.
    fn rehome(&mut self, block: u32, positions: Range<usize>) {
        let (contents, slots) = (&self.blocks[block], &self.heads[block].taken()[positions]);
        if self.is_large() {
            let ids = slots.iter().map(|&slot| contents.get(slot).1);
            self.warm_members(ids.clone());
            ids.for_each(|id| self.members.warm_for_writing(id));
        }
        for &slot in slots {
            let home = Home { block, slot: unmarked(slot) };
            self.members[contents.get(slot).1].set_locator(home.locator());
        }
    }

    /// Drops `block`, which is down to `len` members, if it is empty or fits in with a neighbour.
    #[inline]
    pub(super) fn tidy_block(&mut self, block: u32, len: usize) {
        if len <= WIDTH / 2 {
            self.merge_block(block, len);
        }
    }

    #[inline(never)]
    fn merge_block(&mut self, block: u32, len: usize) {
        let (parent, mut slot) = self.heads[block].parent.get();
        if len > 0 {
            match self.emptier_neighbour(parent, 1, slot) {
                Some((left, other)) if len + other <= ROOMY => {
                    self.deal(parent, left, len + other);
                    slot = left + 1;
                }
                _ => return,
            }
        }
        let emptied = self.unlink(parent, 1, slot);
        self.free_block(emptied);
        self.tidy_lanes(parent);
        (self.first_block, self.tail) = self.find_ends();
    }

    /// The length of the shorter node beside link `slot` of `lane`, after the left slot of the pair.
    fn emptier_neighbour(&self, lane: u32, level: u8, slot: usize) -> Option<(usize, usize)> {
        let node = &self.lanes[lane];
        let len_at = |slot: usize| match level {
            1 => node.body.spans[slot] as usize,
            _ => self.lanes[node.body.children[slot]].len(),
        };
        let before = slot.checked_sub(1).map(|left| (left, len_at(left)));
        let after = (slot + 1 < node.len()).then(|| (slot, len_at(slot + 1)));
        before.into_iter().chain(after).min_by_key(|&(_, len)| len)
    }

    /// Deals out the members of the blocks at `slot` and `slot + 1` of `lane`: `keep` of them, at
    /// least one, to the left block and the rest to the right.
    fn deal(&mut self, lane: u32, slot: usize, keep: usize) {
        let children = &self.lanes[lane].body.children;
        let (left, right) = (children[slot], children[slot + 1]);
        let had = self.heads[left].len();
        let total = had + self.heads[right].len();
        match keep.checked_sub(had) {
            Some(count) => self.move_members((right, 0), (left, had), count),
            None => self.move_members((left, keep), (right, 0), had - keep),
        }
        self.recount_tiers(lane, 1, slot);
        self.recount_tiers(lane, 1, slot + 1);
        let fence = (keep < total).then(|| self.fence_between(left, right));
        let lane = self.lanes[lane].body_mut();
        (lane.spans[slot], lane.spans[slot + 1]) = (keep as u32, (total - keep) as u32);
        if let Some(fence) = fence {
            self.fence_bytes += fence.heap_bytes();
            self.fence_bytes -= lane.replace_fence(slot + 1, fence).heap_bytes();
        }
    }

    /// Moves `count` members from one block and position to another.
    fn move_members(&mut self, from: (u32, usize), to: (u32, usize), count: usize) {
        let (source, mut moved) = (self.run(from.0), [(0, 0); WIDTH]);
        for (member, &slot) in moved.iter_mut().zip(&source.slots[from.1..][..count]) {
            *member = source.block.get(slot);
        }
        let mut marks = 0_u64;
        if S::HAS_TIERS {
            let head = &mut self.heads[from.0];
            for offset in 0..count {
                marks |= u64::from(has_mark(head.taken()[from.1 + offset])) << offset;
                head.set_mark(from.1 + offset, false);
            }
        }
        self.heads[from.0].remove_many(from.1, count);
        let (head, target) = (&mut self.heads[to.0], &mut self.blocks[to.0]);
        head.insert_many(to.1, count);
        for (&member, &slot) in moved.iter().zip(&head.taken()[to.1..][..count]) {
            target.set(slot, member);
        }
        if S::HAS_TIERS {
            (0..count)
                .for_each(|offset| _ = head.set_mark(to.1 + offset, marks >> offset & 1 == 1));
        }
        self.rehome(to.0, to.1..to.1 + count);
    }

    fn fence_between(&self, left: u32, right: u32) -> Fence<S> {
        let (left, right) = (self.run(left), self.run(right));
        let (below, last) = left.block.get(left.slots[left.slots.len() - 1]);
        let (ordinal, first) = right.block.get(right.slots[0]);
        let tie = (below == ordinal).then(|| {
            let (last, first) = (&self.members[last], &self.members[first]);
            let separator = || shortest_separator(last.name(), first.name());
            Arc::new((first.score, (last.score == first.score).then(separator).unwrap_or_default()))
        });
        Fence { ordinal, tie }
    }

    fn split_if_full(&mut self, lane: u32, level: u8) {
        if self.lanes[lane].len() < WIDTH {
            return;
        }
        if lane == self.root {
            self.root = self.lanes.add();
            self.height += 1;
            let link = Link { fence: Fence::LOWEST, child: lane, span: self.len() as u32 };
            self.link(self.root, self.height, 0, link);
        }
        self.split_if_full(self.lanes[lane].parent.lane, level + 1);
        let child = self.lanes.add();
        let span = self.move_links(lane, WIDTH / 2, child, level);
        let fence = self.lanes[child].body_mut().take_fence(0);
        let (parent, slot) = self.lanes[lane].parent.get();
        self.lanes[parent].body_mut().spans[slot] -= span;
        self.recount_tiers(parent, level + 1, slot);
        self.link(parent, level + 1, slot + 1, Link { fence, child, span });
    }

    /// Merges and drops nodes from `lane`, which is on level 1 and has lost a link, upwards.
    fn tidy_lanes(&mut self, mut lane: u32) {
        for level in 1..self.height {
            let node = &self.lanes[lane];
            let ((parent, mut slot), len) = (node.parent.get(), node.len());
            if len > 0 {
                match self.emptier_neighbour(parent, level + 1, slot) {
                    Some((left, other)) if len + other <= ROOMY => slot = left + 1,
                    _ => break,
                }
                let above = self.lanes[parent].body_mut();
                let (left, right) = (above.children[slot - 1], above.children[slot]);
                above.spans[slot - 1] += above.spans[slot];
                let fence = above.take_fence(slot);
                self.lanes[right].body_mut().replace_fence(0, fence);
                self.move_links(right, 0, left, level);
                self.recount_tiers(parent, level + 1, slot - 1);
            }
            let emptied = self.unlink(parent, level + 1, slot);
            self.lanes.remove(emptied);
            lane = parent;
        }
        while self.height > 1 && self.lanes[self.root].len() == 1 {
            let child = self.lanes[self.root].body.children[0];
            self.lanes.remove(self.root);
            self.lanes[child].parent = Parent::OF_ROOT;
            (self.root, self.height) = (child, self.height - 1);
        }
    }

    /// Appends the links of `from`, from slot `start` on, to `to`. Returns the sum of their spans.
    fn move_links(&mut self, from: u32, start: usize, to: u32, level: u8) -> u32 {
        let (end, mut span) = (self.lanes[to].len(), 0);
        for slot in (start..self.lanes[from].len()).rev() {
            let link = self.lanes[from].remove(slot);
            span += link.span;
            self.lanes[to].insert(end, link);
        }
        self.adopt(to, level, end);
        span
    }

    /// Puts `link`, whose fence is counted already, into `lane`, which has room.
    fn link(&mut self, lane: u32, level: u8, slot: usize, link: Link<S>) {
        self.lanes[lane].insert(slot, link);
        self.adopt(lane, level, slot);
    }

    /// Removes the link to an empty node, and returns that node's id.
    fn unlink(&mut self, lane: u32, level: u8, slot: usize) -> u32 {
        let node = &mut self.lanes[lane];
        let link = node.remove(slot);
        let first = if node.len() > 0 { node.body_mut().take_fence(0) } else { Fence::LOWEST };
        self.fence_bytes -= link.fence.heap_bytes() + first.heap_bytes();
        self.adopt(lane, level, slot);
        link.child
    }

    /// Tells the children of `lane`, from slot `start` on, where their links are, and counts
    /// their tiers.
    fn adopt(&mut self, lane: u32, level: u8, start: usize) {
        let node = &self.lanes[lane];
        let (children, len) = (node.body.children, node.len() as u8);
        for slot in start as u8..len {
            let child = children[usize::from(slot)];
            if level == 1 {
                self.heads[child].parent = Parent { lane, slot };
            } else {
                self.lanes[child].parent = Parent { lane, slot };
            }
            self.recount_tiers(lane, level, slot.into());
        }
    }
}

/// The shortest prefix of `high` that is above `low`, given that `high` is.
fn shortest_separator(low: &[u8], high: &[u8]) -> Blob {
    let common = low.iter().zip(high).take_while(|(a, b)| a == b).count();
    Blob::from(&high[..=common])
}
