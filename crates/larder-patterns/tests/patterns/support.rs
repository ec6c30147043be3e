//! Stores, and what else the tests have in common.

use larder::{ErrorKind, Eviction, ManualClock, Result, Store, StoreBuilder};
use larder_persist::Durable;
use larder_persist::simulation::{self, SimulatedDisk};
use proptest::test_runner::{Config, RngSeed};
use std::fmt::Debug;
use std::time::Duration;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const HOUR: Duration = Duration::from_secs(3_600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3_600);

fn small_store(clock: &ManualClock) -> StoreBuilder {
    Store::builder().clock(clock.clone()).stripes(4).seed(1)
}

/// The clock stands at the start of Wednesday, 1 January 2025 (UTC).
pub(crate) fn store_with_clock() -> (Store, ManualClock) {
    let clock = ManualClock::new();
    (small_store(&clock).build(), clock)
}

pub(crate) fn open(disk: &SimulatedDisk, clock: &ManualClock) -> Durable {
    simulation::open(Durable::builder().store(small_store(clock)), disk).unwrap()
}

/// A store that evicts whatever is not pinned.
pub(crate) fn crowded_store() -> Store {
    small_store(&ManualClock::new()).max_keys(16).eviction(Eviction::AnyKey).build()
}

pub(crate) fn crowd(store: &Store) -> Result<()> {
    // Keys that are read again outrank those that never are.
    (0..500).try_for_each(|key| store.string(key).set(0).and(store.string(key).get().map(drop)))
}

#[track_caller]
pub(crate) fn error_kind<T: Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

pub(crate) fn failure<T>() -> Result<T> {
    Err(larder::Error::new(ErrorKind::NotFound, "failed on purpose"))
}

/// 64 cases from a fixed seed, unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` says otherwise.
pub(crate) fn seeded() -> Config {
    let (cases, rng_seed) = (64, RngSeed::Fixed(1));
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    proptest::test_runner::contextualize_config(config)
}
