//! An index of a pending list for claims: a crit-bit tree of its ids, copied on write, in which each
//! branch knows the earliest delivery below it. It is at most 128 deep, whatever the ids.
//!
//! Invariants, verified by `check_invariants`:
//! - The ids below a branch agree with its `low` above its `bit`, and that bit tells its sides apart.
//! - A branch's summary is that of its sides, and `len` counts the leaves.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

use triomphe::Arc;

use super::StreamId;
use crate::Shed;

#[derive(Clone, Debug, Default)]
pub(super) struct IdleIndex {
    root: Option<Arc<Node>>,
    len: usize,
}

#[derive(Clone, Debug)]
struct Node {
    /// A leaf's id, or the least that a branch could hold.
    low: StreamId,
    /// The earliest delivery among the entries that the stream still has.
    earliest_millis: Option<u64>,
    has_missing: bool,
    bit: u8,
    sides: Option<[Arc<Node>; 2]>,
}

impl Node {
    fn leaf(id: StreamId, at_millis: Option<u64>) -> Self {
        let has_missing = at_millis.is_none();
        Self { low: id, earliest_millis: at_millis, has_missing, bit: 0, sides: None }
    }

    /// The greatest id that it could hold.
    fn high(&self) -> StreamId {
        let free_bits = if self.sides.is_some() { u128::MAX >> (127 - self.bit) } else { 0 };
        StreamId::from_number(self.low.number() | free_bits)
    }

    fn covers(&self, id: StreamId) -> bool {
        (self.low..=self.high()).contains(&id)
    }

    fn side_of(&self, id: StreamId) -> usize {
        (id.number() >> self.bit & 1) as usize
    }

    fn summarize(&mut self) {
        if let Some([left, right]) = &self.sides {
            self.earliest_millis =
                left.earliest_millis.into_iter().chain(right.earliest_millis).min();
            self.has_missing = left.has_missing || right.has_missing;
        }
    }

    /// Returns whether the id is new.
    fn set(link: &mut Arc<Self>, leaf: Self) -> bool {
        if !link.covers(leaf.low) {
            let bit = (link.low.number() ^ leaf.low.number()).ilog2() as u8;
            let low = StreamId::from_number(leaf.low.number() & !(u128::MAX >> (127 - bit)));
            let mut sides = [link.clone(), Arc::new(leaf)];
            sides.sort_by_key(|side| side.low);
            let mut branch = Self { bit, sides: Some(sides), ..Self::leaf(low, None) };
            branch.summarize();
            *link = Arc::new(branch);
            return true;
        }
        let (side, node) = (link.side_of(leaf.low), Arc::make_mut(link));
        let Some(sides) = &mut node.sides else {
            *node = leaf;
            return false;
        };
        let is_new = Self::set(&mut sides[side], leaf);
        node.summarize();
        is_new
    }

    /// Removes `id` from below a branch, and returns whether it was there.
    fn remove(link: &mut Arc<Self>, id: StreamId) -> bool {
        let (side, node) = (link.side_of(id), Arc::make_mut(link));
        let Some(sides) = &mut node.sides else { return false };
        if sides[side].sides.is_none() && sides[side].low == id {
            *link = sides[1 - side].clone();
            return true;
        }
        let was_there = Self::remove(&mut sides[side], id);
        node.summarize();
        was_there
    }

    fn first(&self, start: StreamId, is_idle: &impl Fn(u64) -> bool) -> Option<StreamId> {
        if self.high() < start || !(self.has_missing || self.earliest_millis.is_some_and(is_idle)) {
            return None;
        }
        match &self.sides {
            Some(sides) => sides.iter().find_map(|side| side.first(start, is_idle)),
            None => Some(self.low),
        }
    }

    fn check(&self, leaves: &mut Vec<(StreamId, Option<u64>)>) {
        let Some(sides) = &self.sides else { return leaves.push((self.low, self.earliest_millis)) };
        for (index, side) in sides.iter().enumerate() {
            for id in [side.low, side.high()] {
                assert!(self.covers(id) && self.side_of(id) == index, "{id} is misplaced");
            }
            side.check(leaves);
        }
        let mut fresh = self.clone();
        fresh.summarize();
        let summary = |node: &Self| (node.earliest_millis, node.has_missing);
        assert_eq!(summary(self), summary(&fresh), "a summary is out of date");
    }
}

impl IdleIndex {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// `at_millis` is `None` if the stream no longer has the entry.
    pub(super) fn set(&mut self, id: StreamId, at_millis: Option<u64>) {
        let leaf = Node::leaf(id, at_millis);
        match &mut self.root {
            Some(root) => self.len += usize::from(Node::set(root, leaf)),
            None => *self = Self { root: Some(Arc::new(leaf)), len: 1 },
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, id: StreamId) {
        match &mut self.root {
            Some(root) if root.sides.is_some() => self.len -= usize::from(Node::remove(root, id)),
            Some(root) if root.low == id => *self = Self::default(),
            _ => {}
        }
    }

    /// The least id from `start` on that is missing or idle. What is idle stays so if it is older.
    pub(super) fn first(&self, start: StreamId, is_idle: impl Fn(u64) -> bool) -> Option<StreamId> {
        self.root.as_ref()?.first(start, &is_idle)
    }

    /// The ids that are not missing, by time of delivery and then by id.
    pub(super) fn by_time(&self) -> impl Iterator<Item = StreamId> {
        let (mut nodes, mut queue) = (Vec::<&Node>::new(), BinaryHeap::new());
        let mut found = self.root.as_slice();
        iter::from_fn(move || {
            loop {
                for node in std::mem::take(&mut found) {
                    super::count_visit();
                    queue.extend(
                        node.earliest_millis.map(|at| Reverse((at, node.low, nodes.len()))),
                    );
                    nodes.push(node);
                }
                let node = nodes[queue.pop()?.0.2];
                match &node.sides {
                    Some(sides) => found = sides,
                    None => return Some(node.low),
                }
            }
        })
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        (2 * self.len).saturating_sub(1) * super::arc_bytes::<Node>()
    }

    pub(super) fn shed(&mut self) -> Shed {
        const IDS_A_STEP: usize = 32;
        for _ in 0..IDS_A_STEP {
            let is_own = self.root.as_ref().is_some_and(Arc::is_unique);
            let Some(id) = self.first(StreamId::MIN, |_| true).filter(|_| is_own) else {
                *self = Self::default();
                return Shed::Done;
            };
            self.remove(id);
        }
        Shed::More
    }

    /// Returns the leaves in order.
    pub(super) fn check_invariants(&self) -> Vec<(StreamId, Option<u64>)> {
        let mut leaves = Vec::new();
        self.root.iter().for_each(|root| root.check(&mut leaves));
        assert_eq!(leaves.len(), self.len, "the index's ids are miscounted");
        leaves
    }
}
