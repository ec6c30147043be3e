//! The search for the nearest ids: depth first, closest child first, in a shrinking circle.

use super::Position;
use super::area::{Area, Circle};
use super::grid::CELLS;
use super::position::Entry;
use super::tree::{Node, Tree};
use std::cmp::Ordering;

/// An id and its squared distance.
type Hit = (u64, f64);

/// Fills `hits` with the nearest ids and their distances. `tree` holds at least that many.
pub(super) fn fill(tree: &Tree, centre: Position, hits: &mut [Hit]) {
    if hits.is_empty() {
        return;
    }
    hits.fill((u64::MAX, f64::INFINITY));
    Search { centre, heap: hits }.enter(tree);
    hits.sort_unstable_by_key(|&hit| rank(hit));
    hits.iter_mut().for_each(|(_, distance)| *distance = distance.sqrt());
}

/// Floats that are not negative are in the order of their bits.
#[inline(always)]
fn rank((id, squared): Hit) -> u128 {
    u128::from(squared.to_bits()) << 64 | u128::from(id)
}

struct Search<'a> {
    centre: Position,
    /// The best so far, with the worst of them on top. It lies in the caller's buffer.
    heap: &'a mut [Hit],
}

impl Search<'_> {
    fn circle(&self) -> Circle {
        Circle::from_squared(self.centre, self.heap[0].1)
    }

    fn enter(&mut self, tree: &Tree) {
        match tree {
            Tree::Empty => {}
            Tree::Leaf(leaf) => leaf.visit(leaf.sift(&self.circle()), &mut |id, at| {
                self.offer((id, self.centre.squared_distance(at)));
            }),
            Tree::Node(node) => self.enter_node(node),
        }
    }

    fn enter_node(&mut self, node: &Node) {
        // The centre's own child mostly shrinks the circle so far that few others need measuring.
        let home = node.grid.cell(Entry { id: 0, at: self.centre.get() });
        let (home_start, home_distance) = self.measure(node, home);
        if self.may_improve(node.child_at(home), home_distance) {
            self.enter(node.child_at(home));
        }
        let (mut waiting, mut distances) = (0_u64, [0.0; CELLS]);
        let mut cells = node.grid.cells_in(self.circle().bounds());
        while cells != 0 {
            let cell = cells.trailing_zeros() as usize;
            cells &= node.cells_after(cell);
            let (start, distance) = self.measure(node, cell);
            if start != home_start && self.may_improve(node.child_at(cell), distance) {
                (waiting, distances[cell]) = (waiting | 1 << cell, distance);
            }
        }
        let least_id = |cell| node.child_at(cell).least_id();
        while let Some(cell) = bits(waiting).min_by(|&a, &b| {
            distances[a].total_cmp(&distances[b]).then_with(|| least_id(a).cmp(&least_id(b)))
        }) && self.may_improve(node.child_at(cell), distances[cell])
        {
            waiting ^= 1 << cell;
            self.enter(node.child_at(cell));
        }
    }

    /// Where the run of `cell` starts, and the least squared distance of anything in it.
    #[inline]
    fn measure(&self, node: &Node, cell: usize) -> (usize, f64) {
        let run = node.run_at(cell);
        (run.start, self.centre.squared_distance(node.grid.bounds(run).closest(self.centre)))
    }

    /// Whether `tree`, which is no closer than `squared`, may hold something better than the worst.
    #[inline]
    fn may_improve(&self, tree: &Tree, squared: f64) -> bool {
        let (worst_id, worst) = self.heap[0];
        match squared.total_cmp(&worst) {
            Ordering::Less => true,
            Ordering::Equal => tree.least_id() < worst_id,
            Ordering::Greater => false,
        }
    }

    #[inline]
    fn offer(&mut self, hit: Hit) {
        let heap = &mut *self.heap;
        if rank(hit) >= rank(heap[0]) {
            return;
        }
        let (mut hole, mut child) = (0, 1);
        while child < heap.len() {
            let right = (child + 1).min(heap.len() - 1);
            child += usize::from(rank(heap[right]) > rank(heap[child]));
            if rank(heap[child]) <= rank(hit) {
                break;
            }
            heap[hole] = heap[child];
            (hole, child) = (child, 2 * child + 1);
        }
        heap[hole] = hit;
    }
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}
