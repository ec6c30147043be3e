//! The store's key for one idempotency key.
//!
//! It holds an object while an operation runs, and then the result as a string. Objects are not
//! persisted, so a crash frees the key, and no lease is needed that a slow operation could outlast.

use super::{OnceOutcome, OnceSettings};
use larder::{
    Blob, Error, FromBytes, Kind, ObjectOptions, Result, Retention, Scope, SetOptions, ToBytes, Txn,
};
use std::sync::{Arc, Weak};
use std::time::Duration;

#[derive(Clone)]
pub(super) struct Record {
    key: Blob,
    keep: Duration,
}

pub(super) enum State {
    Free,
    Running,
    Done(Blob),
}

/// The object of a running operation. It is weak so that a mark which outlives its caller, in a
/// fork or in a store that refused the delete, counts for nothing.
#[derive(Clone)]
pub(super) struct Mark(Weak<()>);

impl Mark {
    pub(super) fn of(caller: &Arc<()>) -> Self {
        Self(Arc::downgrade(caller))
    }
}

impl Record {
    pub(super) fn new(key: Blob, keep: Duration) -> Self {
        Self { key, keep }
    }

    pub(super) fn key(&self) -> &Blob {
        &self.key
    }

    pub(super) fn state(&self, tx: &Txn<'_>) -> Result<State> {
        Ok(match self.mark(tx)? {
            Some(mark) if mark.0.strong_count() > 0 => State::Running,
            Some(_) => State::Free,
            None => tx.string(&self.key).get()?.map_or(State::Free, State::Done),
        })
    }

    /// Runs `body` and stores its result in the same transaction, which needs no mark.
    pub(super) fn run_in<T: ToBytes + FromBytes, E: From<Error>>(
        &self,
        tx: &Txn<'_>,
        body: impl FnOnce() -> Result<T, E>,
    ) -> Result<OnceOutcome<T>, E> {
        match self.state(tx)? {
            State::Done(result) => Ok(OnceOutcome::repeat(&result)?),
            State::Running => Err(OnceSettings::busy().into()),
            State::Free => {
                let value = body()?;
                self.remember(tx, &value)?;
                Ok(OnceOutcome::first(value))
            }
        }
    }

    pub(super) fn start(&self, tx: &Txn<'_>, mark: Mark) -> Result<()> {
        // A run does not outlive its process, so neither need its mark.
        let options = ObjectOptions::from(Retention::Pinned).transient();
        tx.object(&self.key).set_with(Arc::new(mark), options)
    }

    /// Frees the key, if `mark` is what holds it.
    pub(super) fn abandon(&self, tx: &Txn<'_>, mark: &Mark) -> Result<()> {
        if self.mark(tx)?.is_some_and(|held| held.0.ptr_eq(&mark.0)) {
            tx.key(&self.key).delete()?;
        }
        Ok(())
    }

    pub(super) fn remember(&self, scope: &impl Scope, result: impl ToBytes) -> Result<()> {
        let options = SetOptions::new().expiry(self.keep).retention(Retention::Pinned);
        scope.string(&self.key).set_with(result, options)
    }

    pub(super) fn forget(&self, tx: &Txn<'_>) -> Result<bool> {
        Ok(matches!(self.state(tx)?, State::Done(_)) && tx.key(&self.key).delete()?)
    }

    fn mark(&self, tx: &Txn<'_>) -> Result<Option<Arc<Mark>>> {
        match tx.key(&self.key).kind()? {
            Some(Kind::Object) => tx.object(&self.key).get(),
            _ => Ok(None),
        }
    }
}
