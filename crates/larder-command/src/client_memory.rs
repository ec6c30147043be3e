//! The memory that all of a service's connections hold together.
//!
//! Invariant: `used` is the sum of what each live reservation holds beyond `FREE_BYTES`.

use crate::budget::Budget;
use crate::failure::{Failure, Limit, Outcome};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a reservation or a reply may take uncounted. So small commands work whatever others hold,
/// and never write the shared count.
const FREE_BYTES: usize = 4 << 10;

pub(crate) struct ClientMemory {
    limit: usize,
    used: AtomicUsize,
}

impl ClientMemory {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    #[inline]
    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.used() >= self.limit
    }

    /// Why something that needs memory is refused.
    pub(crate) fn refusal(&self) -> Failure {
        Failure::Exceeded(Limit::Clients(self.limit))
    }

    /// Whether idle connections should give back their spare buffers.
    #[cfg(feature = "port")]
    pub(crate) fn is_scarce(&self) -> bool {
        self.used() > self.limit / 4
    }

    /// What a reply could take now.
    #[inline]
    pub(crate) fn budget(&self) -> Budget {
        let left = self.limit.saturating_sub(self.used()).saturating_add(FREE_BYTES);
        Budget::new(left, Limit::Clients(self.limit))
    }
}

/// A part of the memory, which is given back when this is dropped.
pub(crate) struct Reservation {
    memory: Arc<ClientMemory>,
    bytes: usize,
}

fn counted(bytes: usize) -> usize {
    bytes.saturating_sub(FREE_BYTES)
}

impl Reservation {
    pub(crate) fn new(memory: &Arc<ClientMemory>) -> Self {
        Self { memory: memory.clone(), bytes: 0 }
    }

    /// Adds `bytes`, unless that would pass the limit.
    pub(crate) fn grow(&mut self, bytes: usize) -> Outcome<()> {
        let (total, limit) = (self.bytes.saturating_add(bytes), self.memory.limit);
        if let growth @ 1.. = counted(total) - counted(self.bytes) {
            let within = |used: usize| used.checked_add(growth).filter(|&used| used <= limit);
            (self.memory.used.fetch_update(Relaxed, Relaxed, within))
                .map_err(|_| self.memory.refusal())?;
        }
        self.bytes = total;
        Ok(())
    }

    pub(crate) fn shrink(&mut self, bytes: usize) {
        self.set(self.bytes - bytes);
    }

    /// Records what is held already, even past the limit.
    #[inline]
    pub(crate) fn set(&mut self, bytes: usize) {
        let (old, new) = (counted(self.bytes), counted(bytes));
        if new != old {
            // The sum wraps, which subtracts where `new` is the less.
            self.memory.used.fetch_add(new.wrapping_sub(old), Relaxed);
        }
        self.bytes = bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, proptest};

    proptest! {
        #[test]
        fn the_count_is_the_sum_and_growth_never_passes_the_limit(
            steps in vec((0..3_usize, 0..4_u8, 0..30_000_usize), 0..40),
        ) {
            let memory = ClientMemory::new(40_000);
            let (mut held, mut model) = ([(); 3].map(|()| Reservation::new(&memory)), [0; 3]);
            let sum = |sizes: [usize; 3]| sizes.map(counted).iter().sum::<usize>();
            for (index, step, bytes) in steps {
                let mut next = model;
                match step {
                    0 => (held[index], next[index]) = (Reservation::new(&memory), 0),
                    1 => ((), next[index]) = (held[index].set(bytes), bytes),
                    _ => {
                        next[index] += bytes;
                        let fits = sum(next) <= sum(model).max(40_000);
                        assert_eq!(held[index].grow(bytes).is_ok(), fits);
                        next = if fits { next } else { model };
                    }
                }
                model = next;
                assert_eq!(memory.used(), sum(model));
            }
        }
    }
}
