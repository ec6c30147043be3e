//! What a cache miss costs, as a yardstick for lookups.

use crate::runner::{Sample, time};
use std::cell::Cell;

const LOADS: usize = 100_000;

/// A cache line that names the next to read.
#[repr(align(64))]
struct Line(usize);

/// Memory in which every load waits for the one before it, and none can be predicted.
pub struct Chain {
    lines: Vec<Line>,
    at: Cell<usize>,
}

impl Chain {
    /// Through about as much memory as `store` takes.
    pub fn like(store: &larder::Store) -> Self {
        let count = store.stats().memory_bytes / size_of::<Line>() + 1;
        let (mut lines, mut rng) =
            (Vec::from_iter((0..count).map(Line)), fastrand::Rng::with_seed(1));
        // Sattolo's shuffle, which leaves one cycle through every line.
        (1..count).rev().for_each(|last| lines.swap(last, rng.usize(..last)));
        Self { lines, at: Cell::new(0) }
    }

    /// The cost of one load. It is shared among `threads`, as the cost of their calls is.
    pub fn walk(&self, threads: usize) -> Sample {
        let walk = |(): &()| {
            self.at.set((0..LOADS).fold(self.at.get(), |at, _| self.lines[at].0));
            self.at.get() as u64
        };
        // A chain that fits in a cache must be back there first.
        walk(&());
        let all = time(&[()], walk);
        Sample { cost: all.cost / (LOADS * threads) as f64, ..all }
    }
}
