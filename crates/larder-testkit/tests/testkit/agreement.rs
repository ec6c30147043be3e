//! The store against the model.

use crate::support::{check, replayable, seeds};
use larder_testkit::Family::{
    self, Bitmap, Bloom, Board, Counter, Geo, Hash, Hll, Key, List, Object, Plane, Set, Stream,
    String, Time, Transaction, Value, Wait, Zset,
};
use larder_testkit::{Durability, Model, Op, Ops, Simulation, assert_agrees};
use proptest::collection::vec;
use proptest::prelude::any;

/// Each type alone, and then those that can meet in one key.
const TYPES: &[&[Family]] = &[
    &[String],
    &[Counter],
    &[Bitmap],
    &[Hll],
    &[Bloom],
    &[Hash],
    &[List],
    &[Set],
    &[Zset],
    &[Board],
    &[Geo],
    &[Plane],
    &[Stream],
    &[Object],
    &[Key],
    &[String, Counter, Bitmap, Hll],
    &[String, Value],
    &[Set, Zset],
    &[Zset, Geo],
];

pub(crate) fn ops_on(types: &[Family]) -> Ops {
    Ops::new().only(types.iter().copied().chain([Key, Transaction, Wait, Time]))
}

/// A plain store keeps no undo log outside transactions, and one with a limit or a disk does.
fn simulation(seed: u64) -> Simulation {
    let builder = Simulation::builder(seed);
    match seed % 4 {
        0 => builder.store(|store| store.max_memory(1 << 30)).build(),
        1 => builder.durability(Durability::EveryWrite).build(),
        _ => builder.build(),
    }
}

pub(crate) fn agrees(cases: u32, ops: Ops) {
    check(cases, (any::<u64>(), vec(ops, 0..100)), |(seed, ops)| {
        _ = assert_agrees(&simulation(seed), &ops)
    });
}

macro_rules! each_type {
    ($($name:ident: $cases:literal cases of $($family:ident),+;)*) => {$(
        #[test]
        fn $name() {
            agrees($cases, ops_on(&[$($family),+]));
        }
    )*};
}

each_type! {
    keys_agree_with_the_model: 24 cases of Object, Counter;
    strings_agree_with_the_model: 24 cases of String, Counter;
    typed_values_agree_with_the_model: 12 cases of Value;
    bitmaps_agree_with_the_model: 12 cases of Bitmap;
    sketches_agree_with_the_model: 8 cases of Hll;
    filters_agree_with_the_model: 8 cases of Bloom;
    hashes_agree_with_the_model: 16 cases of Hash;
    lists_agree_with_the_model: 16 cases of List;
    sets_agree_with_the_model: 12 cases of Set;
    sorted_sets_agree_with_the_model: 20 cases of Zset;
    boards_agree_with_the_model: 20 cases of Board;
    geo_sets_agree_with_the_model: 12 cases of Geo;
    planes_agree_with_the_model: 16 cases of Plane;
    streams_agree_with_the_model: 24 cases of Stream;
}

/// The operations of a seed: of all types, of a few, or of a few on the same two keys.
pub(crate) fn mix(seed: u64) -> Ops {
    let mut rng = fastrand::Rng::with_seed(seed);
    let ops = match (rng.u8(..8), TYPES[rng.usize(..TYPES.len())]) {
        (0, _) => Ops::new(),
        (1..4, types) => ops_on(&[types, &[Family::Namespace, Family::Checkpoint]].concat()),
        (_, types) => ops_on(types),
    };
    if rng.u8(..4) == 0 { ops.keys(["a", "b"]) } else { ops }
}

/// Compares only replies until the end, which is many times quicker.
#[test]
fn long_runs_agree_with_the_model() {
    const NAME: &str = "LARDER_MODEL_RUNS";
    const OPS_A_RUN: usize = 250;
    let seeds = seeds(NAME, 0..60);
    for seed in seeds.clone() {
        let ops: Vec<Op> = mix(seed).seeded(seed).take(OPS_A_RUN).collect();
        replayable(NAME, seed, || {
            let (mut sim, mut model) = (simulation(seed), Model::new());
            for (step, op) in ops.iter().enumerate() {
                assert_eq!(sim.apply(op), model.apply(op), "step {step}, {op:?}");
            }
            sim.check_invariants();
            let diff = model.state().diff(&sim.state());
            assert!(diff.is_empty(), "from model to store:\n{diff}");
            if sim.durable().is_some() {
                let before = sim.store().digest();
                sim.crash_and_recover();
                assert_eq!(sim.store().digest(), before, "after a crash");
            }
        });
    }
    println!("{} operations", seeds.count() * OPS_A_RUN);
}
