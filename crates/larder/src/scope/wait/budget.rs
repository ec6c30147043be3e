//! Makes a task whose waits all finish at once yield to its runtime now and then.

use crate::base::sync::thread_local;
use std::cell::Cell;
use std::task::Waker;

/// How many waits a task may finish at their first poll before it yields.
const BUDGET: u32 = 128;
/// A `select!` yields only if all its branches do, so this many new waits in a row are put off.
const BRANCHES: u32 = 8;

thread_local! {
    /// The address in the waker that was last seen on this thread, and what its task has spent.
    static SPENT: Cell<(usize, u32)> = const { Cell::new((0, 0)) };
}

/// Whether a wait may make its first attempt now. If not, the task is to yield.
#[inline]
pub(super) fn spend(waker: &Waker) -> bool {
    let task = waker.data().addr();
    SPENT.with(|cell| {
        let (last, spent) = cell.get();
        let spent = if last == task && spent < BUDGET + BRANCHES { spent } else { 0 };
        cell.set((task, spent + 1));
        // A waker without data is a no-op one, whose owner polls once and has nothing to yield to.
        spent < BUDGET || task == 0
    })
}

/// Gives back what was spent on a wait that did not finish at once.
pub(super) fn refund() {
    SPENT.with(|cell| cell.set((cell.get().0, cell.get().1.saturating_sub(1))));
}

/// Starts afresh, since the task has yielded.
pub(super) fn renew() {
    SPENT.with(|cell| cell.set((0, 0)));
}
