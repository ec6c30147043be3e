//! Going back to an earlier state.

use crate::base::Reading;
use crate::engine::{Pins, WeakHandle};
use crate::keyspace::Stripe;
use crate::scope::Access;
use crate::{AllKeys, Error, ErrorKind, Result, Store, Timestamp};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A store at one instant, to [`restore`](Store::restore) any number of times.
///
/// It shares memory with the store as a [`fork`](Store::fork) does. It lives only in this process,
/// and does not keep the store open. Cloning it copies a pointer.
#[derive(Clone)]
#[must_use]
pub struct Checkpoint(Arc<BTreeMap<u64, Saved>>);

/// One keyspace. They are kept by id, so the store's own is the first.
struct Saved {
    /// With a handle that keeps a namespace's stripes and clock as they are. An empty namespace gets
    /// none, or a series of checkpoints would hand it on for ever.
    keys: Option<(WeakHandle, Vec<Stripe>)>,
    now: Reading,
    draws: u64,
}

impl Checkpoint {
    /// The store's date when it was taken.
    pub fn taken_at(&self) -> Timestamp {
        self.own().now.date()
    }

    fn own(&self) -> &Saved {
        self.0.values().next().expect("a checkpoint has the store itself")
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Checkpoint").field(&self.taken_at()).finish()
    }
}

impl Store {
    /// Every key, with the time and the state of the seeded randomness, in the namespaces inside too.
    ///
    /// It takes time in the number of stripes, whatever the number of keys.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.counter("hp").set(100)?;
    /// let frame = store.checkpoint();
    /// store.counter("hp").incr(-40)?;
    /// store.restore(&frame)?;
    /// assert_eq!(store.counter("hp").get()?, 100);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn checkpoint(&self) -> Checkpoint {
        let pins = Pins::default();
        let tree = self.0.read_tree(&pins);
        let saved = tree.iter().map(|(shared, stripes)| {
            let is_kept =
                shared.id == self.0.id || stripes.iter().any(|one| !one.table().is_empty());
            let copies = || stripes.iter().map(|stripe| stripe.fork()).collect();
            let saved = Saved {
                keys: is_kept.then(|| (WeakHandle::new(shared), copies())),
                now: shared.clock.read(),
                draws: shared.dice.as_ref().map_or(0, |dice| dice.draws.load(Ordering::Relaxed)),
            };
            (shared.id, saved)
        });
        Checkpoint(Arc::new(
            saved.filter(|(_, saved)| saved.keys.is_some() || saved.draws > 0).collect(),
        ))
    }

    /// Puts back all that `checkpoint` has, in one commit. Keys that were added since are deleted.
    ///
    /// The clock does not move. Each TTL gets the time that it had left, and a deadline that was given
    /// as a date stays with that date. To replay frames exactly, first set a
    /// [`ManualClock`](crate::ManualClock) back to [`Checkpoint::taken_at`].
    ///
    /// Waits and watches see a change in the keys that differ, and subscribers get one
    /// [`EventKind::Restored`](crate::EventKind::Restored). A durable store logs only those keys.
    /// It takes time in the parts of the store that were written since, and in the number of keys if
    /// any have deadlines.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] for a checkpoint of another store, be that a fork or a
    /// namespace of this one. [`ErrorKind::OutOfMemory`] if it does not fit the limits.
    pub fn restore(&self, checkpoint: &Checkpoint) -> Result<()> {
        let own = checkpoint.own().keys.as_ref().and_then(|(store, _)| store.upgrade());
        if !own.is_some_and(|own| std::ptr::eq(&*own, self.shared())) {
            let cause = "the checkpoint was taken of another store";
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        self.transact_on(AllKeys, |tx| {
            tx.for_each_inside(|share| {
                let saved = checkpoint.0.get(&share.shared.id);
                let draws = saved.map_or(0, |saved| saved.draws);
                let saved = saved.and_then(|saved| Some((&saved.keys.as_ref()?.1[..], saved.now)));
                share.writes.restore(share.shared, &mut share.held, saved, draws);
            })
        })
    }

    /// How often [`restore`](Self::restore) has been tried on it or on a store around it.
    ///
    /// It is one load, for code that keeps an index of some keys and must know when to rebuild that.
    pub fn restores(&self) -> u64 {
        self.0.restores.load(Ordering::Relaxed)
    }
}
