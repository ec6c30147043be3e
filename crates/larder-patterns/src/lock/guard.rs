//! Keeping an entry in a lock's state for as long as its holder or waiter lives.

use super::state::{Added, LockState};
use crate::report::LeaseReport;
use larder::{Blob, Result, SteadyTime, Store, Timer, WeakStore};
use parking_lot::Mutex;
use std::sync::Arc;

/// An entry that is removed when this is dropped.
pub(super) struct EntryGuard {
    pub(super) store: WeakStore,
    pub(super) guarded: Arc<GuardedEntry>,
}

pub(super) struct GuardedEntry {
    pub(super) state: Arc<LockState>,
    pub(super) entry: Blob,
    /// It stands for nothing while the entry is a waiter's.
    pub(super) report: LeaseReport,
    watchdog: Mutex<Watchdog>,
}

enum Watchdog {
    Off,
    Set(Timer),
    /// For good, so that a renewal that is under way cannot set the next.
    Ended,
}

impl EntryGuard {
    pub(super) fn new(store: &Store, state: Arc<LockState>, entry: Blob) -> Self {
        let (report, watchdog) = (LeaseReport::default(), Mutex::new(Watchdog::Off));
        let guarded = Arc::new(GuardedEntry { state, entry, report, watchdog });
        Self { store: store.downgrade(), guarded }
    }

    /// Takes charge of an entry, and keeps renewing it.
    pub(super) fn renewed(store: &Store, state: Arc<LockState>, added: Added) -> Self {
        let guard = Self::new(store, state, added.entry);
        guard.guarded.clone().watch(store, added.at);
        guard
    }

    /// Removes the entry, and returns whether it was still there.
    pub(super) fn end(&self, store: &Store) -> Result<bool> {
        self.disown();
        self.guarded.remove(|| self.guarded.state.remove(store, &self.guarded.entry))
    }

    /// Like `end`, without waiting for the disk.
    pub(super) fn abandon(self, store: &Store) {
        self.disown();
        self.guarded.remove_unsynced(store);
    }

    /// Stops renewing and leaves the entry as it is. Returns whether this was the first time.
    pub(super) fn disown(&self) -> bool {
        let watchdog = std::mem::replace(&mut *self.guarded.watchdog.lock(), Watchdog::Ended);
        if let Watchdog::Set(timer) = &watchdog {
            timer.cancel();
        }
        !matches!(watchdog, Watchdog::Ended)
    }
}

impl GuardedEntry {
    /// Runs `removal`, and reports a lease that had gone.
    fn remove(&self, removal: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let report = self.report.take();
        let was_there = removal()?;
        if !was_there {
            report.lost();
        }
        Ok(was_there)
    }

    /// An entry that cannot be removed runs out by itself.
    fn remove_unsynced(&self, store: &Store) {
        _ = self.remove(|| self.state.unsynced(store, |tx| self.state.remove(tx, &self.entry)));
    }

    fn watch(self: Arc<Self>, store: &Store, renewed_at: SteadyTime) {
        let mut watchdog = self.watchdog.lock();
        if matches!(*watchdog, Watchdog::Ended) {
            return;
        }
        let (guarded, due) = (self.clone(), renewed_at + self.state.settings.renewal_interval());
        *watchdog = Watchdog::Set(store.schedule(due, move |store| {
            let now = store.steady_now();
            // A store that refuses writes may take them again before the lease is over.
            match guarded.state.unsynced(store, |tx| guarded.state.renew(tx, &guarded.entry)) {
                Ok(false) => guarded.report.lost(),
                _ => guarded.watch(store, now),
            }
        }));
    }
}

impl Drop for EntryGuard {
    fn drop(&mut self) {
        let Some(store) = self.store.upgrade().filter(|_| self.disown()) else { return };
        let guarded = self.guarded.clone();
        if store.is_entered() {
            store.schedule(store.steady_now(), move |store| guarded.remove_unsynced(store));
        } else {
            // An entry that cannot be removed runs out by itself.
            _ = guarded.remove(|| guarded.state.remove(&store, &guarded.entry));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::LockSettings;
    use super::*;
    use larder::ManualClock;

    #[test]
    fn a_release_that_overtakes_a_renewal_leaves_no_watchdog() -> Result<()> {
        let clock = ManualClock::new();
        let store = Store::builder().clock(clock.clone()).build();
        let state = Arc::new(LockState::new(LockSettings::new("job")));
        let (_, added) = store.transact(|tx| state.line_up(tx))?;
        let guard = EntryGuard::renewed(&store, state.clone(), added);
        let guarded = guard.guarded.clone();
        drop(guard);
        guarded.clone().watch(&store, store.steady_now());
        assert_eq!(Arc::strong_count(&guarded), 1, "a timer is still set");
        clock.advance(5 * state.settings.lease);
        assert!(!state.contains(&store, &guarded.entry)?);
        Ok(())
    }
}
