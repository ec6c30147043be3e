use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::ops::Range;

/// A runner whose cases are the same in every run, unless `PROPTEST_RNG_SEED` picks others.
pub(crate) fn runner(cases: u32) -> TestRunner {
    let mut config =
        Config { cases, failure_persistence: None, max_shrink_iters: 4_000, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    TestRunner::new(config)
}

pub(crate) fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let outcome = runner(cases).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// The range, such as `0..100`, in the environment variable `name`.
pub(crate) fn seeds(name: &str, usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var(name) else { return usual };
    let range =
        text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.unwrap_or_else(|| panic!("{name} must be a range of seeds, such as 0..100"))
}

/// Runs `test`, and says how to replay it if it fails.
pub(crate) fn replayable<T>(name: &str, seed: u64, test: impl FnOnce() -> T) -> T {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(test))
        .unwrap_or_else(|_| panic!("replay with {name}={seed}..{}", seed + 1))
}
