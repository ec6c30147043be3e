//! Runs a load on the caller's thread.
//!
//! A general executor will not do: loaders nest, and a thread must notice a timeout even in a store
//! whose timers nobody runs.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

/// How late a thread may notice a timeout that no timer announces.
const LONGEST_PARK: Duration = Duration::from_millis(50);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub(super) fn block_on<T>(load_timeout: Option<Duration>, load: impl Future<Output = T>) -> T {
    let (mut load, waker) = (pin!(load), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match (load.as_mut().poll(&mut Context::from_waker(&waker)), load_timeout) {
            (Poll::Ready(result), _) => return result,
            (Poll::Pending, Some(timeout)) => thread::park_timeout(timeout.min(LONGEST_PARK)),
            (Poll::Pending, None) => thread::park(),
        }
    }
}
