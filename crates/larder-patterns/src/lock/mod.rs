//! Locks that are held under a lease.

mod fence;
mod guard;
mod lease;
mod settings;
mod state;
mod waiter;

pub use lease::{Lease, PendingLease};
pub use settings::{LockAccess, LockSettings};

use crate::joined::Joined;
use crate::token::random_token;
use larder::{Result, Scope, Store, ToBytes, Wait};
use state::LockState;
use std::sync::Arc;
use waiter::Waiter;

/// A named lock, held under a [`Lease`] so that a holder that dies cannot keep it.
///
/// Locks with one name on one store are the same lock. Its [builder](LockBuilder) makes it
/// reentrant, fair, the reading side of a read-write lock, or a semaphore.
///
/// # Examples
/// ```
/// use larder::{ErrorKind, Store};
/// use larder_patterns::Lock;
///
/// let lock = Lock::builder(&Store::new(), ("order", 1001)).build();
/// let lease = lock.acquire().wait()?;
/// assert_eq!(lock.try_acquire().unwrap_err().kind(), ErrorKind::Busy);
/// assert!(lease.release()?);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "Mutex")]
pub struct Lock {
    store: Store,
    state: Result<Arc<LockState>>,
}

/// The settings of a [`Lock`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LockBuilder {
    store: Store,
    settings: LockSettings,
}

impl LockBuilder {
    crate::lock_settings!();

    /// The lock, which is not taken yet. If a setting is out of range, every use says so.
    pub fn build(self) -> Lock {
        Lock { store: self.store, state: self.settings.checked().map(LockState::new).map(Arc::new) }
    }
}

impl Lock {
    /// Settings for the lock called `name`.
    pub fn builder(store: &Store, name: impl ToBytes) -> LockBuilder {
        LockBuilder { store: store.clone(), settings: LockSettings::new(name) }
    }

    /// Takes the lock if it can be had now. Takes O(log n) time for n holders and waiters.
    ///
    /// On a durable store, the first lease and one in a million after it wait for the disk.
    ///
    /// # Errors
    /// [`Busy`](larder::ErrorKind::Busy) if it is taken or promised to a waiter in line,
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if a setting is out of range, and the
    /// store's own, such as [`NotDurable`](larder::ErrorKind::NotDurable).
    #[doc(alias = "try_lock")]
    pub fn try_acquire(&self) -> Result<Lease> {
        self.within(&self.store).try_acquire()?.start()
    }

    /// Waits for the lock, for as long as a [`timeout`](Wait::timeout) allows.
    ///
    /// Dropping the wait takes nothing, and gives up its place in line. One that is no longer
    /// polled lets others pass until it is polled again. It fails as [`try_acquire`](Self::try_acquire) does, but never with `Busy`.
    #[doc(alias = "lock")]
    pub fn acquire(&self) -> Wait<Lease> {
        let state = match &self.state {
            Ok(state) => state.clone(),
            Err(error) => {
                let error = error.clone();
                return self.store.wait_for(move |_| Err(error.clone()));
            }
        };
        let (store, waiter) = (self.store.downgrade(), Arc::new(Waiter::new(state)));
        let [arriving, followed, admitted] = [(); 3].map(|()| waiter.clone());
        self.store
            .wait_for(move |tx| waiter.attempt(tx))
            .preceded_by(move |store| arriving.arrive(store).map(|()| None))
            .on_activity(move |store, activity| followed.follow(store, activity))
            .try_map(move |grant| {
                admitted.admitted();
                PendingLease { store, state: admitted.state.clone(), grant }.start()
            })
    }

    /// The lock as part of a transaction on its store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> LockWithin<'a, S> {
        LockWithin { lock: self, scope: Joined::new(scope, &self.store) }
    }
}

/// A [`Lock`] inside a transaction, from [`Lock::within`].
#[derive(Debug)]
pub struct LockWithin<'a, S: Scope> {
    lock: &'a Lock,
    scope: Joined<'a, S>,
}

impl<S: Scope> LockWithin<'_, S> {
    /// Takes the lock if it can be had now, and if the transaction commits.
    ///
    /// # Errors
    /// As for [`Lock::try_acquire`].
    pub fn try_acquire(&self) -> Result<PendingLease> {
        let (state, token) = (self.state()?, random_token());
        let grant = self.scope.transact(|tx| state.admit(tx, &token, None))?;
        let grant = grant.ok_or_else(|| state.settings.busy())?;
        Ok(PendingLease { store: self.lock.store.downgrade(), state: state.clone(), grant })
    }

    /// With `?`, lets the transaction commit only while `lease` holds this lock.
    ///
    /// # Errors
    /// [`LeaseLost`](larder::ErrorKind::LeaseLost) if it does not.
    pub fn ensure_held(&self, lease: &Lease) -> Result<()> {
        let state = self.state()?;
        let is_held = state.contains(self.scope.reach()?, &lease.guard.guarded.entry)?;
        if is_held { Ok(()) } else { Err(state.settings.lease_lost()) }
    }

    /// Ends `lease` if the transaction commits.
    ///
    /// # Errors
    /// [`LeaseLost`](larder::ErrorKind::LeaseLost) if it does not hold this lock, so that `?` rolls
    /// back the work that it should have guarded.
    pub fn release(&self, lease: &Lease) -> Result<()> {
        let state = self.state()?;
        let was_held = state.remove(self.scope.reach()?, &lease.guard.guarded.entry)?;
        if !was_held {
            return Err(state.settings.lease_lost());
        }
        // Its watchdog and its drop will find it gone, which is no loss.
        lease.guard.guarded.report.take();
        Ok(())
    }

    fn state(&self) -> Result<&Arc<LockState>> {
        self.lock.state.as_ref().map_err(Clone::clone)
    }
}
