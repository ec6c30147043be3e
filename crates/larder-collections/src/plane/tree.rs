//! The tree of grids, and the changes that keep its shape a function of its entries.
//!
//! Each change adds to `bytes` what it allocates, and takes off what it frees.

use super::anchors::Anchors;
use super::grid::{CELLS, Grid};
use super::leaf::{LEAF_LEN, Leaf};
use super::position::Entry;
use crate::sorted::unshare;
use crate::{Shed, allocation_bytes};
use smallvec::SmallVec;
use std::mem;
use std::ops::Range;
use triomphe::Arc;

/// The entries of a leaf that is splitting, or of two that are merging.
type Entries = SmallVec<[Entry; LEAF_LEN + 1]>;

#[derive(Clone, Default)]
pub(super) enum Tree {
    #[default]
    Empty,
    Leaf(Leaf),
    Node(Arc<Node>),
}

/// More entries than a leaf holds. Each child has an aligned run of the grid's cells.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) grid: Grid,
    /// The first cell of each run.
    starts: u64,
    pub(super) children: Box<[Tree]>,
    child_of: [u8; CELLS],
    least_id: u64,
}

impl Tree {
    fn leaf(entries: &[Entry]) -> Self {
        if entries.is_empty() { Self::Empty } else { Self::Leaf(Leaf::new(entries)) }
    }

    /// Its entries, unless it is a node.
    #[inline]
    fn leaf_len(&self) -> Option<usize> {
        match self {
            Self::Empty => Some(0),
            Self::Leaf(leaf) => Some(leaf.len()),
            Self::Node(_) => None,
        }
    }

    /// Settles ties in distance without a look inside.
    #[inline]
    pub(super) fn least_id(&self) -> u64 {
        match self {
            Self::Empty => u64::MAX,
            Self::Leaf(leaf) => leaf.first().id,
            Self::Node(node) => node.least_id,
        }
    }

    /// Counts them afresh.
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Leaf(leaf) => leaf.heap_bytes(),
            Self::Node(node) => {
                node.own_bytes() + node.children.iter().map(Self::heap_bytes).sum::<usize>()
            }
        }
    }

    /// Where the id of `anchor` is, if that leads to its leaf.
    #[inline]
    pub(super) fn position(&self, anchor: Entry) -> Option<[f32; 2]> {
        let mut tree = self;
        loop {
            match tree {
                Self::Empty => return None,
                Self::Leaf(leaf) => return leaf.position(anchor.id),
                Self::Node(node) => tree = node.child_at(node.grid.cell(anchor)),
            }
        }
    }

    /// Moves an id if it is already in the leaf for `to`, and returns where it was.
    #[inline(always)]
    pub(super) fn move_inside_leaf(&mut self, to: Entry) -> Option<[f32; 2]> {
        let (mut tree, mut last_grid) = (self, None);
        loop {
            match tree {
                Self::Empty => return None,
                // What the leaf's own node holds, those above it hold too.
                Self::Leaf(_) if last_grid.is_some_and(|grid: &Grid| !grid.holds(to)) => {
                    return None;
                }
                Self::Leaf(leaf) => return leaf.update(to),
                Self::Node(node) => {
                    let node = unshare(node);
                    let index = node.index_at(node.grid.cell(to));
                    (tree, last_grid) = (&mut node.children[index], Some(&node.grid));
                }
            }
        }
    }

    /// Adds an entry whose id is not here, but has its anchor.
    pub(super) fn insert(&mut self, entry: Entry, anchors: &mut Anchors, bytes: &mut usize) {
        match self {
            Self::Empty => {
                *self = Self::leaf(&[entry]);
                *bytes += self.heap_bytes();
            }
            Self::Leaf(leaf) => {
                *bytes -= leaf.heap_bytes();
                if leaf.len() < LEAF_LEN {
                    leaf.insert(entry);
                    *bytes += leaf.heap_bytes();
                } else {
                    *self = Node::holding(&before_split(leaf, entry, anchors));
                    *bytes += self.heap_bytes();
                }
            }
            Self::Node(node) if node.grid.holds(entry) => {
                unshare(node).insert(entry, anchors, bytes)
            }
            Self::Node(node) => {
                let corner = node.grid.corner();
                let mut above = Node::above(mem::take(self), corner, entry);
                *bytes += above.own_bytes();
                above.insert(entry, anchors, bytes);
                *self = Self::Node(Arc::new(above));
            }
        }
    }

    /// Removes the id of `anchor`, and returns where it was.
    pub(super) fn remove(&mut self, anchor: Entry, bytes: &mut usize) -> [f32; 2] {
        match self {
            Self::Empty => unreachable!("an anchor leads to the leaf of its id"),
            Self::Leaf(leaf) if leaf.len() == 1 => {
                let at = leaf.first().at;
                *bytes -= mem::take(self).heap_bytes();
                at
            }
            Self::Leaf(leaf) => {
                *bytes -= leaf.heap_bytes();
                let at = leaf.remove(anchor.id);
                *bytes += leaf.heap_bytes();
                at
            }
            Self::Node(node) => {
                let node = unshare(node);
                let cell = node.grid.cell(anchor);
                let at = node.children[node.index_at(cell)].remove(anchor, bytes);
                if let Some(only) = node.tighten(cell, anchor.id, bytes) {
                    *bytes -= node.own_bytes();
                    *self = only;
                }
                at
            }
        }
    }

    /// Frees the leaves of one node.
    pub(super) fn shed(&mut self) -> Shed {
        if let Self::Node(node) = self
            && let Some(node) = Arc::get_mut(node)
            && let Some(below) = node.children.iter_mut().find(|child| child.leaf_len().is_none())
        {
            _ = below.shed();
            return Shed::More;
        }
        *self = Self::Empty;
        Shed::Done
    }

    /// Returns its entries.
    pub(super) fn check_invariants(&self) -> Vec<Entry> {
        match self {
            Self::Empty => Vec::new(),
            Self::Leaf(leaf) => {
                leaf.check_invariants();
                leaf.iter().collect()
            }
            Self::Node(node) => node.check_invariants(),
        }
    }
}

