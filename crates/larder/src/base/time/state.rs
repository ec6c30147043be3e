//! A store's clock as its files record it, and the time that passes between two openings.

use crate::{Result, SteadyTime, Timestamp};
use larder_collections::Seed;
use larder_collections::portable::{Malformed, Sink, Source};

const MOST_EARLIER_OFFSETS: usize = 4;

/// Two times that agree to one part in this many can be the same time, but for a clock's drift.
const DRIFT: i64 = 1_000;

/// What a store must remember of its clock to continue it at the next opening.
///
/// The default is that of a new store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockState {
    /// Raised whenever anything but `steady` changes.
    pub(super) revision: u64,
    pub(super) steady: SteadyTime,
    /// How far the date is ahead of steady time.
    pub(super) offset_millis: i64,
    /// After a step back, the date that had been reached. Deadlines up to it stay passed.
    pub(super) passed: Timestamp,
    /// The offsets before steps back that no step forward has undone, the greatest first.
    earlier_offsets: [Option<i64>; MOST_EARLIER_OFFSETS],
}

/// Tells which of two states of one store's clock is the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClockVersion(pub(super) u64, pub(super) SteadyTime);

impl ClockState {
    /// Its version.
    #[inline]
    pub fn version(&self) -> ClockVersion {
        ClockVersion(self.revision, self.steady)
    }

    /// The steady time.
    pub fn steady(&self) -> SteadyTime {
        self.steady
    }

    /// The date.
    pub fn date(&self) -> Timestamp {
        self.steady.to_date(self.offset_millis)
    }

    /// Becomes `other` if that is the later state of one store's clock.
    pub fn keep_later(&mut self, other: Self) {
        if other.version() > self.version() {
            *self = other;
        }
    }

    /// Follows a change of the date, which had been read at `self.steady` for the last time.
    pub(super) fn set_offset(&mut self, offset_millis: i64) {
        if offset_millis < self.offset_millis {
            self.passed = self.passed.max(self.date());
        }
        let known = self.offsets().filter(|&earlier| earlier > offset_millis);
        let mut earlier: Vec<_> = known.collect();
        if earlier.len() > MOST_EARLIER_OFFSETS {
            // The one that is closest to its neighbour tells the least.
            let closest = (1..earlier.len()).min_by_key(|&nth| earlier[nth - 1] - earlier[nth]);
            earlier.remove(closest.unwrap_or(0));
        }
        self.earlier_offsets = std::array::from_fn(|nth| earlier.get(nth).copied());
        (self.offset_millis, self.revision) = (offset_millis, self.revision + 1);
    }

    fn offsets(&self) -> impl Iterator<Item = i64> {
        self.earlier_offsets.into_iter().flatten().chain([self.offset_millis])
    }

    /// The state at an opening on `date`.
    pub(super) fn resumed(mut self, date: Timestamp) -> Self {
        let [steady, date] = [self.steady.as_millis(), date.as_unix_millis()].map(u64::cast_signed);
        let passed_by = |offset: i64| date - offset - steady;
        let shortest = self.offsets().map(passed_by).filter(|&millis| millis >= 0).min();
        let is_no_time = |shortest: &i64| {
            self.offsets().map(passed_by).any(|millis| (-shortest / DRIFT..0).contains(&millis))
        };
        let passed = shortest.filter(|shortest| !is_no_time(shortest)).unwrap_or(0);
        let steady = SteadyTime::from_millis((steady + passed).cast_unsigned());
        self.set_offset(date - steady.as_millis().cast_signed());
        Self { steady, ..self }
    }

    /// Its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.number(self.revision);
        out.number(self.steady.as_millis());
        out.number(self.passed.as_unix_millis());
        self.offsets().for_each(|offset| out.put(&offset));
        out
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// If the bytes are anything else.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Malformed> {
        let refill = &mut |piece: &mut Vec<u8>| {
            piece.extend(std::mem::take(&mut bytes));
            !piece.is_empty()
        };
        let mut input = Source::new(refill, Seed::new(0));
        let (revision, steady, passed): (u64, _, _) = (input.get()?, input.get()?, input.get()?);
        let mut offsets: Vec<i64> = Vec::new();
        while offsets.len() <= MOST_EARLIER_OFFSETS && !input.is_exhausted() {
            offsets.push(input.get()?);
        }
        let is_sound = input.is_exhausted()
            && revision <= u64::MAX / 2
            && offsets.is_sorted_by(|one, other| one > other)
            && offsets
                .iter()
                .all(|offset| offset.unsigned_abs() <= Timestamp::NEVER.as_unix_millis());
        let offset = offsets.pop().filter(|_| is_sound);
        Ok(Self {
            revision,
            steady: SteadyTime::from_millis(steady),
            offset_millis: offset.ok_or(Malformed("the state of a clock makes no sense"))?,
            passed: Timestamp::from_unix_millis(passed),
            earlier_offsets: std::array::from_fn(|nth| offsets.get(nth).copied()),
        })
    }
}

impl Default for ClockState {
    fn default() -> Self {
        Timestamp::EPOCH.into()
    }
}

/// A clock whose two readings are both `time`, which is all that format 1 records.
impl From<Timestamp> for ClockState {
    fn from(time: Timestamp) -> Self {
        Self {
            revision: 0,
            steady: time.to_steady(0),
            offset_millis: 0,
            passed: Timestamp::EPOCH,
            earlier_offsets: [None; MOST_EARLIER_OFFSETS],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RIGHT: u64 = 1_800_000_000_000;
    const YEAR: u64 = 31_536_000_000;

    /// The milliseconds that each opening counts as passed, when each run takes `run_millis`.
    fn passed<const N: usize>(run_millis: u64, dates: [u64; N]) -> [u64; N] {
        let mut state = ClockState::from(Timestamp::from_unix_millis(RIGHT));
        dates.map(|date| {
            let before = state.steady.as_millis();
            state = state.resumed(Timestamp::from_unix_millis(date));
            assert_eq!(state.date().as_unix_millis(), date);
            assert_eq!(ClockState::from_bytes(&state.to_bytes()), Ok(state));
            let opened = state.steady.as_millis();
            state.steady = SteadyTime::from_millis(opened + run_millis);
            opened - before
        })
    }

    #[test]
    fn a_run_that_is_dated_ahead_spoils_no_later_one() {
        assert_eq!(passed(0, [RIGHT + YEAR, RIGHT + 10, RIGHT + 70]), [YEAR, 0, 60]);
    }

    #[test]
    fn any_number_of_runs_in_1970_count_as_the_time_that_they_took() {
        let dates = [5, 5, 5, 5, 5, 5, 5, 5, RIGHT + 1_000];
        assert_eq!(passed(100, dates), [0, 0, 0, 0, 0, 0, 0, 0, 200]);
        assert_eq!(passed(0, [RIGHT + YEAR, RIGHT, 5, RIGHT + 9]), [YEAR, 0, 0, 9]);
    }

    #[test]
    fn a_clock_that_ran_fast_in_1970_does_not_make_decades_pass() {
        assert_eq!(passed(100_000, [5, RIGHT + 99_990]), [0, 0]);
    }
}
