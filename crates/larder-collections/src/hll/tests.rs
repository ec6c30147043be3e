use super::*;
use hyperloglogplus::{HyperLogLog, HyperLogLogPlus};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::ops::Range;

const STANDARD_ERROR: f64 = 0.0081;

fn sketch_of(items: Range<u32>) -> Hll {
    let mut sketch = Hll::new();
    for item in items {
        sketch.add(item.to_string().as_bytes());
    }
    sketch
}

fn registers(sketch: &Hll) -> Box<Array> {
    match &sketch.registers {
        Registers::List(list) => to_array(list),
        Registers::Array(array) => array.clone(),
    }
}

fn header(form: u8) -> Vec<u8> {
    [&b"HYLL"[..], &[form], &[0; 11]].concat()
}

/// Redis 8.8 gave these for the items "0", "1" and so on.
#[test]
fn counts_and_lengths_are_those_of_redis() {
    for (items, count, bytes) in [
        (0, 0, 18),
        (1, 1, 21),
        (100, 100, 287),
        (1000, 1001, 1923),
        (1600, 1611, 2926),
        (1800, 1805, 12304),
        (10_000, 9987, 12304),
        (100_000, 99565, 12304),
    ] {
        let sketch = sketch_of(0..items);
        assert_eq!((sketch.count(), sketch.to_bytes().len()), (count, bytes), "{items} items");
    }
}

#[test]
fn a_small_sketch_has_the_bytes_of_redis() {
    assert_eq!(
        sketch_of(0..3).to_bytes(),
        b"HYLL\x01\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00]f\x80V@\x8cH`\x8cC\xf3"
    );
}

#[test]
fn its_error_stays_near_that_of_hyperloglogplus_up_to_ten_million_items() {
    let mut ours = Hll::new();
    let hasher = ahash::RandomState::with_seeds(1, 2, 3, 4);
    let mut theirs = HyperLogLogPlus::<u64, _>::new(INDEX_BITS as u8, hasher).unwrap();
    let (mut our_squares, mut their_squares, mut checks) = (0.0, 0.0, 0.0);
    let mut added = 0_u64;
    for items in (0..7).flat_map(|power| [1, 2, 5, 10].map(|step| step * 10_u64.pow(power))) {
        for item in added..items {
            ours.add(&item.to_le_bytes());
            theirs.insert(&item);
        }
        added = items;
        let error = |count: f64| (count / items as f64 - 1.0).abs();
        let our_error = error(ours.count() as f64);
        assert!(our_error < 3.0 * STANDARD_ERROR, "{} for {items} items", ours.count());
        our_squares += our_error.powi(2);
        their_squares += error(theirs.count().round()).powi(2);
        checks += 1.0;
    }
    let [ours, theirs] = [our_squares, their_squares].map(|sum: f64| (sum / checks).sqrt());
    // The checks follow one stream, so their errors are correlated and do not average out.
    assert!(ours < 1.5 * STANDARD_ERROR, "a typical error of {ours}");
    assert!(ours < theirs + STANDARD_ERROR, "typical errors of {ours} and {theirs}");
}

#[test]
fn a_union_is_the_sketch_of_all_items() {
    for size in [0, 10, 900, 1500, 6000] {
        let parts =
            [sketch_of(0..size), sketch_of(size / 2..size + 5), sketch_of(size..2 * size + 5)];
        let union = Hll::union(&parts);
        union.check_invariants();
        assert_eq!(union.to_bytes(), sketch_of(0..2 * size + 5).to_bytes(), "parts of {size}");
    }
    assert_eq!(Hll::union([]).count(), 0);
}

#[test]
fn vector_and_portable_merges_agree() {
    let [a, b] = [0..9000, 5000..20_000].map(|items| registers(&sketch_of(items)));
    let (mut vector, mut portable) = (zeros(), zeros());
    raise_all(&mut vector, &[&a, &b]);
    raise_all_portably(&mut portable, &[&a, &b]);
    assert_eq!(vector, portable);
    assert_eq!(vector, registers(&sketch_of(0..20_000)));
}

#[test]
fn undoing_adds_restores_the_bytes_even_after_promotion() {
    let mut sketch = sketch_of(0..100);
    let before = sketch.to_bytes();
    let undo: Vec<_> = (0..9000_u32).filter_map(|item| sketch.add(&item.to_le_bytes())).collect();
    assert!(matches!(sketch.registers, Registers::Array(_)));
    for register in undo.into_iter().rev() {
        sketch.set(register);
    }
    sketch.check_invariants();
    assert_eq!(sketch.to_bytes(), before);
}

