//! The skip list: members in order, found by key, by rank or by id.
//!
//! Every lane is cut into nodes of up to 64 slots. The bottom lane's nodes are blocks of ordinals
//! and member ids. An upper lane has a link for each node of the lane below. A node earns its link
//! by filling up rather than by chance, so the bounds hold in the worst case, as in a counted B-tree.
//!
//! Invariants, verified by `check_invariants`:
//! - Ids of members and of blocks have no gaps.
//! - Each member is in one slot of one block, beside its ordinal, and its locator names that slot.
//! - No node is empty, and each but the root knows its link in the lane above.
//! - A link's span is the number of members under it, so a rank is a sum of spans.
//! - A link's fence is above every member before it, and not above any member under it.
//! - `first_block` and `tail` are the blocks at the ends, and `fence_bytes` is what the fences hold on the heap.

mod balance;
mod block;
mod check;
mod lane;
mod tiers;

use std::ops::Range;

pub(super) use self::block::Block;
use self::block::{Head, Home};
use self::lane::{NONE, Nodes, Parent, WIDTH};
use super::member::Member;
use super::paged::PagedVec;
use super::{Cut, Ordinal, Tiers};
use crate::Shed;

/// Holds at least one member, except between `new` and the first `insert`.
#[derive(Clone)]
pub(super) struct SkipList<S> {
    members: PagedVec<Member<S>, 256>,
    /// Blocks lie in the pages themselves, so that an id leads to one without a cache miss.
    blocks: PagedVec<Block, 16>,
    /// By block id.
    heads: PagedVec<Head, 128>,
    lanes: Nodes<S>,
    root: u32,
    /// The level of the root. The links of level 1 lead to blocks.
    height: u8,
    /// What the marks in the heads stand for, if the scores have tiers.
    tiers: Tiers,
    first_block: u32,
    tail: Tail,
    fence_bytes: usize,
}

/// The last block, which members that arrive in order reach without a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Tail {
    block: u32,
    /// The ordinal of its fence.
    floor: i64,
}

/// A gap between two members of a block, or at one of its ends.
#[derive(Clone, Copy)]
struct Place {
    block: u32,
    position: usize,
}

/// The block where a key belongs. It holds until the list next changes.
#[derive(Clone, Copy)]
pub(super) struct Aim(u32);

/// The members of a block.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub(super) block: &'a Block,
    /// Lowest first.
    pub(super) slots: &'a [u8],
}

impl Run<'_> {
    pub(super) const EMPTY: Self = Self { block: &Block::EMPTY, slots: &[] };
}

