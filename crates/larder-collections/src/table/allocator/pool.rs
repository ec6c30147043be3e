//! Blocks of a few sizes, cut from chunks, and given back to the system as they are freed.
//!
//! A block is *used*, *idle* (freed, and still resident) or *unused* (never touched, or released).
//!
//! Invariants, verified by `check_invariants`:
//! - A class's two sets hold exactly the addresses of its idle and its unused blocks.
//! - The totals equal a recount, and a chunk that is all unused has been unmapped.
//!
//! # Safety
//! An address leaves the sets before it is given out, and returns only through `free`. Pages are
//! released, and chunks unmapped, only where every block is unused.

use super::chunk::{self, Chunk};
use std::alloc::Layout;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr::NonNull;

/// From this size on, the unused part of a huge page is small beside the rest.
const HUGE_FROM_BYTES: usize = 16 << 20;
/// Blocks are aligned to cache lines.
const ALIGN: usize = 64;

pub(super) struct Pool {
    classes: Vec<Class>,
    used_bytes: usize,
    idle_bytes: usize,
    chunks_made: u64,
    spare: Option<Chunk>,
}

/// The blocks of one size. The highest are used first and released last, so the others can drain.
struct Class {
    block_bytes: usize,
    /// By address, each with how many of its blocks are used or idle.
    chunks: BTreeMap<usize, (Chunk, usize)>,
    idle: BTreeSet<usize>,
    unused: BTreeSet<usize>,
}

impl Pool {
    pub(super) const fn new() -> Self {
        Self { classes: Vec::new(), used_bytes: 0, idle_bytes: 0, chunks_made: 0, spare: None }
    }

    fn class_of(&mut self, layout: Layout) -> usize {
        let block_bytes = layout.size().next_multiple_of(ALIGN);
        assert!((1..=chunk::BYTES).contains(&block_bytes) && layout.align() <= ALIGN);
        self.classes.iter().position(|class| class.block_bytes == block_bytes).unwrap_or_else(
            || {
                let (chunks, idle, unused) = Default::default();
                self.classes.push(Class { block_bytes, chunks, idle, unused });
                self.classes.len() - 1
            },
        )
    }

    pub(super) fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        let class = self.class_of(layout);
        let class = &mut self.classes[class];
        let address = if let Some(idle) = class.idle.pop_last() {
            self.idle_bytes -= class.block_bytes;
            idle
        } else {
            if class.unused.is_empty() {
                // A size that is seldom used would leave most of a huge page empty.
                let is_common = class.chunks.len() >= 2;
                class.add(self.spare.take_if(|_| is_common).or_else(Chunk::in_small_pages)?);
                self.chunks_made += 1;
            }
            class.take_unused()?
        };
        self.used_bytes += class.block_bytes;
        let (chunk, _) = class.chunk_of(address);
        Some(chunk.base().with_addr(address.try_into().ok()?))
    }

    /// # Safety
    /// `allocate` gave `block` for `layout`, and it is not used again.
    pub(super) unsafe fn free(&mut self, block: *mut u8, layout: Layout) {
        let class = self.class_of(layout);
        let bytes = self.classes[class].block_bytes;
        self.classes[class].idle.insert(block.addr());
        (self.used_bytes, self.idle_bytes) = (self.used_bytes - bytes, self.idle_bytes + bytes);
        while self.idle_bytes > self.most_idle_bytes() {
            let idlest =
                self.classes.iter_mut().max_by_key(|class| class.idle.len() * class.block_bytes);
            self.idle_bytes -= idlest.map_or(0, Class::release_one);
        }
        if self.used_bytes < HUGE_FROM_BYTES / 2 {
            self.spare = None;
        }
    }

    /// Enough that a small store which is forked over and over takes no page faults.
    fn most_idle_bytes(&self) -> usize {
        (self.used_bytes + (128 << 10)).min(2 << 20).max(self.used_bytes / 32)
    }

    pub(super) fn used_bytes(&self) -> usize {
        self.used_bytes
    }

    pub(super) fn chunks_made(&self) -> u64 {
        self.chunks_made
    }

    pub(super) fn wants_spare(&self) -> bool {
        self.spare.is_none() && self.used_bytes >= HUGE_FROM_BYTES
    }

    pub(super) fn offer_spare(&mut self, chunk: Chunk) {
        if self.wants_spare() {
            self.spare = Some(chunk);
        }
    }

    #[cfg(test)]
    fn check_invariants(&self) {
        let (mut used_bytes, mut idle_bytes) = (0, 0);
        for class in &self.classes {
            for (&base, (_, touched)) in &class.chunks {
                let count = |set: &BTreeSet<usize>| {
                    class.blocks(base).filter(|at| set.contains(at)).count()
                };
                assert!(
                    *touched > 0 && touched + count(&class.unused) == class.blocks(base).count()
                );
                used_bytes += (touched - count(&class.idle)) * class.block_bytes;
            }
            assert!(class.idle.is_disjoint(&class.unused));
            idle_bytes += class.idle.len() * class.block_bytes;
        }
        assert_eq!((used_bytes, idle_bytes), (self.used_bytes, self.idle_bytes));
    }
}

