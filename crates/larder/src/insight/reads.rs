//! Exact counts of hits and misses, without a locked instruction.
//!
//! A thread takes one of the process's seats at its first read, and gives it back when it ends.
//! Only a seat's holder writes that seat's counts, so a load and a store are enough. Threads that
//! find no seat share one more pair of counts.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

const SEATS: usize = u64::BITS as usize;
const STANDING: usize = SEATS;
const NEW: usize = usize::MAX;

/// A bit for each seat that is taken.
static TAKEN: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Apart from `TICKET`, since a value with no destructor is read without a check.
    static SEAT: Cell<usize> = const { Cell::new(NEW) };
    static TICKET: Ticket = Ticket::take();
}

struct Ticket(usize);

impl Ticket {
    fn take() -> Self {
        let with_lowest_free = |taken: u64| Some(taken | taken.checked_add(1)?);
        let before = TAKEN.fetch_update(Ordering::Acquire, Ordering::Relaxed, with_lowest_free);
        Self(before.map_or(STANDING, |taken| taken.trailing_ones() as usize))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // Another thread-local's destructor may yet read a store.
        SEAT.set(STANDING);
        if self.0 != STANDING {
            TAKEN.fetch_and(!(1 << self.0), Ordering::Release);
        }
    }
}

/// What a read found.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Hit,
    Miss,
}

#[derive(Default)]
#[repr(align(64))]
struct Pair([AtomicU64; 2]);

pub(crate) struct ReadCounts {
    seated: [Pair; SEATS],
    standing: Pair,
}

impl Default for ReadCounts {
    fn default() -> Self {
        Self { seated: std::array::from_fn(|_| Pair::default()), standing: Pair::default() }
    }
}

impl ReadCounts {
    #[inline]
    pub(crate) fn count(&self, outcome: Outcome) {
        let Some(Pair(counts)) = self.seated.get(SEAT.get()) else {
            return self.count_standing(outcome);
        };
        let count = &counts[outcome as usize];
        count.store(count.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    #[cold]
    fn count_standing(&self, outcome: Outcome) {
        if SEAT.get() == NEW {
            SEAT.set(TICKET.try_with(|ticket| ticket.0).unwrap_or(STANDING));
        }
        self.standing.0[outcome as usize].fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn total(&self, outcome: Outcome) -> u64 {
        let pairs = self.seated.iter().chain([&self.standing]);
        pairs.map(|pair| pair.0[outcome as usize].load(Ordering::Relaxed)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_ends_gives_its_seat_to_the_next() {
        for _ in 0..2 * SEATS {
            let reader = std::thread::spawn(|| {
                ReadCounts::default().count(Outcome::Hit);
                SEAT.get()
            });
            assert!(reader.join().unwrap() < SEATS);
        }
    }
}
