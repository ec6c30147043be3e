//! The search of an area.
//!
//! Several leaves are sifted before any of their hits is visited. The loop over a leaf's hits ends
//! in a mispredicted branch, which costs far less when no sifting waits behind it.

use super::area::Area;
use super::grid::{CELLS, MOST_DEPTH};
use super::leaf::Leaf;
use super::tree::{Node, Tree};
use smallvec::SmallVec;

const BATCH_LEAVES: usize = 16;

/// It does not recurse, so that what `visit` captures can stay in registers.
#[inline(always)]
pub(super) fn search(root: &Tree, area: &impl Area, mut visit: impl FnMut(u64, [f32; 2])) {
    // Each node that has been entered, with the cells that are left of it.
    let mut unfinished = SmallVec::<[(&Node, u64); MOST_DEPTH]>::new();
    match root {
        Tree::Empty => {}
        Tree::Leaf(leaf) => leaf.visit(leaf.sift(area), &mut visit),
        Tree::Node(node) => unfinished.push((node, cells_in(node, area))),
    }
    while !unfinished.is_empty() {
        let mut batch = [(None, 0); BATCH_LEAVES];
        let len = sift_some(&mut unfinished, area, &mut batch);
        for &(leaf, hits) in &batch[..len] {
            if let Some(leaf) = leaf {
                leaf.visit(hits, &mut visit);
            }
        }
    }
}

/// Goes on until `batch` is full of leaves with their hits, and returns how many it has.
#[inline]
fn sift_some<'a>(
    unfinished: &mut SmallVec<[(&'a Node, u64); MOST_DEPTH]>,
    area: &impl Area,
    batch: &mut [(Option<&'a Leaf>, u64); BATCH_LEAVES],
) -> usize {
    let mut len = 0;
    while let Some((mut node, mut cells)) = unfinished.pop() {
        while cells != 0 {
            let Some(next) = batch.get_mut(len) else {
                unfinished.push((node, cells));
                return len;
            };
            let cell = cells.trailing_zeros() as usize;
            cells &= node.cells_after(cell);
            match node.child_at(cell) {
                Tree::Empty => {}
                Tree::Leaf(leaf) => {
                    *next = (Some(leaf), leaf.sift(area));
                    len += usize::from(next.1 != 0);
                }
                Tree::Node(below) => {
                    if cells != 0 {
                        unfinished.push((node, cells));
                    }
                    (node, cells) = (below, cells_in(below, area));
                }
            }
        }
    }
    len
}

/// The cells of `node` that may hold a part of `area`.
#[inline(always)]
fn cells_in(node: &Node, area: &impl Area) -> u64 {
    match node.grid.cells_in(area.bounds()) {
        // A crowd just outside a circle can lie wholly inside the circle's bounds.
        u64::MAX if !area.reaches(node.grid.bounds(0..CELLS)) => 0,
        cells => cells,
    }
}
