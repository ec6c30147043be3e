use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::limits::MAX_VALUE_BYTES;
use larder::{Blob, Condition, ErrorKind, Expiry, Result, Scope, Timestamp, Ttl};
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum Op {
    Set(Vec<u8>),
    SetCount(i64),
    Append(Vec<u8>),
    SetRange(usize, Vec<u8>),
    SetBit(usize),
    CompareAndSet(Vec<u8>, Vec<u8>),
    DeleteUnless(Vec<u8>),
    GetAndExpire,
    GetAndDelete,
    SetBothIfAbsent(Vec<u8>),
}

#[derive(Clone, Default)]
struct Strings {
    bytes: [Option<Vec<u8>>; 2],
    deadlines: [Option<Timestamp>; 2],
}

fn padded(string: &mut Option<Vec<u8>>, len: usize) -> &mut Vec<u8> {
    let string = string.get_or_insert_default();
    string.resize(string.len().max(len), 0);
    string
}

impl Strings {
    fn apply(&mut self, key: usize, op: &Op, db: &impl Scope) -> Result<()> {
        let is_blank = self.bytes == [None, None];
        let (string, model, deadline) =
            (db.string(key), &mut self.bytes[key], &mut self.deadlines[key]);
        match op {
            Op::Set(value) => {
                assert_eq!(
                    string.get_and_set(value, Expiry::Never)?.map(Vec::from),
                    model.replace(value.clone())
                );
                *deadline = None;
            }
            Op::SetCount(count) => {
                db.counter(key).set_with(*count, Expiry::Keep)?;
                *model = Some(count.to_string().into());
            }
            Op::Append(value) => {
                padded(model, 0).extend(value);
                assert_eq!(string.append(value)?, padded(model, 0).len() as u64);
            }
            Op::SetRange(offset, value) => {
                if !value.is_empty() {
                    padded(model, offset + value.len())[*offset..][..value.len()]
                        .copy_from_slice(value);
                }
                assert_eq!(
                    string.set_range(*offset as u64, value)?,
                    model.as_ref().map_or(0, Vec::len) as u64
                );
            }
            Op::SetBit(offset) => {
                db.bitmap(key).set(*offset as u64, true)?;
                padded(model, offset / 8 + 1)[offset / 8] |= 0x80 >> (offset % 8);
            }
            Op::CompareAndSet(expected, value) => {
                let swapped =
                    model.as_mut().filter(|old| *old == expected).map(|old| old.clone_from(value));
                assert_eq!(
                    string.compare_and_set(expected, value, Expiry::Keep)?,
                    swapped.is_some()
                );
            }
            Op::DeleteUnless(kept) => {
                assert_eq!(
                    string.delete_if(Condition::not_equal(kept))?,
                    model.take_if(|old| old != kept).is_some()
                );
            }
            Op::GetAndExpire => {
                assert_eq!(string.get_and_expire(SECOND)?.map(Vec::from), *model);
                *deadline = Some(db.now() + SECOND);
            }
            Op::GetAndDelete => assert_eq!(string.get_and_delete()?.map(Vec::from), model.take()),
            Op::SetBothIfAbsent(value) => {
                assert_eq!(
                    db.set_many_if([(0, value), (1, value)], Condition::ABSENT, Expiry::Never)?,
                    is_blank
                );
                if is_blank {
                    self.bytes.fill(Some(value.clone()));
                }
            }
        }
        self.deadlines[key].take_if(|_| self.bytes[key].is_none());
        assert!(db.get_many([0, 1])? == self.bytes.clone().map(|bytes| bytes.map(Blob::from)));
        assert_eq!(string.key().deadline()?, self.deadlines[key]);
        let bytes = self.bytes[key].as_deref().unwrap_or_default();
        assert_eq!(string.len()?, bytes.len() as u64);
        assert_eq!(string.get_range(-30..)?, bytes[bytes.len().saturating_sub(30)..]);
        Ok(())
    }
}

impl Model for Strings {
    type Op = (usize, Op);

    fn check(&mut self, (key, op): &Self::Op, db: &impl Scope) {
        self.apply(*key, op, db).unwrap();
    }

    fn expire(&mut self, now: Timestamp) {
        for (bytes, deadline) in self.bytes.iter_mut().zip(&mut self.deadlines) {
            if deadline.take_if(|deadline| *deadline <= now).is_some() {
                *bytes = None;
            }
        }
    }
}

#[test]
fn strings_agree_with_vectors_in_every_form() {
    let value = || {
        prop_oneof![prop::collection::vec(1..3_u8, 0..2), prop::collection::vec(any::<u8>(), 0..90)]
    };
    let offset = || prop_oneof![8 => 0..40_usize, 3 => 0..4_000_usize, 1 => Just(70_000)];
    let op = prop_oneof![
        2 => value().prop_map(Op::Set),
        1 => any::<i64>().prop_map(Op::SetCount),
        4 => value().prop_map(Op::Append),
        4 => (offset(), value()).prop_map(|(offset, value)| Op::SetRange(offset, value)),
        2 => offset().prop_map(Op::SetBit),
        2 => (value(), value()).prop_map(|(expected, value)| Op::CompareAndSet(expected, value)),
        1 => value().prop_map(Op::DeleteUnless),
        1 => Just(Op::GetAndExpire),
        1 => Just(Op::GetAndDelete),
        1 => value().prop_map(Op::SetBothIfAbsent),
    ];
    check_against::<Strings>(48, 40, (0..2_usize, op));
}

