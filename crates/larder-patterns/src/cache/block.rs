//! Runs a load on the caller's thread.
//!
//! A general executor will not do: loaders nest, and a thread must notice a timeout even in a store
//! whose timers nobody runs.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// How late a thread may notice a timeout that no timer announces.
const LONGEST_PARK: Duration = Duration::from_millis(50);

pub(super) fn block_on<T>(load_timeout: Option<Duration>, load: impl Future<Output = T>) -> T {
    let (parker, unparker) = parking::pair();
    let (mut load, waker) = (pin!(load), Waker::from(unparker));
    loop {
        match (load.as_mut().poll(&mut Context::from_waker(&waker)), load_timeout) {
            (Poll::Ready(result), _) => return result,
            (Poll::Pending, Some(timeout)) => _ = parker.park_timeout(timeout.min(LONGEST_PARK)),
            (Poll::Pending, None) => parker.park(),
        }
    }
}
