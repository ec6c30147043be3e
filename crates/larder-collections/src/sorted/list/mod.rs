//! The skip list: members in order, found by key, by rank or by id.
//!
//! Every lane is cut into nodes of up to 64 slots. The bottom lane's nodes are blocks of scores and
//! member ids. An upper lane has a link for each node of the lane below. A node earns its link by
//! filling up rather than by chance, so the bounds hold in the worst case, as in a counted B-tree.
//!
//! Invariants, verified by `check_invariants`:
//! - Ids of members and of blocks have no gaps. Each member is in exactly one block, beside a copy of its score, and the
//!   member's locator names that block.
//! - No node is empty, and each but the root knows its link in the lane above.
//! - A link's span is the number of members under it, so a rank is a sum of spans.
//! - A link's fence is above every member before it, and not above any member under it.
//! - `tail` is the last block, and `fence_bytes` is what the fences hold on the heap.

mod balance;
mod check;
mod node;

use std::hint::black_box;

use self::node::{Block, Lane, NONE, Node, Parent, WIDTH, count_before, warm};
use super::Cut;
use super::member::Member;
use super::slab::{PagedVec, Slab, arc_bytes};
use crate::Shed;

/// Holds at least one member, except between `new` and the first `insert`.
#[derive(Clone)]
pub(super) struct SkipList<S> {
    members: PagedVec<Member<S>>,
    /// Blocks lie in the pages themselves, so that an id leads to one without a cache miss.
    blocks: PagedVec<Block<S>, 16>,
    /// By block id. Kept apart, so that a climb can start while the block is still being loaded.
    parents: PagedVec<Parent>,
    lanes: Slab<Node<S>>,
    root: u32,
    /// The level of the root. The links of level 1 lead to blocks.
    height: u8,
    tail: u32,
    fence_bytes: usize,
}

/// A gap between two members of a block, or at one of its ends.
#[derive(Clone, Copy)]
struct Place {
    block: u32,
    slot: usize,
}

/// The block where a key belongs. It holds until the list next changes.
#[derive(Clone, Copy)]
pub(super) struct Aim(u32);

/// The contents of a block.
pub(super) struct Run<'a, S> {
    pub(super) scores: &'a [S],
    pub(super) ids: &'a [u32],
}

