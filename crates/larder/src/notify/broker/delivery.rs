//! Messages on their way to the inboxes.

use super::backlog::Payload;
use super::{AnyInbox, Broker, Inbox};
use crate::notify::signal::Signal;
use crate::{Blob, Event, Message};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A message on its way to one subscriber.
pub(crate) struct Delivery {
    parcel: Parcel,
    payload: Payload,
}

pub(crate) enum Parcel {
    Message(Arc<Inbox<Message>>, Message),
    Event(Arc<Inbox<Event>>, Event),
    /// So many were dropped before they could leave.
    Missed(Arc<dyn AnyInbox>, u64),
}

impl Delivery {
    pub(crate) fn new(parcel: Parcel) -> Self {
        let bytes = match &parcel {
            Parcel::Message(_, message) => message.heap_bytes(),
            Parcel::Event(_, event) => event.heap_bytes(),
            Parcel::Missed(..) => 0,
        };
        Self { parcel, payload: Payload::Own(bytes) }
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.payload.share_bytes()
    }
}

impl Broker {
    /// Adds a delivery of `payload` for each name and pattern that subscribes to `channel`.
    pub(crate) fn address(&self, channel: &Blob, payload: &Blob, deliveries: &mut Vec<Delivery>) {
        let start = deliveries.len();
        let mut send = |inbox: &Arc<Inbox<Message>>, pattern| {
            let message = Message { channel: channel.clone(), payload: payload.clone(), pattern };
            deliveries.push(Delivery::new(Parcel::Message(inbox.clone(), message)));
        };
        self.channels.for_each_named(channel, |inbox| send(inbox, None));
        self.channels
            .for_each_matching(channel, |inbox, pattern| send(inbox, Some(pattern.clone())));
        self.share_payload(&mut deliveries[start..]);
    }

    /// Has `copies` of one message count their bytes once.
    pub(super) fn share_payload(&self, copies: &mut [Delivery]) {
        if let [first, _, ..] = copies
            && let bytes @ 1.. = first.payload.own_bytes()
        {
            let payload = Payload::shared(bytes, &self.backlog);
            copies.iter_mut().for_each(|copy| copy.payload = payload.clone());
        }
    }

    /// Never blocks on a subscriber. Adds the receivers that are waiting to `signals`.
    pub(crate) fn deliver(
        &self,
        deliveries: impl IntoIterator<Item = Delivery>,
        signals: &mut Vec<Arc<Signal>>,
    ) {
        let (mut deliveries, mut unfinished) = (deliveries.into_iter().peekable(), None);
        while let Some(Delivery { parcel, payload }) = deliveries.next() {
            let serial = unfinished.take().unwrap_or_else(|| self.backlog.next_serial());
            if deliveries.peek().is_some_and(|next| next.payload.is_shared_with(&payload)) {
                unfinished = Some(serial);
            }
            match parcel {
                Parcel::Message(inbox, message) => {
                    inbox.push(serial, message.payload_bytes(), payload, message, signals);
                }
                Parcel::Event(inbox, event) => {
                    inbox.push(serial, event.payload_bytes(), payload, event, signals);
                }
                Parcel::Missed(inbox, count) => inbox.miss(count, signals),
            }
            if unfinished.is_none() {
                self.backlog.trim(serial);
            }
        }
    }

    /// Of the `deliveries` from `start` on, drops the oldest that subscribers could not hold anyway.
    pub(crate) fn drop_oldest(&self, deliveries: &mut Vec<Delivery>, start: usize) {
        let (mut end, mut kept_bytes) = (deliveries.len(), 0);
        let messages = deliveries[start..].chunk_by(|a, b| a.payload.is_shared_with(&b.payload));
        for copies in messages.rev() {
            kept_bytes += copies.iter().map(Delivery::bytes).sum::<usize>();
            if kept_bytes > self.backlog.capacity_bytes() && end < deliveries.len() {
                break;
            }
            end -= copies.len();
        }
        let mut missed = BTreeMap::new();
        for delivery in deliveries.drain(start..end) {
            let (inbox, count): (Arc<dyn AnyInbox>, _) = match delivery.parcel {
                Parcel::Message(inbox, _) => (inbox, 1),
                Parcel::Event(inbox, _) => (inbox, 1),
                Parcel::Missed(inbox, count) => (inbox, count),
            };
            missed.entry(Arc::as_ptr(&inbox).addr()).or_insert((inbox, 0)).1 += count;
        }
        let notices = missed.into_values().map(|(inbox, count)| Parcel::Missed(inbox, count));
        deliveries.splice(start..start, notices.map(Delivery::new));
    }
}
