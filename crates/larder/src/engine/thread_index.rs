//! A small number for each thread, which gives it a cache line of its own in every store.
//!
//! A thread takes an index at its first call that needs one, and gives it back when it ends. Threads
//! beyond the 64th get none.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) const INDEXES: usize = u64::BITS as usize;
const NO_INDEX: usize = INDEXES;
const NEW: usize = usize::MAX;

/// A bit for each index that is taken.
static TAKEN: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Apart from `CLAIM`, since a value with no destructor is read without a check.
    static INDEX: Cell<usize> = const { Cell::new(NEW) };
    static CLAIM: Claim = Claim::take();
}

struct Claim(usize);

impl Claim {
    fn take() -> Self {
        let with_lowest_free = |taken: u64| Some(taken | taken.checked_add(1)?);
        let before = TAKEN.fetch_update(Ordering::Acquire, Ordering::Relaxed, with_lowest_free);
        Self(before.map_or(NO_INDEX, |taken| taken.trailing_ones() as usize))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Another thread-local's destructor may yet read a store.
        INDEX.set(NO_INDEX);
        if self.0 != NO_INDEX {
            TAKEN.fetch_and(!(1 << self.0), Ordering::Release);
        }
    }
}

/// This thread's index. It is 64 or more if it has none, as before `claim_index`.
#[inline(always)]
pub(super) fn thread_index() -> usize {
    #[cfg(test)]
    return shuttle::current::me().into();
    #[cfg(not(test))]
    INDEX.get()
}

#[cold]
pub(super) fn claim_index() {
    if INDEX.get() == NEW {
        INDEX.set(CLAIM.try_with(|claim| claim.0).unwrap_or(NO_INDEX));
    }
}

#[test]
fn a_thread_that_ends_gives_its_index_to_the_next() {
    for _ in 0..2 * NO_INDEX {
        let thread = std::thread::spawn(|| {
            claim_index();
            INDEX.get()
        });
        assert!(thread.join().unwrap() < NO_INDEX);
    }
}
