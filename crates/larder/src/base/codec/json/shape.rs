//! Remembers which parts of which types have been read back, so that a write need not pay for a read.
//!
//! A part's shape is a hash of the way to it from the top of its value: the type, and each field,
//! variant and kind of collection. It leaves out numbers, text and positions in a list, so a type has
//! few shapes. One that is forgotten only costs another reading.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 4_096;
/// A shape lies in one of this many slots, from its own on.
const PROBES: usize = 8;
/// The most shapes that one value adds.
const MOST_NOVELTIES: usize = 256;

static READ_BACK: [AtomicU64; SLOTS] = [const { AtomicU64::new(0) }; SLOTS];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape(u64);

impl Shape {
    #[inline]
    pub(super) fn at(address: *const ()) -> Self {
        Self(0).then(address.addr())
    }

    #[inline]
    pub(super) fn then(self, step: usize) -> Self {
        let wide = u128::from(self.0 ^ step as u64 ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        Self(wide as u64 ^ (wide >> 64) as u64)
    }

    /// A name never moves, so its place in memory stands for it.
    #[inline]
    pub(super) fn then_name(self, name: &'static str) -> Self {
        self.then(name.as_ptr().addr() ^ name.len().rotate_right(8))
    }

    #[inline]
    fn slot(self, probe: usize) -> &'static AtomicU64 {
        &READ_BACK[(self.0 as usize).wrapping_add(probe) % SLOTS]
    }

    #[inline]
    fn is_in(self, probe: usize) -> bool {
        self.slot(probe).load(Relaxed) == self.0
    }
}

/// What a value has that has not been read back before.
#[derive(Default)]
pub(super) struct Novelties {
    has_any: Cell<bool>,
    shapes: RefCell<Vec<Shape>>,
}

impl Novelties {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        !self.has_any.get()
    }

    #[inline]
    pub(super) fn meet(&self, shape: Shape) {
        if !shape.is_in(0) {
            self.meet_displaced(shape);
        }
    }

    #[inline(never)]
    fn meet_displaced(&self, shape: Shape) {
        if !(1..PROBES).any(|probe| shape.is_in(probe)) {
            self.meet_shapeless();
            let mut shapes = self.shapes.borrow_mut();
            if shapes.len() < MOST_NOVELTIES && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
    }

    /// For a part whose shape does not tell whether it can be read.
    pub(super) fn meet_shapeless(&self) {
        self.has_any.set(true);
    }

    /// Notes that the value has been read back.
    pub(super) fn remember(self) {
        for shape in self.shapes.into_inner() {
            let free = (0..PROBES)
                .find(|&probe| shape.is_in(probe) || shape.slot(probe).load(Relaxed) == 0);
            shape.slot(free.unwrap_or_else(|| fastrand::usize(..PROBES))).store(shape.0, Relaxed);
        }
    }
}
