//! Who listens to what, and the notices that wait for each listener.

use super::link::within;
use super::{Notice, Topic};
use crate::{Error, Result};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{Notify, mpsc, oneshot};

/// How many notices wait for a listener before further ones become a gap.
const INBOX_CAPACITY: usize = 16_384;

pub(super) type Members = Mutex<HashMap<Topic, Vec<Arc<Inbox>>>>;

#[derive(Default)]
pub(super) struct Subscriber {
    pub(super) members: Arc<Members>,
    /// The relay starts with the first subscription.
    updates: OnceLock<mpsc::UnboundedSender<Update>>,
}

/// Asks the relay to bring the server in line with the members of some topics.
pub(super) struct Update {
    pub(super) topics: Vec<Topic>,
    done: Option<oneshot::Sender<Result<()>>>,
}

impl Update {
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
    updates: mpsc::UnboundedSender<Update>,
}

impl Subscriber {
    pub(super) async fn join(
        &self,
        topics: Vec<Topic>,
        patience: Duration,
        start_relay: impl FnOnce(mpsc::UnboundedReceiver<Update>),
    ) -> Result<Membership> {
        let Self { members, updates } = self;
        let updates = updates.get_or_init(|| {
            let (updates, queue) = mpsc::unbounded_channel();
            start_relay(queue);
            updates
        });
        let inbox = Arc::<Inbox>::default();
        for topic in topics.iter().collect::<HashSet<_>>() {
            members.lock().entry(topic.clone()).or_default().push(inbox.clone());
        }
        let (done, outcome) = oneshot::channel();
        let _ = updates.send(Update { topics: topics.clone(), done: Some(done) });
        let membership =
            Membership { inbox, topics, members: members.clone(), updates: updates.clone() };
        let late = || Error::unavailable(format!("could not subscribe within {patience:?}"));
        within(patience, outcome).await.and_then(Result::ok).ok_or_else(late)??;
        // A gap from before the subscription was confirmed is none.
        membership.inbox.notices.lock().retain(|notice| *notice != Notice::Gap);
        Ok(membership)
    }
}

impl Membership {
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
        let _ = self.updates.send(Update { topics: std::mem::take(&mut self.topics), done: None });
    }
}
