//! Verifies the invariants that the parent module lists.

use super::SkipList;
use super::node::NONE;
use crate::blob::heap_bytes;

/// What a walk in order has met so far.
struct Walk<'a, S> {
    last_key: Option<(S, &'a [u8])>,
    /// The fence that the next member must not be below.
    fence: Option<(S, &'a [u8])>,
    last_block: u32,
    blocks: usize,
    lanes: usize,
    fence_bytes: usize,
}

impl<S: Copy + Ord> SkipList<S> {
    pub(in crate::sorted) fn check_invariants(&self) {
        let mut walk = Walk {
            last_key: None,
            fence: None,
            last_block: NONE,
            blocks: 0,
            lanes: 0,
            fence_bytes: 0,
        };
        assert_eq!(self.lanes[self.root].parent.lane, NONE);
        assert_eq!(self.parents.len(), self.blocks.len());
        assert_eq!(self.check_lane(self.root, self.height, &mut walk), self.len());
        assert_eq!(walk.last_block, self.tail);
        assert_eq!((walk.blocks, walk.lanes), (self.blocks.len(), self.lanes.len()));
        assert_eq!(walk.fence_bytes, self.fence_bytes);
    }

    /// Returns how many members are under the node.
    fn check_lane<'a>(&'a self, id: u32, level: u8, walk: &mut Walk<'a, S>) -> usize {
        let (lane, len) = (&*self.lanes[id].body, self.lanes[id].len());
        assert!(len > 0, "an empty node");
        assert!(lane.names[..1].iter().chain(&lane.names[len..]).all(|name| name.is_empty()));
        walk.lanes += 1;
        for (slot, &child) in lane.children[..len].iter().enumerate() {
            if slot > 0 {
                walk.fence = Some((lane.scores[slot], &lane.names[slot]));
                walk.fence_bytes += heap_bytes(&lane.names[slot]);
                assert!(walk.last_key < walk.fence, "a fence is too low");
            }
            let (link, span) = if level == 1 {
                (self.parents[child].get(), self.check_block(child, walk))
            } else {
                (self.lanes[child].parent.get(), self.check_lane(child, level - 1, walk))
            };
            assert_eq!((link, span), ((id, slot), lane.spans[slot] as usize));
        }
        lane.span_before(len)
    }

    fn check_block<'a>(&'a self, id: u32, walk: &mut Walk<'a, S>) -> usize {
        let (block, len) = (&self.blocks[id], self.blocks[id].len());
        assert!(len > 0, "an empty block");
        assert!(block.ids[len..].iter().all(|&id| id == NONE));
        for (&member, &score) in block.ids[..len].iter().zip(&block.scores) {
            let member = &self.members[member];
            assert_eq!(member.locator(), id);
            assert!(member.score == score, "a block and a member disagree on the score");
            assert!(walk.fence.take() <= Some(member.key()), "a fence is too high");
            assert!(walk.last_key < Some(member.key()), "members are out of order");
            walk.last_key = Some(member.key());
        }
        walk.blocks += 1;
        walk.last_block = id;
        len
    }
}
