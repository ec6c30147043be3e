//! Namespaces and checkpoints against the model.

use crate::agreement::{agrees, ops_on};
use crate::support::{replayable, seeds};
use larder::{ErrorKind, Eviction, Limits};
use larder_testkit::Family::{Checkpoint, Counter, Hash, List, Namespace, Object, Wait};
use larder_testkit::op::*;
use larder_testkit::{Model, Reply, Simulation, assert_agrees};

#[test]
fn namespaces_and_checkpoints_agree_with_the_model() {
    agrees(24, ops_on(&[Counter, Hash, Object, Namespace, Checkpoint]));
}

#[test]
fn a_restore_moves_durations_and_leaves_dates() {
    let sim = Simulation::new(1);
    let (second, now) = (Duration::from_secs(1), sim.store().now());
    let in_room = |op| Op::Namespace("room".into(), Box::new(op));
    let set = |key: &str, expiry| {
        in_room(Op::Object(key.into(), ObjectOp::Set { value: 1, expiry, if_absent: false }))
    };
    let ops = [
        set("duration", Expiry::After(second)),
        set("date", Expiry::At(now + second)),
        Op::Checkpoint,
        Op::Advance(second),
        Op::Restore,
    ];
    let diff = Model::new().state().diff(&assert_agrees(&sim, &ops).state());
    assert_eq!(Vec::from_iter(diff.keys()), ["duration"]);
    assert!(diff.to_string().starts_with("\"room\"/\"duration\" deadline"), "{diff}");
}

/// The model has no limits, so it is given only the operations that the store has not refused.
#[test]
fn under_limits_on_two_levels_an_operation_agrees_or_is_refused_whole() {
    const NAME: &str = "LARDER_LIMITED_RUNS";
    let ops = ops_on(&[Counter, List, Namespace, Checkpoint]).without([Wait]);
    let refusals = seeds(NAME, 0..16).map(|seed| {
        replayable(NAME, seed, || {
            let limited = Simulation::builder(seed)
                .store(|store| store.max_keys(5).eviction(Eviction::Refuse));
            let (sim, mut model, mut limits) = (limited.build(), Model::new(), Limits::default());
            (limits.max_keys, limits.eviction) = (Some(3), Eviction::Refuse);
            let room = sim.store().namespace("a");
            room.set_limits(limits);
            let is_refused = |op: &Op| {
                let reply = sim.apply(op);
                let is_refused = reply == Reply::Error(ErrorKind::OutOfMemory);
                if !is_refused {
                    assert_eq!(reply, model.apply(op), "{op:?}");
                }
                sim.check_invariants();
                let diff = model.state().diff(&sim.state());
                assert!(diff.is_empty(), "after {op:?}:\n{diff}");
                assert!(sim.store().stats().keys <= 5 && room.stats().keys <= 3, "after {op:?}");
                is_refused
            };
            ops.seeded(seed).take(200).filter(is_refused).count()
        })
    });
    assert!(refusals.sum::<usize>() > 0);
}
