//! The one connection that carries all subscriptions of a [`Remote`](crate::Remote).
//!
//! It is apart from the commands' connection because Redis cuts off a subscriber that falls behind.
//! One task sends every `SUBSCRIBE` and `UNSUBSCRIBE`, so they cannot overtake each other.

use super::link::{Link, loss, silence, within};
use super::network::Network;
use super::node::Node;
use super::subscriber::{Members, Update};
use super::{Notice, Topic};
use crate::{Error, Reply, Result};
use futures_util::future::join_all;
use larder::Blob;
use parking_lot::Mutex;
use redis::{PushInfo, PushKind, Value};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{MissedTickBehavior, sleep};

const UPDATES_AT_ONCE: usize = 1_024;

/// Keeps the server's subscriptions in line with the members, through any number of connections.
pub(super) async fn run(network: Arc<Network>, mut queue: UnboundedReceiver<Update>) {
    let (mut updates, mut failures) = (Vec::new(), 0_u32);
    loop {
        match Relay::open(&network).await {
            Ok(relay) => {
                relay.serve(&mut queue, &mut updates).await;
                failures = 0;
            }
            Err(error) => {
                updates.drain(..).for_each(|update| update.finish(Err(error.clone())));
                failures = failures.saturating_add(1);
            }
        }
        // A new listener is not kept waiting for the pause to end.
        tokio::select! {
            () = sleep(network.timing.backoff(failures)) => {}
            _ = queue.recv_many(&mut updates, UPDATES_AT_ONCE) => {}
        }
    }
}

struct Relay<'a> {
    network: &'a Network,
    node: Arc<Node>,
    link: Link,
    subscribed: HashSet<Topic>,
}

impl<'a> Relay<'a> {
    /// Any node of a cluster will do, since each hears every message.
    async fn open(network: &'a Network) -> Result<Self> {
        network.started().await?;
        let node = network.owner(None)?;
        node.link().await?;
        let members = &network.subscriber.members;
        // Messages are held back until every topic is in force, so that one gap comes before them all.
        let held = Arc::new(Mutex::new(Some(Vec::new())));
        let on_push = {
            let (held, members) = (held.clone(), members.clone());
            move |push| match &mut *held.lock() {
                Some(held) => held.push(push),
                None => deliver(&members, push),
            }
        };
        let link =
            Link::open(network.target.server(&node.address), network.timing.timeout, on_push);
        let mut relay = Self { network, link: link.await?, node, subscribed: HashSet::new() };
        let topics = members.lock().keys().cloned().collect();
        // A topic that the user may no longer hear must not silence the others.
        relay.align(topics).await;
        if !relay.link.is_open() {
            return Err(loss(&relay.node.address));
        }
        let mut held = held.lock();
        let inboxes: HashMap<_, _> = (members.lock().values().flatten())
            .map(|inbox| (Arc::as_ptr(inbox), inbox.clone()))
            .collect();
        inboxes.values().for_each(|inbox| inbox.push(Notice::Gap));
        held.take().into_iter().flatten().for_each(|push| deliver(members, push));
        Ok(relay)
    }

    /// Returns when the connection is lost, or its node is no longer a primary. Updates that a lost
    /// connection cut short stay in `updates`.
    async fn serve(mut self, queue: &mut UnboundedReceiver<Update>, updates: &mut Vec<Update>) {
        let mut heartbeat = tokio::time::interval(self.network.timing.heartbeat());
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let topics = updates.iter().flat_map(|update| &update.topics).cloned().collect();
            let refusals = self.align(topics).await;
            if !self.link.is_open() || !self.network.routes.is_primary(&self.node) {
                return;
            }
            for update in updates.drain(..) {
                let refusal = update.topics.iter().find_map(|topic| refusals.get(topic)).cloned();
                update.finish(refusal.map_or(Ok(()), Err));
            }
            tokio::select! {
                () = self.link.ended() => {}
                _ = heartbeat.tick() => {
                    let _ = self.network.greet(&self.node, &self.link).await;
                }
                _ = queue.recv_many(updates, UPDATES_AT_ONCE) => {}
            }
        }
    }

    /// Subscribes to those of `topics` that have members, and unsubscribes from the rest. Returns
    /// the topics for which that failed.
    async fn align(&mut self, mut topics: HashSet<Topic>) -> HashMap<Topic, Error> {
        let members = &self.network.subscriber.members;
        topics
            .retain(|topic| members.lock().contains_key(topic) != self.subscribed.contains(topic));
        let outcomes = join_all(topics.iter().map(|topic| self.toggle(topic))).await;
        let mut failures = HashMap::new();
        for (topic, outcome) in topics.into_iter().zip(outcomes) {
            if let Err(error) = outcome {
                failures.insert(topic, error);
            } else if !self.subscribed.remove(&topic) {
                self.subscribed.insert(topic);
            }
        }
        failures
    }

    async fn toggle(&self, topic: &Topic) -> Result<()> {
        let (address, patience) = (&self.node.address, self.network.timing.timeout);
        let is_subscribed = self.subscribed.contains(topic);
        let mut connection = self.link.connection.clone();
        let change = async {
            match topic {
                Topic::Channel(name) if is_subscribed => connection.unsubscribe(&**name).await,
                Topic::Channel(name) => connection.subscribe(&**name).await,
                Topic::Pattern(glob) if is_subscribed => connection.punsubscribe(&**glob).await,
                Topic::Pattern(glob) => connection.psubscribe(&**glob).await,
            }
        };
        let error = match within(patience, change).await {
            Some(Ok(())) => return Ok(()),
            Some(Err(error)) => match (error.code(), error.detail().unwrap_or_default()) {
                (Some(code), detail) => return Err(Error::refusal(format!("{code} {detail}"))),
                (None, _) => loss(address),
            },
            None => silence(address, patience),
        };
        self.link.close();
        Err(error)
    }
}

fn deliver(members: &Members, push: PushInfo) {
    let words = Reply::from_wire(Value::Array(push.data)).and_then(Reply::decode::<Vec<Blob>>);
    let (pattern, channel, payload) = match (push.kind, words.as_deref()) {
        (PushKind::Message, Ok([channel, payload])) => (None, channel, payload),
        (PushKind::PMessage, Ok([pattern, channel, payload])) => (Some(pattern), channel, payload),
        _ => return,
    };
    let topic = pattern.map_or_else(|| Topic::channel(channel), Topic::pattern);
    for inbox in members.lock().get(&topic).into_iter().flatten() {
        let (channel, payload, pattern) = (channel.clone(), payload.clone(), pattern.cloned());
        inbox.push(Notice::Message { channel, payload, pattern });
    }
}
