//! Narrowing, shrinking and printing operations.

use crate::support::runner;
use larder_testkit::op::*;
use larder_testkit::{Family, Model, Ops, Reply, Simulation};
use proptest::collection::vec;
use proptest::prop_assert;
use proptest::test_runner::TestError;

#[test]
fn operations_keep_to_the_chosen_types_and_keys() {
    let sim = Simulation::new(1);
    for op in
        Ops::new().only([Family::List, Family::Transaction]).keys(["x", "y"]).seeded(1).take(300)
    {
        sim.apply(&op);
        for key in sim.store().scan("*") {
            assert!(
                (key == "x" || key == "y") && sim.store().key(&key).kind() == Ok(Some(Kind::List))
            );
        }
    }
}

#[test]
fn a_failure_shrinks_to_its_cause() {
    let outcome = runner(256).run(
        &vec(Ops::new().only([Family::Counter, Family::Transaction]), 0..50),
        |ops| {
            let sim = Simulation::new(1);
            ops.iter().for_each(|op| _ = sim.apply(op));
            prop_assert!(sim.store().counter("counter").get().unwrap_or(0) >= 0);
            Ok(())
        },
    );
    let Err(TestError::Fail(_, ops)) = outcome else { panic!("{outcome:?}") };
    assert!(matches!(ops[..], [Op::Counter(..)]), "{ops:?}");
}

#[test]
fn an_operation_prints_as_the_rust_that_makes_it() {
    macro_rules! assert_prints_as_written {
        ($($op:expr),*) => {$({
            let squeezed = |text: &str| text.replace([' ', '\n'], "");
            assert_eq!(squeezed(&format!("{:?}", $op)), squeezed(stringify!($op)));
        })*};
    }
    assert_prints_as_written!(
        Op::Rollback(
            Locks::AllKeys,
            vec![Op::Counter("a\"b".into(), CounterOp::Incr { delta: -5 })]
        ),
        Op::Key(
            "k".into(),
            KeyOp::Expire { expiry: Expiry::After(Duration::MAX), when: When::Less }
        ),
        Op::Namespace("room".into(), Box::new(Op::Restore)),
        Op::Advance(Duration::from_millis(500))
    );
}

#[test]
fn any_bytes_are_operations_on_which_both_sides_agree() {
    let bytes = Vec::from_iter((0..2_000_u32).map(|n| (n * n / 7) as u8));
    let input = &mut arbitrary::Unstructured::new(&bytes);
    let (sim, mut model) = (Simulation::new(1), Model::new());
    while !input.is_empty() {
        let op: Op = input.arbitrary().unwrap();
        let reply = sim.apply(&op);
        assert!(reply == model.apply(&op) && !matches!(reply, Reply::Impossible(_)), "{op:?}");
    }
}