#[test]
fn ranges_are_clamped_as_in_redis() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("k").set("pantry")?;
    let cases = [
        (0, 2, "pan"),
        (-3, -1, "try"),
        (3, 100, "try"),
        (4, 2, ""),
        (6, 9, ""),
        (0, -100, "p"),
        (-100, -200, ""),
        (i64::MIN, i64::MAX, "pantry"),
    ];
    for (start, end, expected) in cases {
        assert_eq!(store.string("k").get_range(start..=end)?, expected);
    }
    assert_eq!(store.string("k").get_range(..-100)?, "");
    Ok(())
}

#[test]
fn a_string_grows_to_its_limit_and_no_further() -> Result<()> {
    let (store, _) = store_with_clock();
    let (string, limit) = (store.string("k"), MAX_VALUE_BYTES as u64);
    for offset in [limit, u64::MAX] {
        assert_eq!(error_kind(string.set_range(offset, "x")), ErrorKind::TooLarge);
    }
    assert!(!string.exists()?);
    assert_eq!(string.set_range(limit - 1, "x")?, limit);
    assert_eq!(error_kind(string.append("y")), ErrorKind::TooLarge);
    assert_eq!(string.get_range(-2..)?, "\0x");
    Ok(())
}

#[test]
fn an_edit_leaves_a_string_that_was_read_before_as_it_was() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("k").set("a".repeat(100))?;
    let before = store.string("k").get()?.unwrap();
    store.string("k").set_range(0, "b")?;
    assert_eq!(before, "a".repeat(100));
    Ok(())
}

#[test]
fn only_conditions_on_the_value_mind_another_type() -> Result<()> {
    let (store, _) = store_with_clock();
    let string = store.string("k");
    store.hash("k").set("field", 1)?;
    assert_eq!(store.get_many(["k"])?, [None]);
    assert_eq!(error_kind(string.compare_and_delete("x")), ErrorKind::WrongType);
    assert_eq!(error_kind(string.get_and_set("x", SECOND)), ErrorKind::WrongType);
    assert_eq!(error_kind(string.append("")), ErrorKind::WrongType);
    assert!(!string.set_if_absent("x", SECOND)?);
    assert!(string.set_if_present("x", SECOND)?);
    assert_eq!(string.get_and_set_if("y", Condition::ABSENT, SECOND)?, (Some("x".into()), false));
    assert!(string.compare_and_delete("x")?);
    Ok(())
}

#[test]
fn a_checksum_is_redis_digest_and_stands_in_for_the_string() -> Result<()> {
    let (store, _) = store_with_clock();
    let (string, digest) = (store.string("k"), 0xb6ac_b9d8_4a38_ff74);
    assert!(!string.set_if("x", Condition::checksum_equal(digest), Expiry::Never)?);
    assert!(string.set_if("Hello world", Condition::checksum_not_equal(digest), Expiry::Never)?);
    assert_eq!(string.checksum()?, Some(digest));
    assert!(string.delete_if(Condition::checksum_equal(digest))?);
    Ok(())
}

#[test]
fn several_strings_are_set_together_or_not_at_all() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set_many_with([("a", 1), ("b", 2), ("a", 3)], SECOND)?;
    assert!(!store.set_many_if([("a", 4), ("c", 4)], Condition::PRESENT, Expiry::Keep)?);
    let too_long = "k".repeat(2 << 20);
    assert_eq!(error_kind(store.set_many([("a", 5), (&too_long, 5)])), ErrorKind::TooLarge);
    assert!(store.set_many_if([("b", 6)], Condition::PRESENT, Expiry::Keep)?);
    assert_eq!(store.get_many(["a", "b", "c"])?, [Some("3".into()), Some("6".into()), None]);
    assert_eq!(store.string("b").ttl()?, Ttl::In(SECOND));
    Ok(())
}

#[test]
fn the_common_subsequence_is_the_one_redis_finds() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set_many([("a", "ab12cde"), ("b", "abXcde9"), ("ab", "ab"), ("ba", "ba")])?;
    let common = store.string("a").common_subsequence("b")?;
    assert_eq!(common.bytes, "abcde");
    let places: Vec<_> = common.runs.into_iter().map(|run| (run.first, run.second)).collect();
    assert_eq!(places, [(0..2, 0..2), (4..7, 3..6)]);
    assert_eq!(store.string("ab").common_subsequence("ba")?.bytes, "b");
    assert_eq!(store.string("a").common_subsequence("missing")?.bytes, "");
    store.string("long").set_range(40_000, "x")?;
    assert_eq!(error_kind(store.string("long").common_subsequence("long")), ErrorKind::TooLarge);
    Ok(())
}