impl<S: Copy + Ord> SkipList<S> {
    /// `filler` is any score: empty slots have to hold one.
    pub(super) fn new(filler: S) -> Self {
        let mut lanes = Slab::new();
        let root = lanes.insert(Node::new(filler));
        let (members, blocks, parents) = (PagedVec::new(), PagedVec::new(), PagedVec::new());
        let mut list =
            Self { members, blocks, parents, lanes, root, height: 1, tail: 0, fence_bytes: 0 };
        list.tail = list.add_block(root, 0, filler);
        list
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    #[inline]
    pub(super) fn member(&self, id: u32) -> &Member<S> {
        &self.members[id]
    }

    /// Loads these members into the cache. A loop this tight overlaps dozens of cache misses.
    pub(super) fn warm_members(&self, ids: impl Iterator<Item = u32>) {
        black_box(ids.fold(0, |all, id| all ^ self.members[id].locator()));
    }

    /// The rank of the member `id`.
    #[inline]
    pub(super) fn rank(&self, id: u32) -> usize {
        let block = self.members[id].locator();
        let parent = black_box(self.parents[block]);
        self.blocks[block].slot_of(id) + self.rank_under(parent)
    }

    /// How many members come before the `cut` at `score`.
    #[inline]
    pub(super) fn rank_of(&self, score: S, cut: Cut<'_>) -> usize {
        self.rank_at(self.place_in(self.descend(score, cut), score, cut))
    }

    /// The block that holds `rank`, which is below `len`, and the slot of that member.
    pub(super) fn seek(&self, mut rank: usize) -> (Run<'_, S>, usize) {
        let mut id = self.tail;
        if let Some(slot) = (rank + self.blocks[id].len()).checked_sub(self.len()) {
            rank = slot;
        } else {
            id = self.root;
            for _ in 0..self.height {
                let lane = &*self.lanes[id].body;
                let mut slot = 0;
                while let Some(rest) = rank.checked_sub(lane.spans[slot] as usize) {
                    (rank, slot) = (rest, slot + 1);
                }
                id = lane.children[slot];
            }
        }
        let block = &self.blocks[id];
        (Run { scores: &block.scores[..block.len()], ids: &block.ids[..block.len()] }, rank)
    }

    /// Finds the block where this key belongs and starts to load it, without waiting for it.
    #[inline]
    pub(super) fn aim(&self, score: S, name: &[u8]) -> Aim {
        let tail = &self.blocks[self.tail];
        if tail.len() == 0 || score > tail.scores[0] {
            return Aim(self.tail);
        }
        let block = self.descend(score, Cut::After(name));
        self.warm_block(block);
        Aim(block)
    }

    /// Adds `member`, whose name is new, and returns its id.
    #[inline]
    pub(super) fn insert(&mut self, mut member: Member<S>, aim: Option<Aim>) -> u32 {
        let score = member.score;
        let aim = aim.unwrap_or_else(|| self.aim(score, member.name()));
        let place = self.vacancy(aim, score, member.name());
        member.set_locator(place.block);
        let id = self.members.push(member);
        self.blocks[place.block].insert(place.slot, score, id);
        self.add_to_spans(place.block, 1);
        id
    }

    /// Gives the member `id`, which is called `name`, a score other than the one it has.
    #[inline]
    pub(super) fn rescore(&mut self, id: u32, name: &[u8], score: S, aim: Option<Aim>) {
        let aim = aim.unwrap_or_else(|| self.aim(score, name));
        self.warm_for_removing(id);
        let to = self.vacancy(aim, score, name);
        let from = self.place_of(id);
        let member = &mut self.members[id];
        member.score = score;
        member.set_locator(to.block);
        self.blocks[from.block].remove(from.slot);
        if from.block == to.block {
            self.blocks[to.block].insert(to.slot - usize::from(from.slot < to.slot), score, id);
            return;
        }
        self.blocks[to.block].insert(to.slot, score, id);
        let [mut gains, mut loses] = [to.block, from.block].map(|block| self.parents[block]);
        // From the link that leads to both blocks upwards, nothing changes.
        while gains != loses {
            (gains, loses) = (self.add_to_span(gains, 1), self.add_to_span(loses, -1));
        }
        self.tidy_block(from.block);
    }

    /// Removes the member `id`, which is not the only one. The member with the highest id takes
    /// over `id`, so that the slab has no holes.
    pub(super) fn swap_remove(&mut self, id: u32) -> Member<S> {
        self.warm_for_removing(id);
        let place = self.place_of(id);
        self.blocks[place.block].remove(place.slot);
        self.add_to_spans(place.block, -1);
        self.tidy_block(place.block);
        let last = self.len() as u32 - 1;
        if last != id {
            let moved = self.place_of(last);
            self.blocks[moved.block].ids[moved.slot] = id;
        }
        self.members.swap_remove(id)
    }

    /// Leaves out the names of members.
    pub(super) fn heap_bytes(&self) -> usize {
        self.members.heap_bytes()
            + self.blocks.heap_bytes()
            + self.parents.heap_bytes()
            + self.lanes.heap_bytes()
            + self.lanes.len() * arc_bytes(size_of::<Lane<S>>())
            + self.fence_bytes
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.members.shed() == Shed::More
            || self.blocks.shed() == Shed::More
            || self.parents.shed() == Shed::More
        {
            return Shed::More;
        }
        self.lanes.shed()
    }

    #[inline]
    fn warm_for_removing(&self, id: u32) {
        self.members.warm_for_writing(id);
        self.warm_block(self.members[id].locator());
    }

    /// Starts to load all that a write to `block` reads.
    #[inline]
    fn warm_block(&self, block: u32) {
        warm(&self.blocks[block].ids);
        warm(&self.blocks[block].scores);
        self.blocks.warm_for_writing(block);
        black_box(self.parents[block].lane);
    }

    /// The place just before the member `id`.
    #[inline]
    fn place_of(&self, id: u32) -> Place {
        let block = self.members[id].locator();
        Place { block, slot: self.blocks[block].slot_of(id) }
    }

    /// How many members come before `place`.
    #[inline]
    fn rank_at(&self, place: Place) -> usize {
        self.rank_under(self.parents[place.block]) + place.slot
    }

    /// The rank of the first member under the link `parent`.
    #[inline]
    fn rank_under(&self, mut parent: Parent) -> usize {
        let mut rank = 0;
        while parent.lane != NONE {
            let node = &self.lanes[parent.lane];
            rank += node.body.span_before(parent.slot.into());
            parent = node.parent;
        }
        rank
    }

    /// The block that the `cut` at `score` falls in.
    #[inline(always)]
    fn descend(&self, score: S, cut: Cut<'_>) -> u32 {
        (0..self.height).fold(self.root, |id, _| {
            let node = &self.lanes[id];
            let lane = &*node.body;
            warm(&lane.children);
            let name_at = |slot: usize| &*lane.names[slot];
            lane.children[count_before::<S, 1>(&lane.scores, node.len(), score, cut, name_at) - 1]
        })
    }

    #[inline(always)]
    fn place_in(&self, id: u32, score: S, cut: Cut<'_>) -> Place {
        let block = &self.blocks[id];
        let name_at = |slot: usize| self.members[block.ids[slot]].name();
        Place {
            block: id,
            slot: count_before::<S, 0>(&block.scores, block.len(), score, cut, name_at),
        }
    }

    /// Where a member with this key belongs, in a block that has room for it.
    #[inline]
    fn vacancy(&mut self, mut aim: Aim, score: S, name: &[u8]) -> Place {
        loop {
            let place = self.place_in(aim.0, score, Cut::After(name));
            if self.blocks[place.block].len() < WIDTH {
                return place;
            }
            self.make_room(place);
            aim = self.aim(score, name);
        }
    }

    #[inline]
    fn add_to_spans(&mut self, block: u32, members: i32) {
        let mut parent = self.parents[block];
        while parent.lane != NONE {
            parent = self.add_to_span(parent, members);
        }
    }

    /// Returns the link above `link`.
    #[inline(always)]
    fn add_to_span(&mut self, link: Parent, members: i32) -> Parent {
        let node = &mut self.lanes[link.lane];
        let span = &mut node.body_mut().spans[usize::from(link.slot)];
        *span = span.wrapping_add_signed(members);
        node.parent
    }
}
