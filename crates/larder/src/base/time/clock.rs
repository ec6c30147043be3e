//! Where a store gets the time.

use super::system::SystemClock;
use crate::{ManualClock, SteadyTime, Timestamp};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// Where a store gets the time: the system by default, or a [`ManualClock`].
///
/// It has two readings. The [date](Self::now) follows the system's date in both directions, within
/// a few milliseconds. [Steady time](Self::steady_now) only goes forward, and durations run on it.
#[derive(Debug)]
pub struct Clock {
    source: Source,
    /// Added to the source's steady time, so that a store's continues across openings.
    shift_millis: AtomicI64,
}

#[derive(Clone, Debug)]
enum Source {
    System(Arc<SystemClock>),
    Manual(ManualClock),
}

impl Clock {
    /// The system's clock.
    pub fn system() -> Self {
        Self::of(Source::System(Arc::new(SystemClock::new())))
    }

    fn of(source: Source) -> Self {
        Self { source, shift_millis: AtomicI64::new(0) }
    }

    /// The date.
    #[inline]
    pub fn now(&self) -> Timestamp {
        self.steady_now().to_date(self.offset_millis())
    }

    /// The steady time.
    #[inline]
    pub fn steady_now(&self) -> SteadyTime {
        self.shifted(match &self.source {
            Source::System(clock) => clock.steady_millis(),
            Source::Manual(clock) => clock.steady_millis(),
        })
    }

    /// Whether steady time has reached `time`. For a distant one it costs less than
    /// [`steady_now`](Self::steady_now).
    #[inline]
    pub fn has_reached(&self, time: SteadyTime) -> bool {
        time <= self.soon() && time <= self.steady_now()
    }

    /// A time that has not passed yet, and is cheaper to read than `steady_now`.
    #[inline]
    pub(super) fn soon(&self) -> SteadyTime {
        self.shifted(match &self.source {
            Source::System(clock) => clock.soon_millis(),
            Source::Manual(clock) => clock.steady_millis(),
        })
    }

    /// How far the date is ahead of steady time, as of the last reading of that.
    #[inline]
    pub(super) fn offset_millis(&self) -> i64 {
        let offset = match &self.source {
            Source::System(clock) => clock.offset_millis(),
            Source::Manual(clock) => clock.offset_millis(),
        };
        offset - self.shift_millis.load(Ordering::Relaxed)
    }

    #[inline]
    fn shifted(&self, millis: u64) -> SteadyTime {
        let shift = self.shift_millis.load(Ordering::Relaxed);
        SteadyTime::from_millis(millis.saturating_add_signed(shift))
    }

    /// Moves this clone's steady time, and no other's. The date stays.
    pub(super) fn shift(&self, millis: i64) {
        self.shift_millis.fetch_add(millis, Ordering::Relaxed);
    }

    /// Whether the two always give the same readings.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let has_same_source = match (&self.source, &other.source) {
            (Source::System(one), Source::System(other)) => Arc::ptr_eq(one, other),
            (Source::Manual(one), Source::Manual(other)) => one.is(other),
            _ => false,
        };
        let [shift, others] = [self, other].map(|clock| clock.shift_millis.load(Ordering::Relaxed));
        has_same_source && shift == others
    }

    pub(crate) fn manual(&self) -> Option<&ManualClock> {
        match &self.source {
            Source::System(_) => None,
            Source::Manual(clock) => Some(clock),
        }
    }
}

impl Clone for Clock {
    fn clone(&self) -> Self {
        let shift_millis = self.shift_millis.load(Ordering::Relaxed).into();
        Self { source: self.source.clone(), shift_millis }
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::system()
    }
}

impl From<ManualClock> for Clock {
    fn from(clock: ManualClock) -> Self {
        Self::of(Source::Manual(clock))
    }
}
