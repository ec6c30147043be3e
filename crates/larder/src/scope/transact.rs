//! Starting transactions, and running them again.

use super::{Access, KeyNames, Txn, check_all};
use crate::keyspace::Name;
use crate::store::Shared;
use crate::{Error, Result, Store, ToBytes};
use smallvec::SmallVec;

/// A closure may pick new keys on each run, so this rerun takes every stripe and must finish.
const LAST_RERUN: u32 = 4;

pub(super) type StripeList = SmallVec<[usize; 8]>;

/// One global lock order keeps callers on `["a", "b"]` and `["b", "a"]` from deadlocking.
pub(super) fn ascending_stripes(shared: &Shared, names: &[Name<'_>]) -> StripeList {
    let mut stripes: StripeList = names.iter().map(|name| shared.stripe_of(name.hash)).collect();
    stripes.sort_unstable();
    // Two keys can share a stripe, and its lock is not reentrant.
    stripes.dedup();
    stripes
}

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
    /// back and `body` **runs again**, at most four more times, so it should have no other effects.
    /// For dozens of keys, or a closure that can run only once, use
    /// [`transact_on`](Self::transact_on).
    ///
    /// # Errors
    /// What `body` returns.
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
        let (mut stripes, mut reruns) = (StripeList::new(), 0);
        loop {
            let txn = Txn::holding(shared, stripes);
            let result = body(&txn);
            let Some(known) = txn.stripes_for_rerun() else { return txn.end(result) };
            // The result is the user's, so it is dropped only after the locks.
            drop(txn);
            reruns += 1;
            stripes = if reruns < LAST_RERUN { known } else { (0..shared.shards.len()).collect() };
        }
    }

    /// Locks `keys`, then runs `body` once as a transaction, which an error or a panic rolls back.
    ///
    /// # Errors
    /// What `body` returns. There, any other key gives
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
        let txn = match &keys {
            Some(keys) => Txn::on_keys(shared, check_all(keys)?),
            None => Txn::holding(shared, 0..shared.shards.len()),
        };
        let result = body(&txn);
        txn.end(result)
    }
}
