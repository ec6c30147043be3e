//! A stripe with its lock, and what is read or counted there without the lock.

use super::{SharedUsage, Stripe};
use crate::Timestamp;
use crate::store::Shared;
use crate::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use crate::wait::Observers;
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
    /// What the stripe may evict, as of its last commit under a limit.
    pub(crate) evictable: SharedUsage,
    pub(crate) observers: Observers,
    pub(crate) counts: Counts,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) expired_keys: AtomicU64,
    pub(crate) expired_members: AtomicU64,
    pub(crate) evicted: AtomicU64,
    pub(crate) lock_waits: AtomicU64,
    pub(crate) reruns: AtomicU64,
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
            evictable: SharedUsage::default(),
            counts: Counts::default(),
            lock: RwLock::new(stripe),
            seen_passed_millis: AtomicU64::new(0),
            observers: Observers::default(),
        }
    }

    #[inline]
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Stripe> {
        self.lock.try_read().unwrap_or_else(|| self.wait(RwLock::read))
    }

    #[inline]
    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Stripe> {
        self.lock.try_write().unwrap_or_else(|| self.wait(RwLock::write))
    }

    #[cold]
    fn wait<'a, G>(&'a self, lock: impl FnOnce(&'a RwLock<Stripe>) -> G) -> G {
        let guard = lock(&self.lock);
        self.counts.lock_waits.fetch_add(1, Ordering::Relaxed);
        guard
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

impl<'s> Held<'s> {
    #[inline]
    pub(crate) fn lock(shared: &'s Shared, index: usize) -> Self {
        Self { index, stripe: shared.shards[index].write() }
    }

    #[inline]
    pub(crate) fn publish_evictable(&self, shared: &Shared) {
        shared.shards[self.index].evictable.set(self.stripe.evictable());
    }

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
