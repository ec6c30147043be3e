//! The store, and what all its clones share.

use super::txn::check_within;
use crate::engine::{Entered, Feature, Handle, Pins, WeakHandle, is_inside};
use crate::keyspace::Usage;
use crate::{Clock, Result, SteadyTime, Timestamp};
use std::collections::BTreeMap;
use std::fmt;

/// A keyspace that all threads share. Cloning gives another handle to the same one.
///
/// Every call is atomic, and one that fails changes nothing.
///
/// # Examples
/// ```
/// let store = larder::Store::new();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| store.counter("visits").incr(1));
///     }
/// });
/// assert_eq!(store.counter("visits").get()?, 4);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone)]
pub struct Store(pub(crate) Handle);

impl Store {
    /// The date on the store's clock. It goes back if the system's date is set back.
    #[inline]
    pub fn now(&self) -> Timestamp {
        self.0.clock.read().date()
    }

    /// The store's steady time, on which durations run.
    #[inline]
    pub fn steady_now(&self) -> SteadyTime {
        self.0.clock.steady_now()
    }

    /// The store's clock, for another store or a program's own timing.
    pub fn clock(&self) -> &Clock {
        &self.0.clock
    }

    /// Returns once every commit so far is durable. In a store that is only in memory, at once.
    ///
    /// # Errors
    /// [`ErrorKind::NotDurable`](crate::ErrorKind::NotDurable) if the disk has failed.
    #[doc(alias = "WAITAOF")]
    pub fn sync(&self) -> Result<()> {
        Entered::refuse(&self.0);
        self.0.family.journal.get().map_or(Ok(()), |journal| journal.sync())
    }

    /// Whether this thread is inside one of the store's closures, where using the store would panic.
    ///
    /// A `Drop` that uses the store asks this, and then [schedules](Self::schedule) its work instead.
    pub fn is_entered(&self) -> bool {
        is_inside(&self.0)
    }

    /// What tells this store from every other that is open, namespaces and forks included.
    pub fn id(&self) -> StoreId {
        StoreId { family: std::sync::Arc::as_ptr(&self.0.family).addr(), member: self.0.id }
    }

    /// A reference that does not keep the store open.
    pub fn downgrade(&self) -> WeakStore {
        WeakStore(WeakHandle::new(&self.0))
    }

    /// Checks every structure and total in the store, for tests. Takes O(n) time.
    ///
    /// No other thread may be in a call, since a write can have room reserved.
    ///
    /// # Panics
    /// If one is broken, which is a bug in Larder.
    pub fn check_invariants(&self) {
        let pins = Pins::default();
        let tree = self.0.read_tree(&pins);
        let mut counted = BTreeMap::<u64, Usage>::new();
        // Those inside come last, and are counted first.
        for (shared, stripes) in tree.iter().rev() {
            shared.lines.check_invariants();
            let mut used = counted.remove(&shared.id).unwrap_or_default();
            if shared.features.get().has(Feature::Limit) {
                used += stripes.iter().map(|stripe| stripe.usage()).sum();
            }
            assert_eq!(shared.limit.used(), used, "the limit's count is off");
            shared.parent().inspect(|parent| *counted.entry(parent.id).or_default() += used);
            for (index, stripe) in stripes.iter().enumerate() {
                stripe.check_invariants(index, stripes.len());
                assert!(!stripe.earliest_deadline().may_precede(shared.stripes[index].next_due()));
            }
            shared.check_nesting();
        }
    }

    /// See [`Scope::reach`](crate::Scope::reach).
    #[inline]
    pub(crate) fn reach_store<'a>(&self, store: &'a Self) -> Result<&'a Self> {
        if !std::ptr::eq(&*self.0, &*store.0) {
            check_within(&store.0, &self.0)?;
        }
        Ok(store)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // It takes no lock, so that it works inside a closure too.
        f.debug_struct("Store").field("stripes", &self.0.stripes.len()).finish_non_exhaustive()
    }
}

/// The identity of a [`Store`], from [`Store::id`]. All handles to one keyspace give the same.
///
/// A namespace gets another when it is made again, or is given other stripes or another clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StoreId {
    family: usize,
    member: u64,
}

/// A reference to a [`Store`] that does not keep it open.
#[derive(Clone, Debug)]
pub struct WeakStore(pub(super) WeakHandle);

impl WeakStore {
    /// The store, unless its last clone has gone, and those of all the other stores in its root.
    pub fn upgrade(&self) -> Option<Store> {
        self.0.upgrade().map(Store)
    }
}
