//! The days of a pattern that counts by day: their keys and deadlines, and its builder.

use super::Day;
use crate::StoredSettings;
use crate::calendar::{Calendar, Unit};
use crate::namespace::Namespace;
use larder::{Blob, Error, ErrorKind, Result, Timestamp, ToBytes};
use std::ops::Range;
use std::time::Duration;

/// A year and a month, so that a month can be set beside the one a year before.
const DEFAULT_KEEP: Duration = Duration::from_secs(400 * 24 * 3_600);

/// The most days in one call: ten years.
const MAX_DAYS: usize = 3_660;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    namespace: Namespace,
    pub(crate) time_zone: String,
    pub(crate) turnover_hour: u8,
    pub(crate) keep: Duration,
}

impl Settings {
    pub(crate) fn new(namespace: Namespace) -> Self {
        Self { namespace, time_zone: "UTC".to_owned(), turnover_hour: 0, keep: DEFAULT_KEEP }
    }

    pub(crate) fn check(self) -> Result<Days> {
        if self.keep.is_zero() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the time to keep a day is zero"));
        }
        let calendar = Calendar::new(&self.time_zone, self.turnover_hour)?;
        let Self { namespace, keep, .. } = self;
        let settings = StoredSettings::new(&namespace, calendar.to_string());
        Ok(Days { namespace, calendar, settings, keep })
    }
}

/// The checked settings of an [`Attendance`](crate::Attendance) or a [`Uniques`](crate::Uniques).
///
/// # Errors
/// A method fails with [`ErrorKind::OutOfRange`] for a time after the year 9998, and one that takes
/// several days with [`ErrorKind::TooLarge`] past 3,660 of them.
#[derive(Clone, Debug)]
pub struct Days {
    namespace: Namespace,
    calendar: Calendar,
    settings: StoredSettings,
    keep: Duration,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Days {
    /// What all handles of this name must agree on.
    pub fn settings(&self) -> &StoredSettings {
        &self.settings
    }

    /// The day that holds `time`.
    pub fn at(&self, time: Timestamp) -> Result<Day> {
        Day::from_number(self.calendar.number_at(Unit::Day, time)?)
    }

    /// When `day` starts and ends, or the week that holds it.
    pub fn span(&self, unit: Unit, day: Day) -> Result<Range<Timestamp>> {
        let number = unit.of_day(day.number())?;
        Ok(self.calendar.start(unit, number)?..self.calendar.start(unit, number + 1)?)
    }

    /// The key of `day`, or of the week that holds it.
    pub fn key(&self, unit: Unit, day: Day) -> Result<Blob> {
        Ok((&self.namespace, unit.label(unit.of_day(day.number())?)?).to_blob())
    }

    /// When that key expires.
    pub fn deadline(&self, unit: Unit, day: Day) -> Result<Timestamp> {
        Ok(self.span(unit, day)?.end + self.keep)
    }

    /// Collects a caller's days.
    pub fn bounded(days: impl IntoIterator<Item = Day>) -> Result<Vec<Day>> {
        let days = Vec::from_iter(days.into_iter().take(MAX_DAYS + 1));
        if days.len() > MAX_DAYS {
            let cause = format!("a call takes at most {MAX_DAYS} days");
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        Ok(days)
    }

    /// The key of each of `days`.
    pub fn keys(&self, days: impl IntoIterator<Item = Day>) -> Result<Vec<Blob>> {
        Self::bounded(days)?.into_iter().map(|day| self.key(Unit::Day, day)).collect()
    }

    /// [`keys`](Self::keys), but no days are an [`ErrorKind::InvalidArgument`], since every user
    /// there could be was present on all of them.
    pub fn keys_to_intersect(&self, days: impl IntoIterator<Item = Day>) -> Result<Vec<Blob>> {
        let keys = self.keys(days)?;
        if keys.is_empty() {
            return Err(Error::new(ErrorKind::InvalidArgument, "no days were given"));
        }
        Ok(keys)
    }

    /// Refuses a day that has not begun by `now`, or that would expire as it was written, with
    /// [`ErrorKind::OutOfRange`].
    pub fn check_is_kept(&self, day: Day, now: Timestamp) -> Result<()> {
        let cause = if day > self.at(now)? {
            "has not begun"
        } else if self.deadline(Unit::Day, day)? <= now {
            "is no longer kept"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::OutOfRange, format!("the day {day} {cause}")))
    }
}

/// Defines the builder of a pattern that is made of [`Days`].
macro_rules! days_builder {
    ($builder:ident, $pattern:ident) => {
        #[doc = concat!("Settings for [`", stringify!($pattern), "`], or its counterpart on Redis.")]
        #[must_use]
        pub struct $builder<P = $pattern> {
            settings: $crate::attendance::days::Settings,
            finish: std::sync::Arc<dyn Fn($crate::attendance::days::Days) -> P + Send + Sync>,
        }

        impl<P> $builder<P> {
            /// The default settings, for a pattern of your own that has its keys in `namespace`,
            /// and that `finish` makes of the checked ones.
            pub fn new(
                namespace: $crate::namespace::Namespace,
                finish: impl Fn($crate::attendance::days::Days) -> P + Send + Sync + 'static,
            ) -> Self {
                let settings = $crate::attendance::days::Settings::new(namespace);
                Self { settings, finish: std::sync::Arc::new(finish) }
            }

            /// The IANA zone whose days count, such as `Asia/Shanghai`. The default is `UTC`.
            pub fn time_zone(mut self, zone: impl Into<String>) -> Self {
                self.settings.time_zone = zone.into();
                self
            }

            /// The hour from 0 to 23 at which a day starts there. The default is 0, midnight.
            pub fn turnover_hour(mut self, hour: u8) -> Self {
                self.settings.turnover_hour = hour;
                self
            }

            /// How long a period stays readable after it ends. The default is 400 days, and
            /// `Duration::MAX` is for good. A change applies to periods that have no data yet.
            pub fn keep(mut self, keep: std::time::Duration) -> Self {
                self.settings.keep = keep;
                self
            }

            #[doc = concat!("The [`", stringify!($pattern), "`].")]
            ///
            /// # Errors
            /// [`ErrorKind::InvalidArgument`](larder::ErrorKind::InvalidArgument) for an unknown
            /// time zone, an hour past 23, or a `keep` of zero.
            pub fn build(self) -> larder::Result<P> {
                self.settings.check().map(&*self.finish)
            }
        }

        impl<P> Clone for $builder<P> {
            fn clone(&self) -> Self {
                Self { settings: self.settings.clone(), finish: self.finish.clone() }
            }
        }

        impl<P> std::fmt::Debug for $builder<P> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($builder)).field(&self.settings).finish()
            }
        }
    };
}

pub(crate) use days_builder;
