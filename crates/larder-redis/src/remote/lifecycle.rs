//! Whether a [`Remote`](crate::Remote) is open, and what is under way on it.
//!
//! Invariants:
//! - Work is counted before the phase is looked at. So once closing has begun and the count has been
//!   zero, no ordinary call is under way or can begin.
//! - While it is closing, only [duties](Lifecycle::as_duty) may send.

use crate::{Error, ErrorKind, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use tokio::sync::Notify;

tokio::task_local! {
    static ON_DUTY: ();
}

/// The phases that follow being open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// What is under way may end.
    Closing = 1,
    GivingBack,
    Closed,
}

#[derive(Default)]
pub(super) struct Lifecycle {
    phase: AtomicU8,
    under_way: AtomicUsize,
    phase_change: Notify,
    lull: Notify,
}

/// Counts as work under way until it is dropped.
pub(super) struct UnderWay<L: AsRef<Lifecycle>>(L);

impl AsRef<Self> for Lifecycle {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<L: AsRef<Lifecycle>> UnderWay<L> {
    fn new(lifecycle: L) -> Self {
        lifecycle.as_ref().under_way.fetch_add(1, SeqCst);
        Self(lifecycle)
    }
}

impl<L: AsRef<Lifecycle>> Drop for UnderWay<L> {
    fn drop(&mut self) {
        let lifecycle = self.0.as_ref();
        if lifecycle.under_way.fetch_sub(1, SeqCst) == 1 && lifecycle.has_reached(Phase::Closing) {
            lifecycle.lull.notify_waiters();
        }
    }
}

impl Lifecycle {
    #[inline]
    pub(super) fn has_reached(&self, phase: Phase) -> bool {
        self.phase.load(SeqCst) >= phase as u8
    }

    /// Returns whether `phase` is new.
    pub(super) fn advance(&self, phase: Phase) -> bool {
        let is_new = self.phase.fetch_max(phase as u8, SeqCst) < phase as u8;
        self.phase_change.notify_waiters();
        is_new
    }

    pub(super) async fn reached(&self, phase: Phase) {
        until(&self.phase_change, || self.has_reached(phase)).await;
    }

    /// Returns once nothing is under way. It is for a remote that is closing.
    pub(super) async fn drained(&self) {
        until(&self.lull, || self.under_way.load(SeqCst) == 0).await;
    }

    pub(super) fn count(&self) -> UnderWay<&Self> {
        UnderWay::new(self)
    }

    /// Lets a call begin.
    pub(super) fn admit(&self) -> Result<UnderWay<&Self>> {
        let call = self.count();
        let is_refused = self.has_reached(Phase::Closing)
            && (self.has_reached(Phase::Closed) || ON_DUTY.try_with(|()| ()).is_err());
        if is_refused { Err(closed()) } else { Ok(call) }
    }

    /// `work`, which counts as under way from now on, and may send until the remote has closed.
    pub(super) fn as_duty<F: Future>(
        self: &Arc<Self>,
        work: F,
    ) -> impl Future<Output = F::Output> + use<F> {
        let under_way = UnderWay::new(self.clone());
        async move {
            let _under_way = under_way;
            ON_DUTY.scope((), work).await
        }
    }
}

async fn until(change: &Notify, condition: impl Fn() -> bool) {
    loop {
        // It hears `notify_waiters` from when it is made.
        let changed = change.notified();
        if condition() {
            return;
        }
        changed.await;
    }
}

#[cold]
pub(super) fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the connection to Redis has been closed")
}
