//! The store, and what all its clones share.

mod builder;
mod fork;
mod keys;
mod shared;

pub use builder::StoreBuilder;
pub(crate) use fork::Frozen;
pub use keys::{KeyFilter, Scan};
pub(crate) use shared::Shared;

use crate::features::Feature;
use crate::scope::Entered;
use crate::{Clock, Result, Timestamp};
use std::fmt;
use std::sync::{Arc, Weak};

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
pub struct Store(pub(crate) Arc<Shared>);

impl Store {
    /// An empty store with the default settings.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Settings for a new store.
    pub fn builder() -> StoreBuilder {
        StoreBuilder::default()
    }

    /// The time on the store's clock.
    #[inline]
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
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
        self.0.journal.get().map_or(Ok(()), |journal| journal.sync(self))
    }

    /// A reference that does not keep the store open.
    pub fn downgrade(&self) -> WeakStore {
        WeakStore(Arc::downgrade(&self.0))
    }

    /// Checks every structure and total in the store, for tests. Takes O(n) time.
    ///
    /// No other thread may be in a call, since a write can have room reserved.
    ///
    /// # Panics
    /// If one is broken, which is a bug in Larder.
    pub fn check_invariants(&self) {
        let stripes = self.0.read_all();
        if self.0.features.get().has(Feature::Limit) {
            let used = stripes.iter().map(|stripe| stripe.usage()).sum();
            assert_eq!(self.0.limit.used.get(), used, "the limit's count is off");
        }
        for (index, stripe) in stripes.iter().enumerate() {
            stripe.check_invariants(index, self.0.shards.len());
            assert!(self.0.shards[index].next_due() <= stripe.earliest_deadline());
        }
    }
}

impl Default for Store {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // It takes no lock, so that it works inside a closure too.
        f.debug_struct("Store").field("stripes", &self.0.shards.len()).finish_non_exhaustive()
    }
}

/// A reference to a [`Store`] that does not keep it open.
#[derive(Clone, Debug)]
pub struct WeakStore(Weak<Shared>);

impl WeakStore {
    /// The store, unless its last clone has gone.
    pub fn upgrade(&self) -> Option<Store> {
        self.0.upgrade().map(Store)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub(crate) fn is(&self, shared: &Shared) -> bool {
        std::ptr::eq(self.0.as_ptr(), shared)
    }
}
