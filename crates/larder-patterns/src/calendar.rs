//! Days, weeks and months in a time zone, which turn over at a chosen hour.
//!
//! Periods are numbered, so that "the one before" is a subtraction. A day starts the first time
//! that the zone's clocks read its turnover hour or later. So an hour that daylight saving repeats
//! turns the day over once, one that it skips turns it over at the jump, and numbers never go back.

use jiff::civil::{Date, date};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Span};
use larder::{Error, ErrorKind, Result, Timestamp};
use std::fmt;
use std::time::Duration;

/// 1,000 years. A time this far ahead is still exact in a Redis score or a Lua number.
pub const LONGEST_SPAN: Duration = Duration::from_hours(365_250 * 24);

const DAY_ZERO: Date = date(1970, 1, 1);
const DAYS_IN_WEEK: i64 = 7;
const MONTHS_IN_YEAR: i64 = 12;
/// Day 0 was a Thursday.
const MONDAY_OF_WEEK_ZERO: i64 = -3;

/// A length of period. Number 0 of each is the one that holds 1 January 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// From one turnover to the next.
    Day,
    /// From Monday to Sunday.
    Week,
    /// From the first of a month to its last.
    Month,
}

impl Unit {
    /// The number of the period that holds day number `day`.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] outside the years -9999 to 9999, as for every function here.
    pub fn of_day(self, day: i64) -> Result<i64> {
        let date = date_of(day)?;
        Ok(match self {
            Self::Day => day,
            Self::Week => (day - MONDAY_OF_WEEK_ZERO).div_euclid(DAYS_IN_WEEK),
            Self::Month => {
                i64::from(date.year() - DAY_ZERO.year()) * MONTHS_IN_YEAR
                    + i64::from(date.month() - 1)
            }
        })
    }

    /// The number of the first day of period `number`.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`].
    pub fn first_day(self, number: i64) -> Result<i64> {
        self.first_date(number).map(day_of)
    }

    /// The name of period `number` in ISO 8601: `2026-03-08`, `2026-W10` or `2026-03`.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`].
    pub fn label(self, number: i64) -> Result<String> {
        let format = match self {
            Self::Day => "%Y-%m-%d",
            Self::Week => "%G-W%V",
            Self::Month => "%Y-%m",
        };
        Ok(self.first_date(number)?.strftime(format).to_string())
    }

    fn first_date(self, number: i64) -> Result<Date> {
        match self {
            Self::Day => date_of(number),
            Self::Week => {
                date_of(number.saturating_mul(DAYS_IN_WEEK).saturating_add(MONDAY_OF_WEEK_ZERO))
            }
            Self::Month => in_range(Span::new().try_months(number).and_then(after_day_zero)),
        }
    }
}

/// A time zone, and the hour at which its days turn over.
#[derive(Clone, Debug)]
pub struct Calendar {
    zone: TimeZone,
    turnover_hour: i8,
}

impl Calendar {
    /// The calendar of the IANA zone `zone`, such as `UTC` or `Asia/Shanghai`.
    ///
    /// Zones come from the system's database, or from a built-in one if it has none.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] for an unknown zone, or an hour past 23.
    pub fn new(zone: &str, turnover_hour: u8) -> Result<Self> {
        let invalid = |cause: String| Error::new(ErrorKind::InvalidArgument, cause);
        let turnover_hour = match turnover_hour {
            hour @ 0..24 => hour.cast_signed(),
            hour => return Err(invalid(format!("the turnover hour {hour} is not from 0 to 23"))),
        };
        let zone = TimeZone::get(zone)
            .ok()
            .filter(|zone| !zone.is_unknown())
            .ok_or_else(|| invalid(format!("the time zone {zone:?} is unknown")))?;
        Ok(Self { zone, turnover_hour })
    }

    /// The number of the day, week or month that holds `time`.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`].
    pub fn number_at(&self, unit: Unit, time: Timestamp) -> Result<i64> {
        let instant =
            in_range(jiff::Timestamp::from_millisecond(time.as_unix_millis().cast_signed()))?;
        let wall = self.zone.to_datetime(instant);
        let mut day = day_of(wall.date()) - i64::from(wall.hour() < self.turnover_hour);
        // Clocks that were set back read a time before a turnover that has already happened.
        if self.turnover(date_of(day + 1)?)? <= instant {
            day += 1;
        }
        unit.of_day(day)
    }

    /// When period `number` starts, which is when the one before it ends. Not before 1970.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`].
    pub fn start(&self, unit: Unit, number: i64) -> Result<Timestamp> {
        let millis = self.turnover(unit.first_date(number)?)?.as_millisecond();
        Ok(Timestamp::from_unix_millis(millis.try_into().unwrap_or(0)))
    }

    fn turnover(&self, date: Date) -> Result<jiff::Timestamp> {
        let wall = self.zone.to_ambiguous_timestamp(date.at(self.turnover_hour, 0, 0, 0));
        let is_skipped = matches!(wall.offset(), AmbiguousOffset::Gap { .. });
        let earlier = in_range(wall.earlier())?;
        let jump = is_skipped.then(|| self.zone.following(earlier).next()).flatten();
        Ok(jump.map_or(earlier, |jump| jump.timestamp()))
    }
}

/// Like `zone=Europe/Paris hour=5`, which patterns store.
impl fmt::Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "zone={} hour={}", self.zone.iana_name().unwrap_or_default(), self.turnover_hour)
    }
}

