//! Optimistic checks: has anything touched these keys since?

use super::observers::Ticket;
use super::{Interest, Signal};
use crate::scope::Access;
use crate::{Result, Store, Timestamp, ToBytes, Txn, WeakStore};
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
    tickets: Vec<Ticket>,
    /// The earliest deadline in the keys. Changing it would raise the signal.
    due: Timestamp,
}

impl Store {
    /// Starts watching `keys`, for work that is too slow to do inside a transaction.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a key is.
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
            tickets: Vec::new(),
            due: Timestamp::NEVER,
        };
        for key in self.names(keys) {
            let name = key.checked()?;
            // What has expired already is reclaimed first, since that would count as a change.
            self.write(&key, |_| Ok(()))?;
            self.read(&key, |view| {
                watch.due =
                    watch.due.min(view.entry().map_or(Timestamp::NEVER, |entry| entry.due()));
                let stripe = self.0.stripe_of(name.hash);
                let observers = &self.0.shards[stripe].observers;
                watch.tickets.push(observers.join(stripe, name, Interest::Any, &watch.signal));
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
    /// [`ErrorKind::UndeclaredKey`](crate::ErrorKind::UndeclaredKey) in a
    /// [`transact_on`](Store::transact_on) that did not name them, and
    /// [`ErrorKind::InvalidArgument`](crate::ErrorKind::InvalidArgument) for another store's watch.
    pub fn unchanged(&self, watch: &Watch) -> Result<bool> {
        if !watch.store.is(self.shared()) {
            return Err(crate::Error::new(
                crate::ErrorKind::InvalidArgument,
                "the watch belongs to another store",
            ));
        }
        for ticket in &watch.tickets {
            self.lock(ticket.name())?;
        }
        Ok(!watch.signal.is_raised() && (watch.due == Timestamp::NEVER || self.now() < watch.due))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(store) = self.store.upgrade() {
            for ticket in &self.tickets {
                store.0.shards[ticket.stripe].observers.leave(ticket);
            }
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("keys", &self.tickets.len()).finish_non_exhaustive()
    }
}
