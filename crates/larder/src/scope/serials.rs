//! Numbers that never go back.

use super::Access;
use crate::engine::Entered;
use crate::{Result, Store, Txn};

impl Txn<'_> {
    /// A number above all that any store of this root has drawn, and no less than `at_least`.
    ///
    /// It serves fencing tokens. The sequence is in no key, so no rollback, `clear` or `restore`
    /// takes it back. It has gaps, and starts no lower than the date in microseconds. In a durable
    /// store, call [`Store::sync_serial`] before the number leaves the process.
    ///
    /// # Errors
    /// [`ErrorKind::Overflow`](crate::ErrorKind::Overflow) if no number is left, and those of a write
    /// to a store whose disk has failed.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let first = store.transact(|tx| tx.next_serial(0))?;
    /// store.clear()?;
    /// assert!(store.namespace("room").transact(|tx| tx.next_serial(0))? > first);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn next_serial(&self, at_least: u64) -> Result<u64> {
        self.shared().next_serial(at_least)
    }
}

impl Store {
    /// Returns once no crash can make [`Txn::next_serial`] give `serial` or less again.
    ///
    /// Numbers are reserved 2^20 at a time, so it seldom has to [`sync`](Self::sync).
    ///
    /// # Errors
    /// As for `sync`.
    pub fn sync_serial(&self, serial: u64) -> Result<()> {
        Entered::refuse(&self.0);
        self.0.sync_serial(serial)
    }
}
