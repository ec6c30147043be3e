//! A clock that moves only when it is told to.

use crate::Timestamp;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicU64, Ordering};
use std::fmt;
use std::sync::atomic::AtomicI64;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// What runs on a manual clock, and has no thread to notice that it has moved.
pub(crate) trait Timed: Send + Sync {
    fn time_to_next_timer(&self) -> Option<Duration>;

    fn run_timers(&self);

    /// Removes the keys whose dates have passed, since the date is about to be set back.
    fn reclaim_passed_dates(&self);
}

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
    steady_millis: AtomicU64,
    /// The exact steady time, so that steps shorter than a millisecond add up.
    steady: Mutex<Duration>,
    offset_millis: AtomicI64,
    stores: Mutex<Vec<Weak<dyn Timed>>>,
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
            steady_millis: AtomicU64::new(time.as_unix_millis()),
            steady: Mutex::new(time.duration_since(Timestamp::EPOCH)),
            offset_millis: AtomicI64::new(0),
            stores: Mutex::default(),
        }))
    }

    /// The date.
    #[inline]
    pub fn now(&self) -> Timestamp {
        Timestamp::from_unix_millis(
            self.steady_millis().saturating_add_signed(self.offset_millis()),
        )
    }

    #[inline]
    pub(super) fn steady_millis(&self) -> u64 {
        self.0.steady_millis.load(Ordering::SeqCst)
    }

    #[inline]
    pub(super) fn offset_millis(&self) -> i64 {
        self.0.offset_millis.load(Ordering::SeqCst)
    }

    /// Moves steady time and the date on, stopping at each timer on the way to run it and to wake
    /// waits.
    ///
    /// What expires is gone at once, but is not reclaimed. After a million stops the clock jumps
    /// the rest of the way, so that a repeating timer cannot hold it forever.
    pub fn advance(&self, step: Duration) {
        const MOST_STOPS: usize = 1_000_000;
        let end = {
            let mut steady = self.0.steady.lock();
            *steady = steady.saturating_add(step);
            steady.as_millis().min(Timestamp::MAX.as_unix_millis().into()) as u64
        };
        let (stores, mut earliest_stop) = (self.stores(), 0);
        for _ in 0..MOST_STOPS {
            let now = self.steady_millis();
            let next = stores.iter().filter_map(|store| store.time_to_next_timer()).min();
            let stop = next.map_or(end, |next| now + next.as_millis() as u64).max(earliest_stop);
            if stop >= end {
                break;
            }
            self.stop_at(stop, &stores);
            earliest_stop = stop + 1;
        }
        self.stop_at(end, &stores);
    }

    /// How much further the `advance`s that are under way will go.
    pub(crate) fn steps_ahead(&self) -> Duration {
        let whole_millis = self.0.steady.lock().as_millis().try_into().unwrap_or(u64::MAX);
        Duration::from_millis(whole_millis.saturating_sub(self.steady_millis()))
    }

    /// Sets the date, forwards or back, as an administrator or a time server would. Steady time stays.
    ///
    /// So TTLs and leases keep the time that they have left. What is due at a date that has now come
    /// expires or runs, and nothing that had expired returns.
    ///
    /// # Examples
    /// ```
    /// use larder::{ManualClock, Store, Ttl};
    /// use std::time::Duration;
    ///
    /// let (clock, hour) = (ManualClock::new(), Duration::from_secs(3_600));
    /// let store = Store::builder().clock(clock.clone()).build();
    /// store.string("lease").set_with("ann", hour)?;
    /// store.string("sale").set_with("on", store.now() + hour)?;
    /// clock.set_wall(store.now() + 2 * hour);
    /// assert_eq!(store.key("lease").ttl()?, Ttl::In(hour));
    /// assert_eq!(store.key("sale").ttl()?, Ttl::Missing);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn set_wall(&self, date: impl Into<Timestamp>) {
        let (date, stores) = (date.into(), self.stores());
        if date < self.now() {
            stores.iter().for_each(|store| store.reclaim_passed_dates());
        }
        let offset = date.as_unix_millis().cast_signed() - self.steady_millis().cast_signed();
        self.0.offset_millis.store(offset, Ordering::SeqCst);
        stores.iter().for_each(|store| store.run_timers());
    }

    /// Whether the two share one time.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn stop_at(&self, steady_millis: u64, stores: &[Arc<dyn Timed>]) {
        self.0.steady_millis.fetch_max(steady_millis, Ordering::SeqCst);
        stores.iter().for_each(|store| store.run_timers());
    }

    fn stores(&self) -> Vec<Arc<dyn Timed>> {
        self.0.stores.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Has the clock run the timers of `store`.
    pub(crate) fn attach(&self, store: Weak<dyn Timed>) {
        let mut stores = self.0.stores.lock();
        if stores.len() == stores.capacity() {
            stores.retain(|store| store.strong_count() > 0);
            let len = stores.len();
            stores.reserve(len);
        }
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
