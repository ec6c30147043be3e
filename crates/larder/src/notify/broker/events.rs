//! Events: what has happened to keys and members.

use super::routes::Routes;
use super::{Broker, Delivery, Inbox, Notifiers, Parcel};
use crate::Blob;
use crate::base::sync::Mutex;
use larder_collections::blob;
use std::sync::Arc;

/// What an [`Event`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EventKind {
    /// A value or a member was written. A new deadline alone is no event.
    Set,
    /// A call removed it. A key also goes with its last member.
    Deleted,
    /// It was reclaimed, at or soon after its deadline.
    Expired,
    /// The key was removed to keep within a limit.
    Evicted,
    /// The store was cleared. This has an empty key, and reaches every pattern.
    Cleared,
    /// The store was put back to a checkpoint, or swapped its keys with a namespace. This too has an
    /// empty key, and reaches every pattern.
    Restored,
}

/// Something that has happened to a key, or to a member of one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// To which key.
    pub key: Blob,
    /// To which field or member, unless it happened to the key as a whole.
    pub member: Option<Blob>,
    /// The value that was set, or the last one of what has gone: a string's or a counter's bytes,
    /// a field's value, a member's score as text, or a position on a plane as `x:y`.
    pub value: Option<Blob>,
}

impl Event {
    pub(super) fn payload_bytes(&self) -> usize {
        self.key.len()
            + self.member.iter().chain(&self.value).map(|bytes| bytes.len()).sum::<usize>()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.member.iter().chain(&self.value).chain([&self.key]).map(blob::heap_bytes).sum()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const ALL: Self = Self(u8::MAX);

    pub(crate) fn of(kinds: impl IntoIterator<Item = EventKind>) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u8))
    }

    fn contains(self, kind: EventKind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }
}

pub(crate) struct EventRoute {
    pub(crate) kinds: Kinds,
    pub(crate) inbox: Arc<Inbox<Event>>,
}

impl EventRoute {
    fn address(&self, kind: EventKind, event: impl FnOnce() -> Event) -> Option<Delivery> {
        self.kinds.contains(kind).then(|| Delivery::new(Parcel::Event(self.inbox.clone(), event())))
    }
}

/// Who subscribes to the events of one keyspace.
#[derive(Default)]
pub(crate) struct EventRoutes {
    pub(crate) routes: Routes<EventRoute>,
    /// Counted under a lock, so that the feature's switch follows the count.
    pub(crate) subscriptions: Mutex<usize>,
    /// Each counts as a subscription.
    pub(crate) notifiers: Notifiers,
}

impl EventRoutes {
    /// Addresses an event to each subscriber. `details` gives its member and value.
    pub(crate) fn announce(
        &self,
        broker: &Broker,
        kind: EventKind,
        key: &[u8],
        details: impl Fn() -> [Option<Blob>; 2],
        deliveries: &mut Vec<Delivery>,
    ) {
        let (start, mut event) = (deliveries.len(), None);
        let make = || {
            let [member, value] = details();
            Event { kind, key: key.into(), member, value }
        };
        self.routes.for_each_matching(key, |route, _| {
            deliveries.extend(route.address(kind, || event.get_or_insert_with(make).clone()));
        });
        broker.share_payload(&mut deliveries[start..]);
    }

    /// Whether anyone would get an event of this `kind` about `key`.
    pub(crate) fn is_subscribed(&self, kind: EventKind, key: &[u8]) -> bool {
        let mut any = false;
        self.routes.for_each_matching(key, |route, _| any |= route.kinds.contains(kind));
        any
    }

    /// Addresses an event of the whole keyspace to every subscriber.
    pub(crate) fn announce_to_all(&self, kind: EventKind, deliveries: &mut Vec<Delivery>) {
        let event = || Event { kind, key: Blob::default(), member: None, value: None };
        self.routes.for_each_pattern(|route| deliveries.extend(route.address(kind, event)));
    }
}
