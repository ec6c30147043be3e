//! Verifies the invariants that the parent module lists.

use super::SkipList;
use super::block::{Home, has_mark, unmarked};
use super::lane::{Fence, Parent, WIDTH};
use crate::sorted::Ordinal;

/// A fence or a member, as they compare.
type Key<'a, S> = (i64, Option<(S, &'a [u8])>);

/// What a walk in order has met so far.
struct Walk<'a, S> {
    last_key: Option<Key<'a, S>>,
    /// The fence that the next member must not be below.
    fence: Option<Key<'a, S>>,
    blocks: usize,
    lanes: usize,
    fence_bytes: usize,
}

impl<S: Ordinal> SkipList<S> {
    pub(in crate::sorted) fn check_invariants(&self) {
        let mut walk = Walk { last_key: None, fence: None, blocks: 0, lanes: 0, fence_bytes: 0 };
        assert_eq!(self.lanes[self.root].parent, Parent::OF_ROOT);
        assert_eq!(self.heads.len(), self.blocks.len());
        assert_eq!(self.check_lane(self.root, self.height, &mut walk), self.len());
        assert_eq!(self.find_ends(), (self.first_block, self.tail));
        assert_eq!((walk.blocks, walk.lanes), (self.blocks.len(), self.lanes.len()));
        assert_eq!(walk.fence_bytes, self.fence_bytes);
    }

    /// Returns how many members are under the node.
    fn check_lane<'a>(&'a self, id: u32, level: u8, walk: &mut Walk<'a, S>) -> usize {
        let (lane, len) = (&*self.lanes[id].body, self.lanes[id].len());
        assert!(len > 0, "an empty node");
        assert!(lane.ties[..1].iter().chain(&lane.ties[len..]).all(Option::is_none));
        assert_eq!(lane.ordinals[0], i64::MIN);
        assert!(lane.ordinals[len..].iter().all(|&ordinal| ordinal == i64::MAX));
        walk.lanes += 1;
        for (slot, &child) in lane.children[..len].iter().enumerate() {
            if slot > 0 {
                let (ordinal, tie) = (lane.ordinals[slot], &lane.ties[slot]);
                walk.fence = Some((ordinal, tie.as_ref().map(|tie| (tie.0, &tie.1[..]))));
                walk.fence_bytes += Fence { ordinal, tie: tie.clone() }.heap_bytes();
                assert!(walk.last_key < walk.fence, "a fence is too low");
            }
            let (link, span) = if level == 1 {
                (self.heads[child].parent.get(), self.check_block(child, walk))
            } else {
                (self.lanes[child].parent.get(), self.check_lane(child, level - 1, walk))
            };
            assert_eq!((link, span), ((id, slot), lane.spans[slot] as usize));
            assert!(
                !S::HAS_TIERS || self.lanes[id].tiers()[slot] == self.marks_under(id, level, slot)
            );
        }
        lane.span_before(len)
    }

    fn check_block<'a>(&'a self, block: u32, walk: &mut Walk<'a, S>) -> usize {
        let head = &self.heads[block];
        assert!(head.len() > 0, "an empty block");
        let mut slots = Vec::from_iter(head.taken().iter().copied().map(unmarked));
        slots.extend(head.free());
        slots.sort_unstable();
        assert!(slots.into_iter().eq(0..WIDTH as u8), "a slot is lost");
        for &slot in head.taken() {
            let (ordinal, id) = self.blocks[block].get(slot);
            let member = &self.members[id];
            assert_eq!(self.home_of(id), Home { block, slot: unmarked(slot) });
            let last = walk.last_key.and_then(|(_, last)| last);
            let is_first = last.is_none_or(|(last, _)| !self.tiers.are_tied(last, member.score));
            assert_eq!(has_mark(slot), S::HAS_TIERS && is_first, "a tier's mark is wrong");
            assert_eq!(member.score.ordinal(), ordinal);
            let key = Some((ordinal, Some((member.score, member.name()))));
            assert!(walk.fence.take() <= key, "a fence is too high");
            assert!(walk.last_key < key, "members are out of order");
            walk.last_key = key;
        }
        walk.blocks += 1;
        head.len()
    }
}
