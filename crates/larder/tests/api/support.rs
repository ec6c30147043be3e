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
