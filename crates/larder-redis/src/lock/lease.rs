//! What a holder of a shared lock has.

use super::servers::Servers;
use crate::remote::Holding;
use crate::{Remote, Result, Wait};
use larder::{Blob, SteadyTime};
use larder_patterns::backend::LeaseReport;
use std::fmt;
use std::sync::Arc;
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// An entry that the servers may have. Dropping this has them remove it.
pub(super) struct Tenure {
    servers: Arc<Servers>,
    pub(super) entry: Blob,
    /// One for each server.
    holdings: Vec<Holding>,
}

impl Tenure {
    pub(super) fn new(servers: &Arc<Servers>, entry: Blob) -> Result<Self> {
        let hold = |remote: &Remote| {
            let (servers, entry) = (servers.clone(), entry.clone());
            remote.hold(move |remote| servers.release_on(remote, &entry))
        };
        let holdings = servers.remotes.iter().map(hold).collect::<Result<_>>()?;
        Ok(Self { servers: servers.clone(), entry, holdings })
    }

    /// Removes the entry, and returns whether it was still there.
    pub(super) async fn end(&self) -> Result<bool> {
        let was_there = self.servers.release(&self.entry).await?;
        // A server that is closing has refused that, and removes the entry itself.
        if !self.servers.is_closed() {
            self.disown();
        }
        Ok(was_there)
    }

    pub(super) fn disown(&self) {
        self.holdings.iter().for_each(Holding::disown);
    }
}

/// What a lease shares with its watchdog.
struct Term {
    servers: Arc<Servers>,
    entry: Blob,
    /// Once it has passed it never moves on, so a lease that has ended stays so.
    valid_until: watch::Sender<SteadyTime>,
    report: LeaseReport,
}

impl Term {
    fn is_running(&self) -> bool {
        let valid_until = self.valid_until.borrow();
        self.servers.clock.now() < *valid_until && !self.servers.is_closed()
    }

    fn end(&self) {
        self.valid_until.send_replace(SteadyTime::ZERO);
    }

    fn report_loss(&self, report: &LeaseReport) {
        if !self.servers.is_closed() {
            report.lost();
        }
    }

    /// Whether the lease is still running.
    async fn renew(&self) -> Result<bool> {
        let Self { servers, entry, valid_until, report } = self;
        let asked_at = servers.clock.now();
        if !(self.is_running() && servers.renew(entry, None).await?) {
            self.end();
        }
        let is_running = valid_until.send_if_modified(|until| {
            let is_running = servers.clock.now() < *until;
            if is_running {
                *until = servers.valid_until(asked_at).max(*until);
            }
            is_running
        });
        if !is_running {
            self.report_loss(report);
        }
        Ok(is_running)
    }

    async fn watch(self: Arc<Self>, asked_at: SteadyTime) {
        /// How much sooner a renewal that has failed is tried again.
        const HASTE: u32 = 4;
        let (clock, interval) = (&self.servers.clock, self.servers.settings.renewal_interval());
        let mut due = asked_at + interval;
        loop {
            tokio::select! {
                () = clock.sleep_until(due) => {}
                () = self.servers.closing() => return,
            }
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
/// Dropping it releases the lock in the background, so [`release`](Self::release) it if the next step
/// should come after. [`Remote::close`] ends it too, and a Redlock's when any of its servers is closed.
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
        let term = Arc::new(Term { servers, entry, valid_until, report: LeaseReport::default() });
        term.report.begin(fencing_token);
        let watchdog =
            term.servers.settings.renews.then(|| tokio::spawn(term.clone().watch(asked_at)));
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
    /// [`Remote::run`], in which case it runs on as before.
    #[doc(alias = "extend")]
    pub async fn renew(&self) -> Result<()> {
        let is_held = self.term.renew().await?;
        if is_held { Ok(()) } else { Err(self.term.servers.settings.lease_lost().into()) }
    }

    /// Waits until [`is_held`](Self::is_held) is false, for whatever reason. Race it against the work.
    pub fn lost(&self) -> Wait<()> {
        let Term { servers, valid_until, .. } = &*self.term;
        let subject = (servers.clone(), valid_until.subscribe());
        Wait::new(
            servers.clock.clone(),
            subject,
            |(servers, mut valid_until), patience| async move {
                loop {
                    let until = *valid_until.borrow_and_update();
                    if patience.clock.now() >= until || servers.is_closed() {
                        return Ok(Some(()));
                    }
                    let change = async {
                        tokio::select! {
                            () = patience.clock.sleep_until(until) => {}
                            _ = valid_until.changed() => {}
                            () = servers.closing() => {}
                        }
                    };
                    if patience.during(change).await.is_none() {
                        return Ok(None);
                    }
                }
            },
        )
    }

    /// Ends the lease, and returns whether the server still had it. It never ends another's.
    /// Takes a round trip.
    ///
    /// # Errors
    /// As for [`Remote::run`]. The lock is then free within one lease.
    #[doc(alias = "unlock")]
    pub async fn release(self) -> Result<bool> {
        let report = self.stop();
        if self.term.servers.is_closed() {
            return Ok(false);
        }
        let was_there = self.tenure.end().await?;
        if !was_there {
            self.term.report_loss(&report);
        }
        Ok(was_there)
    }

    fn stop(&self) -> LeaseReport {
        let report = self.term.report.take();
        if !self.is_held() {
            self.term.report_loss(&report);
        }
        self.watchdog.iter().for_each(JoinHandle::abort);
        self.term.end();
        report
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
