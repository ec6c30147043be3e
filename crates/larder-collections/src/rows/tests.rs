use crate::blob::Blob;
use crate::dict::Dict;
use crate::set::Set;
use crate::{Seed, Shed, Structure};
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

fn number(number: usize) -> Vec<u8> {
    number.to_string().into_bytes()
}

fn numbers(count: usize) -> Set {
    let mut set = Set::new(Seed::new(1));
    assert!((0..count).all(|member| set.insert(&number(member))));
    set
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]
    #[test]
    fn dicts_and_sets_agree_with_a_map_and_leave_clones_alone(
        seed: u64,
        keys in prop_oneof![1..20_usize, 100..400_usize],
        longest in prop_oneof![Just(8), Just(16), Just(64), Just(66_usize)],
    ) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut dict, mut set) = (Dict::new(Seed::new(seed)), Set::new(Seed::new(seed)));
        let (mut model, mut clones) = (BTreeMap::<Blob, Blob>::new(), Vec::new());
        for step in 0..500 {
            let id = rng.usize(..keys);
            let key = Blob::from(vec![id as u8; id % (longest + 1)]);
            prop_assert_eq!(dict.get_blob(&key), model.get(&key).cloned());
            prop_assert_eq!(set.contains(&key), model.contains_key(&key));
            if rng.u32(..500) < step {
                let old = model.remove(&key);
                prop_assert_eq!(set.remove(&key), old.is_some());
                prop_assert_eq!(dict.remove(&key), old);
            } else {
                let value = vec![rng.u8(..); rng.usize(..=longest)];
                let old = model.insert(key.clone(), value.clone().into());
                prop_assert_eq!(set.insert(&key), old.is_none());
                prop_assert_eq!(dict.insert(&key, &value), old);
            }
            if step % 10 == 0 {
                dict.check_invariants();
                set.check_invariants();
                clones.push((dict.clone(), set.clone(), model.clone()));
            }
        }
        while dict.shed() == Shed::More {}
        for (dict, set, model) in clones {
            prop_assert_eq!((dict.len(), set.len()), (model.len(), model.len()));
            prop_assert!(dict.iter().all(|(field, value)| model[field] == value));
            prop_assert!(set.iter().all(|member| model.contains_key(member)));
        }
    }
}

#[test]
fn a_small_hash_is_tight_and_keeps_its_order() {
    let mut dict = Dict::new(Seed::new(1));
    let fields: Vec<_> = (0..10).map(|n| format!("field{n}")).collect();
    for field in fields.iter().chain(&fields[..3]) {
        dict.insert(field.as_bytes(), b"value0");
    }
    assert!(dict.iter().map(|(field, _)| field).eq(fields.iter().map(String::as_bytes)));
    assert_eq!((size_of::<Dict>(), dict.heap_bytes()), (16, 160));
}

#[test]
fn a_hash_keeps_its_fields_in_order_as_they_outgrow_their_directory() {
    for (len, longer) in [(16, (b"new".to_vec(), 1)), (5, (vec![1; 16], 1)), (5, (number(2), 16))] {
        let mut dict = Dict::new(Seed::new(1));
        let mut rows = Vec::from_iter((0..len).map(|field| (number(field), vec![7; field])));
        rows.iter().for_each(|(field, value)| _ = dict.insert(field, value));
        let row = (longer.0, vec![9; longer.1]);
        match dict.insert(&row.0, &row.1) {
            Some(_) => rows[2] = row,
            None => rows.push(row),
        }
        dict.check_invariants();
        assert!(dict.iter().eq(rows.iter().map(|(field, value)| (&field[..], &value[..]))));
    }
}

#[test]
fn a_long_value_goes_in_and_out_without_a_copy() {
    let (mut dict, value) = (Dict::new(Seed::new(1)), Blob::from(vec![7; 1000]));
    dict.insert_piece(b"field", (&value).into());
    assert_eq!(dict.get_blob(b"field").unwrap().as_ptr(), value.as_ptr());
}

#[test]
fn a_scan_meets_every_lasting_member_while_the_set_grows() {
    for lasting in [100, 1000] {
        let (mut set, mut seen) = (numbers(lasting), BTreeSet::new());
        let mut cursor = Some(0);
        while let Some(at) = cursor {
            cursor = set.scan(at, 50, |[member]| assert!(seen.insert(member.to_vec())));
            for _ in 0..40 {
                set.insert(&number(set.len()));
            }
        }
        assert!((0..lasting).all(|member| seen.contains(&number(member))));
    }
}

#[test]
fn samples_are_distinct_and_even() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (len, count) in [(40, 4), (40, 20), (200, 20), (200, 100)] {
        let (set, mut picks) = (numbers(len), BTreeMap::new());
        for _ in 0..200 * len / count {
            let sample: BTreeSet<_> =
                set.sample(count, &mut rng).iter().map(|[member]| member.bytes()).collect();
            assert_eq!(sample.len(), count);
            sample.into_iter().for_each(|member| *picks.entry(member).or_insert(0) += 1);
        }
        assert_eq!(picks.len(), len);
        assert!(picks.values().all(|times| (140..260).contains(times)), "{picks:?}");
        assert_eq!(set.sample(usize::MAX, &mut rng).len(), len);
    }
    assert!(numbers(0).random(&mut rng).is_none());
}
