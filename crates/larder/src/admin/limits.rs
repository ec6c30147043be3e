//! Changing a store's limits while it runs.

use crate::engine::Entered;
use crate::{Eviction, Limits, Store};

impl Store {
    /// The store's limits.
    pub fn limits(&self) -> Limits {
        Entered::refuse(&self.0);
        self.0.limits()
    }

    /// The policy that decides which of its keys may be evicted. For a namespace without limits, it
    /// is that of the nearest store around it that has some.
    pub fn eviction(&self) -> Eviction {
        Entered::refuse(&self.0);
        self.0.limit.policy().unwrap_or_else(|| self.0.limits().eviction)
    }

    /// Changes the store's limits, and evicts what is over them and may go.
    ///
    /// What may not go stays, and until deletes have made room only writes that grow, or add to a
    /// collection, are refused.
    /// A first limit or a new policy takes O(n) time for n keys, a stripe at a time.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let mut limits = store.limits();
    /// limits.max_keys = Some(1);
    /// store.set_limits(limits);
    /// store.string("a").set("fits")?;
    /// assert_eq!(store.string("b").set("?").unwrap_err().kind(), larder::ErrorKind::OutOfMemory);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn set_limits(&self, limits: Limits) {
        Entered::refuse(&self.0);
        self.0.set_limits(limits);
    }
}
