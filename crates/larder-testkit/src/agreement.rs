//! The strictest comparison of a store with the model.

use crate::{Model, Op, Simulation};

/// A fork is kept for this many steps, and then none for as many, since shared and unshared
/// structures are written differently.
const STEPS_A_FORK: usize = 8;

/// Does `ops` on `sim`, which has been given nothing yet, and on a new [`Model`], which it returns.
///
/// After each it compares the replies and the whole states, and checks the store's invariants.
/// Along the way it checks that forks stay as they were made.
///
/// # Panics
/// At the first difference, which it describes.
#[track_caller]
pub fn assert_agrees(sim: &Simulation, ops: &[Op]) -> Model {
    let mut model = Model::new();
    for (chunk, ops) in ops.chunks(STEPS_A_FORK).enumerate() {
        let fork = (chunk % 2 == 1).then(|| (sim.fork(), model.clone()));
        for (step, op) in (chunk * STEPS_A_FORK..).zip(ops) {
            assert_eq!(sim.apply(op), model.apply(op), "store and model at step {step}, {op:?}");
            sim.check_invariants();
            let diff = model.state().diff(&sim.state());
            assert!(diff.is_empty(), "from model to store after step {step}, {op:?}:\n{diff}");
        }
        if let Some((fork, model)) = fork {
            fork.check_invariants();
            let diff = model.state().diff(&fork.state());
            assert!(diff.is_empty(), "a fork saw later writes:\n{diff}");
        }
    }
    model
}
