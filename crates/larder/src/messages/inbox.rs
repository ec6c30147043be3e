//! One subscriber's bounded queue.

use crate::sync::Mutex;
use crate::wait::{Signal, closed};
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

const DEFAULT_CAPACITY_BYTES: usize = 64 << 20;

pub(super) struct Inbox<T>(Mutex<State<T>>);

struct State<T> {
    /// Each with the bytes that it counts for.
    queue: VecDeque<(usize, T)>,
    bytes: usize,
    capacity_bytes: usize,
    /// Dropped from the front since the last receive.
    missed: u64,
    closed: bool,
    /// Weak, so that a receive that was dropped leaves nothing that must be removed at once.
    waiting: Vec<Weak<Signal>>,
}

pub(super) trait Close: Send + Sync {
    fn close(&self);
}

impl<T> Inbox<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State {
            queue: VecDeque::new(),
            bytes: 0,
            capacity_bytes: DEFAULT_CAPACITY_BYTES,
            missed: 0,
            closed: false,
            waiting: Vec::new(),
        }))
    }

    pub(super) fn set_capacity_bytes(&self, capacity_bytes: usize) {
        self.0.lock().capacity_bytes = capacity_bytes;
    }

    /// Makes room by dropping the oldest. The newest is kept, however large.
    pub(super) fn push(&self, payload_bytes: usize, item: T, signals: &mut Vec<Arc<Signal>>) {
        let (bytes, mut state) = (size_of::<(usize, T)>() + payload_bytes, self.0.lock());
        if state.closed {
            return;
        }
        while state.bytes + bytes > state.capacity_bytes && state.pop().is_some() {
            state.missed += 1;
        }
        state.bytes += bytes;
        state.queue.push_back((bytes, item));
        signals.extend(state.waiting.drain(..).filter_map(|signal| signal.upgrade()));
    }

    /// The next item. If there is none, the signal that `wait` gives is raised when one comes.
    pub(super) fn take(&self, wait: impl FnOnce() -> Option<Weak<Signal>>) -> Result<Option<T>> {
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
        // What a burst made the queue allocate is given back once it has been read.
        state.queue.shrink_to(1_024);
        if let Some(signal) = wait() {
            if state.waiting.len() == state.waiting.capacity() {
                state.waiting.retain(|other| other.strong_count() > 0);
            }
            state.waiting.push(signal);
        }
        Ok(None)
    }

    /// Frees what is unread now, since routes that have been removed can linger.
    pub(super) fn discard_unread(&self) {
        let _unread = std::mem::take(&mut self.0.lock().queue);
    }
}

impl<T> State<T> {
    fn pop(&mut self) -> Option<T> {
        let (bytes, item) = self.queue.pop_front()?;
        self.bytes -= bytes;
        Some(item)
    }
}

impl<T: Send> Close for Inbox<T> {
    fn close(&self) {
        let waiting = {
            let mut state = self.0.lock();
            state.closed = true;
            std::mem::take(&mut state.waiting)
        };
        waiting.iter().filter_map(Weak::upgrade).for_each(|signal| signal.raise_and_wake());
    }
}
