//! Wall time that never steps back: the monotonic clock plus an offset that only grows.

use super::Timestamp;
use std::sync::atomic::{AtomicI64, Ordering};

const NANOS_A_MILLI: i64 = 1_000_000;

/// How far a coarse reading may trail. A kernel tick is at most 10 ms; the rest is for a
/// virtual processor that is late to take it.
const COARSE_LAG_NANOS: i64 = 500 * NANOS_A_MILLI;

/// How often the wall clock is looked at, so that most readings ask the system only once.
const LOOK_EVERY_NANOS: i64 = NANOS_A_MILLI;

/// Aligned, to keep what every timed call reads apart from its reference count.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct SystemClock {
    wall_minus_monotonic_nanos: AtomicI64,
    /// On the monotonic clock.
    next_look_nanos: AtomicI64,
}

impl SystemClock {
    pub(super) fn new() -> Self {
        Self { wall_minus_monotonic_nanos: i64::MIN.into(), next_look_nanos: i64::MIN.into() }
    }

    #[inline]
    pub(super) fn now(&self) -> Timestamp {
        timestamp(self.at(os::monotonic(), wall_then_monotonic))
    }

    #[inline]
    pub(super) fn soon(&self) -> Timestamp {
        timestamp(self.at(os::coarse_monotonic(), wall_then_monotonic) + COARSE_LAG_NANOS)
    }

    pub(super) fn reach(&self, time: Timestamp) {
        /// The year 2223, which leaves the nanoseconds decades before they overflow.
        const LATEST_MILLIS: u64 = 8_000_000_000_000;
        let nanos = time.as_unix_millis().min(LATEST_MILLIS).cast_signed() * NANOS_A_MILLI;
        self.wall_minus_monotonic_nanos.fetch_max(nanos - os::monotonic(), Ordering::Relaxed);
    }

    #[inline]
    fn at(&self, monotonic: i64, look: impl FnOnce() -> (i64, i64)) -> i64 {
        if monotonic >= self.next_look_nanos.load(Ordering::Acquire) {
            self.follow(look);
        }
        monotonic + self.wall_minus_monotonic_nanos.load(Ordering::Relaxed)
    }

    #[cold]
    fn follow(&self, look: impl FnOnce() -> (i64, i64)) {
        let (wall, monotonic) = look();
        self.wall_minus_monotonic_nanos.fetch_max(wall - monotonic, Ordering::Relaxed);
        self.next_look_nanos.store(monotonic + LOOK_EVERY_NANOS, Ordering::Release);
    }
}

/// The wall clock comes first, so that a pause between the two cannot look like a jump.
fn wall_then_monotonic() -> (i64, i64) {
    (os::wall(), os::monotonic())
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
    pub(super) fn coarse_monotonic() -> i64 {
        read(ClockId::MonotonicCoarse)
    }
}

/// Readings in nanoseconds. Only Linux bounds how far its coarse clocks trail.
#[cfg(not(target_os = "linux"))]
mod os {
    use std::sync::LazyLock;
    use std::time::{Instant, UNIX_EPOCH};

    pub(super) use monotonic as coarse_monotonic;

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
        let clock = SystemClock::new();
        let read = |wall_ms: i64, monotonic_ms: i64| {
            let monotonic = monotonic_ms * NANOS_A_MILLI;
            clock.at(monotonic, || (wall_ms * NANOS_A_MILLI, monotonic)) / NANOS_A_MILLI
        };
        assert_eq!(read(1_010, 10), 1_010);
        assert_eq!(read(5_000, 20), 5_000);
        assert_eq!(read(100, 30), 5_010);
        assert_eq!(read(110, 40), 5_020);
    }

    #[test]
    fn the_monotonic_readings_keep_up_with_the_standard_library() {
        let (before, start) = (os::monotonic(), std::time::Instant::now());
        let passed =
            std::iter::repeat_with(|| start.elapsed().as_nanos()).find(|&nanos| nanos > 999);
        let after = os::monotonic();
        assert!(Some((after - before) as u128) >= passed);
        assert!(os::coarse_monotonic() + COARSE_LAG_NANOS >= after);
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
