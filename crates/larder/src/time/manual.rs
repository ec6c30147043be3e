//! A clock that moves only when it is told to.

use super::Timestamp;
use parking_lot::Mutex;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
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
        }))
    }

    /// The time.
    #[inline]
    pub fn now(&self) -> Timestamp {
        Timestamp::from_stored(self.0.unix_millis.load(Ordering::SeqCst))
    }

    /// Moves the clock on. What expires is gone at once, but is not reclaimed.
    pub fn advance(&self, step: Duration) {
        let mut since_epoch = self.0.since_epoch.lock();
        *since_epoch = since_epoch.saturating_add(step);
        let now =
            Timestamp::from_unix_millis(since_epoch.as_millis().try_into().unwrap_or(u64::MAX));
        self.0.unix_millis.store(now.as_unix_millis(), Ordering::SeqCst);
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
