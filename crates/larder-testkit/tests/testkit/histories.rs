//! What real threads see.

use crate::agreement::mix;
use crate::support::{replayable, seeds};
use larder_testkit::op::CounterOp;
use larder_testkit::{Family, History, Model, Op, Reply, Simulation};

#[test]
fn calls_transactions_and_waits_of_three_threads_are_linearizable() {
    const NAME: &str = "LARDER_THREAD_HISTORIES";
    let seeds = seeds(NAME, 0..150);
    let overlaps = seeds.clone().map(|seed| {
        replayable(NAME, seed, || {
            let mut ops = mix(seed).without([Family::Time]).seeded(seed);
            let (sim, mut model) = (Simulation::new(seed), Model::new());
            ops.by_ref().take(10).for_each(|op| assert_eq!(sim.apply(&op), model.apply(&op)));
            let threads = [(); 3].map(|()| ops.by_ref().take(8).collect());
            let history = History::run(&sim, &threads);
            assert!(history.is_linearizable(&model), "{history:?}");
            sim.check_invariants();
            history.overlaps()
        })
    });
    let overlaps: usize = overlaps.sum();
    println!("{} histories, in which {overlaps} calls overlapped another", seeds.count());
    assert!(overlaps > 0);
}

#[test]
fn only_calls_that_overlap_may_be_reordered_and_none_may_be_lost() {
    let incr = Op::Counter("n".into(), CounterOp::Incr { delta: 1 });
    let overlapping = |outer, inner| {
        let history = History::new();
        history.record(&incr, || {
            history.record(&incr, || Reply::Integer(inner));
            Reply::Integer(outer)
        });
        history.is_linearizable(&Model::new())
    };
    assert_eq!([overlapping(1, 2), overlapping(2, 1), overlapping(1, 1)], [true, true, false]);

    let history = History::new();
    [2, 1].into_iter().for_each(|count| history.record(&incr, || Reply::Integer(count)));
    assert!(!history.is_linearizable(&Model::new()));
}
