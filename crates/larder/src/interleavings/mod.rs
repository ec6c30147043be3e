//! The lock and wake-up protocol, under thousands of schedules.
//!
//! Each test runs the store's own code on shuttle's threads. A lost wake-up or a lock cycle is
//! reported as a deadlock, with a schedule for `shuttle::replay`. Shuttle treats every atomic as
//! sequentially consistent, so this checks the protocol and not its memory orderings.

mod limit;
mod lock;
mod messages;
mod namespaces;
mod transactions;
mod waits;

use crate::{ManualClock, Result, Store, StoreBuilder};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner, thread};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const STRIPES: usize = 2;

/// Runs `scenario` under schedules that switch at every step, and under ones that let a thread run
/// on and stop it at a few. `LARDER_SCHEDULES` sets how many of each, for a longer search.
fn explore(scenario: fn() -> Result<()>) {
    const SEED: u64 = 1;
    const STOPS: usize = 3;
    let schedules = std::env::var("LARDER_SCHEDULES")
        .map_or(300, |count| count.parse().expect("LARDER_SCHEDULES is a number"));
    let mut config = Config::new();
    config.stack_size = 256 << 10;
    config.silence_warnings = true;
    let run = move || scenario().unwrap();
    Runner::new(RandomScheduler::new_from_seed(SEED, schedules), config.clone()).run(run);
    Runner::new(PctScheduler::new_from_seed(SEED, STOPS, schedules), config).run(run);
}

fn builder(clock: &ManualClock) -> StoreBuilder {
    Store::builder().seed(1).stripes(STRIPES).clock(clock.clone())
}

fn store_with_clock() -> (Store, ManualClock) {
    let clock = ManualClock::new();
    (builder(&clock).build(), clock)
}

/// A key of each stripe, in the order of their locks.
fn key_of_each_stripe(store: &Store) -> [u32; STRIPES] {
    std::array::from_fn(|stripe| {
        (0..).find(|key| store.0.stripe_of(store.key(key).name.hash()) == stripe).unwrap()
    })
}

/// Work on another thread.
struct Job<T>(thread::JoinHandle<Result<T>>);

impl<T: Send + 'static> Job<T> {
    fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        Self(thread::spawn(work))
    }

    fn on(store: &Store, work: impl FnOnce(&Store) -> Result<T> + Send + 'static) -> Self {
        let store = store.clone();
        Self::start(move || work(&store))
    }

    fn join(self) -> Result<T> {
        self.0.join().unwrap()
    }
}
