//! Runs generated operations on a store and on a simple model of one type.

use crate::support::store_with_clock;
use larder::{Error, ErrorKind, Result, Scope, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::fmt::Debug;
use std::time::Duration;

pub(crate) trait Model: Default {
    type Op: Debug + Clone;

    /// Does `op` on `db` and on the model, and asserts that they answer alike.
    fn check(&mut self, op: &Self::Op, db: &impl Scope);

    /// Forgets what has expired by `now`.
    fn expire(&mut self, _now: Timestamp) {}
}

#[derive(Clone, Debug)]
enum Step<Op> {
    Direct(Op),
    Committed(Vec<Op>),
    RolledBack(Vec<Op>),
    Advance(Duration),
    Tick,
    Fork,
}

/// Checks `cases` runs of up to `len` steps, among them transactions, rollbacks and forks.
///
/// `PROPTEST_RNG_SEED` picks other runs.
pub(crate) fn check_against<M: Model + Clone>(
    cases: u32,
    len: usize,
    op: impl Strategy<Value = M::Op> + 'static,
) {
    let op = op.boxed();
    let batch = || prop::collection::vec(op.clone(), 1..5);
    let step = prop_oneof![
        12 => op.clone().prop_map(Step::Direct),
        2 => batch().prop_map(Step::Committed),
        4 => batch().prop_map(Step::RolledBack),
        2 => (1..1_500_u64).prop_map(|millis| Step::Advance(Duration::from_millis(millis))),
        1 => Just(Step::Tick),
        1 => Just(Step::Fork),
    ];
    let mut config = Config { cases, failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&prop::collection::vec(step, 0..len), |steps| {
        run::<M>(&steps);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn run<M: Model + Clone>(steps: &[Step<M::Op>]) {
    let ((store, clock), mut model) = (store_with_clock(), M::default());
    let mut fork = None;
    for step in steps {
        model.expire(clock.now());
        match step {
            Step::Direct(op) => model.check(op, &store),
            Step::Committed(ops) => {
                let committed = store.transact_on(larder::AllKeys, |tx| {
                    ops.iter().for_each(|op| model.check(op, tx));
                    Ok(())
                });
                committed.unwrap();
            }
            Step::RolledBack(ops) => {
                let before = store.digest();
                let undone = store.transact(|tx| -> Result<()> {
                    let mut model = model.clone();
                    ops.iter().for_each(|op| model.check(op, tx));
                    Err(Error::new(ErrorKind::InvalidArgument, "rolled back on purpose"))
                });
                assert_eq!(undone.unwrap_err().kind(), ErrorKind::InvalidArgument);
                assert_eq!(store.digest(), before, "a rollback changed the data");
            }
            Step::Advance(step) => {
                check_fork(fork.take());
                clock.advance(*step);
            }
            Step::Tick => {
                let before = store.digest();
                assert!(!store.tick(Duration::MAX).has_more());
                assert_eq!(store.digest(), before, "upkeep changed the data");
            }
            Step::Fork => check_fork(fork.replace((store.fork(), store.digest()))),
        }
        store.check_invariants();
    }
    check_fork(fork);
}

fn check_fork(fork: Option<(larder::Store, larder::Digest)>) {
    if let Some((fork, digest)) = fork {
        assert_eq!(fork.digest(), digest, "a fork saw a later write");
        fork.check_invariants();
    }
}
