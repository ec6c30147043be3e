//! The receiving end of messages or events.

use crate::base::sync::Mutex;
use crate::engine::Shared;
use crate::notify::{AnyInbox, Inbox, Topic};
use crate::{Message, Result, Store, Wait, WeakStore};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Receives [`Message`]s or [`Event`](crate::Event)s, in the order in which they were committed.
///
/// All of a store's subscriptions together hold up to 64 MiB that are unread, or a quarter of its
/// memory limit if that is less, but at least 4 MiB. Past that the oldest are dropped, and the next
/// receive says how many. They never delay or refuse a write, and never evict a key.
///
/// Dropping it unsubscribes. It does not keep the store open. Threads may share one, and each item
/// goes to one of them.
///
/// # Examples
/// ```
/// let store = larder::Store::new();
/// let lobby = store.subscribe("lobby");
/// store.channel("lobby").publish("hello")?;
/// assert_eq!(lobby.recv().wait()?.payload, "hello");
/// assert!(lobby.try_recv()?.is_none());
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "a subscription ends when it is dropped"]
pub struct Subscription<T: Send + 'static = Message> {
    pub(super) store: WeakStore,
    pub(crate) number: u64,
    pub(crate) inbox: Arc<Inbox<T>>,
    pub(crate) topics: Mutex<BTreeSet<Topic>>,
    remove_route: fn(&Shared, &Topic, u64),
}

impl<T: Send + 'static> Subscription<T> {
    pub(crate) fn new(store: &Store, remove_route: fn(&Shared, &Topic, u64)) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let (number, backlog) =
            (NUMBERS.fetch_add(1, Ordering::Relaxed), &store.0.family.broker.backlog);
        let inbox = Arc::new(Inbox::new(backlog.bytes.clone()));
        backlog.inboxes.lock().insert(number, inbox.clone());
        Self { store: store.downgrade(), number, inbox, topics: Mutex::default(), remove_route }
    }

    /// Changes how much it holds unread. Each item counts for its bytes and about 100 more.
    ///
    /// While it lives, the bound that all subscriptions share is at least this much.
    pub fn capacity_bytes(self, capacity_bytes: usize) -> Self {
        let old = self.inbox.set_capacity_bytes(capacity_bytes);
        if let Some(store) = self.store.upgrade() {
            store.0.family.broker.backlog.change_request(old, capacity_bytes);
        }
        self
    }

    /// The next item, if one has come.
    ///
    /// # Errors
    /// [`ErrorKind::Lagged`](crate::ErrorKind::Lagged), once, if items were dropped at this point;
    /// [`Error::missed`](crate::Error::missed) counts them, and receiving can go on.
    /// [`ErrorKind::Closed`](crate::ErrorKind::Closed) once the store has gone and all is read.
    pub fn try_recv(&self) -> Result<Option<T>> {
        self.inbox.take(|| None)
    }

    /// Waits for the next item. It fails as [`try_recv`](Self::try_recv) does.
    pub fn recv(&self) -> Wait<T> {
        let inbox = self.inbox.clone();
        Wait::new(self.store.clone(), move |waiter| {
            inbox.take(|| Some(Arc::downgrade(waiter.signal())))
        })
    }
}

impl<T: Send + 'static> Drop for Subscription<T> {
    fn drop(&mut self) {
        if let Some(store) = self.store.upgrade() {
            self.topics
                .get_mut()
                .iter()
                .for_each(|topic| (self.remove_route)(&store.0, topic, self.number));
            store.0.family.broker.backlog.inboxes.lock().remove(&self.number);
            store.0.family.broker.backlog.change_request(self.inbox.requested_bytes(), 0);
        }
        self.inbox.close();
        self.inbox.discard_unread();
    }
}

impl<T: Send + 'static> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscription").field(&*self.topics.lock()).finish()
    }
}
