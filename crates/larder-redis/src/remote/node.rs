//! One server, and the task that keeps a connection to it.

use super::link::{Link, loss};
use super::network::Network;
use super::target::Address;
use crate::{Error, Result};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::watch;
use tokio::time::sleep;

const MOST_SPARE_LINKS: usize = 16;

pub(super) struct Node {
    pub(super) address: Address,
    pub(super) role: Role,
    status: watch::Sender<Status>,
    /// Connections that blocking commands have finished with.
    spare: Mutex<Vec<Link>>,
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
        Arc::new(Self { address, role, status, spare: Mutex::default() })
    }

    pub(super) async fn link(&self) -> Result<Link> {
        let outcome = |status: &Status| match status {
            Status::Up(link) if !link.is_lost() => Some(Ok(link.clone())),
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
        matches!(&*self.status.borrow(), Status::Up(link) if !link.is_lost())
    }

    pub(super) fn is_down(&self) -> bool {
        matches!(&*self.status.borrow(), Status::Down(_))
    }

    pub(super) fn set_up(&self, link: Link) {
        self.status.send_replace(Status::Up(link));
    }

    pub(super) fn set_down(&self, error: Error) {
        self.status.send_replace(Status::Down(error));
    }

    pub(super) fn take_spare(&self) -> Option<Link> {
        let mut spare = self.spare.lock();
        spare.retain(|link| !link.is_lost());
        spare.pop()
    }

    pub(super) fn keep_spare(&self, link: Link) {
        let mut spare = self.spare.lock();
        if spare.len() < MOST_SPARE_LINKS {
            spare.push(link);
        }
    }

    /// Connects, sends heartbeats and reconnects, until the node is no longer needed.
    pub(super) async fn keep_connected(self: Arc<Self>, network: Arc<Network>) {
        let mut failures = 0;
        while !network.retire_if_unused(&self) {
            match network.open(&self).await {
                Ok(link) => {
                    let opened = Instant::now();
                    network.routes.connected(&self, link.clone());
                    let silence = self.watch_over(&network, &link).await;
                    network.routes.disconnected(&self);
                    self.spare.lock().clear();
                    // A server that accepts and then hangs up must not be hammered.
                    if opened.elapsed() > network.timing.backoff(failures) {
                        failures = 0;
                    }
                    self.status.send_replace(silence.map_or(Status::Connecting, Status::Down));
                }
                Err(error) => self.set_down(error),
            }
            if self.role == Role::Data {
                network.rediscover().await;
            }
            if failures > 0 {
                sleep(network.timing.backoff(failures)).await;
            }
            failures = failures.saturating_add(1);
        }
        self.set_down(loss(&self.address));
    }

    /// Returns when `link` is of no more use: with the reason, if the server has gone silent.
    async fn watch_over(self: &Arc<Self>, network: &Arc<Network>, link: &Link) -> Option<Error> {
        loop {
            tokio::select! {
                () = link.lost() => return None,
                () = sleep(network.timing.heartbeat()) => {}
            }
            if network.retire_if_unused(self) {
                return None;
            }
            let asked = Instant::now();
            if let Err(error) = network.heartbeat(self, link).await
                && link.is_lost()
            {
                return (asked.elapsed() >= network.timing.timeout).then_some(error);
            }
        }
    }
}
