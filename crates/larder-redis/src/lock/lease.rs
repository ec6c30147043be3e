//! What a holder of a shared lock has.

use super::servers::Servers;
use crate::{Error, Result, Wait};
use larder::{Blob, SteadyTime};
use std::fmt;
use std::sync::Arc;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// An entry that the servers may have. Dropping this has them remove it.
pub(super) struct Tenure {
    servers: Arc<Servers>,
    pub(super) entry: Blob,
    /// `None` once there is nothing to remove.
    runtime: Option<Handle>,
}

impl Tenure {
    pub(super) fn new(servers: &Arc<Servers>, entry: Blob) -> Result<Self> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::invalid("a shared lock must be taken within a tokio runtime"))?;
        Ok(Self { servers: servers.clone(), entry, runtime: Some(runtime) })
    }

    /// Removes the entry, and returns whether it was still there.
    pub(super) async fn end(&mut self) -> Result<bool> {
        let was_there = self.servers.release(&self.entry).await?;
        self.disown();
        Ok(was_there)
    }

    pub(super) fn disown(&mut self) {
        self.runtime = None;
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        if let Some(runtime) = &self.runtime {
            let (servers, entry) = (self.servers.clone(), self.entry.clone());
            // An entry that cannot be removed runs out by itself.
            runtime.spawn(async move { servers.release(&entry).await });
        }
    }
}

/// What a lease shares with its watchdog.
struct Term {
    servers: Arc<Servers>,
    entry: Blob,
    /// Once it has passed it never moves on, so a lease that has ended stays so.
    valid_until: watch::Sender<SteadyTime>,
}

impl Term {
    fn is_running(&self) -> bool {
        let valid_until = self.valid_until.borrow();
        self.servers.clock.now() < *valid_until
    }

    fn end(&self) {
        self.valid_until.send_replace(SteadyTime::ZERO);
    }

    /// Whether the lease is still running.
    async fn renew(&self) -> Result<bool> {
        let Self { servers, entry, valid_until } = self;
        let asked_at = servers.clock.now();
        if !(self.is_running() && servers.renew(entry, None).await?) {
            self.end();
        }
        Ok(valid_until.send_if_modified(|until| {
            let is_running = servers.clock.now() < *until;
            if is_running {
                *until = servers.valid_until(asked_at).max(*until);
            }
            is_running
        }))
    }

    async fn watch(self: Arc<Self>, asked_at: SteadyTime) {
        /// How much sooner a renewal that has failed is tried again.
        const HASTE: u32 = 4;
        let (clock, interval) = (&self.servers.clock, self.servers.settings.renewal_interval());
        let mut due = asked_at + interval;
        loop {
            clock.sleep_until(due).await;
            let asked_at = clock.now();
            due = match self.renew().await {
                Ok(true) => asked_at + interval,
                Ok(false) => return,
                Err(_) => asked_at + interval / HASTE,
            };
        }
    }
}

/// The right to a [`Lock`](super::Lock), until it is released or dropped or runs out.
///
/// It keeps its [`Remote`](crate::Remote) open. Dropping it releases the lock in the background, so
/// [`release`](Self::release) it if the next step, or the end of the program, should come after.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let lock = larder_redis::Lock::builder(&remote, "payout").build();
/// let lease = lock.acquire().await?;
/// assert!(lock.try_acquire().await.is_err());
/// assert!(lease.release().await?);
/// # Ok(()) }
/// ```
#[must_use = "dropping it releases the lock"]
pub struct Lease {
    tenure: Tenure,
    term: Arc<Term>,
    fencing_token: u64,
    watchdog: Option<JoinHandle<()>>,
}

impl Lease {
    pub(super) fn new(tenure: Tenure, fencing_token: u64, asked_at: SteadyTime) -> Self {
        let (servers, entry) = (tenure.servers.clone(), tenure.entry.clone());
        let valid_until = watch::Sender::new(servers.valid_until(asked_at));
        let term = Arc::new(Term { servers, entry, valid_until });
        let runtime = tenure.runtime.as_ref().filter(|_| term.servers.settings.renews);
        let watchdog = runtime.map(|runtime| runtime.spawn(term.clone().watch(asked_at)));
        Self { tenure, term, fencing_token, watchdog }
    }

    /// A number above that of every earlier lease on this lock, and below 2^53.
    ///
    /// Send it with each write to what the lock guards, and have that refuse a number below the
    /// greatest it has seen. A lease taken inside its owner's exclusive one has that one's number.
    /// If the server loses its data, the numbers still grow unless its clock has gone back.
    pub fn fencing_token(&self) -> u64 {
        self.fencing_token
    }

    /// Whether the lease is still running, by its last renewal and this machine's clock.
    ///
    /// It asks no server: one that has lost the lock is noticed by the next [`renew`](Self::renew).
    pub fn is_held(&self) -> bool {
        self.term.is_running()
    }

    /// Starts the lease's length afresh, as the watchdog does. Takes a round trip.
    ///
    /// # Errors
    /// [`LeaseLost`](crate::ErrorKind::LeaseLost) if it has ended, and as for
    /// [`Remote::run`](crate::Remote::run), in which case it runs on as before.
    #[doc(alias = "extend")]
    pub async fn renew(&self) -> Result<()> {
        let is_held = self.term.renew().await?;
        if is_held { Ok(()) } else { Err(self.term.servers.settings.lease_lost().into()) }
    }

    /// Waits until [`is_held`](Self::is_held) is false, for whatever reason. Race it against the work.
    pub fn lost(&self) -> Wait<()> {
        let (clock, valid_until) = (self.term.servers.clock.clone(), &self.term.valid_until);
        Wait::new(clock, valid_until.subscribe(), |mut valid_until, patience| async move {
            loop {
                let until = *valid_until.borrow_and_update();
                if patience.clock.now() >= until {
                    return Ok(Some(()));
                }
                let change = async {
                    tokio::select! {
                        () = patience.clock.sleep_until(until) => {}
                        _ = valid_until.changed() => {}
                    }
                };
                if patience.during(change).await.is_none() {
                    return Ok(None);
                }
            }
        })
    }

    /// Ends the lease, and returns whether the server still had it. It never ends another's.
    /// Takes a round trip.
    ///
    /// # Errors
    /// As for [`Remote::run`](crate::Remote::run). The lock is then free within one lease.
    #[doc(alias = "unlock")]
    pub async fn release(mut self) -> Result<bool> {
        self.stop();
        self.tenure.end().await
    }

    fn stop(&self) {
        self.watchdog.iter().for_each(JoinHandle::abort);
        self.term.end();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.stop();
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease")
            .field("lock", &self.term.servers.settings.name)
            .field("fencing_token", &self.fencing_token)
            .finish_non_exhaustive()
    }
}
