//! Starting transactions, and running them again.

use super::batch::{Batch, StripeList};
use super::{Access, KeyNames, Txn};
use crate::keyspace::Usage;
use crate::{Error, Result, Store, ToBytes};
use std::sync::atomic::Ordering;

/// A closure may pick new keys on each run, so this rerun takes every stripe and must finish.
const LAST_RERUN: u32 = 4;

/// Every key, for [`Store::transact_on`]. Nothing else runs on the store meanwhile.
#[derive(Clone, Copy, Debug)]
pub struct AllKeys;

/// The keys of a [`Store::transact_on`]: an array or other iterable of keys, or [`AllKeys`].
#[expect(private_bounds, reason = "it seals the trait")]
pub trait KeySet: Declare {}

trait Declare {
    /// `None` for every key.
    fn declare(self, store: &Store) -> Option<KeyNames>;
}

impl<T: IntoIterator<Item: ToBytes>> KeySet for T {}

impl<T: IntoIterator<Item: ToBytes>> Declare for T {
    fn declare(self, store: &Store) -> Option<KeyNames> {
        Some(store.names(self))
    }
}

impl KeySet for AllKeys {}

impl Declare for AllKeys {
    fn declare(self, _: &Store) -> Option<KeyNames> {
        None
    }
}

impl Store {
    /// Runs `body` as one serializable transaction, which an error or a panic rolls back.
    ///
    /// Keys are locked as `body` meets them. If that would risk a deadlock, the transaction rolls
    /// back and `body` **runs again**, as it does after making room under a limit, so it should have
    /// no other effects.
    /// For dozens of keys, or a closure that can run only once, use
    /// [`transact_on`](Self::transact_on).
    ///
    /// # Errors
    /// What `body` returns, and [`ErrorKind::OutOfMemory`](crate::ErrorKind::OutOfMemory).
    ///
    /// # Panics
    /// If `body` uses this store instead of its [`Txn`]. Using *another* store there works, but
    /// can deadlock with a thread that nests the two the other way round.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.counter("gold:ann").set(5)?;
    /// let paid = store.transact(|tx| {
    ///     tx.counter("gold:bo").incr(8)?;
    ///     tx.counter("gold:ann").take(8)
    /// });
    /// assert!(paid.is_err());
    /// assert_eq!(store.counter("gold:bo").get()?, 0);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "MULTI", alias = "EXEC")]
    pub fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R> {
        self.try_transact(body)
    }

    /// [`transact`](Self::transact) with your own error type.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn try_transact<R, E: From<Error>>(
        &self,
        body: impl Fn(&Txn<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let shared = self.shared();
        let (mut stripes, mut reruns, mut credit) = (StripeList::new(), 0, Usage::default());
        loop {
            // Declared first, so that the user's result is dropped only after the locks.
            let result;
            let mut txn = Txn::holding(shared, stripes.iter().copied(), credit);
            result = body(&txn);
            if let Some(known) = txn.stripes_for_rerun() {
                shared.shards[known[0]].counts.reruns.fetch_add(1, Ordering::Relaxed);
                reruns += 1;
                #[cfg(feature = "tracing")]
                tracing::debug!(reruns, stripes = known.len(), "a transaction runs again");
                stripes =
                    if reruns < LAST_RERUN { known } else { (0..shared.shards.len()).collect() };
                credit = Usage::default();
            } else if result.is_ok()
                && let Some(reserved) = txn.commit_or_make_room(credit)?
            {
                credit = reserved;
            } else {
                return result;
            }
        }
    }

    /// Locks `keys`, then runs `body` once as a transaction, which an error or a panic rolls back.
    ///
    /// Under a limit it may overshoot for a moment, by as much as it can evict afterwards.
    ///
    /// # Errors
    /// As for [`transact`](Self::transact). In `body`, any other key gives
    /// [`ErrorKind::UndeclaredKey`](crate::ErrorKind::UndeclaredKey).
    ///
    /// # Panics
    /// If `body` uses this store instead of its [`Txn`].
    ///
    /// # Examples
    /// ```
    /// use larder::{AllKeys, Store, keys};
    ///
    /// let store = Store::new();
    /// store.transact_on(keys![("gold", 7), "minted"], |tx| {
    ///     tx.counter(("gold", 7)).incr(10)?;
    ///     tx.counter("minted").incr(10)
    /// })?;
    /// assert_eq!(store.transact_on(AllKeys, |tx| tx.len())?, 2);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn transact_on<R>(
        &self,
        keys: impl KeySet,
        body: impl FnOnce(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        self.try_transact_on(keys, body)
    }

    /// [`transact_on`](Self::transact_on) with your own error type.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn try_transact_on<R, E: From<Error>>(
        &self,
        keys: impl KeySet,
        body: impl FnOnce(&Txn<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let (shared, keys) = (self.shared(), keys.declare(self));
        // Declared first, so that the user's reply is dropped only after the locks.
        let reply;
        let mut txn = match &keys {
            Some(keys) => Txn::on_keys(shared, &Batch::new(shared, keys)?, Usage::default()),
            None => Txn::holding(shared, 0..shared.shards.len(), Usage::default()),
        };
        reply = body(&txn)?;
        txn.commit_and_make_room()?;
        Ok(reply)
    }
}
