//! How a leaderboard is set up, on a store or on Redis.

use super::{Leaderboard, Period, Schedule};
use crate::calendar::Calendar;
use larder::{Error, ErrorKind, Result};
use std::fmt;
use std::time::Duration;

/// Which scores lead.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leader {
    Highest,
    Lowest,
}

#[derive(Debug)]
struct Settings {
    periods: Vec<Period>,
    time_zone: String,
    turnover_hour: u8,
    keep: Duration,
    leader: Leader,
}

/// Sets up a [`Leaderboard`], or its counterpart on Redis.
#[must_use]
pub struct LeaderboardBuilder<L = Leaderboard> {
    settings: Settings,
    finish: Box<dyn FnOnce(Schedule, Leader) -> L + Send + Sync>,
}

impl<L> LeaderboardBuilder<L> {
    #[doc(hidden)]
    pub fn new(finish: impl FnOnce(Schedule, Leader) -> L + Send + Sync + 'static) -> Self {
        let settings = Settings {
            periods: Period::ALL.into(),
            time_zone: "UTC".into(),
            turnover_hour: 0,
            keep: Duration::from_hours(35 * 24),
            leader: Leader::Highest,
        };
        Self { settings, finish: Box::new(finish) }
    }

    /// The periods that have a board: all four by default.
    pub fn periods(mut self, periods: impl IntoIterator<Item = Period>) -> Self {
        self.settings.periods = periods.into_iter().collect();
        self
    }

    /// The IANA time zone whose days count, such as `Europe/Paris`: `UTC` by default.
    pub fn time_zone(mut self, name: impl Into<String>) -> Self {
        self.settings.time_zone = name.into();
        self
    }

    /// The hour of the zone's day, from 0 to 23, at which periods turn over: 0 by default.
    ///
    /// If daylight saving repeats that hour, they turn over the first time; if it skips it, at the
    /// jump.
    pub fn turnover_hour(mut self, hour: u8) -> Self {
        self.settings.turnover_hour = hour;
        self
    }

    /// How long a board stays readable after its period ends: 35 days by default, so that last
    /// month's always is. Anything over 1,000 years counts as that.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.settings.keep = keep;
        self
    }

    /// Lets the lowest score lead, as in a race.
    pub fn lowest_first(mut self) -> Self {
        self.settings.leader = Leader::Lowest;
        self
    }

    /// The leaderboard. Nothing is stored until a score is written.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] for an unknown time zone, an hour past 23, or no period.
    pub fn build(self) -> Result<L> {
        let Settings { periods, time_zone, turnover_hour, keep, leader } = self.settings;
        let periods: Vec<_> = Period::ALL.into_iter().filter(|one| periods.contains(one)).collect();
        if periods.is_empty() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the leaderboard has no periods"));
        }
        let calendar = Calendar::new(&time_zone, turnover_hour)?;
        Ok((self.finish)(Schedule::new(calendar, periods, keep), leader))
    }
}

impl<L> fmt::Debug for LeaderboardBuilder<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LeaderboardBuilder").field(&self.settings).finish()
    }
}
