use crate::hash::{deadline, expiry};
use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Blob, ErrorKind, Expiry, Result, Scope, Timestamp, ToBytes, Ttl};
use proptest::{collection::vec, prelude::*};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
enum Algebra {
    Intersection,
    Union,
    Difference,
}

#[derive(Clone, Debug)]
enum Op {
    Add(Range<u32>, Expiry),
    Remove(Range<u32>),
    Pop(usize),
    Move(usize, u32),
    Store(Algebra, Vec<usize>),
}

#[derive(Clone, Default)]
struct Sets([BTreeMap<Blob, Option<Timestamp>>; 3]);

fn sorted(mut members: Vec<Blob>) -> Vec<Blob> {
    members.sort();
    members
}

impl Sets {
    fn combine(&self, algebra: Algebra, keys: &[usize]) -> BTreeMap<Blob, Option<Timestamp>> {
        let everything = self.0.iter().flat_map(BTreeMap::keys);
        let kept = everything.filter(|&member| {
            let mut has = keys.iter().map(|&key| self.0[key].contains_key(member));
            match algebra {
                Algebra::Intersection => has.all(|has| has),
                Algebra::Union => has.any(|has| has),
                Algebra::Difference => has.next() == Some(true) && !has.any(|has| has),
            }
        });
        kept.map(|member| (member.clone(), None)).collect()
    }

    fn step(&mut self, key: usize, op: Op, db: &impl Scope) -> Result<()> {
        let (set, model, now) = (db.set(key), &mut self.0[key], db.now());
        match op {
            Op::Add(members, expiry) => {
                let len = model.len();
                for member in members.clone() {
                    let old = model.entry(member.to_blob()).or_default();
                    *old = deadline(expiry, *old, now);
                }
                assert_eq!(set.add_many_with(members, expiry)?, model.len() - len);
                self.expire(now);
            }
            Op::Remove(members) => {
                let found = Vec::from_iter(
                    members.clone().map(|member| model.remove(&member.to_blob()).is_some()),
                );
                assert_eq!(set.contains_many(members.clone())?, found);
                assert_eq!(set.remove_many(members)?, found.iter().filter(|&&found| found).count());
            }
            Op::Pop(count) => {
                let popped =
                    if count == 1 { Vec::from_iter(set.pop()?) } else { set.pop_many(count)? };
                assert_eq!(popped.len(), count.min(model.len()));
                assert!(popped.iter().all(|member| model.remove(member).is_some()));
            }
            Op::Move(target, member) => {
                let moved = model.remove_entry(&member.to_blob());
                assert_eq!(set.move_to(target, member)?, moved.is_some());
                self.0[target].extend(moved);
            }
            Op::Store(algebra, keys) => {
                let (first, rest, result) =
                    (db.set(keys[0]), &keys[1..], self.combine(algebra, &keys));
                assert_eq!(
                    first.count_intersection(rest)?,
                    self.combine(Algebra::Intersection, &keys).len()
                );
                let (members, len) = match algebra {
                    Algebra::Intersection => {
                        (first.intersection(rest)?, set.store_intersection(&keys)?)
                    }
                    Algebra::Union => (first.union(rest)?, set.store_union(&keys)?),
                    Algebra::Difference => (first.difference(rest)?, set.store_difference(&keys)?),
                };
                assert!(sorted(members).iter().eq(result.keys()) && len == result.len());
                self.0[key] = result;
            }
        }
        for (key, model) in self.0.iter().enumerate() {
            assert!(sorted(db.set(key).members()?).iter().eq(model.keys()));
            assert_eq!(db.set(key).exists()?, !model.is_empty());
        }
        Ok(())
    }
}

impl Model for Sets {
    type Op = (usize, Op);

    fn check(&mut self, (key, op): &Self::Op, db: &impl Scope) {
        self.step(*key, op.clone(), db).unwrap();
    }

    fn expire(&mut self, now: Timestamp) {
        for set in &mut self.0 {
            set.retain(|_, deadline| deadline.is_none_or(|deadline| deadline > now));
        }
    }
}

#[test]
fn sets_agree_with_maps_of_deadlines() {
    let members = || {
        (0..10_u32, prop_oneof![4 => 0..6_u32, 1 => 100..180_u32])
            .prop_map(|(start, len)| start..start + len)
    };
    let algebra =
        prop::sample::select(&[Algebra::Intersection, Algebra::Union, Algebra::Difference][..]);
    let op = prop_oneof![
        4 => (members(), expiry()).prop_map(|(members, expiry)| Op::Add(members, expiry)),
        1 => members().prop_map(Op::Remove),
        1 => prop_oneof![0..3_usize, 0..200_usize].prop_map(Op::Pop),
        1 => (0..3_usize, 0..10_u32).prop_map(|(target, member)| Op::Move(target, member)),
        2 => (algebra, vec(0..3_usize, 1..4)).prop_map(|(algebra, keys)| Op::Store(algebra, keys)),
    ];
    check_against::<Sets>(24, 50, (0..3_usize, op));
}

#[test]
fn a_source_of_another_type_is_named_even_after_an_empty_one() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("text").set("v")?;
    store.set("out").add("kept")?;
    let error = store.set("out").store_intersection(["none", "text"]).unwrap_err();
    assert_eq!((error.kind(), error.key()), (ErrorKind::WrongType, Some(&"text".into())));
    assert_eq!(error_kind(store.set("out").move_to("text", "absent")), ErrorKind::WrongType);
    assert!(!store.set("none").move_to("text", "kept")?);
    assert_eq!(store.set("out").members()?, ["kept"]);
    Ok(())
}

#[test]
fn a_stored_result_replaces_any_type_and_its_deadline() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("out").set_with("v", SECOND)?;
    store.set("a").add_many(0..10)?;
    assert_eq!(store.set("out").store_union(["a"])?, 10);
    assert_eq!(store.set("out").ttl()?, Ttl::Never);
    assert_eq!(store.set("out").count_intersection_up_to(["a"], 4)?, 4);
    Ok(())
}

#[test]
fn adding_a_member_again_does_not_disturb_a_watch() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set("s").add("a")?;
    let watch = store.watch(["s"])?;
    assert!(!store.set("s").add("a")? && !store.set("s").remove("b")?);
    assert!(store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}

#[test]
fn a_huge_count_of_picks_allocates_nothing_in_advance() -> Result<()> {
    let (store, _) = store_with_clock();
    let set = store.set("s");
    assert!(set.random()?.is_none() && set.random_with_repeats(3)?.is_empty());
    set.add("a")?;
    assert_eq!(set.random_with_repeats(3)?, ["a", "a", "a"]);
    assert_eq!(error_kind(set.random_with_repeats(usize::MAX)), ErrorKind::TooLarge);
    assert_eq!(set.random_many(usize::MAX)?, ["a"]);
    assert_eq!(set.pop_many(usize::MAX)?, ["a"]);
    Ok(())
}
