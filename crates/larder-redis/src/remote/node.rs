//! One server, and the state of the connection to it.

use super::capabilities::Capabilities;
use super::link::Link;
use super::target::Address;
use crate::{Error, Result};
use larder::Blob;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::watch;

const MOST_SPARE_LINKS: usize = 16;

pub(super) struct Node {
    pub(super) address: Address,
    pub(super) role: Role,
    status: watch::Sender<Status>,
    /// Connections that blocking commands have finished with.
    spare: Mutex<Vec<BlockingLink>>,
    /// As of its last connection.
    capabilities: Mutex<Option<Capabilities>>,
    /// It answers, and says that it is cut off from its cluster or that the cluster is down.
    is_failing: AtomicBool,
    /// In a cluster, a key that the user has been allowed to read here.
    pub(super) readable_key: Mutex<Option<Blob>>,
}

/// A connection for one blocking command at a time.
pub(super) struct BlockingLink {
    pub(super) link: Link,
    pub(super) client_id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Data,
    Sentinel,
}

enum Status {
    /// Nothing is known against the server, so callers wait.
    Connecting,
    Up(Link),
    /// The last attempt failed, so callers fail at once.
    Down(Error),
}

impl Node {
    pub(super) fn new(address: Address, role: Role) -> Arc<Self> {
        let status = watch::Sender::new(Status::Connecting);
        Arc::new(Self {
            address,
            role,
            status,
            spare: Mutex::default(),
            capabilities: Mutex::default(),
            is_failing: AtomicBool::new(false),
            readable_key: Mutex::default(),
        })
    }

    pub(super) async fn link(&self) -> Result<Link> {
        let outcome = |status: &Status| match status {
            Status::Up(link) if link.is_open() => Some(Ok(link.clone())),
            Status::Down(error) => Some(Err(error.clone())),
            _ => None,
        };
        let mut status = self.status.subscribe();
        loop {
            if let Some(outcome) = outcome(&status.borrow_and_update()) {
                return outcome;
            }
            let _ = status.changed().await;
        }
    }

    pub(super) fn is_up(&self) -> bool {
        matches!(&*self.status.borrow(), Status::Up(link) if link.is_open())
    }

    pub(super) fn is_down(&self) -> bool {
        matches!(&*self.status.borrow(), Status::Down(_))
    }

    /// Whether its invalidations arrive.
    pub(super) fn is_tracking(&self) -> bool {
        self.is_up() && self.capabilities().is_some_and(|known| known.l1_off.is_none())
    }

    pub(super) fn capabilities(&self) -> Option<Capabilities> {
        *self.capabilities.lock()
    }

    pub(super) fn is_failing(&self) -> bool {
        self.is_failing.load(Ordering::SeqCst)
    }

    pub(super) fn set_failing(&self, is_failing: bool) {
        self.is_failing.store(is_failing, Ordering::SeqCst);
    }

    pub(super) fn set_up(&self, link: Link) {
        *self.capabilities.lock() = Some(link.capabilities);
        self.status.send_replace(Status::Up(link));
    }

    pub(super) fn set_down(&self, error: Error) {
        self.status.send_replace(Status::Down(error));
    }

    pub(super) fn take_spare(&self) -> Option<BlockingLink> {
        let mut spare = self.spare.lock();
        spare.retain(|spare| spare.link.is_open());
        spare.pop()
    }

    pub(super) fn keep_spare(&self, link: BlockingLink) {
        let mut spare = self.spare.lock();
        if spare.len() < MOST_SPARE_LINKS {
            spare.push(link);
        }
    }

    /// `silence` is the reason if the server has stopped answering, so that callers fail at once.
    pub(super) fn set_disconnected(&self, silence: Option<Error>) {
        self.spare.lock().clear();
        self.status.send_replace(silence.map_or(Status::Connecting, Status::Down));
    }
}