impl Class {
    fn blocks(&self, base: usize) -> impl Iterator<Item = usize> + use<> {
        let bytes = self.block_bytes;
        (0..chunk::BYTES / bytes).map(move |index| base + index * bytes)
    }

    fn add(&mut self, chunk: Chunk) {
        let base = chunk.base().addr().get();
        self.unused.extend(self.blocks(base));
        self.chunks.insert(base, (chunk, 0));
    }

    fn chunk_of(&mut self, address: usize) -> &mut (Chunk, usize) {
        self.chunks.get_mut(&(address - address % chunk::BYTES)).expect("a block lies in a chunk")
    }

    fn take_unused(&mut self) -> Option<usize> {
        let (address, blocks) = (self.unused.pop_last()?, chunk::BYTES / self.block_bytes);
        let (chunk, touched) = self.chunk_of(address);
        *touched += 1;
        if *touched == blocks {
            chunk.allow_huge_page();
        }
        Some(address)
    }

    /// Gives an idle block to the system, and returns its size.
    fn release_one(&mut self) -> usize {
        let Some(address) = self.idle.pop_first() else { return 0 };
        let (bytes, base) = (self.block_bytes, address - address % chunk::BYTES);
        self.unused.insert(address);
        // A page that it shares with unused neighbours can go too.
        let reach = rustix::param::page_size().div_ceil(bytes);
        let is_unused =
            |at: &usize| at / chunk::BYTES == base / chunk::BYTES && self.unused.contains(at);
        let below = (1..=reach)
            .map(|step| address.wrapping_sub(step * bytes))
            .take_while(is_unused)
            .count();
        let above = (1..=reach).map(|step| address + step * bytes).take_while(is_unused).count();
        let (chunk, touched) = self.chunk_of(address);
        *touched -= 1;
        if *touched == 0 {
            self.blocks(base).for_each(|block| _ = self.unused.remove(&block));
            self.chunks.remove(&base);
        } else {
            let offset = address - base;
            // SAFETY: Every block in that range is unused.
            unsafe { chunk.release(offset - below * bytes..offset + (above + 1) * bytes) };
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_contents_while_others_come_and_go_and_all_memory_returns() {
        let (mut pool, mut rng, mut blocks) =
            (Pool::new(), fastrand::Rng::with_seed(1), Vec::new());
        for step in 0..12_000 {
            let is_filling = step % 6_000 < 2_400;
            if rng.u8(..10) < if is_filling { 9 } else { 1 } && step < 11_000 {
                let size = rng.choice([2_596, 25_124, 25_124, 25_124]).unwrap();
                let layout = Layout::from_size_align(size, 16).unwrap();
                let (block, byte) = (pool.allocate(layout).unwrap(), rng.u8(1..));
                // SAFETY: The block has that size.
                unsafe { block.write_bytes(byte, size) };
                blocks.push((block, layout, byte));
            } else if !blocks.is_empty() {
                let (block, layout, byte) = blocks.swap_remove(rng.usize(..blocks.len()));
                // SAFETY: The block has been written, and is freed once.
                unsafe {
                    assert!(
                        std::slice::from_raw_parts(block.as_ptr(), layout.size())
                            == vec![byte; layout.size()]
                    );
                    pool.free(block.as_ptr(), layout);
                }
            }
            if pool.wants_spare() {
                pool.offer_spare(Chunk::in_huge_page().unwrap());
            }
            if step % 100 == 0 {
                pool.check_invariants();
            }
        }
        assert!(blocks.is_empty() && pool.spare.is_none() && pool.idle_bytes <= 128 << 10);
        assert!(pool.chunks_made > 20);
    }
}
