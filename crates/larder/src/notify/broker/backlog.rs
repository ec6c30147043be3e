//! The one bound on what all subscribers have not read.

use super::AnyInbox;
use crate::base::sync::Mutex;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

pub(super) const DEFAULT_CAPACITY_BYTES: usize = 64 << 20;
/// A store with a memory limit holds a quarter as much unread, but at least this.
const LEAST_CAPACITY_BYTES: usize = 4 << 20;

pub(crate) struct Backlog {
    /// Every open inbox, with or without routes, by the number of its subscription.
    pub(crate) inboxes: Mutex<BTreeMap<u64, Arc<dyn AnyInbox>>>,
    /// What they hold. They share it, since they can outlive the store.
    pub(crate) bytes: Arc<AtomicUsize>,
    next_serial: AtomicU64,
    store_capacity_bytes: AtomicUsize,
    /// The largest capacity that an open subscription has asked for.
    requested_bytes: AtomicUsize,
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            inboxes: Mutex::default(),
            bytes: Arc::default(),
            next_serial: AtomicU64::new(0),
            store_capacity_bytes: AtomicUsize::new(DEFAULT_CAPACITY_BYTES),
            requested_bytes: AtomicUsize::new(0),
        }
    }
}

impl Backlog {
    pub(super) fn capacity_bytes(&self) -> usize {
        self.store_capacity_bytes.load(Relaxed).max(self.requested_bytes.load(Relaxed))
    }

    pub(super) fn fit_limit(&self, max_memory: Option<usize>) {
        let bytes = max_memory.unwrap_or(usize::MAX) / 4;
        let bytes = bytes.clamp(LEAST_CAPACITY_BYTES, DEFAULT_CAPACITY_BYTES);
        self.store_capacity_bytes.store(bytes, Relaxed);
    }

    /// Follows a subscription's request for a capacity, which was `old` and is now `new`.
    pub(crate) fn change_request(&self, old: usize, new: usize) {
        let inboxes = self.inboxes.lock();
        let largest = self.requested_bytes.load(Relaxed);
        if new >= largest {
            self.requested_bytes.store(new, Relaxed);
        } else if old == largest {
            // Many subscriptions ask for the same, so the search mostly ends at once.
            let mut requests = inboxes.values().map(|inbox| inbox.requested_bytes());
            let left = requests.try_fold(0, |most, bytes| (bytes < old).then(|| bytes.max(most)));
            self.requested_bytes.store(left.unwrap_or(old), Relaxed);
        }
    }

    /// A number for the next message, above those of all before it.
    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial.fetch_add(1, Relaxed)
    }

    /// If too much is unread, drops the oldest of the messages before `newest`.
    #[inline]
    pub(super) fn trim(&self, newest: u64) {
        if self.bytes.load(Relaxed) > self.capacity_bytes() {
            self.drop_oldest(newest);
        }
    }

    #[cold]
    fn drop_oldest(&self, newest: u64) {
        let (capacity, inboxes) = (self.capacity_bytes(), self.inboxes.lock());
        let inboxes: Vec<_> = inboxes.values().collect();
        // It makes room for enough messages to pay for its look at every inbox.
        let target = capacity - (inboxes.len() * 256).max(16 << 10).min(capacity / 8);
        let fronts = inboxes.iter().enumerate();
        let mut fronts: BinaryHeap<_> =
            fronts.filter_map(|(at, inbox)| Some(Reverse((inbox.drop_before(0)?, at)))).collect();
        while self.bytes.load(Relaxed) > target
            && let Some(Reverse((serial, at))) = fronts.pop()
            && serial < newest
        {
            fronts.extend(inboxes[at].drop_before(serial + 1).map(|next| Reverse((next, at))));
        }
    }
}

/// What a message's bytes take on the heap.
#[derive(Clone)]
pub(super) enum Payload {
    Own(usize),
    /// Several subscribers share them, so they count once.
    Shared(Arc<Charge>),
}

/// Counts among the unread bytes from its first delivery until it is dropped.
pub(super) struct Charge {
    bytes: usize,
    is_counted: AtomicBool,
    total: Arc<AtomicUsize>,
}

impl Payload {
    pub(super) fn shared(bytes: usize, backlog: &Backlog) -> Self {
        let (is_counted, total) = (AtomicBool::new(false), backlog.bytes.clone());
        Self::Shared(Arc::new(Charge { bytes, is_counted, total }))
    }

    pub(super) fn is_shared_with(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Shared(one), Self::Shared(other)) if Arc::ptr_eq(one, other))
    }

    /// The bytes that an inbox must count itself.
    pub(super) fn own_bytes(&self) -> usize {
        if let Self::Own(bytes) = self { *bytes } else { 0 }
    }

    /// One receiver's part of the bytes.
    pub(super) fn share_bytes(&self) -> usize {
        match self {
            Self::Own(bytes) => *bytes,
            Self::Shared(charge) => charge.bytes / Arc::strong_count(charge),
        }
    }

    pub(super) fn count_if_shared(&self) {
        if let Self::Shared(charge) = self
            && !charge.is_counted.swap(true, Relaxed)
        {
            charge.total.fetch_add(charge.bytes, Relaxed);
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if *self.is_counted.get_mut() {
            self.total.fetch_sub(self.bytes, Relaxed);
        }
    }
}
