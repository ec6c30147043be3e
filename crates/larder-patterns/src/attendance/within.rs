//! Each operation on attendance, on a store or in a transaction.

use super::Day;
use super::daily_keys::DailyKeys;
use super::days::Days;
use crate::calendar::Unit;
use crate::joined::Joined;
use larder::{Bitmap, Cursor, Result, Scope, Txn};

/// How many users are looked up under one lock.
const PAGE_USERS: usize = 1_024;

/// [`Attendance`](super::Attendance) within a transaction.
#[derive(Debug)]
#[must_use]
pub struct AttendanceWithin<'a, S: Scope> {
    pub(super) keys: &'a DailyKeys,
    pub(super) scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "`Attendance` documents them")]
impl<S: Scope> AttendanceWithin<'_, S> {
    /// As [`Attendance::today`](super::Attendance::today).
    pub fn today(&self) -> Result<Day> {
        self.keys.today(self.scope.reach()?)
    }

    /// As [`Attendance::check_in`](super::Attendance::check_in).
    pub fn check_in(&self, user: u64) -> Result<bool> {
        self.scope.transact(|tx| self.mark(tx, user, self.keys.today(tx)?))
    }

    /// As [`Attendance::check_in_on`](super::Attendance::check_in_on).
    pub fn check_in_on(&self, user: u64, day: Day) -> Result<bool> {
        self.scope.transact(|tx| {
            self.keys.check_is_kept(tx, day)?;
            self.mark(tx, user, day)
        })
    }

    /// As [`Attendance::was_present`](super::Attendance::was_present).
    pub fn was_present(&self, user: u64, day: Day) -> Result<bool> {
        self.bitmap(day)?.get(user)
    }

    /// As [`Attendance::days_present`](super::Attendance::days_present).
    pub fn days_present(&self, user: u64, days: impl IntoIterator<Item = Day>) -> Result<Vec<Day>> {
        let if_present = |day| self.was_present(user, day).map(|is| is.then_some(day)).transpose();
        Days::bounded(days)?.into_iter().filter_map(if_present).collect()
    }

    /// As [`Attendance::streak`](super::Attendance::streak).
    pub fn streak(&self, user: u64) -> Result<u32> {
        let (today, mut streak) = (self.today()?, 0);
        for day in today.and_earlier() {
            if self.was_present(user, day)? {
                streak += 1;
            } else if day != today {
                break;
            }
        }
        Ok(streak)
    }

    /// As [`Attendance::count`](super::Attendance::count).
    pub fn count(&self, day: Day) -> Result<u64> {
        self.bitmap(day)?.count()
    }

    /// As [`Attendance::count_on_any`](super::Attendance::count_on_any).
    pub fn count_on_any(&self, days: impl IntoIterator<Item = Day>) -> Result<u64> {
        let keys = self.keys.days.keys(days)?;
        keys.split_first()
            .map_or(Ok(0), |(first, rest)| self.scope.reach()?.bitmap(first).count_or(rest))
    }

    /// As [`Attendance::count_on_all`](super::Attendance::count_on_all).
    pub fn count_on_all(&self, days: impl IntoIterator<Item = Day>) -> Result<u64> {
        let keys = self.keys.days.keys_to_intersect(days)?;
        self.scope.reach()?.bitmap(&keys[0]).count_and(&keys[1..])
    }

    /// As [`Attendance::users_on_all`](super::Attendance::users_on_all).
    pub fn users_on_all(&self, days: impl IntoIterator<Item = Day>) -> Result<Vec<u64>> {
        let mut bitmaps = Vec::new();
        for key in self.keys.days.keys_to_intersect(days)? {
            let bitmap = self.scope.reach()?.bitmap(key);
            bitmaps.push((bitmap.count()?, bitmap));
        }
        bitmaps.sort_by_key(|&(count, _)| count);
        let (mut users, mut cursor) = (Vec::new(), Some(Cursor::from(0)));
        while let Some(from) = cursor {
            let mut page = bitmaps[0].1.scan_page(from, PAGE_USERS)?;
            for (_, other) in &bitmaps[1..] {
                let mut present = other.get_many(page.items.iter().copied())?.into_iter();
                page.items.retain(|_| present.next() == Some(true));
            }
            users.append(&mut page.items);
            cursor = page.next;
        }
        Ok(users)
    }

    fn mark(&self, tx: &Txn<'_>, user: u64, day: Day) -> Result<bool> {
        self.keys.write(tx, Unit::Day, day, |key| Ok(!tx.bitmap(key).set(user, true)?))
    }

    fn bitmap(&self, day: Day) -> Result<Bitmap<'_, S>> {
        Ok(self.scope.reach()?.bitmap(self.keys.days.key(Unit::Day, day)?))
    }
}
