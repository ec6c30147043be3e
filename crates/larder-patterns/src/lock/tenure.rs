//! Keeping an entry in a lock's roster for as long as its holder or waiter lives.

use super::roster::{Added, Roster};
use larder::{Blob, Result, Store, Timer, Timestamp, WeakStore};
use parking_lot::Mutex;
use std::sync::Arc;

/// An entry that is removed when this is dropped.
pub(super) struct Tenure {
    pub(super) store: WeakStore,
    pub(super) kept: Arc<Kept>,
}

pub(super) struct Kept {
    pub(super) roster: Arc<Roster>,
    pub(super) entry: Blob,
    watchdog: Mutex<Watchdog>,
}

enum Watchdog {
    Off,
    Set(Timer),
    /// For good, so that a renewal that is under way cannot set the next.
    Ended,
}

impl Tenure {
    pub(super) fn new(store: &Store, roster: Arc<Roster>, entry: Blob) -> Self {
        let kept = Arc::new(Kept { roster, entry, watchdog: Mutex::new(Watchdog::Off) });
        Self { store: store.downgrade(), kept }
    }

    /// Takes charge of an entry, and keeps renewing it.
    pub(super) fn renewed(store: &Store, roster: Arc<Roster>, added: Added) -> Self {
        let tenure = Self::new(store, roster, added.entry);
        tenure.kept.clone().watch(store, added.at);
        tenure
    }

    /// Removes the entry, and returns whether it was still there.
    pub(super) fn end(&self, store: &Store) -> Result<bool> {
        self.disown();
        self.kept.roster.remove(store, &self.kept.entry)
    }

    /// Stops renewing and leaves the entry as it is. Returns whether this was the first time.
    pub(super) fn disown(&self) -> bool {
        let watchdog = std::mem::replace(&mut *self.kept.watchdog.lock(), Watchdog::Ended);
        if let Watchdog::Set(timer) = &watchdog {
            timer.cancel();
        }
        !matches!(watchdog, Watchdog::Ended)
    }
}

impl Kept {
    fn watch(self: Arc<Self>, store: &Store, renewed_at: Timestamp) {
        let mut watchdog = self.watchdog.lock();
        if matches!(*watchdog, Watchdog::Ended) {
            return;
        }
        let (kept, due) = (self.clone(), renewed_at + self.roster.settings.renewal_interval());
        *watchdog = Watchdog::Set(store.schedule(due, move |store| {
            let now = store.now();
            // A store that refuses writes may take them again before the lease is over.
            if kept.roster.renew(store, &kept.entry) != Ok(false) {
                kept.watch(store, now);
            }
        }));
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        let Some(store) = self.store.upgrade().filter(|_| self.disown()) else { return };
        let kept = self.kept.clone();
        // An entry that cannot be removed runs out by itself.
        let remove = move |store: &Store| _ = kept.roster.remove(store, &kept.entry);
        if store.is_entered() {
            store.schedule(store.now(), remove);
        } else {
            remove(&store);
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
        let roster = Arc::new(Roster::new(LockSettings::new("job".into())));
        let added = store.transact(|tx| roster.line_up(tx))?;
        let tenure = Tenure::renewed(&store, roster.clone(), added);
        let kept = tenure.kept.clone();
        drop(tenure);
        kept.clone().watch(&store, store.now());
        assert_eq!(Arc::strong_count(&kept), 1, "a timer is still set");
        clock.advance(5 * roster.settings.lease);
        assert!(!roster.contains(&store, &kept.entry)?);
        Ok(())
    }
}
