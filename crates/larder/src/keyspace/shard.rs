//! A stripe with its lock, and what is read or counted there without the lock.

use super::Stripe;
use crate::Timestamp;
use crate::wait::Observers;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::sync::atomic::{AtomicU64, Ordering};

/// How often a lock that may not be waited for is tried. A timed wait collapses throughput.
const SPINS: u32 = 32;

/// Aligned to the pair of cache lines that processors fetch together.
#[repr(C, align(128))]
pub(crate) struct Shard {
    lock: RwLock<Stripe>,
    /// The stripe's `next_due` or earlier, so that upkeep locks only stripes with work.
    next_due_millis: AtomicU64,
    /// The latest deadline that anyone has seen passed here. A transaction whose instant is
    /// earlier would find alive what another call found dead.
    seen_passed_millis: AtomicU64,
    pub(crate) observers: Observers,
}

/// A stripe that is locked for writing.
pub(crate) struct Held<'s> {
    pub(crate) index: usize,
    pub(crate) stripe: RwLockWriteGuard<'s, Stripe>,
}

impl Shard {
    pub(crate) fn new(stripe: Stripe) -> Self {
        Self {
            next_due_millis: AtomicU64::new(stripe.next_due().as_unix_millis()),
            lock: RwLock::new(stripe),
            seen_passed_millis: AtomicU64::new(0),
            observers: Observers::default(),
        }
    }

    #[inline]
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Stripe> {
        self.lock.read()
    }

    #[inline]
    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Stripe> {
        self.lock.write()
    }

    /// Takes the lock if that needs no waiting to speak of.
    pub(crate) fn write_or_give_up(&self) -> Option<RwLockWriteGuard<'_, Stripe>> {
        (0..SPINS).find_map(|_| {
            self.lock.try_write().or_else(|| {
                std::hint::spin_loop();
                None
            })
        })
    }

    #[inline]
    pub(crate) fn next_due(&self) -> Timestamp {
        Timestamp::from_stored(self.next_due_millis.load(Ordering::SeqCst))
    }

    /// Called with the stripe locked for writing.
    pub(crate) fn set_next_due(&self, due: Timestamp) {
        self.next_due_millis.store(due.as_unix_millis(), Ordering::SeqCst);
    }

    #[inline]
    pub(crate) fn seen_passed(&self) -> Timestamp {
        Timestamp::from_stored(self.seen_passed_millis.load(Ordering::Relaxed))
    }

    /// Called with the stripe locked.
    #[cold]
    pub(crate) fn see_passed(&self, deadline: Timestamp) {
        if deadline > self.seen_passed() {
            self.seen_passed_millis.fetch_max(deadline.as_unix_millis(), Ordering::Relaxed);
        }
    }
}

impl Held<'_> {
    /// The stripe `index`, which must be in `held`, which is in ascending order.
    #[inline]
    pub(crate) fn find(held: &[Self], index: usize) -> &Stripe {
        &held[Self::position(held, index)].stripe
    }

    /// Like `find`, for writing.
    #[inline]
    pub(crate) fn find_mut(held: &mut [Self], index: usize) -> &mut Stripe {
        &mut held[Self::position(held, index)].stripe
    }

    #[inline]
    fn position(held: &[Self], index: usize) -> usize {
        held.binary_search_by_key(&index, |held| held.index).expect("the stripe is held")
    }
}
