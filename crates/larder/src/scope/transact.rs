//! Starting transactions, and running them again.

use super::Access;
use super::batch::StripeList;
use super::declared::KeySet;
use super::txn::{Outcome, Plan, Room, Want};
use crate::engine::Ending;
use crate::{Error, Result, Store, Txn};
use std::sync::atomic::Ordering;

/// A closure may pick new keys on each run, so this rerun takes every stripe, and if that is not
/// enough, the next takes every namespace too.
const LAST_RERUN: u32 = 4;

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
        let mut plan = Plan::from(Want::Stripes(StripeList::new()));
        let (mut reruns, mut room) = (0, Room::default());
        loop {
            let ending = |result: &Result<R, E>| {
                if result.is_ok() { Ending::Commit } else { Ending::RollBack }
            };
            let (result, outcome) = Txn::run(shared, &plan, &mut room, &body, ending);
            match outcome? {
                Outcome::Done => return result,
                Outcome::MadeRoom => {}
                Outcome::Conflict(known) => {
                    shared.stripes[known.own_stripes().first().map_or(0, |&at| at)]
                        .counts
                        .reruns
                        .fetch_add(1, Ordering::Relaxed);
                    reruns += 1;
                    #[cfg(feature = "tracing")]
                    tracing::debug!(
                        reruns,
                        stripes = known.own_stripes().len(),
                        "a transaction runs again"
                    );
                    plan = match reruns {
                        ..LAST_RERUN => *known,
                        LAST_RERUN
                            if known.others.is_empty() && !matches!(known.first, Want::Tree) =>
                        {
                            Want::Stripes((0..shared.stripes.len()).collect()).into()
                        }
                        _ => Want::Tree.into(),
                    };
                }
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
        let ending = |reply: &Result<R, E>| {
            if reply.is_ok() { Ending::CommitOnce } else { Ending::RollBack }
        };
        let keys = keys.declare(self);
        let (reply, outcome) =
            Txn::run(self.shared(), &keys.plan(self)?, &mut Room::default(), body, ending);
        outcome?;
        reply
    }
}
