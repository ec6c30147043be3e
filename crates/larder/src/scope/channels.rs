//! Subscribing to channels, by name or pattern.

use crate::notify::Topic;
use crate::{Blob, Store, Subscription, ToBytes};
use larder_collections::glob::Glob;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

impl Store {
    /// A subscription to nothing yet, to [`add`](Subscription::add) channels to.
    pub fn subscription(&self) -> Subscription {
        Subscription::new(self, |shared, topic, number| {
            shared.family.broker.channels.remove(topic, number)
        })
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
            self.0.family.broker.channels.names().filter(|name| glob.matches(name)).collect();
        names.dedup();
        names
    }

    /// The patterns that someone subscribes to, in order.
    #[doc(alias = "NUMPAT")]
    pub fn subscribed_patterns(&self) -> Vec<Blob> {
        self.0.family.broker.channels.patterns().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// How much all [`Subscription`]s hold unread, in any namespace. It takes no lock.
    ///
    /// A fast publisher can pause when this grows, before subscribers miss messages.
    #[inline]
    pub fn unread_bytes(&self) -> usize {
        self.0.family.broker.backlog.bytes.load(Ordering::Relaxed)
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
            store.0.family.broker.channels.add(&topic, self.number, self.inbox.clone());
        }
        topics.insert(topic)
    }

    fn remove_topic(&self, topic: &Topic) -> bool {
        let (store, mut topics) = (self.store.upgrade(), self.topics.lock());
        store.iter().for_each(|store| store.0.family.broker.channels.remove(topic, self.number));
        topics.remove(topic)
    }
}
