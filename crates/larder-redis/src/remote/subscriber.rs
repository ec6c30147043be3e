//! The one connection that carries all subscriptions of a [`Remote`](crate::Remote).
//!
//! It is apart from the commands' connection because Redis cuts off a subscriber that falls behind.
//! One task sends every `SUBSCRIBE` and `UNSUBSCRIBE`, so they cannot overtake each other.

use super::link::{Link, loss, silence, within};
use super::network::Network;
use super::node::Node;
use super::{Notice, Topic};
use crate::{Error, Reply, Result};
use larder::Blob;
use parking_lot::Mutex;
use redis::{PushInfo, PushKind};
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, OnceLock};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{MissedTickBehavior, sleep};

/// How many notices wait for a listener before further ones become a gap.
const INBOX_CAPACITY: usize = 16_384;

type Members = Mutex<HashMap<Topic, Vec<Arc<Inbox>>>>;

#[derive(Default)]
pub(super) struct Subscriber {
    members: Arc<Members>,
    /// The task starts with the first subscription.
    errands: OnceLock<mpsc::UnboundedSender<Errand>>,
}

/// Asks the task to bring the server in line with the members of some topics.
struct Errand {
    topics: Vec<Topic>,
    done: Option<oneshot::Sender<Result<()>>>,
}

#[derive(Default)]
struct Inbox {
    notices: Mutex<VecDeque<Notice>>,
    arrival: Notify,
}

impl Inbox {
    fn push(&self, notice: Notice) {
        let mut notices = self.notices.lock();
        let notice = if notices.len() < INBOX_CAPACITY { notice } else { Notice::Gap };
        if notice != Notice::Gap || notices.back() != Some(&Notice::Gap) {
            notices.push_back(notice);
        }
        drop(notices);
        self.arrival.notify_one();
    }
}

/// One listener's place among the members.
pub(super) struct Membership {
    inbox: Arc<Inbox>,
    topics: Vec<Topic>,
    members: Arc<Members>,
    errands: mpsc::UnboundedSender<Errand>,
}

impl Membership {
    pub(super) async fn join(network: &Arc<Network>, topics: Vec<Topic>) -> Result<Self> {
        let Subscriber { members, errands } = &network.subscriber;
        let errands = errands.get_or_init(|| {
            let (errands, queue) = mpsc::unbounded_channel();
            network.spawn(serve(network.clone(), queue));
            errands
        });
        let inbox = Arc::<Inbox>::default();
        for topic in topics.iter().collect::<HashSet<_>>() {
            members.lock().entry(topic.clone()).or_default().push(inbox.clone());
        }
        let (done, outcome) = oneshot::channel();
        let _ = errands.send(Errand { topics: topics.clone(), done: Some(done) });
        let membership = Self { inbox, topics, members: members.clone(), errands: errands.clone() };
        let patience = network.timing.timeout;
        let late = || Error::unavailable(format!("could not subscribe within {patience:?}"));
        within(patience, outcome).await.and_then(Result::ok).ok_or_else(late)??;
        // A gap from before the subscription was confirmed is none.
        membership.inbox.notices.lock().pop_front_if(|notice| *notice == Notice::Gap);
        Ok(membership)
    }

    pub(super) async fn next(&mut self) -> Notice {
        loop {
            if let Some(notice) = self.inbox.notices.lock().pop_front() {
                return notice;
            }
            self.inbox.arrival.notified().await;
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let mut members = self.members.lock();
        for topic in &self.topics {
            if let Some(inboxes) = members.get_mut(topic) {
                inboxes.retain(|inbox| !Arc::ptr_eq(inbox, &self.inbox));
                if inboxes.is_empty() {
                    members.remove(topic);
                }
            }
        }
        let _ = self.errands.send(Errand { topics: std::mem::take(&mut self.topics), done: None });
    }
}

async fn serve(network: Arc<Network>, mut errands: mpsc::UnboundedReceiver<Errand>) {
    let mut failures = 0;
    loop {
        match Session::open(&network).await {
            Ok(session) => {
                session.serve(&mut errands).await;
                failures = 0;
                sleep(network.timing.backoff(0)).await;
            }
            Err(error) => {
                failures += u32::from(failures < u32::MAX);
                while let Ok(Errand { done, .. }) = errands.try_recv() {
                    done.into_iter().for_each(|done| _ = done.send(Err(error.clone())));
                }
                sleep(network.timing.backoff(failures)).await;
            }
        }
    }
}

struct Session<'a> {
    network: &'a Network,
    node: Arc<Node>,
    link: Link,
    subscribed: HashSet<Topic>,
}

