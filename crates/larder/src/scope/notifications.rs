//! Turning keyspace notifications on and off.

use super::events::{count_in, count_out};
use crate::{Notifications, Store, WeakStore};
use std::sync::atomic::{AtomicU64, Ordering};

/// Keeps notifications on, from [`Store::notify`]. It does not keep the store open.
#[derive(Debug)]
#[must_use = "the notifications end when this is dropped"]
pub struct Notifier {
    store: WeakStore,
    number: u64,
}

impl Store {
    /// Publishes Redis's keyspace notifications for this store's own keys, until the result is dropped.
    ///
    /// Each write has the name that Redis gives the command which it stands for, such as `rpush`. They
    /// leave at the commit, in each key's order. For a listener in Rust, [`events`](Self::events)
    /// tell more.
    ///
    /// # Examples
    /// ```
    /// use larder::{NotificationClass, Notifications, Store};
    ///
    /// let store = Store::new();
    /// let _notifier = store.notify(Notifications::new([NotificationClass::List]).by_key("key:"));
    /// let heard = store.subscribe("key:jobs");
    /// store.list("jobs").push_back(7)?;
    /// assert_eq!(heard.recv().wait()?.payload, "rpush");
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "notify-keyspace-events")]
    pub fn notify(&self, notifications: Notifications) -> Notifier {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        self.0.events.notifiers.set(number, Some(notifications));
        count_in(&self.0);
        Notifier { store: self.downgrade(), number }
    }
}

impl Notifier {
    /// Publishes `notifications` instead, with no gap in between.
    pub fn set(&self, notifications: Notifications) {
        if let Some(store) = self.store.upgrade() {
            store.0.events.notifiers.set(self.number, Some(notifications));
        }
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        if let Some(store) = self.store.upgrade() {
            store.0.events.notifiers.set(self.number, None);
            count_out(&store.0);
        }
    }
}
