//! What a holder of a lock has.

use super::roster::{Grant, Roster};
use super::tenure::Tenure;
use larder::{Error, ErrorKind, Result, Store, Wait, WeakStore};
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
    pub(super) tenure: Tenure,
    fencing_token: u64,
}

impl Lease {
    /// A number above that of every earlier lease on this lock, even from before a crash.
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
        let kept = &self.tenure.kept;
        self.store().and_then(|store| kept.roster.contains(&store, &kept.entry)) == Ok(true)
    }

    /// Starts the lease's length afresh, as the watchdog does. Takes O(1) time for a lock with
    /// one holder.
    ///
    /// # Errors
    /// [`ErrorKind::LeaseLost`] if it has ended, and [`ErrorKind::Closed`] if the store has gone.
    #[doc(alias = "extend")]
    pub fn renew(&self) -> Result<()> {
        let kept = &self.tenure.kept;
        let is_held = kept.roster.renew(&self.store()?, &kept.entry)?;
        if is_held { Ok(()) } else { Err(kept.roster.settings.lease_lost()) }
    }

    /// Waits until the lease has ended, for whatever reason. Race it against the work.
    pub fn lost(&self) -> Wait<()> {
        let kept = self.tenure.kept.clone();
        // A wait on a store that is dropped at once ends with `Closed`, as this one should.
        let store = self.store().unwrap_or_else(|_| Store::builder().stripes(1).build());
        store.wait_for(move |tx| Ok((!kept.roster.contains(tx, &kept.entry)?).then_some(())))
    }

    /// Ends the lease, and returns whether it was still running. It never ends another's.
    /// It costs as [`renew`](Self::renew) does.
    ///
    /// # Errors
    /// [`ErrorKind::Closed`] if the store has gone, and the store's own.
    #[doc(alias = "unlock")]
    pub fn release(self) -> Result<bool> {
        self.tenure.end(&self.store()?)
    }

    fn store(&self) -> Result<Store> {
        open(&self.tenure.store)
    }
}

fn open(store: &WeakStore) -> Result<Store> {
    store.upgrade().ok_or_else(|| Error::new(ErrorKind::Closed, "the store has been dropped"))
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease")
            .field("lock", &self.tenure.kept.roster.settings.name)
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
    pub(super) roster: Arc<Roster>,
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
        if !self.roster.contains(&open(&self.store)?, &self.grant.added.entry)? {
            return Err(self.roster.settings.lease_lost());
        }
        self.start()
    }

    /// `confirm`, for one whose transaction is known to have just committed.
    pub(super) fn start(self) -> Result<Lease> {
        let (store, Grant { added, fencing_token, block }) = (open(&self.store)?, self.grant);
        let tenure = if self.roster.settings.renews {
            Tenure::renewed(&store, self.roster, added)
        } else {
            Tenure::new(&store, self.roster, added.entry)
        };
        block.sync(&store)?;
        Ok(Lease { tenure, fencing_token })
    }
}

impl fmt::Debug for PendingLease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lock = &self.roster.settings.name;
        f.debug_struct("PendingLease").field("lock", lock).finish_non_exhaustive()
    }
}
