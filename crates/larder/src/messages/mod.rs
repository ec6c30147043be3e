//! Publish and subscribe, and events about keys.
//!
//! A call finds its receivers as it goes, and puts each message in its ledger. The commit moves
//! them to the inboxes before it unlocks, which keeps each key's events in order.

mod channel;
mod events;
mod inbox;
mod routes;
mod subscription;

pub use channel::{Channel, Message};
pub use events::{Event, EventKind, Events};
pub use subscription::Subscription;

use crate::sync::Mutex;
use crate::wait::Signal;
use events::EventRoute;
use inbox::Inbox;
use routes::Routes;
use std::sync::Arc;

/// A store's subscriptions.
#[derive(Default)]
pub(crate) struct Hub {
    channels: Routes<Arc<Inbox<Message>>>,
    events: Routes<EventRoute>,
    /// Counted under a lock, so that the feature's switch follows the count.
    event_subscriptions: Mutex<usize>,
    /// Every open inbox, with or without routes, to close with the store.
    inboxes: Mutex<std::collections::BTreeMap<u64, Arc<dyn inbox::Close>>>,
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.inboxes.get_mut().values().for_each(|inbox| inbox.close());
    }
}

/// A message on its way to one subscriber.
pub(crate) struct Delivery(Parcel);

enum Parcel {
    Message(Arc<Inbox<Message>>, Message),
    Event(Arc<Inbox<Event>>, Event),
}

impl Delivery {
    /// Never blocks on the subscriber. Adds the receivers that are waiting to `signals`.
    pub(crate) fn deliver(self, signals: &mut Vec<Arc<Signal>>) {
        match self.0 {
            Parcel::Message(inbox, message) => {
                inbox.push(message.payload_bytes(), message, signals)
            }
            Parcel::Event(inbox, event) => inbox.push(event.payload_bytes(), event, signals),
        }
    }
}
