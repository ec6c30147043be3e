//! Locks that machines share.

mod acquire;
mod lease;
mod register;
mod servers;

pub use lease::Lease;

use crate::eviction::Risk;
use crate::timer::Timer;
use crate::{Remote, Result, Wait};
use acquire::Outcome;
use larder::ToBytes;
use larder_patterns::backend::LockSettings;
use servers::Servers;
use std::sync::Arc;

/// A [`larder_patterns::Lock`] that all machines share. It never falls back to a local one.
///
/// A failover or a restart of Redis can lose the lock, and so give it a second holder. Have what it
/// guards check [`Lease::fencing_token`], or use a [`redlock`](Self::redlock).
///
/// # Examples
/// ```
/// use larder_redis::{ErrorKind, Lock, Remote};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// let lock = Lock::builder(&Remote::in_process(&larder::Store::new()), "payout").build();
/// let lease = lock.acquire().await?;
/// assert_eq!(lock.try_acquire().await.unwrap_err().kind(), ErrorKind::Busy);
/// assert!(lease.release().await?);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "Mutex")]
pub struct Lock {
    servers: Result<Arc<Servers>>,
}

/// The settings of a [`Lock`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LockBuilder {
    remotes: Vec<Remote>,
    settings: LockSettings,
    risk: Risk,
}

impl LockBuilder {
    larder_patterns::lock_settings!();

    /// Takes the lock even on a server whose policy is `allkeys-*`, which is otherwise refused.
    /// When such a server is full it may evict a held lock, and so give it a second holder.
    pub fn accept_eviction(self) -> Self {
        Self { risk: Risk::Accepted, ..self }
    }

    /// The lock, which is not taken yet. If a setting is out of range, every use says so.
    pub fn build(self) -> Lock {
        Lock { servers: Servers::new(self.remotes, self.settings, self.risk).map(Arc::new) }
    }
}

impl Lock {
    /// Settings for the lock called `name`.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> LockBuilder {
        Self::redlock([remote], name)
    }

    /// Settings for a lock that is held on a majority of `remotes`, and so outlasts the loss of the
    /// rest. They must be independent servers, and the same ones on every machine.
    ///
    /// It cannot be [`fair`](LockBuilder::fair) or have [`permits`](LockBuilder::permits).
    pub fn redlock<'a>(
        remotes: impl IntoIterator<Item = &'a Remote>,
        name: impl ToBytes,
    ) -> LockBuilder {
        let remotes = remotes.into_iter().cloned().collect();
        LockBuilder { remotes, settings: LockSettings::new(name), risk: Risk::Refused }
    }

    /// Takes the lock if it can be had now, in one round trip; for a Redlock, in two.
    ///
    /// If the call fails or is dropped, whatever it may have taken is released in the background.
    ///
    /// # Errors
    /// [`Busy`](crate::ErrorKind::Busy) if it is taken or promised to a waiter in line,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a setting is out of range,
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the server
    /// [may evict any key](LockBuilder::accept_eviction),
    /// [`LeaseLost`](crate::ErrorKind::LeaseLost) if the answer took longer than the lease, and as for
    /// [`Remote::run`] unless a majority of the servers answers.
    #[doc(alias = "try_lock")]
    pub async fn try_acquire(&self) -> Result<Lease> {
        let servers = self.servers.as_ref().map_err(Clone::clone)?;
        match acquire::attempt(servers, b"").await? {
            Outcome::Taken(lease) => Ok(lease),
            Outcome::Refused(_) => Err(servers.settings.busy().into()),
        }
    }

    /// Waits for the lock, for as long as a [`timeout`](Wait::timeout) allows.
    ///
    /// It sleeps until a release is published or a lease is due to run out, and polls if the user
    /// may not subscribe. It fails as [`try_acquire`](Self::try_acquire) does, but never with `Busy`.
    #[doc(alias = "lock")]
    pub fn acquire(&self) -> Wait<Lease> {
        let servers = self.servers.clone();
        let clock = servers.as_ref().map_or_else(|_| Timer::system(), |ok| ok.clock.clone());
        Wait::new(clock, servers, |servers, patience| async {
            acquire::wait(servers?, patience).await
        })
    }
}
