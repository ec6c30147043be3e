//! Idempotency keys: the first result is remembered, and repeats get it without running.

mod attempt;
mod outcome;
mod record;
mod settings;

pub use outcome::OnceOutcome;
pub use settings::OnceSettings;

use crate::namespace::Namespace;
use attempt::Attempt;
use larder::{Error, FromBytes, Result, Scope, Store, ToBytes, Txn};
use record::{Record, State};
use std::time::Duration;

/// Idempotency keys, against a double click or a client's retry.
///
/// The first call with a key runs its operation, and later ones get that result. Only a success is
/// remembered: after an error or a panic the next call runs. Put the user into the key, as in
/// `(user, request)`, so that no one can ask for another's result. An empty key is an
/// [`InvalidArgument`](larder::ErrorKind::InvalidArgument).
///
/// A call takes O(1) time beside its operation.
///
/// # Examples
/// ```
/// use larder_patterns::Once;
///
/// let store = larder::Store::new();
/// let checkout = Once::builder(&store, "checkout").build();
/// let order = || checkout.within(&store).run(("ann", "f81d"), |tx| tx.counter("orders").incr(1));
/// assert_eq!(order()?.into_value(), 1);
/// assert_eq!(order()?.into_value(), 1);
/// assert!(order()?.is_repeat());
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Once {
    store: Store,
    namespace: Namespace,
    settings: OnceSettings,
}

/// Settings for [`Once`].
#[derive(Clone, Debug)]
#[must_use]
pub struct OnceBuilder(Once);

/// [`Once`] within a transaction.
#[derive(Debug)]
#[must_use]
pub struct OnceWithin<'a, S: Scope> {
    once: &'a Once,
    scope: &'a S,
}

impl OnceBuilder {
    /// How long a result is remembered, from when it is stored. The default is 24 hours. Zero is an
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) from every use.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.0.settings.keep = keep;
        self
    }

    /// How long a call waits for one that is running with the same key, before it fails with
    /// [`Busy`](larder::ErrorKind::Busy). The default is 30 seconds, and zero refuses at once.
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.0.settings.max_wait = max_wait;
        self
    }

    /// The idempotency keys.
    pub fn build(self) -> Once {
        self.0
    }
}

impl Once {
    /// Settings for the idempotency keys called `name`.
    pub fn builder(store: &Store, name: impl ToBytes) -> OnceBuilder {
        OnceBuilder(Self {
            store: store.clone(),
            namespace: Namespace::new("once", name),
            settings: OnceSettings::default(),
        })
    }

