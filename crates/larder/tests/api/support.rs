//! What many tests start from.

use larder::{ErrorKind, ManualClock, Result, Store};
use std::fmt::Debug;
use std::time::Duration;

pub(crate) const SECOND: Duration = Duration::from_secs(1);

/// A seeded store with few stripes, so that keys share them.
pub(crate) fn store_with_clock() -> (Store, ManualClock) {
    let clock = ManualClock::new();
    (Store::builder().seed(1).stripes(4).clock(clock.clone()).build(), clock)
}

#[track_caller]
pub(crate) fn error_kind<T: Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// The message with which `body` panics.
#[track_caller]
pub(crate) fn panic_message<R>(body: impl FnOnce() -> R) -> String {
    let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)) else {
        panic!("no panic");
    };
    payload
        .downcast_ref::<&str>()
        .map_or_else(|| payload.downcast_ref::<String>().unwrap().clone(), |text| text.to_string())
}

/// Fails a transaction, so that it rolls back.
pub(crate) fn abort<T>() -> Result<T> {
    Err(larder::Error::new(ErrorKind::InvalidArgument, "rolled back on purpose"))
}

/// Everything that `subscription` has received so far.
pub(crate) fn received<T: Send>(subscription: &larder::Subscription<T>) -> Vec<T> {
    std::iter::from_fn(|| subscription.try_recv().unwrap()).collect()
}
