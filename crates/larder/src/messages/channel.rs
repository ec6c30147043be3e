//! Channels: publishing, and subscribing by name or pattern.

use super::inbox::Inbox;
use super::routes::Topic;
use super::{Delivery, Parcel, Subscription};
use crate::sizes::checked_blob;
use crate::{Blob, Key, Result, Scope, Store, ToBytes};
use larder_collections::glob::Glob;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// What was published.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Where it was published.
    pub channel: Blob,
    /// What it says.
    pub payload: Blob,
    /// The pattern through which it came, if it did not come by name.
    pub pattern: Option<Blob>,
}

impl Message {
    pub(super) fn payload_bytes(&self) -> usize {
        self.channel.len() + self.payload.len()
    }
}

/// A name to publish under. It is not a key, and stores nothing.
///
/// # Examples
/// ```
/// let store = larder::Store::new();
/// let chat = store.subscribe(("chat", 7));
/// assert_eq!(store.channel(("chat", 7)).publish("gg")?, 1);
/// assert_eq!(chat.recv().wait()?.payload, "gg");
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "a handle does nothing until a method is called"]
pub struct Channel<'a, S: Scope = Store>(pub(crate) Key<'a, S>);

impl<S: Scope> Channel<'_, S> {
    /// Sends `payload` to each name and pattern that subscribes, and returns how many those are.
    ///
    /// In a transaction it leaves at the commit, or not at all. Takes O(log n) time for n
    /// subscriptions, plus a match against each pattern whose literal prefix fits.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if the name or the payload is.
    #[doc(alias = "PUBLISH")]
    pub fn publish(&self, payload: impl ToBytes) -> Result<usize> {
        let (channel, payload) =
            (Blob::from(self.0.name.checked()?.bytes), checked_blob("message", payload)?);
        let (scope, mut deliveries) = (self.0.scope(), Vec::new());
        let mut send = |inbox: &Arc<Inbox<Message>>, pattern| {
            let message = Message { channel: channel.clone(), payload: payload.clone(), pattern };
            deliveries.push(Delivery(Parcel::Message(inbox.clone(), message)));
        };
        let routes = &scope.shared().hub.channels;
        routes.for_each_named(&channel, |inbox| send(inbox, None));
        routes.for_each_matching(&channel, |inbox, pattern| send(inbox, Some(pattern.clone())));
        let receivers = deliveries.len();
        scope.send(deliveries);
        Ok(receivers)
    }

    /// How many subscribe to this channel by name.
    #[doc(alias = "NUMSUB")]
    pub fn subscribers(&self) -> usize {
        let mut count = 0;
        self.0.scope().shared().hub.channels.for_each_named(self.0.name(), |_| count += 1);
        count
    }
}

impl Channel<'_> {
    /// A handle that borrows nothing, and keeps the store open.
    pub fn into_owned(self) -> Channel<'static> {
        Channel(self.0.into_owned())
    }
}

impl<S: Scope> Clone for Channel<'_, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Scope> fmt::Debug for Channel<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Channel").field(&self.0.name.to_blob()).finish()
    }
}

impl Store {
    /// A subscription to nothing yet, to [`add`](Subscription::add) channels to.
    pub fn subscription(&self) -> Subscription {
        Subscription::new(self, |shared, topic, number| shared.hub.channels.remove(topic, number))
    }

    /// Receives what is published to `channel` from now on.
    #[doc(alias = "SUBSCRIBE")]
    pub fn subscribe(&self, channel: impl ToBytes) -> Subscription {
        let subscription = self.subscription();
        subscription.add(channel);
        subscription
    }

    /// Receives what is published from now on to the channels that match the glob `pattern`.
    #[doc(alias = "PSUBSCRIBE")]
    pub fn subscribe_matching(&self, pattern: impl ToBytes) -> Subscription {
        let subscription = self.subscription();
        subscription.add_matching(pattern);
        subscription
    }

    /// The channels that match `pattern` and that someone subscribes to by name, in order.
    #[doc(alias = "PUBSUB")]
    pub fn subscribed_channels(&self, pattern: impl ToBytes) -> Vec<Blob> {
        let glob = pattern.with_bytes(Glob::new);
        let mut names: Vec<_> =
            self.0.hub.channels.names().filter(|name| glob.matches(name)).collect();
        names.dedup();
        names
    }

    /// The patterns that someone subscribes to, in order.
    #[doc(alias = "NUMPAT")]
    pub fn subscribed_patterns(&self) -> Vec<Blob> {
        self.0.hub.channels.patterns().collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Subscription {
    /// Subscribes to `channel` too, and returns whether that is new.
    pub fn add(&self, channel: impl ToBytes) -> bool {
        self.add_topic(Topic::Name(channel.to_blob()))
    }

    /// Subscribes to `pattern` too, and returns whether that is new.
    ///
    /// A message comes once for each name or pattern that it matches.
    pub fn add_matching(&self, pattern: impl ToBytes) -> bool {
        self.add_topic(Topic::Pattern(pattern.to_blob()))
    }

    /// Stops subscribing to `channel`, and returns whether it did subscribe.
    #[doc(alias = "UNSUBSCRIBE")]
    pub fn remove(&self, channel: impl ToBytes) -> bool {
        self.remove_topic(&Topic::Name(channel.to_blob()))
    }

    /// Stops subscribing to `pattern`, and returns whether it did subscribe.
    #[doc(alias = "PUNSUBSCRIBE")]
    pub fn remove_matching(&self, pattern: impl ToBytes) -> bool {
        self.remove_topic(&Topic::Pattern(pattern.to_blob()))
    }

    fn add_topic(&self, topic: Topic) -> bool {
        let (store, mut topics) = (self.store.upgrade(), self.topics.lock());
        if let Some(store) = store.as_ref().filter(|_| !topics.contains(&topic)) {
            store.0.hub.channels.add(&topic, self.number, self.inbox.clone());
        }
        topics.insert(topic)
    }

    fn remove_topic(&self, topic: &Topic) -> bool {
        let (store, mut topics) = (self.store.upgrade(), self.topics.lock());
        store.iter().for_each(|store| store.0.hub.channels.remove(topic, self.number));
        topics.remove(topic)
    }
}
