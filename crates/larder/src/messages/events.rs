//! Events: what has happened to keys and members.

use super::inbox::Inbox;
use super::routes::Topic;
use super::{Delivery, Hub, Parcel, Subscription};
use crate::features::Feature;
use crate::store::Shared;
use crate::{Blob, Store, ToBytes};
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
    /// a field's value, or a member's score as text.
    pub value: Option<Blob>,
}

impl Event {
    pub(super) fn payload_bytes(&self) -> usize {
        self.key.len()
            + self.member.iter().chain(&self.value).map(|bytes| bytes.len()).sum::<usize>()
    }
}

#[derive(Clone, Copy, Debug)]
struct Kinds(u8);

impl Kinds {
    fn contains(self, kind: EventKind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }
}

pub(super) struct EventRoute {
    kinds: Kinds,
    inbox: Arc<Inbox<Event>>,
}

/// A choice of events, from [`Store::events`], which has an example.
#[derive(Clone, Debug)]
#[must_use = "nothing is received until `subscribe` is called"]
pub struct Events<'a> {
    store: &'a Store,
    pattern: Blob,
    kinds: Kinds,
}

impl Store {
    /// The events of the keys that match the glob `pattern`.
    ///
    /// They leave at commit, in each key's order, and a transaction that rolls back sends none.
    ///
    /// # Examples
    /// ```
    /// use larder::{EventKind, Store};
    ///
    /// let store = Store::new();
    /// let logouts = store.events("session:*").only([EventKind::Deleted]).subscribe();
    /// store.string("session:1").set("ann")?;
    /// store.key("session:1").delete()?;
    /// assert_eq!(logouts.recv().wait()?.value.unwrap(), "ann");
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn events(&self, pattern: impl ToBytes) -> Events<'_> {
        Events { store: self, pattern: pattern.to_blob(), kinds: Kinds(u8::MAX) }
    }
}

impl Events<'_> {
    /// Only events of these kinds.
    pub fn only(self, kinds: impl IntoIterator<Item = EventKind>) -> Self {
        Self {
            kinds: Kinds(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u8)),
            ..self
        }
    }

    /// Receives the events of the calls that start from now on.
    pub fn subscribe(self) -> Subscription<Event> {
        let (shared, topic) = (&self.store.0, Topic::Pattern(self.pattern));
        let subscription = Subscription::new(self.store, unsubscribe);
        let route = EventRoute { kinds: self.kinds, inbox: subscription.inbox.clone() };
        shared.hub.events.add(&topic, subscription.number, route);
        subscription.topics.lock().insert(topic);
        let mut count = shared.hub.event_subscriptions.lock();
        *count += 1;
        shared.features.turn_on(Feature::Events);
        subscription
    }
}

fn unsubscribe(shared: &Shared, topic: &Topic, number: u64) {
    shared.hub.events.remove(topic, number);
    let mut count = shared.hub.event_subscriptions.lock();
    *count -= 1;
    if *count == 0 {
        shared.features.turn_off(Feature::Events);
    }
}

impl EventRoute {
    fn address(&self, kind: EventKind, event: impl FnOnce() -> Event) -> Option<Delivery> {
        self.kinds.contains(kind).then(|| Delivery(Parcel::Event(self.inbox.clone(), event())))
    }
}

impl Hub {
    /// Addresses an event to each subscriber. `details` gives its member and value.
    pub(crate) fn announce(
        &self,
        kind: EventKind,
        key: &[u8],
        details: impl Fn() -> [Option<Blob>; 2],
        deliveries: &mut Vec<Delivery>,
    ) {
        self.events.for_each_matching(key, |route, _| {
            deliveries.extend(route.address(kind, || {
                let [member, value] = details();
                Event { kind, key: key.into(), member, value }
            }));
        });
    }

    pub(crate) fn announce_clear(&self, deliveries: &mut Vec<Delivery>) {
        let kind = EventKind::Cleared;
        let event = || Event { kind, key: Blob::default(), member: None, value: None };
        self.events.for_each_pattern(|route| deliveries.extend(route.address(kind, event)));
    }
}
