//! Optimistic checks: has anything touched these keys since?

use crate::base::Due;
use crate::notify::{Interest, Registration, Signal};
use crate::scope::access::Access;
use crate::{Error, ErrorKind, Result, Store, ToBytes, Txn, WeakStore};
use std::fmt;
use std::sync::Arc;

/// Remembers whether any of some keys has been written, deleted or has expired.
///
/// Made by [`Store::watch`], which has an example, and asked through [`Txn::unchanged`].
/// Drop it to stop watching.
#[must_use = "a watch ends when it is dropped"]
pub struct Watch {
    store: WeakStore,
    signal: Arc<Signal>,
    registrations: Vec<Registration>,
    /// The earliest deadline in the keys. Changing it would raise the signal.
    due: Due,
}

impl Store {
    /// Starts watching `keys`, for work that is too slow to do inside a transaction.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`] if a key is.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let watch = store.watch(["price"])?;
    /// store.counter("price").set(12)?;
    /// assert!(!store.transact(|tx| tx.unchanged(&watch))?);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "WATCH")]
    pub fn watch(&self, keys: impl IntoIterator<Item: ToBytes>) -> Result<Watch> {
        let mut watch = Watch {
            store: self.downgrade(),
            signal: Arc::default(),
            registrations: Vec::new(),
            due: Due::NEVER,
        };
        for key in self.names(keys) {
            let name = key.checked()?;
            // What has expired already is reclaimed first, since that would count as a change.
            self.write(&key, |_| Ok(()))?;
            self.read(&key, |view| {
                watch.due = watch.due.min(view.entry().map_or(Due::NEVER, |entry| entry.due()));
                let stripe = self.0.stripe_of(name.hash);
                let observers = &self.0.stripes[stripe].observers;
                watch.registrations.push(observers.join(
                    stripe,
                    name,
                    Interest::Any,
                    &watch.signal,
                ));
                Ok(())
            })?;
        }
        Ok(watch)
    }
}

impl Txn<'_> {
    /// Whether no commit has changed the keys of `watch`. They stay locked until this one ends.
    ///
    /// # Errors
    /// [`ErrorKind::UndeclaredKey`] in a
    /// [`transact_on`](Store::transact_on) that did not name them, and
    /// [`ErrorKind::InvalidArgument`] for a watch of a store
    /// that is neither the transaction's own nor a namespace inside it.
    pub fn unchanged(&self, watch: &Watch) -> Result<bool> {
        let store = watch.store.upgrade().filter(|store| store.0.is_within(self.shared()));
        let cause = "the watch belongs to another store";
        let store = store.ok_or_else(|| Error::new(ErrorKind::InvalidArgument, cause))?;
        let txn = self.reach_store(&store)?;
        for registration in &watch.registrations {
            txn.lock(registration.name())?;
        }
        Ok(!watch.signal.is_raised()
            && (watch.due.is_never() || !txn.reading().has_reached(watch.due)))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(store) = self.store.upgrade() {
            for registration in &self.registrations {
                store.0.stripes[registration.stripe].observers.leave(registration);
            }
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("keys", &self.registrations.len()).finish_non_exhaustive()
    }
}