/// Anchors the ids of a full leaf where they are, and lists them with `entry`.
fn before_split(leaf: &Leaf, entry: Entry, anchors: &mut Anchors) -> Entries {
    let mut entries: Entries = leaf.iter().collect();
    entries.iter().for_each(|&anchor| _ = anchors.set(anchor));
    entries.insert(entries.partition_point(|other| other.id < entry.id), entry);
    entries
}

/// The smallest grid that holds `entries`, of which there are several.
fn grid_around(entries: &[Entry]) -> Grid {
    let corner = |id: fn(u64, u64) -> u64, at: fn(f32, f32) -> f32| {
        entries.iter().fold(entries[0], |a, b| Entry {
            id: id(a.id, b.id),
            at: [at(a.at[0], b.at[0]), at(a.at[1], b.at[1])],
        })
    };
    Grid::around(corner(u64::min, f32::min), corner(u64::max, f32::max))
}

impl Node {
    fn blank(grid: Grid, least_id: u64) -> Self {
        Self { grid, starts: 1, children: Box::new([Tree::Empty]), child_of: [0; CELLS], least_id }
    }

    /// `entries` ascend by id, and are one too many for a leaf.
    fn holding(entries: &[Entry]) -> Tree {
        let mut node = Self::blank(grid_around(entries), entries[0].id);
        node.split(0..CELLS, entries);
        Tree::Node(Arc::new(node))
    }

    /// A node that holds `below`, which has `corner`, and has room for `outsider`.
    fn above(below: Tree, corner: Entry, outsider: Entry) -> Self {
        let mut node = Self::blank(Grid::around(corner, outsider), below.least_id());
        let cell = node.grid.cell(corner);
        node.halve(0..CELLS, cell..cell + 1);
        node.children[node.index_at(cell)] = below;
        node
    }

    fn own_bytes(&self) -> usize {
        allocation_bytes(size_of::<usize>() + size_of::<Self>())
            + allocation_bytes(size_of_val(&*self.children))
    }

    #[inline(always)]
    fn index_at(&self, cell: usize) -> usize {
        self.child_of[cell].into()
    }

    #[inline(always)]
    pub(super) fn child_at(&self, cell: usize) -> &Tree {
        &self.children[self.index_at(cell)]
    }

    #[inline]
    pub(super) fn run_at(&self, cell: usize) -> Range<usize> {
        let start = (self.starts & !(!1 << cell)).ilog2();
        start as usize..(self.starts & !1 << cell).trailing_zeros() as usize
    }

    /// The cells after the run of `cell`.
    #[inline(always)]
    pub(super) fn cells_after(&self, cell: usize) -> u64 {
        let later_starts = self.starts & !1 << cell;
        later_starts | later_starts.wrapping_neg()
    }

    fn insert(&mut self, entry: Entry, anchors: &mut Anchors, bytes: &mut usize) {
        self.least_id = self.least_id.min(entry.id);
        let cell = self.grid.cell(entry);
        let (index, run) = (self.index_at(cell), self.run_at(cell));
        match &self.children[index] {
            Tree::Leaf(leaf) if leaf.len() == LEAF_LEN && run.len() > 1 => {
                *bytes -= self.own_bytes() + leaf.heap_bytes();
                let entries = before_split(leaf, entry, anchors);
                self.split(run.clone(), &entries);
                let new = &self.children[index..=self.index_at(run.end - 1)];
                *bytes += self.own_bytes() + new.iter().map(Tree::heap_bytes).sum::<usize>();
            }
            _ => self.children[index].insert(entry, anchors, bytes),
        }
    }

