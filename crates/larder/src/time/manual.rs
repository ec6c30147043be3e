//! A clock that moves only when it is told to.

use super::Timestamp;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicU64, Ordering};
use crate::{Store, WeakStore};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A clock for tests and simulations. Its clones share one time.
///
/// A store on this clock starts no thread.
///
/// # Examples
/// ```
/// use larder::{ManualClock, Store};
/// use std::time::Duration;
///
/// let clock = ManualClock::new();
/// let store = Store::builder().clock(clock.clone()).build();
/// store.string("code").set_with("1234", Duration::from_secs(300))?;
/// clock.advance(Duration::from_secs(300));
/// assert_eq!(store.string("code").get()?, None);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone)]
pub struct ManualClock(Arc<Shared>);

struct Shared {
    unix_millis: AtomicU64,
    /// The exact time, so that steps shorter than a millisecond add up.
    since_epoch: Mutex<Duration>,
    stores: Mutex<Vec<WeakStore>>,
}

impl ManualClock {
    /// A clock that stands at the start of 2025 (UTC).
    pub fn new() -> Self {
        Self::starting_at(Timestamp::from_unix_millis(1_735_689_600_000))
    }

    /// A clock that stands at `time`, which may be a `SystemTime`.
    pub fn starting_at(time: impl Into<Timestamp>) -> Self {
        let time = time.into();
        Self(Arc::new(Shared {
            unix_millis: AtomicU64::new(time.as_unix_millis()),
            since_epoch: Mutex::new(time.duration_since(Timestamp::EPOCH)),
            stores: Mutex::default(),
        }))
    }

    /// The time.
    #[inline]
    pub fn now(&self) -> Timestamp {
        Timestamp::from_stored(self.0.unix_millis.load(Ordering::SeqCst))
    }

    /// Moves the clock on, stopping at each timer on the way to run it and to wake waits.
    ///
    /// What expires is gone at once, but is not reclaimed. After a million stops the clock jumps
    /// the rest of the way, so that a repeating timer cannot hold it forever.
    pub fn advance(&self, step: Duration) {
        const MOST_STOPS: usize = 1_000_000;
        let end = {
            let mut since_epoch = self.0.since_epoch.lock();
            *since_epoch = since_epoch.saturating_add(step);
            Timestamp::from_unix_millis(since_epoch.as_millis().try_into().unwrap_or(u64::MAX))
        };
        let stores: Vec<Store> =
            self.0.stores.lock().iter().filter_map(WeakStore::upgrade).collect();
        let mut stop = Timestamp::EPOCH;
        for _ in 0..MOST_STOPS {
            let next = stores.iter().map(|store| store.0.upkeep.timers().next_due()).min();
            stop = next.unwrap_or(end).max(stop + Duration::from_millis(1)).max(self.now());
            if stop >= end {
                break;
            }
            self.stop_at(stop, &stores);
        }
        self.stop_at(end, &stores);
    }

    fn stop_at(&self, time: Timestamp, stores: &[Store]) {
        self.0.unix_millis.fetch_max(time.as_unix_millis(), Ordering::SeqCst);
        for store in stores {
            let timers = store.0.upkeep.timers();
            let mark = timers.mark();
            while timers.run_one(store, mark) {}
        }
    }

    /// Has `advance` run the timers of `store`.
    pub(crate) fn attach(&self, store: WeakStore) {
        let mut stores = self.0.stores.lock();
        stores.retain(WeakStore::is_open);
        stores.push(store);
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ManualClock").field(&self.now()).finish()
    }
}
