//! What a holder of a lock has.

use super::guard::EntryGuard;
use super::state::{Grant, LockState};
use larder::{Error, ErrorKind, Result, Store, Wait, WeakStore};
use parking_lot::Mutex;
use std::fmt;
use std::sync::Arc;

/// The right to a [`Lock`](super::Lock), until it is released or dropped or runs out.
///
/// It does not keep the store open. Dropped inside one of the store's closures, it is released by
/// the next upkeep.
///
/// # Examples
/// ```
/// let store = larder::Store::new();
/// let lock = larder_patterns::Lock::builder(&store, "payout").build();
/// let lease = lock.acquire().wait()?;
/// assert!(lock.try_acquire().is_err());
/// assert!(lease.release()?);
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "dropping it releases the lock"]
pub struct Lease {
    pub(super) guard: EntryGuard,
    fencing_token: u64,
}

impl Lease {
    /// A number above that of every earlier lease on this lock, even from before a crash, a
    /// `clear` or a `restore`.
    ///
    /// Send it with each write to what the lock guards, and have that refuse a number below the
    /// greatest it has seen. A lease taken inside its owner's exclusive one has that one's number.
    pub fn fencing_token(&self) -> u64 {
        self.fencing_token
    }

    /// Whether the lease is still running.
    ///
    /// # Panics
    /// Inside a transaction, which has [`ensure_held`](super::LockWithin::ensure_held).
    pub fn is_held(&self) -> bool {
        let guarded = &self.guard.guarded;
        self.store().and_then(|store| guarded.state.contains(&store, &guarded.entry)) == Ok(true)
    }

    /// Starts the lease's length afresh, as the watchdog does. Takes O(log n) time for n holders
    /// and waiters.
    ///
    /// # Errors
    /// [`ErrorKind::LeaseLost`] if it has ended, and [`ErrorKind::Closed`] if the store has gone.
    #[doc(alias = "extend")]
    pub fn renew(&self) -> Result<()> {
        let guarded = &self.guard.guarded;
        if guarded.state.renew(&self.store()?, &guarded.entry)? {
            return Ok(());
        }
        guarded.report.lost();
        Err(guarded.state.settings.lease_lost())
    }

    /// Waits until the lease has ended, for whatever reason. Race it against the work.
    pub fn lost(&self) -> Wait<()> {
        let guarded = self.guard.guarded.clone();
        // A wait on a store that is dropped at once ends with `Closed`, as this one should.
        let store = self.store().unwrap_or_else(|_| Store::builder().stripes(1).build());
        let look_at = Mutex::new(store.steady_now());
        store.wait_for(move |tx| {
            Ok(guarded.state.has_gone(tx, &guarded.entry, &look_at)?.then_some(()))
        })
    }

    /// Ends the lease, and returns whether it was still running. It never ends another's.
    /// It costs as [`renew`](Self::renew) does.
    ///
    /// # Errors
    /// [`ErrorKind::Closed`] if the store has gone, and the store's own.
    #[doc(alias = "unlock")]
    pub fn release(self) -> Result<bool> {
        self.guard.end(&self.store()?)
    }

    fn store(&self) -> Result<Store> {
        open(&self.guard.store)
    }
}

fn open(store: &WeakStore) -> Result<Store> {
    store.upgrade().ok_or_else(|| Error::new(ErrorKind::Closed, "the store has been dropped"))
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease")
            .field("lock", &self.guard.guarded.state.settings.name)
            .field("fencing_token", &self.fencing_token)
            .finish_non_exhaustive()
    }
}

/// A lease taken inside a transaction, to [`confirm`](Self::confirm) after the commit.
///
/// Until then nothing renews it, and dropping it leaves it to run out.
#[must_use = "until it is confirmed, nothing can release the lock"]
pub struct PendingLease {
    pub(super) store: WeakStore,
    pub(super) state: Arc<LockState>,
    pub(super) grant: Grant,
}

impl PendingLease {
    /// Starts the watchdog, and makes sure that no crash can make the fencing token repeat.
    ///
    /// # Errors
    /// [`ErrorKind::LeaseLost`] if the transaction was rolled back or the lease has run out, and as
    /// for [`Lock::try_acquire`](super::Lock::try_acquire).
    ///
    /// # Panics
    /// Inside the transaction.
    pub fn confirm(self) -> Result<Lease> {
        if !self.state.contains(&open(&self.store)?, &self.grant.added.entry)? {
            return Err(self.state.settings.lease_lost());
        }
        self.start()
    }

    /// `confirm`, for one whose transaction is known to have just committed.
    pub(super) fn start(self) -> Result<Lease> {
        let (store, Grant { added, fencing_token }) = (open(&self.store)?, self.grant);
        let guard = if self.state.settings.renews {
            EntryGuard::renewed(&store, self.state, added)
        } else {
            EntryGuard::new(&store, self.state, added.entry)
        };
        guard.guarded.report.begin(fencing_token);
        store.sync_serial(fencing_token)?;
        Ok(Lease { guard, fencing_token })
    }
}

impl fmt::Debug for PendingLease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lock = &self.state.settings.name;
        f.debug_struct("PendingLease").field("lock", lock).finish_non_exhaustive()
    }
}
