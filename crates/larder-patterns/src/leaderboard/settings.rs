//! How a leaderboard is set up, on a store or on Redis.

use super::{Leader, Leaderboard, Period, Schedule};
use crate::calendar::Calendar;
use larder::{Error, ErrorKind, Result};
use std::fmt;
use std::time::Duration;

const DEFAULT_KEEP_SEASONS: u32 = 100;

#[derive(Debug)]
struct Settings {
    periods: Vec<Period>,
    time_zone: String,
    turnover_hour: u8,
    keep: Duration,
    keep_seasons: Option<u32>,
    leader: Leader,
}

/// Sets up a [`Leaderboard`], or its counterpart on Redis.
#[must_use]
pub struct LeaderboardBuilder<L = Leaderboard> {
    settings: Settings,
    finish: Box<dyn FnOnce(Schedule, Leader) -> L + Send + Sync>,
}

impl<L> LeaderboardBuilder<L> {
    /// The default settings, for a leaderboard of your own that `finish` makes of the checked ones.
    pub fn new(finish: impl FnOnce(Schedule, Leader) -> L + Send + Sync + 'static) -> Self {
        let settings = Settings {
            periods: Period::DATED.into(),
            time_zone: "UTC".into(),
            turnover_hour: 0,
            keep: Duration::from_hours(35 * 24),
            keep_seasons: None,
            leader: Leader::Highest,
        };
        Self { settings, finish: Box::new(finish) }
    }

    /// The periods that have a board: by default all but [`Period::Season`].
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

    /// How long the board of a day, week or month stays readable after it ends: 35 days by default,
    /// so that last month's always is. Anything over 1,000 years counts as that.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.settings.keep = keep;
        self
    }

    /// How many seasons stay readable after they have ended: the last 100 by default.
    ///
    /// Ending a season drops the boards of older ones, up to 100 of them at a time.
    pub fn keep_seasons(mut self, seasons: u32) -> Self {
        self.settings.keep_seasons = Some(seasons);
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
    /// [`ErrorKind::InvalidArgument`] for an unknown time zone, an hour past 23, no period, or
    /// [`keep_seasons`](Self::keep_seasons) without [`Period::Season`].
    pub fn build(self) -> Result<L> {
        let Settings { periods, time_zone, turnover_hour, keep, keep_seasons, leader } =
            self.settings;
        if periods.is_empty() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the leaderboard has no periods"));
        }
        let has_seasons = periods.contains(&Period::Season);
        if keep_seasons.is_some() && !has_seasons {
            let cause = "`keep_seasons` needs `Period::Season` among the leaderboard's periods";
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        let keep_seasons = has_seasons.then(|| keep_seasons.unwrap_or(DEFAULT_KEEP_SEASONS));
        let periods = Period::DATED.into_iter().filter(|one| periods.contains(one)).collect();
        let calendar = Calendar::new(&time_zone, turnover_hour)?;
        Ok((self.finish)(Schedule::new(calendar, periods, keep, keep_seasons), leader))
    }
}

impl<L> fmt::Debug for LeaderboardBuilder<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LeaderboardBuilder").field(&self.settings).finish()
    }
}