impl<S: Ordinal> SkipList<S> {
    pub(super) fn new() -> Self {
        let mut lanes = Nodes::new();
        let (root, tail) = (lanes.add(), Tail { block: 0, floor: i64::MIN });
        let (members, blocks, heads) = (PagedVec::new(), PagedVec::new(), PagedVec::new());
        let mut list = Self {
            members,
            blocks,
            heads,
            lanes,
            root,
            height: 1,
            tiers: Tiers::ByOrdinal,
            first_block: 0,
            tail,
            fence_bytes: 0,
        };
        list.add_block(root, 0);
        list
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    #[inline(always)]
    pub(super) fn member(&self, id: u32) -> &Member<S> {
        &self.members[id]
    }

    /// Starts to load these members into the cache, so that their misses overlap.
    pub(super) fn warm_members(&self, ids: impl Iterator<Item = u32>) {
        ids.for_each(|id| prefetch(&self.members[id].score));
    }

    /// Whether it is too large to expect in the cache.
    #[inline]
    pub(super) fn is_large(&self) -> bool {
        self.height > 1
    }

    /// Appends what `own` makes of the members of a run.
    #[inline(always)]
    pub(super) fn gather<T>(
        &self,
        Run { block, slots }: Run<'_>,
        into: &mut Vec<T>,
        own: impl Fn(&Member<S>) -> T,
    ) {
        let member = self.members.reader();
        into.extend(slots.iter().map(
            #[inline(always)]
            move |&slot| own(member(block.get(slot).1)),
        ));
    }

    /// The rank of the member `id`.
    #[inline]
    pub(super) fn rank(&self, id: u32) -> usize {
        self.rank_at(self.place_of(id))
    }

    /// How many members come before the `cut` at `score`.
    #[inline]
    pub(super) fn rank_of(&self, score: S, cut: Cut<'_>) -> usize {
        let block = self.descend(score, cut);
        self.warm_for_searching(block);
        self.rank_at(self.place_in(block, score, cut))
    }

    /// The block that holds `rank`, which is below `len`, and the position of that member.
    #[inline(always)]
    pub(super) fn seek(&self, rank: usize) -> (Run<'_>, usize) {
        if rank == 0 { (self.run(self.first_block), 0) } else { self.seek_inside(rank) }
    }

    fn seek_inside(&self, mut rank: usize) -> (Run<'_>, usize) {
        let mut id = self.tail.block;
        if let Some(position) = (rank + self.heads[id].len()).checked_sub(self.len()) {
            rank = position;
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
        (self.run(id), rank)
    }

    /// Finds the block where this key belongs and starts to load it, without waiting for it.
    #[inline(always)]
    pub(super) fn aim(&self, score: S, name: &[u8]) -> Aim {
        if score.ordinal() > self.tail.floor {
            return Aim(self.tail.block);
        }
        let block = self.descend(score, Cut::After(name));
        if self.is_large() {
            self.warm_for_searching(block);
            self.blocks.warm_for_writing(block);
            if let Some(&slot) = self.heads[block].free().first() {
                prefetch(&self.blocks[block].ids[usize::from(slot) % WIDTH]);
            }
        }
        Aim(block)
    }

    /// Adds a member whose name is new, under the next id. Returns the name's heap bytes.
    #[inline(always)]
    pub(super) fn insert(&mut self, name: &[u8], score: S, aim: Aim) -> usize {
        let (place, id) = (self.vacancy(aim, score, name), self.len() as u32);
        let (home, parent) = self.occupy(place, score, id);
        let marks = self.join_tier(place, score);
        self.add_to_spans(parent, 1, marks);
        self.members.push(Member::unnamed(score, home.locator())).give_name(name)
    }

    /// Adds a member that is above all the others, under the next id.
    pub(super) fn append(&mut self, mut member: Member<S>) {
        if self.heads[self.tail.block].len() == WIDTH {
            self.make_room(Place { block: self.tail.block, position: WIDTH });
        }
        let place = Place { block: self.tail.block, position: self.heads[self.tail.block].len() };
        let (home, parent) = self.occupy(place, member.score, self.len() as u32);
        let marks = self.join_tier(place, member.score);
        self.add_to_spans(parent, 1, marks);
        member.set_locator(home.locator());
        self.members.push(member);
    }

    /// Gives the member `id`, which is called `name`, a score other than the one it has.
    #[inline]
    pub(super) fn rescore(&mut self, id: u32, name: &[u8], score: S, aim: Option<Aim>) {
        if self.is_large() {
            self.members.warm_for_writing(id);
            prefetch(&self.heads[self.home_of(id).block].parent);
        }
        let aim = aim.unwrap_or_else(|| self.aim(score, name));
        let mut to = self.vacancy(aim, score, name);
        let from = self.place_of(id);
        let marks_lost = self.leave_tier(from);
        let source = &mut self.heads[from.block];
        source.remove(from.position);
        let (mut loses, left) = (source.parent, source.len());
        to.position -= usize::from(from.block == to.block && from.position < to.position);
        let (home, mut gains) = self.occupy(to, score, id);
        let marks_gained = self.join_tier(to, score);
        let member = &mut self.members[id];
        member.score = score;
        member.set_locator(home.locator());
        // From the link that leads to both blocks upwards, the spans stay as they are.
        while gains != loses {
            gains = self.add_to_span(gains, 1, marks_gained);
            loses = self.add_to_span(loses, -1, marks_lost);
        }
        if marks_gained + marks_lost != 0 {
            self.add_to_spans(gains, 0, marks_gained + marks_lost);
        }
        if from.block != to.block {
            self.tidy_block(from.block, left);
        }
    }

    /// Removes the member `id`, which is not the only one. The member with the highest id takes
    /// over `id`, so that the ids have no gaps.
    pub(super) fn swap_remove(&mut self, id: u32) -> Member<S> {
        self.members.warm_for_writing(id);
        let place = self.place_of(id);
        let marks = self.leave_tier(place);
        let head = &mut self.heads[place.block];
        head.remove(place.position);
        let (parent, left) = (head.parent, head.len());
        self.add_to_spans(parent, -1, marks);
        self.tidy_block(place.block, left);
        let last = self.len() as u32 - 1;
        if last != id {
            let moved = self.home_of(last);
            self.blocks[moved.block].ids[usize::from(moved.slot)] = id;
        }
        self.members.swap_remove(id)
    }

    /// Leaves out the names of members.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.members.heap_bytes()
            + self.blocks.heap_bytes()
            + self.heads.heap_bytes()
            + self.lanes.heap_bytes()
            + self.fence_bytes
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.members.shed() == Shed::More
            || self.blocks.shed() == Shed::More
            || self.heads.shed() == Shed::More
        {
            return Shed::More;
        }
        self.lanes.shed()
    }

    #[inline(always)]
    fn run(&self, block: u32) -> Run<'_> {
        Run { block: &self.blocks[block], slots: self.heads[block].taken() }
    }

    #[inline(always)]
    fn warm_for_searching(&self, block: u32) {
        prefetch_lines(&self.blocks[block].ordinals);
    }

    #[inline(always)]
    fn home_of(&self, id: u32) -> Home {
        Home::from_locator(self.members[id].locator())
    }

    /// The place just before the member `id`.
    #[inline(always)]
    fn place_of(&self, id: u32) -> Place {
        let Home { block, slot } = self.home_of(id);
        Place { block, position: self.heads[block].position_of::<S>(slot) }
    }

