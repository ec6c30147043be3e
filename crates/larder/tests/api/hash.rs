use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Blob, Cursor, ErrorKind, Expiry, Result, Scope, Timestamp, ToBytes, Ttl, limits};
use proptest::{collection::vec, prelude::*};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
enum Op {
    Set(Vec<(Blob, Blob)>, Expiry),
    SetIf { present: bool, pairs: Vec<(Blob, Blob)>, expiry: Expiry },
    Incr(Blob, i64),
    GetAndDelete(Vec<Blob>),
    GetAndExpire(Blob, Expiry),
}

#[derive(Clone, Default)]
struct Fields(BTreeMap<Blob, (Blob, Option<Timestamp>)>);

/// The expiries that [`deadline`] knows.
pub(crate) fn expiry() -> impl Strategy<Value = Expiry> {
    let after = (0..4_u32).prop_map(|seconds| Expiry::After(SECOND * seconds));
    prop_oneof![Just(Expiry::Never), Just(Expiry::Keep), after]
}

pub(crate) fn deadline(
    expiry: Expiry,
    old: Option<Timestamp>,
    now: Timestamp,
) -> Option<Timestamp> {
    match expiry {
        Expiry::After(ttl) => Some(now + ttl),
        Expiry::Keep => old,
        _ => None,
    }
}

impl Fields {
    fn value(&self, field: &Blob) -> Option<Blob> {
        self.0.get(field).map(|(value, _)| value.clone())
    }

    fn set(&mut self, pairs: &[(Blob, Blob)], expiry: Expiry, now: Timestamp) -> usize {
        let is_new = |(field, value): &&(Blob, Blob)| {
            let old = self.0.remove(field);
            let deadline = deadline(expiry, old.as_ref().and_then(|old| old.1), now);
            if deadline != Some(now) {
                self.0.insert(field.clone(), (value.clone(), deadline));
            }
            old.is_none()
        };
        pairs.iter().filter(is_new).count()
    }

    fn step(&mut self, op: Op, db: &impl Scope) -> Result<()> {
        let (hash, now) = (db.hash("h"), db.now());
        match op {
            Op::Set(pairs, expiry) => {
                let added = self.set(&pairs, expiry, now);
                assert_eq!(hash.set_many_with(pairs, expiry)?, added);
            }
            Op::SetIf { present, pairs, expiry } => {
                let allowed = pairs.iter().all(|(field, _)| self.0.contains_key(field) == present);
                if allowed {
                    self.set(&pairs, expiry, now);
                }
                let set = if present {
                    hash.set_many_if_present(pairs, expiry)
                } else {
                    hash.set_many_if_absent(pairs, expiry)
                };
                assert_eq!(set?, allowed);
            }
            Op::Incr(field, delta) => {
                let old =
                    self.value(&field).map_or(Ok(0), |value| value.to_string().parse::<i64>());
                let sum = old.ok().and_then(|old| old.checked_add(delta));
                assert_eq!(hash.incr(&field, delta).ok(), sum);
                if let Some(sum) = sum {
                    self.set(&[(field, sum.to_blob())], Expiry::Keep, now);
                }
            }
            Op::GetAndDelete(fields) => {
                assert_eq!(
                    hash.get_many(&fields)?,
                    Vec::from_iter(fields.iter().map(|field| self.value(field)))
                );
                let values =
                    fields.iter().map(|field| self.0.remove(field).map(|(value, _)| value));
                assert_eq!(hash.get_and_delete_many(&fields)?, Vec::from_iter(values));
            }
            Op::GetAndExpire(field, expiry) => {
                assert_eq!(hash.get_and_expire(&field, expiry)?, self.value(&field));
                if let Some(value) = self.value(&field) {
                    self.set(&[(field, value)], expiry, now);
                }
            }
        }
        assert_eq!((hash.len()?, hash.exists()?), (self.0.len(), !self.0.is_empty()));
        for (field, value) in hash.get_all()? {
            assert_eq!((value, hash.field_deadline(&field)?), self.0[&field]);
        }
        Ok(())
    }
}

impl Model for Fields {
    type Op = Op;

    fn check(&mut self, op: &Op, db: &impl Scope) {
        self.step(op.clone(), db).unwrap();
    }

    fn expire(&mut self, now: Timestamp) {
        self.0.retain(|_, (_, deadline)| deadline.is_none_or(|deadline| deadline > now));
    }
}

