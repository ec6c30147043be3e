//! One key of a store for each day or week, which expires a while after that ends.

use super::Day;
use super::days::Days;
use crate::calendar::Unit;
use larder::{Result, Scope, Store, Txn};

#[derive(Clone, Debug)]
pub(crate) struct DailyKeys {
    pub(crate) store: Store,
    pub(crate) days: Days,
}

impl DailyKeys {
    pub(crate) fn today(&self, scope: &impl Scope) -> Result<Day> {
        self.days.settings().check(scope)?;
        self.days.at(scope.now())
    }

    /// Runs `change` on the key of `day` or its week, and pins it and gives it its deadline if it
    /// is new.
    pub(crate) fn write<R>(
        &self,
        tx: &Txn<'_>,
        unit: Unit,
        day: Day,
        change: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        let key = tx.key(self.days.key(unit, day)?);
        let is_new = !key.exists()?;
        let result = change(key.name())?;
        if is_new {
            let deadline = self.days.deadline(unit, day)?;
            key.pin()?;
            key.expire(deadline)?;
            self.days.settings().keep_until(tx, Some(deadline))?;
        }
        Ok(result)
    }

    pub(crate) fn check_is_kept(&self, scope: &impl Scope, day: Day) -> Result<()> {
        self.days.settings().check(scope)?;
        self.days.check_is_kept(day, scope.now())
    }
}
