//! Who listens to what, and the notices that wait for each listener.

use super::link::within;
use super::network::Network;
use super::relay;
use super::{Notice, Topic};
use crate::{Error, Result};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, OnceLock};
use tokio::sync::{Notify, mpsc, oneshot};

/// How many notices wait for a listener before further ones become a gap.
const INBOX_CAPACITY: usize = 16_384;

pub(super) type Members = Mutex<HashMap<Topic, Vec<Arc<Inbox>>>>;

#[derive(Default)]
pub(super) struct Subscriber {
    pub(super) members: Arc<Members>,
    /// The relay starts with the first subscription.
    errands: OnceLock<mpsc::UnboundedSender<Errand>>,
}

/// Asks the relay to bring the server in line with the members of some topics.
pub(super) struct Errand {
    pub(super) topics: Vec<Topic>,
    done: Option<oneshot::Sender<Result<()>>>,
}

impl Errand {
    pub(super) fn finish(self, outcome: Result<()>) {
        if let Some(done) = self.done {
            let _ = done.send(outcome);
        }
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    notices: Mutex<VecDeque<Notice>>,
    arrival: Notify,
}

impl Inbox {
    pub(super) fn push(&self, notice: Notice) {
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
            network.spawn(relay::run(network.clone(), queue));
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
        membership.inbox.notices.lock().retain(|notice| *notice != Notice::Gap);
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
