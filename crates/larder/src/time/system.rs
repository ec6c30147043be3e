//! Wall time that never steps back: the monotonic clock plus an offset that only grows.

use super::Timestamp;
use std::sync::atomic::{AtomicI64, Ordering};

const NANOS_A_MILLI: i64 = 1_000_000;

/// How far a coarse reading may trail. A kernel tick is at most 10 ms; the rest is for a
/// virtual processor that is late to take it.
const COARSE_LAG_NANOS: i64 = 500 * NANOS_A_MILLI;

#[derive(Debug)]
pub(super) struct SystemClock {
    wall_minus_monotonic_nanos: AtomicI64,
}

impl SystemClock {
    pub(super) fn new() -> Self {
        Self { wall_minus_monotonic_nanos: AtomicI64::new(os::wall() - os::monotonic()) }
    }

    #[inline]
    pub(super) fn now(&self) -> Timestamp {
        // The wall clock comes first, so that a pause between the two cannot look like a jump.
        let wall = os::coarse_wall();
        self.reconcile(wall, os::monotonic())
    }

    #[inline]
    fn reconcile(&self, wall: i64, monotonic: i64) -> Timestamp {
        let now = monotonic + self.wall_minus_monotonic_nanos.load(Ordering::Relaxed);
        if wall > now {
            self.wall_minus_monotonic_nanos.fetch_max(wall - monotonic, Ordering::Relaxed);
        }
        timestamp(now.max(wall))
    }

    pub(super) fn reach(&self, time: Timestamp) {
        /// The year 2223, which leaves the nanoseconds decades before they overflow.
        const LATEST_MILLIS: u64 = 8_000_000_000_000;
        let nanos = time.as_unix_millis().min(LATEST_MILLIS).cast_signed() * NANOS_A_MILLI;
        self.reconcile(nanos, os::monotonic());
    }

    #[inline]
    pub(super) fn soon(&self) -> Timestamp {
        let now = os::coarse_monotonic() + self.wall_minus_monotonic_nanos.load(Ordering::Relaxed);
        timestamp(now.max(os::coarse_wall()).saturating_add(COARSE_LAG_NANOS))
    }
}

#[inline]
fn timestamp(nanos: i64) -> Timestamp {
    Timestamp::from_unix_millis(nanos.max(0).cast_unsigned() / NANOS_A_MILLI.cast_unsigned())
}

/// Readings in nanoseconds.
#[cfg(target_os = "linux")]
mod os {
    use rustix::time::{ClockId, clock_gettime};

    #[inline]
    fn read(clock: ClockId) -> i64 {
        let time = clock_gettime(clock);
        time.tv_sec * 1_000_000_000 + time.tv_nsec
    }

    pub(super) fn wall() -> i64 {
        read(ClockId::Realtime)
    }

    #[inline]
    pub(super) fn monotonic() -> i64 {
        read(ClockId::Monotonic)
    }

    #[inline]
    pub(super) fn coarse_wall() -> i64 {
        read(ClockId::RealtimeCoarse)
    }

    #[inline]
    pub(super) fn coarse_monotonic() -> i64 {
        read(ClockId::MonotonicCoarse)
    }
}

/// Readings in nanoseconds. Only Linux bounds how far its coarse clocks trail.
#[cfg(not(target_os = "linux"))]
mod os {
    use std::sync::LazyLock;
    use std::time::{Instant, UNIX_EPOCH};

    pub(super) use {monotonic as coarse_monotonic, wall as coarse_wall};

    pub(super) fn wall() -> i64 {
        UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
    }

    pub(super) fn monotonic() -> i64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::SystemTime;

    #[test]
    fn it_follows_forward_jumps_and_runs_on_through_backward_ones() {
        let clock =
            SystemClock { wall_minus_monotonic_nanos: AtomicI64::new(1_000 * NANOS_A_MILLI) };
        let read = |wall_ms: i64, monotonic_ms: i64| {
            clock.reconcile(wall_ms * NANOS_A_MILLI, monotonic_ms * NANOS_A_MILLI).as_unix_millis()
        };
        assert_eq!(read(1_010, 10), 1_010);
        assert_eq!(read(5_000, 20), 5_000);
        assert_eq!(read(100, 30), 5_010);
        assert_eq!(read(110, 40), 5_020);
    }

    #[test]
    fn it_tells_wall_time_and_soon_is_ahead_of_it() {
        let clock = SystemClock::new();
        let now = clock.now();
        assert!(now <= clock.soon());
        let wall = Timestamp::from(SystemTime::now());
        assert!(wall.as_unix_millis().abs_diff(now.as_unix_millis()) < 60_000);
    }
}
