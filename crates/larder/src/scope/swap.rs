//! Exchanging the keys of two namespaces.

use super::Access;
use crate::engine::Shared;
use crate::keyspace::{Stripe, spread};
use crate::{Error, ErrorKind, Result, Txn};
use std::sync::Arc;

impl Txn<'_> {
    /// Exchanges the keys that [`len`](Self::len) counts with those of `other`, which is this
    /// transaction in another [namespace](Self::namespace).
    ///
    /// Waits and watches stay with their namespace, and see the change. Subscribers of each get one
    /// [`Restored`](crate::EventKind::Restored) event. It takes time in the number of stripes, but O(n)
    /// for n keys if the two differ in that, or if the store is durable.
    ///
    /// # Errors
    /// [`ErrorKind::UndeclaredKey`] unless it may use every key of both, and
    /// [`ErrorKind::InvalidArgument`] if the two are on different clocks.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.namespace("next").string("map").set("dunes")?;
    /// store.transact(|tx| tx.namespace("live").swap_own_keys(&tx.namespace("next")))?;
    /// assert_eq!(store.namespaces(), ["live"]);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "SWAPDB")]
    pub fn swap_own_keys(&self, other: &Txn<'_>) -> Result<()> {
        check_same_clock(self.shared(), other.shared())?;
        if self.shared().id == other.shared().id {
            return self.lock_all().map(drop);
        }
        let (ours, theirs) = (self.copy_stripes(other)?, other.copy_stripes(self)?);
        self.replace_stripes(theirs)?;
        other.replace_stripes(ours)
    }

    /// Its keys, in as many stripes as `target` has.
    fn copy_stripes(&self, target: &Txn<'_>) -> Result<Vec<Stripe>> {
        let copies = self.lock_all()?.held.iter().map(|held| held.stripe.fork()).collect();
        Ok(spread(copies, target.shared().stripes.len(), self.shared().seed))
    }

    fn replace_stripes(&self, stripes: Vec<Stripe>) -> Result<()> {
        let share = &mut *self.lock_all()?;
        share.writes.replace_stripes(share.shared, &mut share.held, stripes);
        Ok(())
    }
}

/// Deadlines mean the same only on one clock, which two roots never share.
pub(crate) fn check_same_clock(one: &Shared, other: &Shared) -> Result<()> {
    let cause = "keys can pass only between namespaces of one store that are on the same clock";
    (Arc::ptr_eq(&one.clock, &other.clock).then_some(()))
        .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, cause))
}