    /// The same keys, as a part of a transaction on their store. Given the store itself, each call
    /// is a transaction of its own.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> OnceWithin<'a, S> {
        OnceWithin { once: self, scope }
    }

    /// Runs `operation` outside all locks, unless `key` has a result. If another call is running
    /// with `key`, this waits for its result, or takes over if it fails.
    ///
    /// A crash before the result is durable lets the operation run again. For work in the store
    /// itself, [`OnceWithin::run`] has no such gap.
    ///
    /// # Errors
    /// What `operation` returns, [`Busy`](larder::ErrorKind::Busy) after [`max_wait`](OnceBuilder::max_wait), and
    /// [`Parse`](larder::ErrorKind::Parse) if the result that is remembered is no `T`. If the store refuses the
    /// result, the error says that the operation did run.
    pub fn run<T: ToBytes + FromBytes, E: From<Error>>(
        &self,
        key: impl ToBytes,
        operation: impl FnOnce() -> Result<T, E>,
    ) -> Result<OnceOutcome<T>, E> {
        let mut attempt = Attempt::new(&self.store, self.record(key)?);
        let claim = attempt.claim(self.settings.max_wait).wait()?;
        if let Some(repeat) = attempt.earlier_result(claim)? {
            return Ok(repeat);
        }
        Ok(attempt.finish(operation()?)?)
    }

    /// [`run`](Self::run) with an async operation, on any runtime. A repeat never polls it, and
    /// cancelling the call hands `key` to the next.
    ///
    /// # Errors
    /// As for `run`.
    pub async fn run_async<T: ToBytes + FromBytes, E: From<Error>>(
        &self,
        key: impl ToBytes,
        operation: impl Future<Output = Result<T, E>>,
    ) -> Result<OnceOutcome<T>, E> {
        let mut attempt = Attempt::new(&self.store, self.record(key)?);
        let claim = attempt.claim(self.settings.max_wait).await?;
        if let Some(repeat) = attempt.earlier_result(claim)? {
            return Ok(repeat);
        }
        Ok(attempt.finish(operation.await?)?)
    }

    /// The result that is remembered for `key`. There is none while its operation runs.
    ///
    /// # Errors
    /// [`Parse`](larder::ErrorKind::Parse) if it is no `T`.
    pub fn get<T: FromBytes>(&self, key: impl ToBytes) -> Result<Option<T>> {
        self.within(&self.store).get(key)
    }

    /// Forgets the result for `key`, so that the next call runs, and returns whether there was one.
    /// It leaves a running operation alone.
    ///
    /// # Errors
    /// Only those of every write to the store.
    pub fn forget(&self, key: impl ToBytes) -> Result<bool> {
        self.within(&self.store).forget(key)
    }

    fn record(&self, key: impl ToBytes) -> Result<Record> {
        key.with_bytes(|key| self.settings.check(key))?;
        Ok(Record::new((&self.namespace, key).to_blob(), self.settings.keep))
    }
}

impl<S: Scope> OnceWithin<'_, S> {
    /// Runs `body` as a transaction, unless `key` has a result.
    ///
    /// Its changes and its result commit together or not at all, so they happen exactly once, crash
    /// or not. Like any transaction's, `body` may be rolled back and run again. It is given the
    /// transaction in the caller's store, also if the result is kept in a namespace inside that.
    ///
    /// # Errors
    /// What `body` returns, [`Busy`](larder::ErrorKind::Busy) at once if a [`Once::run`] is running with `key`,
    /// and [`Parse`](larder::ErrorKind::Parse) if the result that is remembered is no `T`.
    pub fn run<T: ToBytes + FromBytes>(
        &self,
        key: impl ToBytes,
        body: impl Fn(&Txn<'_>) -> Result<T>,
    ) -> Result<OnceOutcome<T>> {
        let record = self.once.record(key)?;
        self.scope.transact(|tx| record.run_in(tx.reach(&self.once.store)?, || body(tx)))
    }

    /// As [`Once::get`].
    ///
    /// # Errors
    /// As that.
    pub fn get<T: FromBytes>(&self, key: impl ToBytes) -> Result<Option<T>> {
        let record = self.once.record(key)?;
        match self.scope.reach(&self.once.store)?.transact(|tx| record.state(tx))? {
            State::Done(result) => T::from_bytes(&result).map(Some),
            State::Running | State::Free => Ok(None),
        }
    }

    /// As [`Once::forget`].
    ///
    /// # Errors
    /// As that.
    pub fn forget(&self, key: impl ToBytes) -> Result<bool> {
        let record = self.once.record(key)?;
        self.scope.reach(&self.once.store)?.transact(|tx| record.forget(tx))
    }
}

impl OnceWithin<'_, Txn<'_>> {
    /// [`run`](Self::run) with your own error type, for [`Store::try_transact`].
    ///
    /// # Errors
    /// As for `run`.
    pub fn try_run<T: ToBytes + FromBytes, E: From<Error>>(
        &self,
        key: impl ToBytes,
        body: impl FnOnce(&Txn<'_>) -> Result<T, E>,
    ) -> Result<OnceOutcome<T>, E> {
        let record = self.once.record(key)?;
        self.scope.try_transact(|tx| record.run_in(tx.reach(&self.once.store)?, || body(tx)))
    }
}
