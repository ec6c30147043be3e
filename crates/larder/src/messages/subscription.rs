//! The receiving end of messages or events.

use super::inbox::{Close, Inbox};
use super::routes::Topic;
use crate::store::Shared;
use crate::sync::Mutex;
use crate::{Message, Result, Store, Wait, WeakStore};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Receives [`Message`]s or [`Event`](crate::Event)s, in the order in which they were committed.
///
/// It holds up to 64 MiB that are unread. Past that the oldest are dropped, and the next receive
/// says how many; a writer never waits for it. Dropping it unsubscribes. It does not keep the store
/// open. Threads may share one, and each item goes to one of them.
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
    pub(super) number: u64,
    pub(super) inbox: Arc<Inbox<T>>,
    pub(super) topics: Mutex<BTreeSet<Topic>>,
    remove_route: fn(&Shared, &Topic, u64),
}

impl<T: Send + 'static> Subscription<T> {
    pub(super) fn new(store: &Store, remove_route: fn(&Shared, &Topic, u64)) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let (number, inbox) = (NUMBERS.fetch_add(1, Ordering::Relaxed), Arc::new(Inbox::new()));
        store.0.hub.inboxes.lock().insert(number, inbox.clone());
        Self { store: store.downgrade(), number, inbox, topics: Mutex::default(), remove_route }
    }

    /// Changes how much it holds unread. Each item counts for its bytes and about 100 more.
    pub fn capacity_bytes(self, capacity_bytes: usize) -> Self {
        self.inbox.set_capacity_bytes(capacity_bytes);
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
        Wait::new(self.store.clone(), move |seat| {
            inbox.take(|| Some(Arc::downgrade(seat.signal())))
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
            store.0.hub.inboxes.lock().remove(&self.number);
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
