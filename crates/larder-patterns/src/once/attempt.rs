//! One call's way from waiting for its turn to storing its result.

use super::record::{Mark, Record, State};
use super::{OnceOutcome, OnceSettings};
use larder::{Blob, Error, FromBytes, Result, Store, Timeout, ToBytes};
use std::sync::Arc;
use std::time::Duration;

pub(super) enum Claim {
    /// The key now bears this call's mark.
    Granted,
    Done(Blob),
}

/// Dropping it, after an error, a panic or a cancellation, hands the key to the next call.
pub(super) struct Attempt<'a> {
    store: &'a Store,
    record: Record,
    /// What keeps this call's mark alive, for as long as the key may bear it.
    caller: Option<Arc<()>>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(store: &'a Store, record: Record) -> Self {
        Self { store, record, caller: None }
    }

    pub(super) fn claim(&mut self, max_wait: Duration) -> Timeout<Claim> {
        let (record, mark) = (self.record.clone(), Mark::of(self.caller.insert(Arc::new(()))));
        let claim = self.store.wait_for(move |tx| {
            tx.join_line(record.key());
            match record.state(tx)? {
                State::Done(result) => Ok(Some(Claim::Done(result))),
                State::Running => Ok(None),
                State::Free => record.start(tx, mark.clone()).map(|()| Some(Claim::Granted)),
            }
        });
        claim.timeout(max_wait)
    }

    /// `None` if it is for this call to run.
    pub(super) fn earlier_result<T: FromBytes>(
        &mut self,
        claim: Option<Claim>,
    ) -> Result<Option<OnceOutcome<T>>> {
        match claim.ok_or_else(OnceSettings::busy)? {
            Claim::Granted => Ok(None),
            Claim::Done(result) => {
                self.caller = None;
                OnceOutcome::repeat(&result).map(Some)
            }
        }
    }

    pub(super) fn finish<T: ToBytes>(mut self, value: T) -> Result<OnceOutcome<T>> {
        self.record.remember(self.store, &value).map_err(|error| {
            let cause = format!("the operation ran, but its result may not be remembered: {error}");
            Error::new(error.kind(), cause)
        })?;
        self.caller = None;
        Ok(OnceOutcome::first(value))
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Some(caller) = &self.caller else { return };
        let (record, mark) = (self.record.clone(), Mark::of(caller));
        // If the store refuses, the mark dies with `caller` all the same.
        let abandon = move |store: &Store| {
            _ = store.transact(|tx| {
                tx.defer_sync();
                record.abandon(tx, &mark)
            });
        };
        if self.store.is_entered() {
            self.store.schedule(self.store.steady_now(), abandon);
        } else {
            abandon(self.store);
        }
    }
}
