//! Which boards a leaderboard has at a given time, on a store or on Redis.

use crate::StoredSettings;
use crate::calendar::{Calendar, LONGEST_SPAN, Unit};
use crate::namespace::Namespace;
use larder::{Blob, Error, ErrorKind, Result, Timestamp, ToBytes};
use parking_lot::RwLock;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// How long a board of a [`Leaderboard`](super::Leaderboard) collects scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Period {
    /// From one turnover to the next.
    Day,
    /// From Monday's turnover.
    Week,
    /// From the turnover on the first of the month.
    Month,
    /// For good.
    AllTime,
    /// Until the game calls [`end_season`](super::Leaderboard::end_season). A leaderboard has it
    /// only if its [`periods`](super::LeaderboardBuilder::periods) say so.
    Season,
}

impl Period {
    /// Those whose boards follow from the date.
    pub(super) const DATED: [Self; 4] = [Self::Day, Self::Week, Self::Month, Self::AllTime];

    fn unit(self) -> Option<Unit> {
        match self {
            Self::Day => Some(Unit::Day),
            Self::Week => Some(Unit::Week),
            Self::Month => Some(Unit::Month),
            Self::AllTime | Self::Season => None,
        }
    }
}

/// Which scores lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leader {
    /// The highest, as with points.
    Highest,
    /// The lowest, as in a race.
    Lowest,
}

impl Leader {
    /// `highest` or `lowest`, as it is stored.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Highest => "highest",
            Self::Lowest => "lowest",
        }
    }
}

/// The board of one particular day, week, month or season, or of all time.
#[derive(Clone, Debug)]
pub struct Edition {
    period: Period,
    /// The period's name, such as `2026-W10`.
    pub label: Arc<str>,
    /// The board's key.
    pub key: Blob,
    /// When the board expires, unless it is the all-time one or a season's.
    pub deadline: Option<Timestamp>,
}

impl Edition {
    pub(super) fn of_season(namespace: &Namespace, number: u64) -> Self {
        let label = format!("season-{number}");
        let key = (namespace, &label).to_blob();
        Self { period: Period::Season, label: label.into(), key, deadline: None }
    }
}

/// The boards that take scores during one day. Every period turns over when a day does.
#[derive(Debug)]
#[non_exhaustive]
pub struct Today {
    /// From the day's turnover to the next.
    pub span: Range<Timestamp>,
    /// A board for each of the leaderboard's periods but [`Period::Season`].
    pub editions: Vec<Edition>,
    has_seasons: bool,
}

impl Today {
    /// When the last of the boards expires, if all do.
    pub fn last_deadline(&self) -> Option<Timestamp> {
        let later = |last: Timestamp, edition: &Edition| Some(last.max(edition.deadline?));
        self.editions.iter().try_fold(Timestamp::EPOCH, later).filter(|_| !self.has_seasons)
    }
}

/// A leaderboard's periods and calendar, which tell the boards that it has at any time.
#[derive(Debug)]
pub struct Schedule {
    calendar: Calendar,
    periods: Vec<Period>,
    keep: Duration,
    /// How many seasons stay after they have ended, if it has seasons.
    keep_seasons: Option<u32>,
    /// Spares all but the first call of a day the calendar's arithmetic.
    latest: RwLock<Option<Arc<Today>>>,
}

#[expect(clippy::missing_errors_doc, reason = "`Leaderboard` documents them")]
impl Schedule {
    pub(super) fn new(
        calendar: Calendar,
        periods: Vec<Period>,
        keep: Duration,
        keep_seasons: Option<u32>,
    ) -> Self {
        let keep = keep.min(LONGEST_SPAN);
        Self { calendar, periods, keep, keep_seasons, latest: RwLock::new(None) }
    }

    /// Whether [`Period::Season`] is among its periods.
    pub fn has_seasons(&self) -> bool {
        self.keep_seasons.is_some()
    }

    /// How many seasons stay after they have ended. It is an error if it has none.
    pub fn keep_seasons(&self) -> Result<u32> {
        self.keep_seasons
            .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, lacks(Period::Season)))
    }

    /// What the leaderboards at `namespace` must agree on.
    pub fn stored_settings(&self, namespace: &Namespace, leader: Leader) -> StoredSettings {
        StoredSettings::new(namespace, format!("{} first={}", self.calendar, leader.as_str()))
    }

    /// The day that was last asked for.
    pub fn latest(&self) -> Option<Arc<Today>> {
        self.latest.read().clone()
    }

    /// The day that holds `now`. `namespace` is the same at every call.
    pub fn today(&self, namespace: &Namespace, now: Timestamp) -> Result<Arc<Today>> {
        if let Some(today) = self.latest().filter(|today| today.span.contains(&now)) {
            return Ok(today);
        }
        let day = self.calendar.number_at(Unit::Day, now)?;
        let span = self.calendar.start(Unit::Day, day)?..self.calendar.start(Unit::Day, day + 1)?;
        let editions = self.periods.iter().map(|&period| self.work_out(namespace, period, now, 0));
        let editions = editions.collect::<Result<_>>()?;
        let today = Arc::new(Today { span, editions, has_seasons: self.has_seasons() });
        *self.latest.write() = Some(Arc::clone(&today));
        Ok(today)
    }

    /// The board of `period` that came `back` periods before the one that holds `now`.
    /// [`Seasons`](super::Seasons) gives those of seasons.
    pub fn edition(
        &self,
        namespace: &Namespace,
        period: Period,
        now: Timestamp,
        back: u32,
    ) -> Result<Edition> {
        let today = self.today(namespace, now)?;
        let cause = match today.editions.iter().find(|edition| edition.period == period) {
            None => lacks(period),
            Some(current) if back == 0 => return Ok(current.clone()),
            Some(_) if period == Period::AllTime => "no board comes before the all-time one".into(),
            Some(_) => return self.work_out(namespace, period, now, back),
        };
        Err(Error::new(ErrorKind::InvalidArgument, cause))
    }

    fn work_out(
        &self,
        namespace: &Namespace,
        period: Period,
        now: Timestamp,
        back: u32,
    ) -> Result<Edition> {
        let (label, deadline) = match period.unit() {
            None => ("all-time".into(), None),
            Some(unit) => {
                let number = self.calendar.number_at(unit, now)? - i64::from(back);
                (unit.label(number)?, Some(self.calendar.start(unit, number + 1)? + self.keep))
            }
        };
        Ok(Edition { period, key: (namespace, &label).to_blob(), label: label.into(), deadline })
    }
}

fn lacks(period: Period) -> String {
    format!("the leaderboard was built without the period {period:?}")
}