#[test]
fn foreign_bytes_are_told_from_damaged_ones() {
    let error = |parts: &[&[u8]]| Hll::from_bytes(&parts.concat()).unwrap_err();
    assert_eq!(error(&[]), DecodeError::NotASketch);
    assert_eq!(error(&[b"a text of more than sixteen bytes"]), DecodeError::NotASketch);
    assert_eq!(error(&[&header(1)[..15]]), DecodeError::NotASketch);
    assert_eq!(error(&[&header(2), b"\x7f\xff"]), DecodeError::NotASketch);
    assert_eq!(error(&[&header(0), &[0; 12_287]]), DecodeError::NotASketch);
    for runs in [&b""[..], b"\x7f", b"\x7f\xfe", b"\x7f\xff\x80", &[0x7f; 100_000]] {
        assert_eq!(error(&[&header(1), runs]), DecodeError::Corrupt);
    }
}

#[test]
fn extreme_registers_keep_their_bytes_and_give_a_count() {
    for value in [1, 32, 33, 50, 51, 63] {
        for raised in [1, 5000, REGISTERS - 1, REGISTERS] {
            let mut array = zeros();
            array[..raised].fill(value);
            let sketch = Hll::from_array(array.clone());
            assert!(sketch.count() > 0);
            assert_eq!(registers(&Hll::from_bytes(&sketch.to_bytes()).unwrap()), array);
        }
    }
}

#[derive(Clone, Debug)]
enum Step {
    Add(Range<u32>),
    Set(Register),
    Merge(Range<u32>),
    Reread,
}

fn step() -> impl Strategy<Value = Step> {
    let items = || {
        (0..9000_u32, prop_oneof![4 => 0..40_u32, 1 => 0..3000_u32]).prop_map(|(at, n)| at..at + n)
    };
    let index = prop_oneof![0..8_u16, 0..REGISTERS as u16, Just(REGISTERS as u16 - 1)];
    let value = prop_oneof![4 => 0..3_u8, 1 => 0..=MAX_VALUE];
    prop_oneof![
        items().prop_map(Step::Add),
        (index, value).prop_map(|(index, value)| Step::Set(Register { index, value })),
        items().prop_map(Step::Merge),
        Just(Step::Reread),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn it_agrees_with_an_array_of_registers(steps in prop::collection::vec(step(), 1..20)) {
        let (mut sketch, mut model) = (Hll::new(), zeros());
        for step in steps {
            let (clone, cloned_model) = (sketch.clone(), model.clone());
            match step {
                Step::Add(items) => {
                    for item in items.map(|item| item.to_string()) {
                        let Register { index, value } = Register::of(item.as_bytes());
                        let held = &mut model[usize::from(index)];
                        let changed = (value > *held).then_some(Register { index, value: *held });
                        prop_assert_eq!(sketch.add(item.as_bytes()), changed);
                        *held = value.max(*held);
                    }
                }
                Step::Set(new) => {
                    let held = std::mem::replace(&mut model[usize::from(new.index)], new.value);
                    prop_assert_eq!(sketch.set(new).value, held);
                }
                Step::Merge(items) => {
                    let other = sketch_of(items);
                    sketch = Hll::union([&sketch, &other]);
                    let other = registers(&other);
                    *model = std::array::from_fn(|index| model[index].max(other[index]));
                }
                Step::Reread => sketch = Hll::from_bytes(&sketch.to_bytes()).unwrap(),
            }
            sketch.check_invariants();
            prop_assert!(registers(&sketch) == model);
            prop_assert!(registers(&clone) == cloned_model);
        }
        prop_assert_eq!(sketch.to_bytes(), Hll::from_array(model).to_bytes());
    }

    #[test]
    fn damaged_bytes_are_refused_or_make_a_sound_sketch(
        items in prop_oneof![0..50_u32, Just(2500)],
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = sketch_of(0..items).to_bytes();
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(sketch) = Hll::from_bytes(&bytes) {
            sketch.check_invariants();
            let reread = Hll::from_bytes(&sketch.to_bytes()).unwrap();
            prop_assert_eq!(registers(&reread), registers(&sketch));
        }
    }
}
