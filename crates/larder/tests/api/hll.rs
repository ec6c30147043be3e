use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Error, ErrorKind, Kind, Result, Scope, Ttl};
use larder_collections::hll::Hll as Sketch;
use proptest::prelude::*;
use std::collections::BTreeSet;
use std::ops::Range;

const NOTHING: [&str; 0] = [];

#[derive(Clone, Debug)]
enum Op {
    Add(u32),
    AddMany(Range<u32>),
    CountUnion(usize),
    MergeFrom(usize),
    RewriteAsBytes,
    Delete,
}

/// The exact items of each key.
#[derive(Clone, Default)]
struct Items([Option<BTreeSet<u32>>; 3]);

fn sketch_of<'a>(sets: impl IntoIterator<Item = &'a Option<BTreeSet<u32>>>) -> Sketch {
    let mut sketch = Sketch::new();
    for item in sets.into_iter().flatten().flatten() {
        sketch.add(item.to_string().as_bytes());
    }
    sketch
}

impl Model for Items {
    type Op = (usize, Op);

    fn check(&mut self, &(key, ref op): &Self::Op, db: &impl Scope) {
        let (hll, string) = (db.hll(key), db.string(key));
        let before = string.get().unwrap();
        let mut changed = None;
        match op.clone() {
            Op::Add(item) => {
                changed = Some(hll.add(item).unwrap());
                self.0[key].get_or_insert_default().insert(item);
            }
            Op::AddMany(items) => {
                changed = Some(hll.add_many(items.clone()).unwrap());
                self.0[key].get_or_insert_default().extend(items);
            }
            Op::CountUnion(other) => {
                let expected = sketch_of([&self.0[key], &self.0[other]]).count();
                assert_eq!(hll.count_union([other]).unwrap(), expected);
            }
            Op::MergeFrom(other) => {
                hll.merge_from([other]).unwrap();
                let items = self.0[other].clone().unwrap_or_default();
                self.0[key].get_or_insert_default().extend(items);
            }
            Op::RewriteAsBytes => before.iter().for_each(|bytes| string.set(bytes).unwrap()),
            Op::Delete => assert_eq!(hll.delete().unwrap(), self.0[key].take().is_some()),
        }
        let (after, expected) = (string.get().unwrap(), sketch_of([&self.0[key]]));
        assert_eq!(after, self.0[key].as_ref().map(|_| expected.to_bytes().into()));
        assert_eq!(hll.count().unwrap(), expected.count());
        assert!(changed.is_none_or(|changed| changed == (after != before)));
    }
}

#[test]
fn sketches_agree_with_exact_sets() {
    let len = prop_oneof![6 => 0..20_u32, 1 => Just(2_400)];
    let op = prop_oneof![
        4 => (0..30_u32).prop_map(Op::Add),
        3 => (0..50_u32, len).prop_map(|(first, len)| Op::AddMany(first..first + len)),
        2 => (0..3_usize).prop_map(Op::CountUnion),
        2 => (0..3_usize).prop_map(Op::MergeFrom),
        2 => Just(Op::RewriteAsBytes),
        1 => Just(Op::Delete),
    ];
    check_against::<Items>(16, 30, (0..3_usize, op));
}

#[test]
fn adding_or_merging_nothing_creates_an_empty_sketch() -> Result<()> {
    let (store, _) = store_with_clock();
    assert_eq!(store.hll("a").count_union(["b"])?, 0);
    assert!(store.is_empty());
    assert!(store.hll("a").add_many(NOTHING)?);
    assert!(!store.hll("a").add_many(NOTHING)?);
    store.hll("b").merge_from(NOTHING)?;
    assert_eq!((store.key("b").kind()?, store.hll("b").count()?), (Some(Kind::String), 0));
    Ok(())
}

#[test]
fn adding_and_merging_keep_the_deadline() -> Result<()> {
    let (store, clock) = store_with_clock();
    let seen = store.hll("seen");
    seen.add("ann")?;
    seen.expire(SECOND)?;
    seen.add("bo")?;
    store.hll("other").add("cy")?;
    seen.merge_from(["other"])?;
    assert_eq!((seen.count()?, seen.ttl()?), (3, Ttl::In(SECOND)));
    clock.advance(SECOND);
    assert!(seen.add("ann")?);
    assert_eq!((seen.count()?, seen.ttl()?), (1, Ttl::Never));
    Ok(())
}

#[test]
fn other_values_are_refused_by_name_and_left_alone() -> Result<()> {
    let (store, _) = store_with_clock();
    store.hash("hash").set("field", 1)?;
    store.string("text").set("tea")?;
    store.counter("number").set(7)?;
    store.string("damaged").set(&b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\0\x7f\xfe"[..])?;
    let before = store.digest();
    for (key, kind) in [
        ("hash", ErrorKind::WrongType),
        ("text", ErrorKind::Parse),
        ("number", ErrorKind::Parse),
        ("damaged", ErrorKind::Corrupt),
    ] {
        for error in [
            store.hll(key).add("ann").unwrap_err(),
            store.hll(key).count().unwrap_err(),
            store.hll(key).merge_from(NOTHING).unwrap_err(),
            store.hll("new").count_union([key]).unwrap_err(),
            store.hll("new").merge_from([key]).unwrap_err(),
        ] {
            assert_eq!((error.kind(), error.key()), (kind, Some(&key.into())));
        }
    }
    assert_eq!(store.digest(), before);
    Ok(())
}

#[test]
fn foreign_bytes_stay_as_written_until_a_change_commits() -> Result<()> {
    let (store, _) = store_with_clock();
    store.hll("seen").add("ann")?;
    let mut bytes = Vec::from(store.string("seen").get()?.unwrap());
    // Redis sets this bit when the count in the header is stale.
    bytes[15] |= 0x80;
    store.string("seen").set(&bytes)?;
    assert!(!store.hll("seen").add("ann")?);
    let undone = store.transact(|tx| -> Result<()> {
        assert!(tx.hll("seen").add("bo")?);
        Err(Error::new(ErrorKind::InvalidArgument, "rolled back on purpose"))
    });
    assert_eq!(error_kind(undone), ErrorKind::InvalidArgument);
    assert_eq!(*store.string("seen").get()?.unwrap(), *bytes);
    Ok(())
}
