//! Waiting until a transaction finds what it needs.

use super::{Interest, Seat, Wait};
use crate::keyspace::{KeyHash, Name};
use crate::scope::Access;
use crate::{Blob, Error, Result, Store, Timestamp, Txn};
use std::cell::RefCell;
use std::collections::BTreeSet;

/// What the answer of a transaction depends on.
pub(crate) struct Reads {
    keys: BTreeSet<(KeyHash, Blob)>,
    every_key: bool,
    due: Timestamp,
}

impl Reads {
    fn new() -> Self {
        Self { keys: BTreeSet::new(), every_key: false, due: Timestamp::NEVER }
    }

    /// Returns whether this is the first use of the key.
    pub(crate) fn add(&mut self, name: Name<'_>) -> bool {
        self.keys.insert((name.hash, name.bytes.into()))
    }

    pub(crate) fn add_every_key(&mut self) -> bool {
        !std::mem::replace(&mut self.every_key, true)
    }

    pub(crate) fn add_deadline(&mut self, due: Timestamp) {
        self.due = self.due.min(due);
    }

    /// The transaction still holds its stripes.
    fn take_seat(self, txn: &Txn<'_>, seat: &mut Seat) {
        let shared = txn.shared();
        seat.leave(shared);
        seat.due = self.due;
        for (hash, key) in &self.keys {
            seat.join(
                shared,
                shared.stripe_of(*hash),
                Name { hash: *hash, bytes: key },
                Interest::Any,
            );
        }
        // One that read no key still needs a seat, to hear that the store has closed.
        let stripes =
            if self.every_key { shared.shards.len() } else { self.keys.is_empty().into() };
        (0..stripes)
            .for_each(|stripe| seat.join(shared, stripe, Interest::EVERY_KEY, Interest::Stripe));
    }
}

enum Unfinished {
    NotYet,
    Failed(Error),
}

impl From<Error> for Unfinished {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Store {
    /// Runs `body` as a [transaction](Self::transact) until it returns `Some`.
    ///
    /// A run that returns `None` is rolled back. The next one comes when a key that it used changes
    /// or expires, or at the time given to [`Txn::retry_at`]. A `body` that owns a clone of the
    /// store keeps it open.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let full = store.wait_for(|tx| Ok((tx.counter("players").get()? >= 2).then_some("start")));
    /// let host = std::thread::spawn(|| full.wait());
    /// store.counter("players").incr(2)?;
    /// assert_eq!(host.join().unwrap()?, "start");
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn wait_for<T>(
        &self,
        body: impl Fn(&Txn<'_>) -> Result<Option<T>> + Send + 'static,
    ) -> Wait<T> {
        Wait::new(self.downgrade(), move |seat| {
            let (store, seat) = (seat.store()?, RefCell::new(seat));
            let outcome = store.try_transact(|txn| {
                txn.track_reads(Some(Box::new(Reads::new())));
                body(txn)?.ok_or_else(|| {
                    txn.track_reads(None)
                        .into_iter()
                        .for_each(|reads| reads.take_seat(txn, &mut seat.borrow_mut()));
                    Unfinished::NotYet
                })
            });
            match outcome {
                Ok(done) => Ok(Some(done)),
                Err(Unfinished::NotYet) => Ok(None),
                Err(Unfinished::Failed(error)) => Err(error),
            }
        })
    }
}
