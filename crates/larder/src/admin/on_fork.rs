//! A transaction that holds no key of its store.

use crate::engine::{Outcome, Pin};
use crate::{AllKeys, Error, Result, Store, Txn};
use std::sync::atomic::Ordering;

impl Store {
    /// Runs `body` once, as a transaction on a [`fork`](Self::fork) that is dropped afterwards.
    ///
    /// It sees every key at one instant, and no writer waits for it, however long it takes. What it
    /// writes or publishes goes with the fork. Its reads count in this store's
    /// [`stats`](Self::stats), and its random picks continue this store's.
    ///
    /// # Errors
    /// What `body` returns.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let seen = store.transact_on_fork(|tx| {
    ///     store.counter("visits").incr(1)?;
    ///     tx.counter("visits").get()
    /// })?;
    /// assert_eq!(seen, 0);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn transact_on_fork<R, E: From<Error>>(
        &self,
        body: impl FnOnce(&Txn<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.run_on(&self.fork_on(None), body)
    }

    /// [`transact_on_fork`](Self::transact_on_fork), where the fork has the store's
    /// [own keys](crate::OwnKeys) and no namespaces. So their number makes no difference to its cost.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn transact_on_own_fork<R, E: From<Error>>(
        &self,
        body: impl FnOnce(&Txn<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        self.run_on(&self.fork_own_keys(), body)
    }

    fn run_on<R, E: From<Error>>(
        &self,
        fork: &Self,
        body: impl FnOnce(&Txn<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let result = fork.try_transact_on(AllKeys, |tx| {
            // Fixed now, or a key that the store keeps renewing would later seem to have expired.
            _ = tx.now();
            body(tx)
        });
        fork.0.for_each_inside(&mut |forked| {
            let path = forked.path_from(0);
            let own = path.iter().try_fold(Pin::again(&self.0), |outer, name| outer.child(name));
            for outcome in [Outcome::Hit, Outcome::Miss] {
                own.as_deref().unwrap_or(&self.0).reads.add(outcome, forked.reads.total(outcome));
            }
            if let Some((own, forked)) =
                own.as_ref().and_then(|own| own.dice.as_ref()).zip(forked.dice.as_ref())
            {
                own.draws.fetch_max(forked.draws.load(Ordering::Relaxed), Ordering::Relaxed);
            }
        });
        result
    }
}
