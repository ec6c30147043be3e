//! Daily check-ins: a bitmap for each day, with a bit for each user.

pub(crate) mod daily_keys;
mod day;
pub(crate) mod days;
mod within;

pub use day::Day;
pub use within::AttendanceWithin;

use crate::joined::Joined;
use crate::namespace::Namespace;
use daily_keys::DailyKeys;
use days::days_builder;
use larder::{Result, Scope, Store, ToBytes};

/// Who checked in on which day, exactly, with streaks and "on all of these days".
///
/// A user is any `u64`. Ids that lie close together take about a bit each a day, and scattered ones
/// under 100 bytes. A day that has not begun, or that is no longer
/// [kept](AttendanceBuilder::keep), reads as empty.
///
/// # Errors
/// A method that takes several days fails with [`TooLarge`](larder::ErrorKind::TooLarge) past 3,660
/// of them. One that reads the clock fails with [`OutOfRange`](larder::ErrorKind::OutOfRange) after
/// the year 9998, and with [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if the days
/// under this name were written with another time zone or turnover hour.
///
/// # Examples
/// ```
/// use larder_patterns::Attendance;
///
/// let store = larder::Store::builder().clock(larder::ManualClock::new()).build();
/// let logins = Attendance::builder(&store, "logins").time_zone("Europe/Paris").build()?;
/// let today = logins.today()?;
/// logins.check_in_on(7, today.before(1))?;
/// assert!(logins.check_in(7)?);
/// assert!(!logins.check_in(7)?);
/// assert_eq!(logins.streak(7)?, 2);
/// assert_eq!(logins.users_on_all([today.before(1), today])?, [7]);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Attendance(DailyKeys);

days_builder!(AttendanceBuilder, Attendance);

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl Attendance {
    /// Settings for the attendance called `name`.
    pub fn builder(store: &Store, name: impl ToBytes) -> AttendanceBuilder {
        let store = store.clone();
        AttendanceBuilder::new(Namespace::new("attendance", name), move |days| {
            Self(DailyKeys { store: store.clone(), days })
        })
    }

    /// The same attendance, as a part of a transaction on its store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> AttendanceWithin<'a, S> {
        AttendanceWithin { keys: &self.0, scope: Joined::new(scope, &self.0.store) }
    }

    /// The present day, by the store's clock.
    pub fn today(&self) -> Result<Day> {
        self.alone().today()
    }

    /// Checks `user` in for today, and returns whether that is their first time today. Of calls
    /// that race, one gets `true`. Takes O(log n) time for n users.
    pub fn check_in(&self, user: u64) -> Result<bool> {
        self.alone().check_in(user)
    }

    /// [`check_in`](Self::check_in) for `day`, to make up for a missed one or to import history.
    ///
    /// # Errors
    /// [`OutOfRange`](larder::ErrorKind::OutOfRange) if `day` has not begun or is no longer kept.
    pub fn check_in_on(&self, user: u64, day: Day) -> Result<bool> {
        self.alone().check_in_on(user, day)
    }

    /// Whether `user` checked in on `day`. Takes O(log n) time.
    pub fn was_present(&self, user: u64, day: Day) -> Result<bool> {
        self.alone().was_present(user, day)
    }

    /// Those of `days` on which `user` checked in, to draw a calendar. Takes a lookup for each.
    pub fn days_present(&self, user: u64, days: impl IntoIterator<Item = Day>) -> Result<Vec<Day>> {
        self.alone().days_present(user, days)
    }

    /// On how many days in a row `user` has checked in, up to today, or up to yesterday while they
    /// can still do so today. It counts only days that are kept, and takes a lookup for each.
    pub fn streak(&self, user: u64) -> Result<u32> {
        self.alone().streak(user)
    }

    /// How many users checked in on `day`. Takes O(1) time.
    pub fn count(&self, day: Day) -> Result<u64> {
        self.alone().count(day)
    }

    /// How many users checked in on at least one of `days`, at one instant. Takes a pass over each
    /// day's bitmap.
    pub fn count_on_any(&self, days: impl IntoIterator<Item = Day>) -> Result<u64> {
        self.alone().count_on_any(days)
    }

    /// How many users checked in on every one of `days`, at the cost of
    /// [`count_on_any`](Self::count_on_any).
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if there are no days.
    pub fn count_on_all(&self, days: impl IntoIterator<Item = Day>) -> Result<u64> {
        self.alone().count_on_all(days)
    }

    /// The users who checked in on every one of `days`, ascending. Takes a lookup in each day for
    /// each user of the quietest one.
    ///
    /// # Errors
    /// As for [`count_on_all`](Self::count_on_all).
    pub fn users_on_all(&self, days: impl IntoIterator<Item = Day>) -> Result<Vec<u64>> {
        self.alone().users_on_all(days)
    }

    fn alone(&self) -> AttendanceWithin<'_, Store> {
        self.within(&self.0.store)
    }
}
