//! A stripe with its lock, and what is read or counted there without the lock.

use super::Shared;
use super::biased_lock::{BiasedLock, ReadGuard};
use super::per_thread::{PerThread, Threads};
use super::thread_index::thread_index;
use crate::base::Due;
use crate::base::sync::{RwLockReadGuard, RwLockWriteGuard};
use crate::keyspace::{SharedUsage, Stripe};
use crate::notify::Observers;
use crate::{SteadyTime, Timestamp};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

/// How often a lock that may not be waited for is tried. A timed wait collapses throughput.
const SPINS: u32 = 32;

/// Aligned to the pair of cache lines that processors fetch together.
#[repr(C, align(128))]
pub(crate) struct StripeLock {
    lock: BiasedLock<Stripe, PerThread>,
    /// The stripe's `next_due` or earlier, so that upkeep locks only stripes with work.
    next_due: SharedDue,
    /// The latest deadline that anyone has seen passed here. A transaction whose instant is
    /// earlier would find alive what another call found dead.
    seen_passed_millis: AtomicU64,
    /// What the stripe may evict, as of its last commit under a limit.
    pub(crate) evictable: SharedUsage,
    /// How many of those keys are in its small queue.
    pub(crate) small_keys: AtomicU32,
    /// Whether upkeep cannot get the lock, and asks the next reader to.
    pub(crate) needs_assist: AtomicBool,
    pub(crate) observers: Observers,
    pub(crate) counts: Counts,
}

// An empty store is mostly these. In unit tests, the locks are larger.
const _: () = assert!(cfg!(test) || size_of::<StripeLock>() <= 256);

#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) expired_keys: AtomicU64,
    pub(crate) expired_members: AtomicU64,
    pub(crate) evicted: AtomicU64,
    pub(crate) lock_waits: AtomicU64,
    pub(crate) reruns: AtomicU64,
}

/// A stripe that is locked for writing.
pub(crate) struct StripeGuard<'s> {
    pub(crate) index: usize,
    pub(crate) stripe: RwLockWriteGuard<'s, Stripe>,
}

/// A [`Due`] that is read without the lock under which it is written.
pub(super) struct SharedDue([AtomicU64; 2]);

fn millis_of(due: Due) -> [u64; 2] {
    [due.steady.as_millis(), due.date.as_unix_millis()]
}

impl SharedDue {
    pub(super) fn new(due: Due) -> Self {
        Self(millis_of(due).map(AtomicU64::new))
    }

    #[inline]
    pub(super) fn get(&self) -> Due {
        let [steady, date] = self.0.each_ref().map(|due| due.load(Ordering::SeqCst));
        Due { steady: SteadyTime::from_stored(steady), date: Timestamp::from_stored(date) }
    }

    #[inline]
    pub(super) fn set(&self, due: Due) {
        for (known, millis) in self.0.iter().zip(millis_of(due)) {
            if known.load(Ordering::Relaxed) != millis {
                known.store(millis, Ordering::SeqCst);
            }
        }
    }
}

impl Counts {
    pub(super) fn add(&self, other: &Self) {
        for (own, other) in self.each().into_iter().zip(other.each()) {
            own.fetch_add(other.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }

    fn each(&self) -> [&AtomicU64; 5] {
        let Self { expired_keys, expired_members, evicted, lock_waits, reruns } = self;
        [expired_keys, expired_members, evicted, lock_waits, reruns]
    }
}

#[inline]
fn spin<G>(try_lock: impl Fn() -> Option<G>) -> Option<G> {
    (0..SPINS).find_map(|_| {
        try_lock().or_else(|| {
            std::hint::spin_loop();
            None
        })
    })
}

impl StripeLock {
    pub(super) fn new(stripe: Stripe, threads: &Threads) -> Self {
        Self {
            next_due: SharedDue::new(stripe.next_due()),
            evictable: SharedUsage::default(),
            small_keys: AtomicU32::new(0),
            needs_assist: AtomicBool::new(false),
            counts: Counts::default(),
            lock: BiasedLock::new(stripe, threads.lines.clone()),
            seen_passed_millis: AtomicU64::new(0),
            observers: Observers::default(),
        }
    }

    /// For a call that reads this stripe alone, and mostly writes no line that other threads read.
    #[inline(always)]
    pub(crate) fn read_alone(&self) -> ReadGuard<'_, Stripe> {
        self.lock.read_through(thread_index(), || self.read())
    }

    #[inline]
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Stripe> {
        self.lock.try_read().unwrap_or_else(|| {
            self.count_wait();
            self.lock.read()
        })
    }

    #[inline(always)]
    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, Stripe> {
        self.lock.write(|| self.count_wait())
    }

    #[cold]
    fn count_wait(&self) {
        self.counts.lock_waits.fetch_add(1, Ordering::Relaxed);
    }

    /// Takes the lock if that needs no waiting to speak of.
    pub(crate) fn write_or_give_up(&self) -> Option<RwLockWriteGuard<'_, Stripe>> {
        spin(|| self.lock.try_write())
    }

    /// It fails only while a writer has the lock or waits for it.
    pub(super) fn try_read(&self) -> Option<RwLockReadGuard<'_, Stripe>> {
        self.lock.try_read()
    }

    /// Like `write_or_give_up`, for reading.
    pub(crate) fn read_or_give_up(&self) -> Option<RwLockReadGuard<'_, Stripe>> {
        spin(|| self.lock.try_read())
    }

    /// Keeps new readers out for up to `patience`, and takes the lock if the others leave.
    pub(crate) fn write_within(&self, patience: Duration) -> Option<RwLockWriteGuard<'_, Stripe>> {
        self.lock.try_write_for(patience)
    }

    #[inline]
    pub(crate) fn next_due(&self) -> Due {
        self.next_due.get()
    }

    /// Called with the stripe locked for writing.
    pub(crate) fn set_next_due(&self, due: Due) {
        self.next_due.set(due);
    }

    #[inline]
    pub(crate) fn seen_passed(&self) -> SteadyTime {
        SteadyTime::from_stored(self.seen_passed_millis.load(Ordering::Relaxed))
    }

    /// Called with the stripe locked, or with the registry for a namespace that comes or goes.
    #[cold]
    pub(crate) fn see_passed(&self, deadline: SteadyTime) {
        if deadline > self.seen_passed() {
            self.seen_passed_millis.fetch_max(deadline.as_millis(), Ordering::Relaxed);
        }
    }
}

impl<'s> StripeGuard<'s> {
    #[inline(always)]
    pub(crate) fn lock(shared: &'s Shared, index: usize) -> Self {
        Self { index, stripe: shared.stripes[index].write() }
    }

    #[inline]
    pub(crate) fn publish_evictable(&self, shared: &Shared) {
        shared.publish_evictable(self.index, &self.stripe);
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