#[test]
fn hashes_agree_with_maps() {
    let field = || (0..12_u32).prop_map(|number| number.to_blob());
    // A long value moves the hash from its packed form to a table.
    let value =
        || prop_oneof![30 => field(), 9 => Just("text".into()), 1 => Just("x".repeat(99).into())];
    let pairs = || vec((field(), value()), 0..4);
    let op = prop_oneof![
        (pairs(), expiry()).prop_map(|(pairs, expiry)| Op::Set(pairs, expiry)),
        (any::<bool>(), pairs(), expiry()).prop_map(|(present, pairs, expiry)| Op::SetIf {
            present,
            pairs,
            expiry
        }),
        (field(), prop_oneof![-9..9_i64, Just(i64::MAX)])
            .prop_map(|(field, delta)| Op::Incr(field, delta)),
        vec(field(), 0..5).prop_map(Op::GetAndDelete),
        (field(), expiry()).prop_map(|(field, expiry)| Op::GetAndExpire(field, expiry)),
    ];
    check_against::<Fields>(48, 60, op);
}

#[test]
fn a_refused_change_to_a_number_creates_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    let hash = store.hash("h");
    assert_eq!(hash.incr_if_present("n", 1)?, None);
    assert_eq!(error_kind(hash.take("n", 1)), ErrorKind::Insufficient);
    assert_eq!(error_kind(hash.incr_float("n", f64::NAN)), ErrorKind::NotANumber);
    assert_eq!(error_kind(hash.incr_float("n", f64::INFINITY)), ErrorKind::NotANumber);
    assert!(!hash.exists()?);
    hash.set("padded", "01")?;
    assert_eq!(error_kind(hash.incr("padded", 1)), ErrorKind::Parse);
    Ok(())
}

#[test]
fn arithmetic_keeps_a_fields_deadline_and_set_removes_it() -> Result<()> {
    let (store, _) = store_with_clock();
    let hash = store.hash("h");
    hash.set_with("n", "2.50", SECOND)?;
    assert_eq!(hash.incr_float("n", 0.5)?, 3.0);
    assert_eq!(hash.incr_if_present("n", 2)?, Some(5));
    assert_eq!(hash.take("n", 5)?, 0);
    assert_eq!(hash.field_ttl("n")?, Ttl::In(SECOND));
    assert!(!hash.set("n", 1)?);
    assert_eq!(hash.field_ttl("n")?, Ttl::Never);
    Ok(())
}

#[test]
fn a_value_that_is_too_large_refuses_the_whole_call() -> Result<()> {
    let (store, _) = store_with_clock();
    let huge = vec![0_u8; limits::MAX_VALUE_BYTES + 1];
    let hash = store.hash("h");
    assert_eq!(error_kind(hash.set_many([("a", &huge[..1]), ("b", &huge)])), ErrorKind::TooLarge);
    assert_eq!(error_kind(hash.incr(&huge, 1)), ErrorKind::TooLarge);
    assert_eq!(error_kind(store.set("h").add(&huge)), ErrorKind::TooLarge);
    assert_eq!(
        error_kind(store.list("h").push_back_many([&huge[..1], &huge])),
        ErrorKind::TooLarge
    );
    assert!(!hash.exists()?);
    Ok(())
}

#[test]
fn a_small_hash_reads_back_in_order_of_insertion() -> Result<()> {
    let (store, _) = store_with_clock();
    let hash = store.hash("h");
    hash.set_many([("z", "1"), ("a", "22"), ("z", "333")])?;
    assert!(hash.fields()? == ["z", "a"] && hash.values()? == ["333", "22"]);
    assert_eq!((hash.value_len("z")?, hash.value_len("none")?), (3, 0));
    assert_eq!(hash.read(|view| view.get("a").map(<[u8]>::len))?, Some(Some(2)));
    assert_eq!(hash.scan_page_with(Cursor::START, 10, "a*")?.items, [("a".into(), "22".into())]);
    Ok(())
}

#[test]
fn iterating_meets_every_lasting_field_while_the_hash_grows() -> Result<()> {
    let (store, _) = store_with_clock();
    let hash = store.hash("h");
    hash.set_many((0..2_000).map(|number| (number, "old")))?;
    let mut seen = BTreeSet::new();
    for pair in hash.iter() {
        let (field, value) = pair?;
        if value == "old" {
            hash.set(("new", &field), "new")?;
            assert!(seen.insert(field));
        }
    }
    assert_eq!(seen.len(), 2_000);
    Ok(())
}
