//! One subscriber's bounded queue.

use super::backlog::{DEFAULT_CAPACITY_BYTES, Payload};
use crate::base::closed;
use crate::base::sync::Mutex;
use crate::notify::signal::Signal;
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

/// A queue keeps room for this many items, however few it holds.
const KEPT_ITEMS: usize = 64;

pub(crate) struct Inbox<T>(Mutex<State<T>>);

struct State<T> {
    queue: VecDeque<Unread<T>>,
    bytes: usize,
    /// What the subscription has asked for, in place of the default.
    capacity_bytes: Option<usize>,
    /// What all of the store's inboxes hold.
    total_bytes: Arc<AtomicUsize>,
    /// Dropped from the front since the last receive.
    missed: u64,
    closed: bool,
    /// Weak, so that a receive that was dropped leaves nothing that must be removed at once.
    waiting: Vec<Weak<Signal>>,
}

struct Unread<T> {
    serial: u64,
    /// What it counts for against its own inbox's capacity.
    bytes: usize,
    payload: Payload,
    item: T,
}

impl<T> Unread<T> {
    /// What it adds to the total of all inboxes, besides a shared payload.
    fn own_bytes(&self) -> usize {
        size_of::<Self>() + self.payload.own_bytes()
    }
}

/// An inbox of messages or of events.
pub(crate) trait AnyInbox: Send + Sync {
    fn close(&self);

    /// The capacity that its subscription has asked for, or zero.
    fn requested_bytes(&self) -> usize;

    /// Drops the items before `serial`, and gives the serial of the oldest that is left.
    fn drop_before(&self, serial: u64) -> Option<u64>;

    /// Notes that `count` items were dropped on their way. Those that it holds are older, and go too.
    fn miss(&self, count: u64, signals: &mut Vec<Arc<Signal>>);
}

impl<T> Inbox<T> {
    pub(crate) fn new(total_bytes: Arc<AtomicUsize>) -> Self {
        Self(Mutex::new(State {
            queue: VecDeque::new(),
            bytes: 0,
            capacity_bytes: None,
            total_bytes,
            missed: 0,
            closed: false,
            waiting: Vec::new(),
        }))
    }

    /// Returns what had been asked for before, or zero.
    pub(crate) fn set_capacity_bytes(&self, capacity_bytes: usize) -> usize {
        self.0.lock().capacity_bytes.replace(capacity_bytes).unwrap_or(0)
    }

    /// Makes room by dropping the oldest. The newest is kept, however large.
    pub(super) fn push(
        &self,
        serial: u64,
        payload_bytes: usize,
        payload: Payload,
        item: T,
        signals: &mut Vec<Arc<Signal>>,
    ) {
        let (bytes, mut state) = (size_of::<Unread<T>>() + payload_bytes, self.0.lock());
        if state.closed {
            return;
        }
        let capacity_bytes = state.capacity_bytes.unwrap_or(DEFAULT_CAPACITY_BYTES);
        while state.bytes + bytes > capacity_bytes && state.pop().is_some() {
            state.missed += 1;
        }
        payload.count_if_shared();
        let unread = Unread { serial, bytes, payload, item };
        state.bytes += bytes;
        state.total_bytes.fetch_add(unread.own_bytes(), Ordering::Relaxed);
        state.queue.push_back(unread);
        state.collect_waiting(signals);
    }

    /// The next item. If there is none, the signal that `wait` gives is raised when one comes.
    pub(crate) fn take(&self, wait: impl FnOnce() -> Option<Weak<Signal>>) -> Result<Option<T>> {
        let mut state = self.0.lock();
        if state.missed > 0 {
            return Err(Error::lagged(std::mem::take(&mut state.missed)));
        }
        if let Some(item) = state.pop() {
            return Ok(Some(item));
        }
        if state.closed {
            return Err(closed());
        }
        if let Some(signal) = wait() {
            if state.waiting.len() == state.waiting.capacity() {
                state.waiting.retain(|other| other.strong_count() > 0);
            }
            state.waiting.push(signal);
        }
        Ok(None)
    }

    /// Frees what is unread now, since routes that have been removed can linger.
    pub(crate) fn discard_unread(&self) {
        let mut state = self.0.lock();
        while state.pop().is_some() {}
        state.queue.shrink_to_fit();
    }
}

impl<T> State<T> {
    fn pop(&mut self) -> Option<T> {
        let unread = self.queue.pop_front()?;
        self.bytes -= unread.bytes;
        self.total_bytes.fetch_sub(unread.own_bytes(), Ordering::Relaxed);
        // What a burst made the queue allocate is given back as it empties.
        if self.queue.len() < self.queue.capacity() / 4 {
            self.queue.shrink_to(KEPT_ITEMS.max(self.queue.len() * 2));
        }
        Some(unread.item)
    }

    fn collect_waiting(&mut self, signals: &mut Vec<Arc<Signal>>) {
        signals.extend(self.waiting.drain(..).filter_map(|signal| signal.upgrade()));
    }
}

impl<T: Send> AnyInbox for Inbox<T> {
    fn requested_bytes(&self) -> usize {
        self.0.lock().capacity_bytes.unwrap_or(0)
    }

    fn drop_before(&self, serial: u64) -> Option<u64> {
        let mut state = self.0.lock();
        while state.queue.front()?.serial < serial {
            state.pop();
            state.missed += 1;
        }
        state.queue.front().map(|unread| unread.serial)
    }

    fn miss(&self, count: u64, signals: &mut Vec<Arc<Signal>>) {
        let mut state = self.0.lock();
        state.missed += count + state.queue.len() as u64;
        while state.pop().is_some() {}
        state.collect_waiting(signals);
    }

    fn close(&self) {
        let waiting = {
            let mut state = self.0.lock();
            state.closed = true;
            std::mem::take(&mut state.waiting)
        };
        waiting.iter().filter_map(Weak::upgrade).for_each(|signal| signal.raise_and_wake());
    }
}
