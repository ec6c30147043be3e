//! One key for each day or week, which expires a while after that ends.

use super::Day;
use crate::StoredSettings;
use crate::calendar::{Calendar, Unit};
use crate::namespace::Namespace;
use larder::{Blob, Error, ErrorKind, Result, Scope, Store, Timestamp, ToBytes, Txn};
use std::time::Duration;

/// A year and a month, so that a month can be set beside the one a year before.
const DEFAULT_KEEP: Duration = Duration::from_secs(400 * 24 * 3_600);

/// The most days in one call: ten years.
const MAX_DAYS: usize = 3_660;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    store: Store,
    namespace: Namespace,
    pub(crate) time_zone: String,
    pub(crate) turnover_hour: u8,
    pub(crate) keep: Duration,
}

impl Settings {
    pub(crate) fn new(store: &Store, namespace: Namespace) -> Self {
        let time_zone = "UTC".to_owned();
        Self { store: store.clone(), namespace, time_zone, turnover_hour: 0, keep: DEFAULT_KEEP }
    }

    pub(crate) fn build(self) -> Result<DailyKeys> {
        if self.keep.is_zero() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the time to keep a day is zero"));
        }
        let calendar = Calendar::new(&self.time_zone, self.turnover_hour)?;
        let Self { store, namespace, keep, .. } = self;
        let settings = StoredSettings::new(&namespace, calendar.to_string());
        Ok(DailyKeys { store, namespace, calendar, settings, keep })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct DailyKeys {
    pub(crate) store: Store,
    namespace: Namespace,
    calendar: Calendar,
    settings: StoredSettings,
    keep: Duration,
}

impl DailyKeys {
    pub(crate) fn today(&self, scope: &impl Scope) -> Result<Day> {
        self.settings.check(scope)?;
        Day::from_number(self.calendar.number_at(Unit::Day, scope.now())?)
    }

    /// The key of `day`, or of the week that holds it.
    pub(crate) fn key(&self, unit: Unit, day: Day) -> Result<Blob> {
        Ok((&self.namespace, unit.label(unit.of_day(day.number())?)?).to_blob())
    }

    pub(crate) fn keys(&self, days: impl IntoIterator<Item = Day>) -> Result<Vec<Blob>> {
        bounded(days)?.into_iter().map(|day| self.key(Unit::Day, day)).collect()
    }

    /// Runs `change` on [`key`](Self::key), and pins it and gives it its deadline if it is new.
    pub(crate) fn write<R>(
        &self,
        tx: &Txn<'_>,
        unit: Unit,
        day: Day,
        change: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        let key = tx.key(self.key(unit, day)?);
        let is_new = !key.exists()?;
        let result = change(key.name())?;
        if is_new {
            let deadline = self.deadline(unit, day)?;
            key.pin()?;
            key.expire(deadline)?;
            self.settings.keep_until(tx, Some(deadline))?;
        }
        Ok(result)
    }

    /// Refuses a day that has not begun, or that would expire as it was written.
    pub(crate) fn check_is_kept(&self, scope: &impl Scope, day: Day) -> Result<()> {
        let cause = if day > self.today(scope)? {
            "has not begun"
        } else if self.deadline(Unit::Day, day)? <= scope.now() {
            "is no longer kept"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::OutOfRange, format!("the day {day} {cause}")))
    }

    fn deadline(&self, unit: Unit, day: Day) -> Result<Timestamp> {
        Ok(self.calendar.start(unit, unit.of_day(day.number())? + 1)? + self.keep)
    }
}

/// Collects a caller's days, unless there are too many.
pub(crate) fn bounded(days: impl IntoIterator<Item = Day>) -> Result<Vec<Day>> {
    let days = Vec::from_iter(days.into_iter().take(MAX_DAYS + 1));
    if days.len() > MAX_DAYS {
        let cause = format!("a call takes at most {MAX_DAYS} days");
        return Err(Error::new(ErrorKind::TooLarge, cause));
    }
    Ok(days)
}

/// Defines the builder of a pattern that wraps a [`DailyKeys`].
macro_rules! daily_keys_builder {
    ($builder:ident, $pattern:ident) => {
        #[doc = concat!("Settings for [`", stringify!($pattern), "`].")]
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $builder($crate::attendance::daily_keys::Settings);

        impl $builder {
            /// The IANA zone whose days count, such as `Asia/Shanghai`. The default is `UTC`.
            pub fn time_zone(mut self, zone: impl Into<String>) -> Self {
                self.0.time_zone = zone.into();
                self
            }

            /// The hour from 0 to 23 at which a day starts there. The default is 0, midnight.
            pub fn turnover_hour(mut self, hour: u8) -> Self {
                self.0.turnover_hour = hour;
                self
            }

            /// How long a period stays readable after it ends. The default is 400 days, and
            /// `Duration::MAX` is for good. A change applies to periods that have no data yet.
            pub fn keep(mut self, keep: std::time::Duration) -> Self {
                self.0.keep = keep;
                self
            }

            #[doc = concat!("The [`", stringify!($pattern), "`].")]
            ///
            /// # Errors
            /// [`ErrorKind::InvalidArgument`](larder::ErrorKind::InvalidArgument) for an unknown
            /// time zone, an hour past 23, or a `keep` of zero.
            pub fn build(self) -> larder::Result<$pattern> {
                self.0.build().map($pattern)
            }
        }
    };
}

pub(crate) use daily_keys_builder;
