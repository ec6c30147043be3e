//! One call's way from waiting for its turn to storing its result.

use super::OnceOutcome;
use super::record::{Mark, Record, State, busy};
use larder::{Blob, Error, FromBytes, Result, Store, Timeout, ToBytes};
use std::sync::Arc;
use std::time::Duration;

pub(super) enum Turn {
    /// The key now bears this call's mark.
    Mine,
    Over(Blob),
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

    pub(super) fn turn(&mut self, max_wait: Duration) -> Timeout<Turn> {
        let (record, mark) = (self.record.clone(), Mark::of(self.caller.insert(Arc::new(()))));
        let turn = self.store.wait_for(move |tx| match record.state(tx)? {
            State::Done(result) => Ok(Some(Turn::Over(result))),
            State::Running => Ok(None),
            State::Free => record.start(tx, mark.clone()).map(|()| Some(Turn::Mine)),
        });
        turn.timeout(max_wait)
    }

    /// `None` if it is for this call to run.
    pub(super) fn earlier_result<T: FromBytes>(
        &mut self,
        turn: Option<Turn>,
    ) -> Result<Option<OnceOutcome<T>>> {
        match turn.ok_or_else(busy)? {
            Turn::Mine => Ok(None),
            Turn::Over(result) => {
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
        if let Some(caller) = &self.caller {
            // If the store refuses, the mark dies with `caller` all the same.
            _ = self.store.transact(|tx| self.record.abandon(tx, &Mark::of(caller)));
        }
    }
}
