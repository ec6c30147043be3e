//! Publish and subscribe, and events about keys.
//!
//! A call finds its receivers as it goes, and puts each message in its write set. The commit moves
//! them to the inboxes before it unlocks, which keeps each key's events in order.

mod backlog;
mod delivery;
mod events;
mod inbox;
mod message;
mod notifications;
mod routes;

pub(crate) use backlog::Backlog;
pub(crate) use delivery::{Delivery, Parcel};
pub use events::{Event, EventKind};
pub(crate) use events::{EventRoute, EventRoutes, Kinds};
pub(crate) use inbox::{AnyInbox, Inbox};
pub use message::Message;
pub use notifications::Notifications;
pub(crate) use notifications::Notifiers;
pub(crate) use routes::Topic;

use routes::Routes;
use std::sync::Arc;

/// The channels of a store and its namespaces, and the inboxes of all their subscriptions.
#[derive(Default)]
pub(crate) struct Broker {
    pub(crate) channels: Routes<Arc<Inbox<Message>>>,
    pub(crate) backlog: Backlog,
}

impl Broker {
    /// Suits the bound on unread messages to the store's memory limit.
    pub(crate) fn fit_limit(&self, max_memory: Option<usize>) {
        self.backlog.fit_limit(max_memory);
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.backlog.inboxes.get_mut().values().for_each(|inbox| inbox.close());
    }
}
