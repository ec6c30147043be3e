//! Closing a [`Remote`], and the work that it sees through first.

use super::client::Remote;
use super::holdings::HoldingId;
use super::lifecycle::{Phase, closed};
use super::link::within;
use super::peek::leave_process;
use crate::timer::Timer;
use crate::{Command, Error, Result};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use larder::Blob;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

const RELEASES_AT_ONCE: usize = 1_024;

/// Something that Redis may hold for this machine. It is given back when this is dropped, in the
/// background, or when the [`Remote`] closes. If that fails, it has to run out by itself.
#[derive(Debug)]
pub(crate) struct Holding {
    remote: Remote,
    id: HoldingId,
    runtime: Handle,
}

impl Holding {
    /// There is nothing to give back any more.
    pub(crate) fn disown(&self) {
        self.remote.0.holdings.take(&self.id);
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.remote.give_back_on(&self.runtime, &self.id);
    }
}

/// Ends the closing even if its runtime ends first, so that no other caller waits for ever.
struct Finish(Remote);

impl Drop for Finish {
    fn drop(&mut self) {
        self.0.network().iter().for_each(|network| network.shut_down());
        self.0.0.lifecycle.advance(Phase::Closed);
    }
}

impl Remote {
    /// Shuts this and all its clones down, so that other machines need not wait for it.
    ///
    /// 1. New calls fail with [`Closed`](crate::ErrorKind::Closed), and so do waits and subscriptions.
    ///    Each [`Lease`](crate::Lease) is no longer held.
    /// 2. Calls that were sent get their answers, and the operations of a [`Once`](crate::Once) may
    ///    finish. What dropped pops took is put back, and a cache's failed invalidations are repeated.
    /// 3. Operations that still run are cancelled. Locks, places in line and the leases of loads and
    ///    operations are given back. So are claimed jobs, with no attempt counted.
    /// 4. The connections are closed, and L1 is emptied.
    ///
    /// Steps 2 to 4 each take at most the [`timeout`](crate::RemoteBuilder::timeout). What Redis
    /// could not be told runs out with its lease. Closing goes on if the future is dropped, and
    /// every caller waits until it is over.
    ///
    /// # Examples
    /// ```
    /// use larder_redis::{Lock, Remote};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// let store = larder::Store::new();
    /// let (here, there) = (Remote::in_process(&store), Remote::in_process(&store));
    /// let lease = Lock::builder(&here, "payout").build().acquire().await?;
    /// here.close().await;
    /// assert!(!lease.is_held());
    /// assert!(Lock::builder(&there, "payout").build().try_acquire().await.is_ok());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "shutdown")]
    pub async fn close(&self) {
        leave_process().await;
        if self.0.lifecycle.advance(Phase::Closing) {
            let finish = Finish(self.clone());
            tokio::spawn(async move { finish.0.wind_down().await });
        }
        self.0.lifecycle.reached(Phase::Closed).await;
    }

    async fn wind_down(&self) {
        let (lifecycle, patience) = (&self.0.lifecycle, self.timeout());
        // A write that was sent under a lock comes before that lock's release.
        within(patience, lifecycle.drained()).await;
        lifecycle.advance(Phase::GivingBack);
        within(patience, async {
            lifecycle.as_duty(self.release_all()).await;
            // Those that were dropped meanwhile are on their way too.
            lifecycle.drained().await;
        })
        .await;
        if let Some(network) = self.network() {
            network.shut_down();
            within(patience, network.stopped()).await;
        }
    }

    fn release_all(&self) -> BoxFuture<'_, ()> {
        let releases =
            Vec::from_iter(self.0.holdings.take_all().into_iter().map(|make| make(self)));
        stream::iter(releases)
            .for_each_concurrent(RELEASES_AT_ONCE, |call| self.release(call))
            .boxed()
    }

    async fn release(&self, release: Command) {
        _ = self.run::<()>(release).await;
    }

    /// Whether [`close`](Self::close) has been called, on this or on a clone.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.0.lifecycle.has_reached(Phase::Closing)
    }

    #[inline]
    pub(crate) fn check_open(&self) -> Result<()> {
        if self.is_closed() { Err(closed()) } else { Ok(()) }
    }

    /// The outcome of a wait, unless closing begins first.
    pub(crate) async fn while_open<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = wait => Ok(outcome),
            () = self.0.lifecycle.reached(Phase::Closing) => Err(closed()),
        }
    }

    /// Returns when [`close`](Self::close) waits no longer, so that a duty must stop.
    pub(crate) async fn out_of_time(&self) -> Error {
        self.0.lifecycle.reached(Phase::GivingBack).await;
        closed()
    }

    /// `work`, which [`close`](Self::close) waits for and lets through.
    pub(crate) fn as_duty<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        self.0.lifecycle.as_duty(work)
    }

    /// Runs a [duty](Self::as_duty) on a task, if there is a runtime.
    pub(crate) fn spawn_duty<F>(&self, work: F) -> Option<JoinHandle<F::Output>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        Handle::try_current().ok().map(|runtime| runtime.spawn(self.as_duty(work)))
    }

    /// Notes what is about to be asked for, and the command that gives it back. Call it before the
    /// request is sent, so that one which is cancelled or overtaken by `close` is given back too.
    pub(crate) fn hold(
        &self,
        release: impl FnOnce(&Self) -> Command + Send + 'static,
    ) -> Result<Holding> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::invalid("a lease must be taken within a tokio runtime"))?;
        Ok(Holding { remote: self.clone(), id: self.0.holdings.add(Box::new(release)), runtime })
    }

    /// Notes a lease that no guard stands for. It is forgotten once it has lasted for `lease`.
    pub(crate) fn hold_token(&self, token: &Blob, lease: Duration, release: Command) {
        let now = Timer::of(self).now();
        self.0.holdings.add_until(token.clone(), Box::new(|_| release), now + lease, now);
    }

    pub(crate) fn prolong_token(&self, token: &Blob, lease: Duration) {
        self.0.holdings.prolong(&HoldingId::Token(token.clone()), Timer::of(self).now() + lease);
    }

    pub(crate) fn disown_token(&self, token: &Blob) {
        self.0.holdings.take(&HoldingId::Token(token.clone()));
    }

    /// Gives the lease back in the background, if there is a runtime.
    pub(crate) fn give_back_token(&self, token: &Blob) {
        if let Ok(runtime) = Handle::try_current() {
            self.give_back_on(&runtime, &HoldingId::Token(token.clone()));
        }
    }

    fn give_back_on(&self, runtime: &Handle, id: &HoldingId) {
        // Counted while it is neither listed nor a duty, or `close` could pass it by.
        let _under_way = self.0.lifecycle.count();
        if let Some(release) = self.0.holdings.take(id) {
            let (remote, release) = (self.clone(), release(self));
            runtime.spawn(self.as_duty(async move { remote.release(release).await }));
        }
    }
}