impl<'a> Session<'a> {
    /// Any node of a cluster will do, since each hears every message.
    async fn open(network: &'a Network) -> Result<Self> {
        let node = network.owner(None)?;
        node.link().await?;
        let members = network.subscriber.members.clone();
        let info = network.target.server(&node.address);
        let link = Link::open(info, network.timing.timeout, move |push| deliver(&members, push));
        let mut session = Self { network, node, link: link.await?, subscribed: HashSet::new() };
        let members = &network.subscriber.members;
        let topics: Vec<Topic> = members.lock().keys().cloned().collect();
        for topic in &topics {
            // A topic that the user may no longer hear must not silence the others.
            if let Err(error) = session.align(topic).await
                && session.link.is_lost()
            {
                return Err(error);
            }
        }
        members.lock().values().flatten().for_each(|inbox| inbox.push(Notice::Gap));
        Ok(session)
    }

    async fn serve(mut self, errands: &mut mpsc::UnboundedReceiver<Errand>) {
        let mut heartbeat = tokio::time::interval(self.network.timing.heartbeat());
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !self.link.is_lost() {
            tokio::select! {
                biased;
                () = self.link.lost() => {}
                _ = heartbeat.tick() => {
                    if !self.network.routes.primaries().iter().any(|n| Arc::ptr_eq(n, &self.node)) {
                        return;
                    }
                    let _ = self.network.ask::<()>(&self.node, &self.link, &["PING"]).await;
                }
                Some(Errand { topics, done }) = errands.recv() => {
                    let mut outcome = Ok(());
                    for topic in &topics {
                        outcome = outcome.and(self.align(topic).await);
                    }
                    done.into_iter().for_each(|done| _ = done.send(outcome.clone()));
                }
            }
        }
    }

    /// Subscribes to `topic` if it has members, and unsubscribes if not.
    async fn align(&mut self, topic: &Topic) -> Result<()> {
        let (address, patience) = (&self.node.address, self.network.timing.timeout);
        if self.link.is_lost() {
            return Err(loss(address));
        }
        let is_wanted = self.network.subscriber.members.lock().contains_key(topic);
        if is_wanted == self.subscribed.contains(topic) {
            return Ok(());
        }
        let mut connection = self.link.connection.clone();
        let change = async {
            match topic {
                Topic::Channel(name) if is_wanted => connection.subscribe(&**name).await,
                Topic::Channel(name) => connection.unsubscribe(&**name).await,
                Topic::Pattern(glob) if is_wanted => connection.psubscribe(&**glob).await,
                Topic::Pattern(glob) => connection.punsubscribe(&**glob).await,
            }
        };
        let error = match within(patience, change).await {
            Some(Ok(())) => {
                if !self.subscribed.remove(topic) {
                    self.subscribed.insert(topic.clone());
                }
                return Ok(());
            }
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
    let words =
        Reply::from_wire(redis::Value::Array(push.data)).and_then(Reply::decode::<Vec<Blob>>);
    let (topic, channel, payload, pattern) = match (push.kind, words.as_deref()) {
        (PushKind::Message, Ok([channel, payload])) => {
            (Topic::channel(channel), channel, payload, None)
        }
        (PushKind::PMessage, Ok([pattern, channel, payload])) => {
            (Topic::pattern(pattern), channel, payload, Some(pattern))
        }
        _ => return,
    };
    let notice = Notice::Message {
        channel: channel.clone(),
        payload: payload.clone(),
        pattern: pattern.cloned(),
    };
    members.lock().get(&topic).into_iter().flatten().for_each(|inbox| inbox.push(notice.clone()));
}
