//! The system's time: its monotonic clock, and how far steady time and the date are ahead of that.

use std::sync::atomic::{AtomicI64, Ordering};

const NANOS_A_MILLI: i64 = 1_000_000;

/// How far a coarse reading may trail. A kernel tick is at most 10 ms; the rest is for a
/// virtual processor that is late to take it.
const COARSE_LAG_NANOS: i64 = 500 * NANOS_A_MILLI;

/// How often the other clocks are looked at, so that most readings ask the system only once.
const LOOK_EVERY_NANOS: i64 = NANOS_A_MILLI;

/// A smaller change of the date is rounding, or a pause between two readings.
const LEAST_STEP_NANOS: i64 = 2 * NANOS_A_MILLI;

/// Aligned, to keep what every timed call reads apart from its reference count.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct SystemClock {
    /// It grows with each suspend, which the monotonic clock leaves out.
    steady_minus_monotonic_nanos: AtomicI64,
    steady_minus_uptime_nanos: i64,
    offset_millis: AtomicI64,
    /// On the monotonic clock.
    next_look_nanos: AtomicI64,
}

/// Readings in nanoseconds, taken in this order. The uptime counts a suspend.
#[derive(Clone, Copy)]
struct Look {
    uptime_before: i64,
    wall: i64,
    uptime: i64,
    monotonic: i64,
}

impl Look {
    /// Tries again if the thread was paused in between, which would blur the date.
    fn take() -> Self {
        let look = || Self {
            uptime_before: os::uptime(),
            wall: os::wall(),
            uptime: os::uptime(),
            monotonic: os::monotonic(),
        };
        (0..8).map(|_| look()).find(Self::is_sharp).unwrap_or_else(look)
    }

    fn is_sharp(&self) -> bool {
        self.uptime - self.uptime_before < NANOS_A_MILLI / 2
    }
}

impl SystemClock {
    pub(super) fn new() -> Self {
        Self::starting_at(Look::take())
    }

    /// Steady time starts out equal to the date.
    fn starting_at(look: Look) -> Self {
        Self {
            steady_minus_monotonic_nanos: (look.wall - look.monotonic).into(),
            steady_minus_uptime_nanos: look.wall - look.uptime,
            offset_millis: AtomicI64::new(0),
            next_look_nanos: (look.monotonic + LOOK_EVERY_NANOS).into(),
        }
    }

    #[inline]
    pub(super) fn steady_millis(&self) -> u64 {
        millis(self.at(os::monotonic(), Look::take))
    }

    #[inline]
    pub(super) fn soon_millis(&self) -> u64 {
        millis(self.at(os::coarse_monotonic(), Look::take) + COARSE_LAG_NANOS)
    }

    /// How far the date is ahead of steady time.
    #[inline]
    pub(super) fn offset_millis(&self) -> i64 {
        self.offset_millis.load(Ordering::Relaxed)
    }

    #[inline]
    fn at(&self, monotonic: i64, look: impl FnOnce() -> Look) -> i64 {
        if monotonic >= self.next_look_nanos.load(Ordering::Acquire) {
            self.follow(look);
        }
        monotonic + self.steady_minus_monotonic_nanos.load(Ordering::Relaxed)
    }

    #[cold]
    fn follow(&self, look: impl FnOnce() -> Look) {
        let (known_millis, look) = (self.offset_millis(), look());
        let steady = look.uptime + self.steady_minus_uptime_nanos;
        // The uptime was read first, so a pause between the two cannot look like a suspend.
        self.steady_minus_monotonic_nanos.fetch_max(steady - look.monotonic, Ordering::Relaxed);
        let offset = look.wall - steady;
        if look.is_sharp() && (offset - known_millis * NANOS_A_MILLI).abs() >= LEAST_STEP_NANOS {
            let (new, order) = (offset.div_euclid(NANOS_A_MILLI), Ordering::Relaxed);
            // If another thread has followed a step meanwhile, its look may be the later one.
            _ = self.offset_millis.compare_exchange(known_millis, new, order, order);
        }
        self.next_look_nanos.store(look.monotonic + LOOK_EVERY_NANOS, Ordering::Release);
    }
}

#[inline]
fn millis(nanos: i64) -> u64 {
    nanos.max(0).cast_unsigned() / NANOS_A_MILLI.cast_unsigned()
}

/// Readings in nanoseconds.
mod os {
    #[cfg(unix)]
    use rustix::time::{ClockId, clock_gettime};

    #[cfg(unix)]
    #[inline]
    fn read(clock: ClockId) -> i64 {
        let time = clock_gettime(clock);
        time.tv_sec * 1_000_000_000 + time.tv_nsec
    }

    pub(super) fn wall() -> i64 {
        std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
    }

    /// On macOS this one counts a suspend, and `Instant` does not.
    #[cfg(unix)]
    #[inline]
    pub(super) fn monotonic() -> i64 {
        read(ClockId::Monotonic)
    }

    /// On Windows it counts a suspend.
    #[cfg(not(unix))]
    pub(super) fn monotonic() -> i64 {
        use std::time::Instant;
        static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as i64
    }

    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub(super) fn uptime() -> i64 {
        read(ClockId::Boottime)
    }

    /// Only Linux bounds how far its coarse clocks trail.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    #[inline]
    pub(super) fn coarse_monotonic() -> i64 {
        read(ClockId::MonotonicCoarse)
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    pub(super) use {monotonic as coarse_monotonic, monotonic as uptime};
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look(wall_ms: i64, uptime_ms: i64, monotonic_ms: i64) -> Look {
        let [wall, uptime, monotonic] =
            [wall_ms, uptime_ms, monotonic_ms].map(|ms| ms * NANOS_A_MILLI);
        Look { uptime_before: uptime, wall, uptime, monotonic }
    }

    #[test]
    fn steady_time_counts_a_suspend_and_only_the_date_follows_a_step() {
        let clock = SystemClock::starting_at(look(1_000, 0, 0));
        let read = |look: Look| {
            let steady = clock.at(look.monotonic, || look) / NANOS_A_MILLI;
            (steady, steady + clock.offset_millis())
        };
        assert_eq!(read(look(1_010, 10, 10)), (1_010, 1_010));
        assert_eq!(read(look(5_000, 20, 20)), (1_020, 5_000));
        assert_eq!(read(look(100, 30, 30)), (1_030, 100));
        assert_eq!(read(look(610, 540, 40)), (1_540, 610));
        let paused = Look { uptime_before: 550 * NANOS_A_MILLI, ..look(620, 590, 90) };
        assert_eq!(read(paused), (1_590, 660));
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
    fn it_starts_at_the_date_and_soon_is_ahead_of_it() {
        let clock = SystemClock::new();
        let now = clock.steady_millis();
        assert!(now <= clock.soon_millis());
        assert!(millis(os::wall()).abs_diff(now) < 60_000);
    }
}
