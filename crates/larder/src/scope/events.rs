//! Subscribing to the events of keys.

use crate::engine::{Feature, Shared};
use crate::notify::{EventRoute, Kinds, Topic};
use crate::{Blob, Event, EventKind, Store, Subscription, ToBytes};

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
    /// They leave at commit, in each key's order, and a transaction that rolls back sends none,
    /// except `Expired` for what it had to reclaim in bulk.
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
        Events { store: self, pattern: pattern.to_blob(), kinds: Kinds::ALL }
    }
}

impl Events<'_> {
    /// Only events of these kinds.
    pub fn only(self, kinds: impl IntoIterator<Item = EventKind>) -> Self {
        Self { kinds: Kinds::of(kinds), ..self }
    }

    /// Receives the events of the calls that start from now on.
    pub fn subscribe(self) -> Subscription<Event> {
        let (shared, topic) = (&self.store.0, Topic::Pattern(self.pattern));
        let subscription = Subscription::new(self.store, unsubscribe);
        let route = EventRoute { kinds: self.kinds, inbox: subscription.inbox.clone() };
        shared.events.routes.add(&topic, subscription.number, route);
        subscription.topics.lock().insert(topic);
        count_in(shared);
        subscription
    }
}

fn unsubscribe(shared: &Shared, topic: &Topic, number: u64) {
    shared.events.routes.remove(topic, number);
    count_out(shared);
}

/// Counts one more reason for writes to tell of themselves.
pub(super) fn count_in(shared: &Shared) {
    let mut count = shared.events.subscriptions.lock();
    *count += 1;
    shared.features.turn_on(Feature::Events);
}

pub(super) fn count_out(shared: &Shared) {
    let mut count = shared.events.subscriptions.lock();
    *count -= 1;
    if *count == 0 {
        shared.features.turn_off(Feature::Events);
    }
}
