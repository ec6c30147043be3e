//! The thread that ticks a store, asleep until something is due.

use super::tick;
use crate::SteadyTime;
use crate::engine::shared::Shared;
use parking_lot::{Condvar, Mutex};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// The thread lets go of the store this often, so that the store can close.
const SLICE: Duration = Duration::from_millis(1);
/// Deadlines this close together are reclaimed in one go.
const BATCH: Duration = Duration::from_millis(10);
/// The date can be set, or the machine suspended, while the thread sleeps.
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
    /// The store is being loaded, and nothing in it may expire yet.
    is_paused: bool,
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
    pub(super) fn would_miss(&self, due: SteadyTime) -> bool {
        due != SteadyTime::NEVER && self.is_set_after(due + BATCH)
    }

    #[inline]
    pub(super) fn is_set_after(&self, time: SteadyTime) -> bool {
        time.as_millis() < self.set_for_millis.load(Ordering::SeqCst)
    }

    pub(super) fn ring(self: &Arc<Self>, store: &Weak<Shared>) {
        let mut state = self.state.lock();
        if state.is_paused {
            return;
        }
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

    /// Only before it has first been rung. While it is paused, no deadline asks for it.
    pub(super) fn set_paused(&self, is_paused: bool) {
        self.state.lock().is_paused = is_paused;
        self.set_for_millis.store(if is_paused { 0 } else { u64::MAX }, Ordering::SeqCst);
    }

    pub(super) fn close(&self) {
        self.state.lock().closed = true;
        self.bell.notify_one();
    }

    fn run(&self, store: &Weak<Shared>) {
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
    fn work(&self, store: &Shared) -> Option<Duration> {
        self.set_for_millis.store(0, Ordering::SeqCst);
        let start = std::time::Instant::now();
        // A user's callback or `Drop` may panic, and upkeep must go on.
        if catch_unwind(AssertUnwindSafe(|| tick(store, SLICE).has_more())).unwrap_or(true) {
            // A tick that ends early has met a lock, which needs time to be released.
            return Some(SLICE.saturating_sub(start.elapsed()));
        }
        // From here on a writer either is seen below, or sees this and rings.
        self.set_for_millis.store(u64::MAX, Ordering::SeqCst);
        let reading = store.clock.read();
        let (now, expiries) = (reading.steady, store.stripes.iter().map(|lock| lock.next_due()));
        let expiries = expiries.chain([store.timeline.agenda.next_due()]);
        let expiry = expiries.map(|due| reading.first_of(due)).min()?.max(now + BATCH);
        let due = expiry.min(reading.first_of(store.timeline.timers.next_due())).unless_never()?;
        let sleep = due.duration_since(now).min(LONGEST_SLEEP);
        self.set_for_millis.store((now + sleep).as_millis(), Ordering::SeqCst);
        Some(sleep)
    }
}
