//! The list of a service's sessions.

use crate::Protocol;
use larder::SteadyTime;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::task::Waker;

#[derive(Default)]
pub(crate) struct Clients {
    joined: AtomicU64,
    pub(crate) present: Mutex<BTreeMap<u64, Client>>,
}

pub(crate) struct Client {
    pub(crate) since: SteadyTime,
    pub(crate) address: Option<SocketAddr>,
    pub(crate) local_address: Option<SocketAddr>,
    pub(crate) protocol: Protocol,
    pub(crate) name: String,
    pub(crate) library: String,
    pub(crate) library_version: String,
    pub(crate) activity: Arc<Activity>,
}

/// What changes with a session's commands, which it writes without the lock of the list.
#[derive(Default)]
pub(crate) struct Activity {
    /// One more than the number of its latest command, or zero before the first.
    pub(crate) command: AtomicUsize,
    /// The steady time of its latest input. Only a port notes that, since it can do so once a batch.
    pub(crate) input_millis: AtomicU64,
    pub(crate) db: AtomicUsize,
    /// One more than the number of queued commands, or zero outside `MULTI`.
    pub(crate) queued: AtomicUsize,
    pub(crate) watches: AtomicUsize,
    /// Its channels, patterns and shard channels.
    pub(crate) subscriptions: [AtomicUsize; 3],
    pub(crate) is_blocked: AtomicBool,
    pub(crate) is_killed: AtomicBool,
    pub(crate) on_kill: Mutex<Option<Waker>>,
    /// Held while its blocked command is polled, so that one either gets its item or is interrupted.
    pub(crate) waiting: Mutex<Waiting>,
}

/// Whether a session's command can be interrupted, or has been.
#[derive(Default)]
pub(crate) enum Waiting {
    #[default]
    No,
    Polled(Waker),
    Interrupted(Interruption),
}

#[derive(Clone, Copy)]
pub(crate) enum Interruption {
    Timeout,
    Error,
}

impl Activity {
    pub(crate) fn is_subscribed(&self) -> bool {
        self.subscriptions.iter().any(|count| count.load(Ordering::Relaxed) > 0)
    }

    /// Ends its blocked command, and says whether there was one that could be ended.
    pub(crate) fn interrupt(&self, how: Interruption) -> bool {
        let mut waiting = self.waiting.lock();
        let Waiting::Polled(waker) = &*waiting else { return false };
        let waker = waker.clone();
        *waiting = Waiting::Interrupted(how);
        self.is_blocked.store(false, Ordering::Relaxed);
        drop(waiting);
        waker.wake();
        true
    }

    pub(crate) fn kill(&self) {
        self.is_killed.store(true, Ordering::SeqCst);
        self.interrupt(Interruption::Error);
        let waker = self.on_kill.lock().take();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Clients {
    /// Adds a client, and returns its id.
    pub(crate) fn join(&self, now: SteadyTime, activity: Arc<Activity>) -> u64 {
        let id = self.joined.fetch_add(1, Ordering::Relaxed) + 1;
        activity.input_millis.store(now.as_millis(), Ordering::Relaxed);
        let client = Client {
            since: now,
            address: None,
            local_address: None,
            protocol: Protocol::Resp2,
            name: String::new(),
            library: String::new(),
            library_version: String::new(),
            activity,
        };
        self.present.lock().insert(id, client);
        id
    }

    pub(crate) fn leave(&self, id: u64) {
        self.present.lock().remove(&id);
    }

    /// How many of those that are present and not killed `counts` accepts.
    pub(crate) fn count(&self, counts: impl Fn(&Activity) -> bool) -> usize {
        let present = self.present.lock();
        let alive = present
            .values()
            .map(|client| &client.activity)
            .filter(|one| !one.is_killed.load(Ordering::Relaxed));
        alive.filter(|activity| counts(activity)).count()
    }

    pub(crate) fn count_joined(&self) -> u64 {
        self.joined.load(Ordering::Relaxed)
    }
}
