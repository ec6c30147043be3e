//! Distinct visitors: a HyperLogLog for each day and for each week.

use crate::attendance::Day;
use crate::attendance::daily_keys::DailyKeys;
use crate::attendance::days::days_builder;
use crate::calendar::Unit;
use crate::joined::Joined;
use crate::namespace::Namespace;
use larder::{Result, Scope, Store, ToBytes, Txn};

/// About how many distinct visitors came on a day, in a week, or on any days that you name.
///
/// The standard error is 0.81%, and a day or a week takes at most 17 KB however many come. Visitors
/// themselves are not stored. A period that has not begun, or that is no longer
/// [kept](UniquesBuilder::keep), reads as empty.
///
/// # Errors
/// A method that reads the clock fails with [`OutOfRange`](larder::ErrorKind::OutOfRange) after the
/// year 9998, and with [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if the days under
/// this name were written with another time zone or turnover hour.
///
/// # Examples
/// ```
/// use larder_patterns::Uniques;
///
/// let store = larder::Store::builder().clock(larder::ManualClock::new()).build();
/// let visitors = Uniques::builder(&store, ("page", "/home")).build()?;
/// for visitor in ["ann", "bo", "ann"] {
///     visitors.add(visitor)?;
/// }
/// assert_eq!(visitors.count(visitors.today()?)?, 2);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Uniques(DailyKeys);

days_builder!(UniquesBuilder, Uniques);

/// [`Uniques`] within a transaction.
#[derive(Debug)]
#[must_use]
pub struct UniquesWithin<'a, S: Scope> {
    keys: &'a DailyKeys,
    scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common error")]
impl Uniques {
    /// Settings for the visitors of `name`.
    pub fn builder(store: &Store, name: impl ToBytes) -> UniquesBuilder {
        let store = store.clone();
        UniquesBuilder::new(Namespace::new("uniques", name), move |days| {
            Self(DailyKeys { store: store.clone(), days })
        })
    }

    /// The same visitors, as a part of a transaction on their store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> UniquesWithin<'a, S> {
        UniquesWithin { keys: &self.0, scope: Joined::new(scope, &self.0.store) }
    }

    /// The present day, by the store's clock.
    pub fn today(&self) -> Result<Day> {
        self.alone().today()
    }

    /// Notes a visit today and this week, in one step. Takes O(1) time.
    pub fn add(&self, visitor: impl ToBytes) -> Result<()> {
        self.alone().add(visitor)
    }

    /// [`add`](Self::add) for `day`, as when a log is read late.
    ///
    /// # Errors
    /// [`OutOfRange`](larder::ErrorKind::OutOfRange) if `day` has not begun or is no longer kept.
    pub fn add_on(&self, visitor: impl ToBytes, day: Day) -> Result<()> {
        self.alone().add_on(visitor, day)
    }

    /// The distinct visitors of `day`. Takes O(1) time.
    pub fn count(&self, day: Day) -> Result<u64> {
        self.alone().count(day)
    }

    /// The distinct visitors of the week, from Monday to Sunday, that holds `day`. Takes O(1) time.
    pub fn count_week(&self, day: Day) -> Result<u64> {
        self.alone().count_week(day)
    }

    /// The distinct visitors of `days` together, such as the last 30. Takes O(1) time for each.
    ///
    /// # Errors
    /// [`TooLarge`](larder::ErrorKind::TooLarge) past 3,660 days.
    pub fn count_on_any(&self, days: impl IntoIterator<Item = Day>) -> Result<u64> {
        self.alone().count_on_any(days)
    }

    fn alone(&self) -> UniquesWithin<'_, Store> {
        self.within(&self.0.store)
    }
}

#[expect(clippy::missing_errors_doc, reason = "`Uniques` documents them")]
impl<S: Scope> UniquesWithin<'_, S> {
    /// As [`Uniques::today`].
    pub fn today(&self) -> Result<Day> {
        self.keys.today(self.scope.reach()?)
    }

    /// As [`Uniques::add`].
    pub fn add(&self, visitor: impl ToBytes) -> Result<()> {
        visitor.with_bytes(|visitor| {
            self.scope.transact(|tx| self.note(tx, visitor, self.keys.today(tx)?))
        })
    }

    /// As [`Uniques::add_on`].
    pub fn add_on(&self, visitor: impl ToBytes, day: Day) -> Result<()> {
        visitor.with_bytes(|visitor| {
            self.scope.transact(|tx| {
                self.keys.check_is_kept(tx, day)?;
                self.note(tx, visitor, day)
            })
        })
    }

    /// As [`Uniques::count`].
    pub fn count(&self, day: Day) -> Result<u64> {
        self.scope.reach()?.hll(self.keys.days.key(Unit::Day, day)?).count()
    }

    /// As [`Uniques::count_week`].
    pub fn count_week(&self, day: Day) -> Result<u64> {
        self.scope.reach()?.hll(self.keys.days.key(Unit::Week, day)?).count()
    }

    /// As [`Uniques::count_on_any`].
    pub fn count_on_any(&self, days: impl IntoIterator<Item = Day>) -> Result<u64> {
        let keys = self.keys.days.keys(days)?;
        keys.split_first()
            .map_or(Ok(0), |(first, rest)| self.scope.reach()?.hll(first).count_union(rest))
    }

    fn note(&self, tx: &Txn<'_>, visitor: &[u8], day: Day) -> Result<()> {
        let add = |unit| self.keys.write(tx, unit, day, |key| tx.hll(key).add(visitor));
        // The week's sketch covers the day's, so what leaves the day as it was leaves the week too.
        if add(Unit::Day)? {
            add(Unit::Week)?;
        }
        Ok(())
    }
}
