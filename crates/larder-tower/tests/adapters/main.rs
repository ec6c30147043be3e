//! The layer and the store, on a `Store` and on Redis's stand-in in process.

mod limit;
mod sessions;
mod suite;

use larder::{ManualClock, Store};

fn store_with_clock() -> (Store, ManualClock) {
    let clock = ManualClock::new();
    (Store::builder().clock(clock.clone()).build(), clock)
}
