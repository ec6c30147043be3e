//! Which boards a leaderboard has at a given time, on a store or on Redis.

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
}

impl Period {
    pub(super) const ALL: [Self; 4] = [Self::Day, Self::Week, Self::Month, Self::AllTime];

    fn unit(self) -> Option<Unit> {
        match self {
            Self::Day => Some(Unit::Day),
            Self::Week => Some(Unit::Week),
            Self::Month => Some(Unit::Month),
            Self::AllTime => None,
        }
    }
}

/// The board of one particular day, week or month, or of all time.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Edition {
    period: Period,
    pub label: Arc<str>,
    pub key: Blob,
    pub deadline: Option<Timestamp>,
}

/// The boards that take scores during one day. Every period turns over when a day does.
#[doc(hidden)]
#[derive(Debug)]
pub struct Today {
    pub span: Range<Timestamp>,
    pub editions: Vec<Edition>,
}

/// A leaderboard's periods and calendar.
#[doc(hidden)]
#[derive(Debug)]
pub struct Schedule {
    calendar: Calendar,
    periods: Vec<Period>,
    keep: Duration,
    /// Spares all but the first call of a day the calendar's arithmetic.
    latest: RwLock<Option<Arc<Today>>>,
}

#[expect(clippy::missing_errors_doc, reason = "`Leaderboard` documents them")]
impl Schedule {
    pub(super) fn new(calendar: Calendar, periods: Vec<Period>, keep: Duration) -> Self {
        Self { calendar, periods, keep: keep.min(LONGEST_SPAN), latest: RwLock::new(None) }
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
        let today = Arc::new(Today { span, editions: editions.collect::<Result<_>>()? });
        *self.latest.write() = Some(Arc::clone(&today));
        Ok(today)
    }

    /// The board of `period` that came `back` periods before the one that holds `now`.
    pub fn edition(
        &self,
        namespace: &Namespace,
        period: Period,
        now: Timestamp,
        back: u32,
    ) -> Result<Edition> {
        let today = self.today(namespace, now)?;
        let cause = match today.editions.iter().find(|edition| edition.period == period) {
            None => format!("the leaderboard was built without the period {period:?}"),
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