    /// How many members come before `place`.
    #[inline]
    fn rank_at(&self, place: Place) -> usize {
        let (mut rank, (mut lane, mut slot)) =
            (place.position, self.heads[place.block].parent.get());
        while lane != NONE {
            let node = &self.lanes[lane];
            rank += node.body.span_before(slot);
            (lane, slot) = node.parent.get();
        }
        rank
    }

    /// The block that the `cut` at `score` falls in.
    #[inline(always)]
    fn descend(&self, score: S, cut: Cut<'_>) -> u32 {
        let (ordinal, mut id) = (score.ordinal(), self.root);
        for level in (1..=self.height).rev() {
            let node = &self.lanes[id];
            let lane = &*node.body;
            if level < self.height {
                prefetch_lines(&lane.children);
            }
            let mut count = lane.count_below(ordinal);
            if lane.ordinals.get(count) == Some(&ordinal) {
                let tied = lane.ordinals[count..node.len()].partition_point(|&at| at == ordinal);
                count = bisect_ties(count..count + tied, |slot| {
                    lane.ties[slot].as_ref().is_none_or(|tie| cut.follows(score, tie.0, || &tie.1))
                });
            }
            id = lane.children[count - 1];
        }
        id
    }

    #[inline(always)]
    fn place_in(&self, id: u32, score: S, cut: Cut<'_>) -> Place {
        let (Run { block, slots }, ordinal) = (self.run(id), score.ordinal());
        let mut position = slots.partition_point(|&slot| block.get(slot).0 < ordinal);
        if slots.get(position).is_some_and(|&slot| block.get(slot).0 == ordinal) {
            position = self.position_among_ties(self.run(id), position, score, cut);
        }
        Place { block: id, position }
    }

    /// Where the `cut` at `score` falls among the members from `first` on that share its ordinal.
    #[inline(never)]
    fn position_among_ties(&self, run: Run<'_>, first: usize, score: S, cut: Cut<'_>) -> usize {
        let ordinal = score.ordinal();
        let tied = run.slots[first..].partition_point(|&slot| run.block.get(slot).0 == ordinal);
        bisect_ties(first..first + tied, |position| {
            let member = || &self.members[run.block.get(run.slots[position]).1];
            let other = S::from_ordinal(ordinal).unwrap_or_else(|| member().score);
            cut.follows(score, other, || member().name())
        })
    }

    /// Where a member with this key belongs, in a block that has room for it.
    #[inline(always)]
    fn vacancy(&mut self, aim: Aim, score: S, name: &[u8]) -> Place {
        let place = self.place_in(aim.0, score, Cut::After(name));
        if self.heads[place.block].len() < WIDTH {
            return place;
        }
        self.vacancy_after_making_room(place, score, name)
    }

    #[cold]
    #[inline(never)]
    fn vacancy_after_making_room(&mut self, full: Place, score: S, name: &[u8]) -> Place {
        self.make_room(full);
        self.vacancy(self.aim(score, name), score, name)
    }

    /// Puts the member `id` at `place`, and returns its slot and the block's link.
    #[inline(always)]
    fn occupy(&mut self, Place { block, position }: Place, score: S, id: u32) -> (Home, Parent) {
        let head = &mut self.heads[block];
        let slot = head.insert(position);
        self.blocks[block].set(slot, (score.ordinal(), id));
        (Home { block, slot }, head.parent)
    }

    #[inline(always)]
    fn add_to_spans(&mut self, mut link: Parent, members: i32, marks: i32) {
        while link.get().0 != NONE {
            link = self.add_to_span(link, members, marks);
        }
    }

    /// Returns the link above `link`.
    #[inline(always)]
    fn add_to_span(&mut self, link: Parent, members: i32, marks: i32) -> Parent {
        let (lane, slot) = link.get();
        let node = &mut self.lanes[lane];
        let span = &mut node.body_mut().spans[slot];
        *span = span.wrapping_add_signed(members);
        if S::HAS_TIERS && marks != 0 {
            let count = &mut node.tiers_mut()[slot];
            *count = count.wrapping_add_signed(marks);
        }
        node.parent
    }
}

/// The first of `tied` that `is_before` denies, or its end.
///
/// Each question may miss the cache. Most keys fall at an end of their ties, so those come first.
#[inline(never)]
fn bisect_ties(tied: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    if tied.is_empty() || is_before(tied.end - 1) {
        return tied.end;
    }
    let (mut low, mut high, mut probe) = (tied.start, tied.end - 1, tied.start);
    while low < high {
        (low, high) = if is_before(probe) { (probe + 1, high) } else { (low, probe) };
        probe = low.midpoint(high);
    }
    low
}

#[inline(always)]
fn prefetch<T: Copy>(item: &T) {
    crate::table::prefetch(std::ptr::from_ref(item).cast());
}

/// Starts to load every cache line of `slots`, wherever in a line they start.
#[inline(always)]
fn prefetch_lines<T: Copy>(slots: &[T; WIDTH]) {
    slots.iter().step_by(64 / size_of::<T>()).for_each(prefetch);
    prefetch(&slots[WIDTH - 1]);
}
