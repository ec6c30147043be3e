//! Splitting nodes that are full and merging those that have emptied.

use super::node::{Block, Fence, Link, Node, Parent, WIDTH};
use super::{Place, SkipList};
use crate::blob::{Blob, heap_bytes};

/// Neighbours merge when they fit in this many slots, and a block this full still takes a share of
/// a full neighbour. The gap to `WIDTH` keeps one insert and one removal from undoing each other.
const ROOMY: usize = 52;

impl<S: Copy + Ord> SkipList<S> {
    /// Frees a slot in the full block where a member belongs at `place`.
    ///
    /// Sharing with a neighbour before splitting leaves blocks four fifths full, not two thirds.
    #[inline(never)]
    pub(super) fn make_room(&mut self, place: Place) {
        // Members that arrive in order leave full blocks behind them.
        let keep = if place.block == self.tail && place.slot > ROOMY {
            place.slot.min(WIDTH - 1)
        } else if self.rank_at(place) < WIDTH - ROOMY {
            place.slot.max(1)
        } else {
            let (parent, slot) = self.parents[place.block].get();
            match self.emptier_neighbour(parent, 1, slot) {
                Some((left, len)) if len <= ROOMY => {
                    return self.deal(parent, left, WIDTH.midpoint(len));
                }
                _ => WIDTH / 2,
            }
        };
        self.split_if_full(self.parents[place.block].lane, 1);
        let (parent, slot) = self.parents[place.block].get();
        let child = self.add_block(parent, slot + 1, self.blocks[place.block].scores[0]);
        self.deal(parent, slot, keep);
        if place.block == self.tail {
            self.tail = child;
        }
    }

    /// Links an empty block into `lane`, which has room, and returns its id.
    pub(super) fn add_block(&mut self, lane: u32, slot: usize, filler: S) -> u32 {
        let child = self.blocks.push(Block::new(filler));
        self.parents.push(Parent::OF_ROOT);
        self.link(lane, 1, slot, Link { fence: Fence::below(filler), child, span: 0 });
        child
    }

    /// Frees `block`, which has no link. The last block takes over its id.
    fn free_block(&mut self, block: u32) {
        self.blocks.swap_remove(block);
        self.parents.swap_remove(block);
        if block as usize != self.blocks.len() {
            let (lane, slot) = self.parents[block].get();
            self.lanes[lane].body_mut().children[slot] = block;
            let (ids, len) = (self.blocks[block].ids, self.blocks[block].len());
            self.rehome(&ids[..len], block);
        }
    }

    fn rehome(&mut self, ids: &[u32], block: u32) {
        self.warm_members(ids.iter().copied());
        for &id in ids {
            self.members[id].set_locator(block);
        }
    }

    /// Drops `block`, which has lost a member, if it is empty or fits in with a neighbour.
    #[inline]
    pub(super) fn tidy_block(&mut self, block: u32) {
        if self.blocks[block].len() <= WIDTH / 2 {
            self.merge_block(block);
        }
    }

    #[inline(never)]
    fn merge_block(&mut self, block: u32) {
        let ((parent, mut slot), len) = (self.parents[block].get(), self.blocks[block].len());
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
        self.tail = (0..self.height).fold(self.root, |id, _| {
            let node = &self.lanes[id];
            node.body.children[node.len() - 1]
        });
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
        let had = self.blocks[left].len();
        let total = had + self.blocks[right].len();
        let mut ids = [0; 2 * WIDTH];
        let mut scores = [self.blocks[left].scores[0]; 2 * WIDTH];
        for (block, start) in [(left, 0), (right, had)] {
            let block = &self.blocks[block];
            ids[start..][..WIDTH].copy_from_slice(&block.ids);
            scores[start..][..WIDTH].copy_from_slice(&block.scores);
        }
        self.blocks[left].fill(&ids[..keep], &scores[..keep]);
        self.blocks[right].fill(&ids[keep..total], &scores[keep..total]);
        let (moved, home) = if keep > had { (had..keep, left) } else { (keep..had, right) };
        self.rehome(&ids[moved], home);

        let lane = self.lanes[lane].body_mut();
        (lane.spans[slot], lane.spans[slot + 1]) = (keep as u32, (total - keep) as u32);
        if keep < total {
            let mut fence = Fence::below(scores[keep]);
            if scores[keep - 1] == scores[keep] {
                let (last, first) = (&self.members[ids[keep - 1]], &self.members[ids[keep]]);
                fence.name = shortest_separator(last.name(), first.name());
            }
            self.fence_bytes += heap_bytes(&fence.name);
            self.fence_bytes -= heap_bytes(&lane.replace_fence(slot + 1, fence).name);
        }
    }

    fn split_if_full(&mut self, lane: u32, level: u8) {
        if self.lanes[lane].len() < WIDTH {
            return;
        }
        let filler = self.lanes[lane].body.scores[0];
        if lane == self.root {
            self.root = self.lanes.insert(Node::new(filler));
            self.height += 1;
            let link = Link { fence: Fence::below(filler), child: lane, span: self.len() as u32 };
            self.link(self.root, self.height, 0, link);
        }
        self.split_if_full(self.lanes[lane].parent.lane, level + 1);
        let child = self.lanes.insert(Node::new(filler));
        let span = self.move_links(lane, WIDTH / 2, child, level);
        let fence = self.lanes[child].body_mut().take_fence(0);
        let (parent, slot) = self.lanes[lane].parent.get();
        self.lanes[parent].body_mut().spans[slot] -= span;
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
        let first = node.body_mut().take_fence(0);
        self.fence_bytes -= heap_bytes(&link.fence.name) + heap_bytes(&first.name);
        self.adopt(lane, level, slot);
        link.child
    }

    /// Tells the children of `lane`, from slot `start` on, where their links are.
    fn adopt(&mut self, lane: u32, level: u8, start: usize) {
        let node = &self.lanes[lane];
        let (children, len) = (node.body.children, node.len() as u8);
        for slot in start as u8..len {
            let child = children[usize::from(slot)];
            if level == 1 {
                self.parents[child] = Parent { lane, slot };
            } else {
                self.lanes[child].parent = Parent { lane, slot };
            }
        }
    }
}

/// The shortest prefix of `high` that is above `low`, given that `high` is.
fn shortest_separator(low: &[u8], high: &[u8]) -> Blob {
    let common = low.iter().zip(high).take_while(|(a, b)| a == b).count();
    Blob::from(&high[..=common])
}
