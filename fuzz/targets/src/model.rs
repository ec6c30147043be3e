//! The store agrees with the model, and a transaction that does not commit leaves no trace.

use arbitrary::Unstructured;
use larder::{ErrorKind, Eviction};
use larder_testkit::op::Locks;
use larder_testkit::{Family, Op, Ops, Reply, Simulation, assert_agrees};

/// The whole states are compared after each, which takes time in their size.
const MOST_OPS: usize = 48;

pub(crate) fn draw(ops: &Ops, bytes: &[u8]) -> Vec<Op> {
    let input = &mut Unstructured::new(bytes);
    std::iter::from_fn(|| (!input.is_empty()).then(|| ops.arbitrary(input)))
        .take(MOST_OPS)
        .collect()
}

pub(crate) fn operations((seed, bytes): (u8, &[u8])) {
    assert_agrees(&Simulation::new(seed.into()), &draw(&Ops::new(), bytes));
}

pub(crate) fn collections((choice, bytes): (u8, &[u8])) {
    use Family::{Bitmap, Bloom, Board, Geo, Hash, Hll, List, Plane, Set, Stream, Time, Zset};
    let types = [Hash, Set, List, Zset, Board, Geo, Stream, Bitmap, Hll, Bloom, Plane];
    let ops = Ops::new().only([types[usize::from(choice) % types.len()], Time]).keys(["k"]);
    assert_agrees(&Simulation::new(choice.into()), &draw(&ops, bytes));
}

pub(crate) fn transactions((kibibytes, bytes): (u8, &[u8])) {
    let limit = usize::from(kibibytes) << 10;
    let limited =
        Simulation::builder(0).store(|store| store.max_memory(limit).eviction(Eviction::Refuse));
    let sim = limited.build();
    let ops = Ops::new().without([Family::Time, Family::Checkpoint]);
    for (step, ops) in draw(&ops, bytes).chunks(3).enumerate() {
        let (before, locks) = (sim.state(), [Locks::AsMet, Locks::AllKeys][step % 2]);
        let rehearsal = sim.apply(&Op::Rollback(locks, ops.into()));
        assert!(sim.state() == before, "{ops:?} left {}", before.diff(&sim.state()));
        match sim.apply(&Op::Transaction(locks, ops.into())) {
            Reply::Error(ErrorKind::OutOfMemory) => {
                assert!(sim.state() == before, "{ops:?} was refused in part")
            }
            reply => assert_eq!(reply, rehearsal, "{ops:?}"),
        }
        sim.check_invariants();
    }
}