    /// Shares out `entries`, which are one too many for a leaf, over the cells of `run`.
    fn split(&mut self, run: Range<usize>, entries: &[Entry]) {
        let cells: [usize; LEAF_LEN + 1] = std::array::from_fn(|at| self.grid.cell(entries[at]));
        let differing = cells.iter().fold(0, |bits, cell| bits | cell ^ cells[0]);
        let Some(bit) = differing.checked_ilog2() else {
            self.halve(run, cells[0]..cells[0] + 1);
            self.children[self.index_at(cells[0])] = Self::holding(entries);
            return;
        };
        let low = cells[0] >> bit >> 1 << bit << 1;
        self.halve(run, low..low + (1 << bit));
        for start in [low, low + (1 << bit)] {
            let (mut half, mut len) = ([entries[0]; LEAF_LEN + 1], 0);
            for (&entry, cell) in entries.iter().zip(cells) {
                half[len] = entry;
                len += usize::from(cell >> bit == start >> bit);
            }
            self.children[self.index_at(start)] = Tree::leaf(&half[..len]);
        }
    }

    /// Halves `run` until `part` is a run. All of its parts are then empty.
    fn halve(&mut self, run: Range<usize>, part: Range<usize>) {
        let mut starts = self.starts;
        for bit in part.len().ilog2()..run.len().ilog2() {
            starts |= 1 << ((part.start >> bit | 1) << bit);
        }
        self.set_runs(starts, run);
    }

    /// Takes on `starts`, which differ only inside `changed`. The children there become empty.
    fn set_runs(&mut self, starts: u64, changed: Range<usize>) {
        let replaced = self.index_at(changed.start)..self.index_at(changed.end - 1) + 1;
        let (mut old, len) = (mem::take(&mut self.children), starts.count_ones() as usize);
        let mut children = Vec::with_capacity(len);
        children.extend(old[..replaced.start].iter_mut().map(mem::take));
        children.resize(len - (old.len() - replaced.end), Tree::Empty);
        children.extend(old[replaced.end..].iter_mut().map(mem::take));
        (self.starts, self.children) = (starts, children.into());
        let mut runs = 0;
        for (cell, child) in self.child_of.iter_mut().enumerate() {
            runs += (starts >> cell & 1) as u8;
            *child = runs - 1;
        }
    }

    /// Follows the removal of `id` from `cell`. If only one child is left, it gives that up.
    #[inline]
    fn tighten(&mut self, cell: usize, id: u64, bytes: &mut usize) -> Option<Tree> {
        while self.merge(cell, bytes) {}
        if self.least_id == id {
            self.least_id = self.children.iter().map(Tree::least_id).fold(u64::MAX, u64::min);
        }
        if self.children.len() > 1 && !matches!(self.child_at(cell), Tree::Empty) {
            return None;
        }
        let mut left = self.children.iter_mut().filter(|child| !matches!(child, Tree::Empty));
        left.next().filter(|_| left.next().is_none()).map(mem::take)
    }

    /// Joins the run of `cell` with its twin, if one leaf can hold both.
    #[inline]
    fn merge(&mut self, cell: usize, bytes: &mut usize) -> bool {
        let run = self.run_at(cell);
        let twin = (run.start ^ run.len()) % CELLS;
        let pair = [self.child_at(cell), self.child_at(twin)];
        let fits = matches!(pair.map(Tree::leaf_len), [Some(a), Some(b)] if a + b <= LEAF_LEN);
        if !fits || run.len() == CELLS || self.run_at(twin).len() != run.len() {
            return false;
        }
        *bytes -= self.own_bytes() + pair[0].heap_bytes() + pair[1].heap_bytes();
        let merged = match pair {
            [Tree::Leaf(a), Tree::Leaf(b)] => {
                let mut entries: Entries = a.iter().chain(b.iter()).collect();
                entries.sort_unstable_by_key(|entry| entry.id);
                Tree::leaf(&entries)
            }
            [Tree::Empty, only] | [only, _] => only.clone(),
        };
        let start = run.start.min(twin);
        self.set_runs(self.starts & !(1 << (start + run.len())), start..start + 2 * run.len());
        *bytes += self.own_bytes() + merged.heap_bytes();
        self.children[self.index_at(cell)] = merged;
        true
    }

    fn check_invariants(&self) -> Vec<Entry> {
        let (mut entries, mut counts) = (Vec::new(), [0; CELLS]);
        let starts = || (0..CELLS).filter(|cell| self.starts >> cell & 1 == 1);
        assert_eq!((starts().next(), starts().count()), (Some(0), self.children.len()));
        for (index, run) in starts().map(|start| self.run_at(start)).enumerate() {
            assert!(run.len().is_power_of_two() && run.start % run.len() == 0);
            assert!(run.clone().all(|cell| self.index_at(cell) == index));
            assert!(run.len() == 1 || self.children[index].leaf_len().is_some());
            for entry in self.children[index].check_invariants() {
                let cell = self.grid.cell(entry);
                assert!(self.grid.holds(entry) && run.contains(&cell));
                counts[cell] += 1;
                entries.push(entry);
            }
        }
        for run in starts().map(|start| self.run_at(start)) {
            let with_twin = &counts[run.start & !run.len()..][..2 * run.len()];
            assert!(with_twin.iter().sum::<usize>() > LEAF_LEN, "a run was halved needlessly");
        }
        assert_eq!(self.grid, grid_around(&entries));
        assert_eq!(Some(self.least_id), entries.iter().map(|entry| entry.id).min());
        entries
    }
}
