//! The thread that ticks a store, asleep until something is due.

use crate::{Store, Timestamp, WeakStore};
use parking_lot::{Condvar, Mutex};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// The thread lets go of the store this often, so that the store can close.
const SLICE: Duration = Duration::from_millis(1);
/// Deadlines this close together are reclaimed in one go.
const BATCH: Duration = Duration::from_millis(10);
/// The clock can jump while the thread sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(super) struct Alarm {
    /// When the thread will next look: zero while it is awake, the maximum if it will not.
    set_for_millis: AtomicU64,
    state: Mutex<State>,
    bell: Condvar,
}

#[derive(Default)]
struct State {
    started: bool,
    rung: bool,
    closed: bool,
}

impl Default for Alarm {
    fn default() -> Self {
        Self {
            set_for_millis: AtomicU64::new(u64::MAX),
            state: Mutex::default(),
            bell: Condvar::new(),
        }
    }
}

impl Alarm {
    #[inline]
    pub(super) fn would_miss(&self, due: Timestamp) -> bool {
        due != Timestamp::NEVER && self.is_set_after(due + BATCH)
    }

    #[inline]
    pub(super) fn is_set_after(&self, time: Timestamp) -> bool {
        time.as_unix_millis() < self.set_for_millis.load(Ordering::SeqCst)
    }

    pub(super) fn ring(self: &Arc<Self>, store: &WeakStore) {
        let mut state = self.state.lock();
        state.rung = true;
        if !state.started {
            let (alarm, store) = (self.clone(), store.clone());
            let thread = std::thread::Builder::new().name("larder-upkeep".into());
            // If the system has no thread to give, the next deadline asks again.
            state.started = thread.spawn(move || alarm.run(&store)).is_ok();
        }
        if state.started {
            self.set_for_millis.store(0, Ordering::SeqCst);
        }
        self.bell.notify_one();
    }

    pub(super) fn close(&self) {
        self.state.lock().closed = true;
        self.bell.notify_one();
    }

    fn run(&self, store: &WeakStore) {
        while let Some(sleep) = store.upgrade().map(|store| self.work(&store)) {
            let mut state = self.state.lock();
            let asleep = |state: &mut State| !state.rung && !state.closed;
            match sleep {
                Some(sleep) => _ = self.bell.wait_while_for(&mut state, asleep, sleep),
                None => self.bell.wait_while(&mut state, asleep),
            }
            state.rung = false;
        }
    }

    /// Ticks once, and returns how long to sleep; `None` is until rung.
    fn work(&self, store: &Store) -> Option<Duration> {
        self.set_for_millis.store(0, Ordering::SeqCst);
        let start = std::time::Instant::now();
        // A user's callback or `Drop` may panic, and upkeep must go on.
        if catch_unwind(AssertUnwindSafe(|| store.tick(SLICE).has_more())).unwrap_or(true) {
            // A tick that ends early has met a lock, which needs time to be released.
            return Some(SLICE.saturating_sub(start.elapsed()));
        }
        // From here on a writer either is seen below, or sees this and rings.
        self.set_for_millis.store(u64::MAX, Ordering::SeqCst);
        let now = store.now();
        let expiry = store.0.shards.iter().map(|shard| shard.next_due()).min()?.max(now + BATCH);
        let due = expiry.min(store.0.upkeep.timers().next_due()).unless_never()?;
        let sleep = due.duration_since(now).min(LONGEST_SLEEP);
        self.set_for_millis.store((now + sleep).as_unix_millis(), Ordering::SeqCst);
        Some(sleep)
    }
}
