//! What the store asks of every structure.

/// A structure that can be measured, freed in slices and checked.
pub trait Structure {
    /// The bytes that it holds on the heap, allocator overhead included. Takes O(1) time.
    ///
    /// Parts that a clone shares count in full, and a clone reports what its original does.
    fn heap_bytes(&self) -> usize;

    /// The most bytes of what it holds that one change may copy, beside what that change adds.
    #[inline]
    fn most_copied_bytes(&self) -> usize {
        0
    }

    /// Frees a part small enough to take some microseconds, and copies nothing that is shared.
    ///
    /// After the first call the structure is fit only for `shed` and `drop`.
    fn shed(&mut self) -> Shed;

    /// Checks the invariants that the structure's module lists.
    ///
    /// # Panics
    /// If one is broken, which is a bug in this crate.
    fn check_invariants(&self);
}

/// How far [`Structure::shed`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Shed {
    /// More is left to free.
    More,
    /// What is left is cheap to drop.
    Done,
}

/// What a typical allocator spends on a request for `bytes`: a header word, rounded up to 16.
#[inline]
pub const fn allocation_bytes(bytes: usize) -> usize {
    match bytes {
        0 => 0,
        1..=24 => 32,
        _ => (bytes + 8).next_multiple_of(16),
    }
}
