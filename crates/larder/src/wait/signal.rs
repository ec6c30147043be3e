//! A flag that a commit raises, and whom to wake afterwards.

use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

#[derive(Debug, Default)]
pub(crate) struct Signal {
    raised: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

impl Signal {
    /// Called before a commit unlocks, so that whoever locks next sees it.
    pub(crate) fn raise(&self) {
        self.raised.store(true, Ordering::SeqCst);
    }

    /// Called after `raise`, outside the locks.
    pub(crate) fn wake(&self) {
        let waker = self.waker.lock().take();
        waker.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn raise_and_wake(&self) {
        self.raise();
        self.wake();
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.raised.load(Ordering::SeqCst)
    }

    /// Returns whether it was raised. The waiter looks afterwards, so it misses no change.
    pub(super) fn lower(&self) -> bool {
        self.raised.swap(false, Ordering::SeqCst)
    }

    pub(super) fn wake_when_raised(&self, waker: &Waker) {
        let _replaced = self.waker.lock().replace(waker.clone());
        if self.is_raised() {
            self.wake();
        }
    }
}
