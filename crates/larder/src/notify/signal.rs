//! A flag that a commit raises, and whom to wake afterwards.

use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::task::Waker;

#[derive(Debug, Default)]
pub(crate) struct Signal {
    raised: AtomicBool,
    waker: Mutex<Option<Waker>>,
    /// Where it was last put in a commit's list: a hint, which another commit may overwrite.
    listed_at: AtomicUsize,
}

impl Signal {
    /// Adds it to a commit's list, which then grows with the observers and not with the writes.
    pub(super) fn list_once(self: &Arc<Self>, signals: &mut Vec<Arc<Self>>) {
        let listed = signals.get(self.listed_at.load(Ordering::Relaxed));
        if !listed.is_some_and(|listed| Arc::ptr_eq(listed, self)) {
            self.listed_at.store(signals.len(), Ordering::Relaxed);
            signals.push(self.clone());
        }
    }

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
    pub(crate) fn lower(&self) -> bool {
        self.raised.swap(false, Ordering::SeqCst)
    }

    pub(crate) fn wake_when_raised(&self, waker: &Waker) {
        let _replaced = self.waker.lock().replace(waker.clone());
        if self.is_raised() {
            self.wake();
        }
    }
}

#[test]
fn a_signal_is_listed_once_and_again_after_a_rollback() {
    let ([first, second], mut list) = ([(); 2].map(|()| Arc::<Signal>::default()), Vec::new());
    [&first, &second, &first, &second].iter().for_each(|signal| signal.list_once(&mut list));
    assert_eq!(list.len(), 2);
    list.clear();
    [&second, &first].iter().for_each(|signal| signal.list_once(&mut list));
    assert_eq!(list.len(), 2);
}
