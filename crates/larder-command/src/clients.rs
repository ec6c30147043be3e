//! The list of a service's sessions.

use crate::Protocol;
use larder::SteadyTime;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub(crate) struct Clients {
    joined: AtomicU64,
    pub(crate) present: Mutex<BTreeMap<u64, Client>>,
}

pub(crate) struct Client {
    pub(crate) since: SteadyTime,
    pub(crate) address: Option<SocketAddr>,
    pub(crate) protocol: Protocol,
    pub(crate) name: String,
    pub(crate) library: String,
    pub(crate) library_version: String,
}

impl Clients {
    /// Adds a client, and returns its id.
    pub(crate) fn join(&self, now: SteadyTime) -> u64 {
        let id = self.joined.fetch_add(1, Ordering::Relaxed) + 1;
        let client = Client {
            since: now,
            address: None,
            protocol: Protocol::Resp2,
            name: String::new(),
            library: String::new(),
            library_version: String::new(),
        };
        self.present.lock().insert(id, client);
        id
    }

    pub(crate) fn leave(&self, id: u64) {
        self.present.lock().remove(&id);
    }

    pub(crate) fn count_present(&self) -> usize {
        self.present.lock().len()
    }

    pub(crate) fn count_joined(&self) -> u64 {
        self.joined.load(Ordering::Relaxed)
    }
}
