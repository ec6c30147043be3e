//! Ids at positions on a flat map: `tree` finds a place, and `anchors` an id.
//!
//! The tree is a compressed quadtree with three levels in each node. A node is a grid of 8 by 8
//! cells, which is halved into runs of cells until each run fits a leaf or is one cell. A cell that
//! is still too full gets a finer grid. So cells are as small as the crowd in them needs, and the
//! empty space around a far id costs one node. Ids at the very same position are divided by their
//! bits instead.
//!
//! The tree's shape is a function of its entries, whatever changes led to them. So searches visit
//! ids in the same order after a rollback or a recovery.
//!
//! Invariants, verified by `check_invariants`:
//! - `anchors` and `tree` hold the same ids, and each anchor leads to the leaf of its id.
//! - A leaf holds 1 to 64 entries in the order of their ids, with room for fewer than 8 more.
//! - A node's grid is the smallest that holds its entries, and it knows their least id.
//! - A run is halved only if a leaf cannot hold it, and only a single cell has a node as its child.
//! - `heap_bytes` equals a recount.

mod anchors;
mod area;
mod grid;
mod leaf;
mod nearest;
mod portable;
mod position;
mod search;
mod sieve;
#[cfg(test)]
mod tests;
mod tree;

pub use position::Position;

use crate::{Seed, Shed, Structure};
use anchors::Anchors;
use area::{Circle, Rect};
use position::Entry;
use search::search;
use std::fmt;
use tree::Tree;

/// `u64` ids, each at a [`Position`].
///
/// Distances are worked out in `f64`. Searches allocate nothing.
#[derive(Clone)]
pub struct Plane {
    anchors: Anchors,
    tree: Tree,
    tree_bytes: usize,
}

impl Plane {
    /// An empty plane, which allocates nothing.
    pub fn new(seed: Seed) -> Self {
        Self { anchors: Anchors::new(seed), tree: Tree::Empty, tree_bytes: 0 }
    }

    /// The number of ids.
    #[inline]
    pub fn len(&self) -> usize {
        self.anchors.len()
    }

    /// Whether there are no ids.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `id` is there.
    #[inline]
    pub fn contains(&self, id: u64) -> bool {
        self.anchors.get(id).is_some()
    }

    /// Where `id` is.
    #[inline]
    pub fn position(&self, id: u64) -> Option<Position> {
        self.tree.position(self.anchors.get(id)?).map(Position)
    }

    /// Puts `id` at `position`, and returns where it was.
    #[inline]
    pub fn insert(&mut self, id: u64, position: Position) -> Option<Position> {
        let entry = Entry { id, at: position.get() };
        self.tree.move_inside_leaf(entry).or_else(|| self.enter_leaf(entry)).map(Position)
    }

    #[inline(never)]
    fn enter_leaf(&mut self, entry: Entry) -> Option<[f32; 2]> {
        let old = self.anchors.set(entry).map(|old| self.tree.remove(old, &mut self.tree_bytes));
        self.tree.insert(entry, &mut self.anchors, &mut self.tree_bytes);
        old
    }

    /// Removes `id`, and returns where it was.
    pub fn remove(&mut self, id: u64) -> Option<Position> {
        Some(Position(self.tree.remove(self.anchors.remove(id)?, &mut self.tree_bytes)))
    }

    /// Visits every id, in the order that all searches follow.
    pub fn for_each(&self, visit: impl FnMut(u64, [f32; 2])) {
        search(&self.tree, &Rect { low: [f32::MIN; 2], high: [f32::MAX; 2] }, visit);
    }

    /// Visits the ids that are at most `radius` from `centre`: none if it is negative or NaN.
    #[inline]
    pub fn for_each_within(&self, centre: Position, radius: f32, visit: impl FnMut(u64, [f32; 2])) {
        if radius >= 0.0 {
            search(&self.tree, &Circle::new(centre, radius), visit);
        }
    }

    /// Visits the ids in the rectangle that has these opposite corners, edges included.
    #[inline]
    pub fn for_each_in_box(
        &self,
        corner: Position,
        opposite: Position,
        visit: impl FnMut(u64, [f32; 2]),
    ) {
        search(&self.tree, &Rect::between(corner, opposite), visit);
    }

    /// Writes the ids nearest to `centre` into `hits`, with their distances, and returns how many.
    ///
    /// They ascend by distance, then by id.
    pub fn nearest(&self, centre: Position, hits: &mut [(u64, f64)]) -> usize {
        let count = hits.len().min(self.len());
        nearest::fill(&self.tree, centre, &mut hits[..count]);
        count
    }
}

impl Structure for Plane {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.anchors.heap_bytes() + self.tree_bytes
    }

    fn shed(&mut self) -> Shed {
        if self.anchors.shed() == Shed::More { Shed::More } else { self.tree.shed() }
    }

    fn check_invariants(&self) {
        self.anchors.check_invariants();
        let entries = self.tree.check_invariants();
        assert_eq!(entries.len(), self.len());
        for Entry { id, at } in entries {
            assert_eq!(self.position(id), Some(Position::new(at).expect("positions are finite")));
        }
        assert_eq!(self.tree.heap_bytes(), self.tree_bytes);
    }
}

impl fmt::Debug for Plane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        self.for_each(|id, at| _ = map.entry(&id, &at));
        map.finish()
    }
}