/// Refuses a `span` of zero or over [`LONGEST_SPAN`]. `what` reads like "the queue's lease".
///
/// # Errors
/// [`ErrorKind::InvalidArgument`].
pub fn checked_span(what: &str, span: Duration) -> Result<Duration> {
    let cause = match span {
        Duration::ZERO => format!("{what} is zero"),
        _ if span > LONGEST_SPAN => format!("{what} is over the limit of 1,000 years"),
        _ => return Ok(span),
    };
    Err(Error::new(ErrorKind::InvalidArgument, cause))
}

/// `span` as a store's clock counts it: in milliseconds, rounded up.
pub fn whole_millis(span: Duration) -> u64 {
    (Timestamp::EPOCH + span).as_unix_millis()
}

fn date_of(day: i64) -> Result<Date> {
    in_range(Span::new().try_days(day).and_then(after_day_zero))
}

fn day_of(date: Date) -> i64 {
    date.duration_since(DAY_ZERO).as_secs() / SignedDuration::from_hours(24).as_secs()
}

fn after_day_zero(span: Span) -> Result<Date, jiff::Error> {
    DAY_ZERO.checked_add(span)
}

fn in_range<T>(result: Result<T, jiff::Error>) -> Result<T> {
    result.map_err(|_| {
        Error::new(ErrorKind::OutOfRange, "the date is outside the years -9999 to 9999")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNITS: [Unit; 3] = [Unit::Day, Unit::Week, Unit::Month];

    fn at(text: &str) -> Timestamp {
        let millis = text.parse::<jiff::Timestamp>().unwrap().as_millisecond();
        Timestamp::from_unix_millis(millis.cast_unsigned())
    }

    fn label_at(calendar: &Calendar, unit: Unit, time: &str) -> String {
        unit.label(calendar.number_at(unit, at(time)).unwrap()).unwrap()
    }

    #[test]
    fn periods_turn_over_at_the_chosen_hour() {
        let calendar = Calendar::new("Asia/Shanghai", 5).unwrap();
        let labels = |time| UNITS.map(|unit| label_at(&calendar, unit, time));
        assert_eq!(labels("2026-06-01T04:59:59.999+08"), ["2026-05-31", "2026-W22", "2026-05"]);
        assert_eq!(labels("2026-06-01T05:00+08"), ["2026-06-01", "2026-W23", "2026-06"]);
        assert_eq!(labels("2027-01-01T12:00+08"), ["2027-01-01", "2026-W53", "2027-01"]);
    }

    #[test]
    fn a_skipped_hour_turns_over_at_the_jump() {
        let calendar = Calendar::new("America/New_York", 2).unwrap();
        assert_eq!(label_at(&calendar, Unit::Day, "2024-03-10T01:59:59-05"), "2024-03-09");
        assert_eq!(label_at(&calendar, Unit::Day, "2024-03-10T03:00-04"), "2024-03-10");
    }

    #[test]
    fn clocks_that_go_back_over_the_turnover_do_not_bring_yesterday_back() {
        // Troll goes from 03:00 back to 01:00.
        let calendar = Calendar::new("Antarctica/Troll", 2).unwrap();
        assert_eq!(label_at(&calendar, Unit::Day, "2024-10-27T01:30+02"), "2024-10-26");
        assert_eq!(label_at(&calendar, Unit::Day, "2024-10-27T01:30+00"), "2024-10-27");
    }

    #[test]
    fn every_instant_lies_between_the_start_of_its_period_and_of_the_next() {
        // Apia skipped 30 December 2011, and Chatham changes at 02:45.
        let zones = [("Pacific/Apia", 0), ("Pacific/Chatham", 3), ("America/Sao_Paulo", 0)];
        for (zone, hour) in zones {
            let calendar = Calendar::new(zone, hour).unwrap();
            for unit in UNITS {
                let first = calendar.number_at(unit, at("2011-09-01T00:00Z")).unwrap();
                for number in first..first + 240 {
                    let start = calendar.start(unit, number).unwrap();
                    for time in [start - Duration::from_millis(1), start] {
                        let found = calendar.number_at(unit, time).unwrap();
                        assert!(calendar.start(unit, found).unwrap() <= time, "{zone} {time:?}");
                        assert!(time < calendar.start(unit, found + 1).unwrap(), "{zone} {time:?}");
                    }
                    assert_eq!(unit.of_day(unit.first_day(number).unwrap()), Ok(number));
                }
            }
        }
    }

    #[test]
    fn zones_are_built_in_for_a_machine_that_has_none() {
        let built_in = jiff::tz::TimeZoneDatabase::bundled();
        assert!(["UTC", "Europe/Paris"].iter().all(|zone| built_in.get(zone).is_ok()));
    }

    #[test]
    fn bad_settings_and_distant_dates_are_errors() {
        for zone in ["Mars/Olympus", "", "Etc/Unknown"] {
            assert!(Calendar::new(zone, 0).unwrap_err().to_string().contains(&format!("{zone:?}")));
        }
        assert_eq!(Calendar::new("UTC", 24).unwrap_err().kind(), ErrorKind::InvalidArgument);
        let calendar = Calendar::new("UTC", 5).unwrap();
        assert_eq!(calendar.number_at(Unit::Day, Timestamp::EPOCH), Ok(-1));
        for unit in UNITS {
            assert!(calendar.number_at(unit, Timestamp::MAX).is_err());
            for number in [i64::MIN, i64::MAX] {
                assert_eq!(calendar.start(unit, number).unwrap_err().kind(), ErrorKind::OutOfRange);
                assert!(unit.label(number).is_err() && unit.of_day(number).is_err());
            }
        }
    }
}
