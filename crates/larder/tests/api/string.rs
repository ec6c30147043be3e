use crate::support::{SECOND, error_kind, store_with_clock};
use larder::MAX_VALUE_BYTES;
use larder::{Condition, ErrorKind, Expiry, Result, Ttl};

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

#[test]
fn an_update_sees_the_live_string_and_may_leave_it() -> Result<()> {
    let (store, clock) = store_with_clock();
    let claim = || {
        store.string("k").update(|update| {
            if update.value.is_none() {
                update.set_with("v", update.now + SECOND);
            }
            Ok(update.value.map(|text| (text.to_vec(), update.deadline)))
        })
    };
    assert_eq!(claim()?, None);
    assert_eq!(claim()?, Some((b"v".to_vec(), Some(store.steady_now() + SECOND))));
    clock.advance(SECOND);
    assert_eq!(claim()?, None);
    Ok(())
}

#[test]
fn an_update_that_fails_stores_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    let failed = store.string("k").update(|update| {
        update.set_with("v", SECOND);
        Err::<(), _>(larder::Error::new(ErrorKind::Busy, "not now"))
    });
    assert_eq!((error_kind(failed), store.string("k").get()?), (ErrorKind::Busy, None));
    Ok(())
}

#[test]
#[should_panic(expected = "inside one of its own closures")]
fn an_update_that_uses_the_store_panics_instead_of_hanging() {
    let (store, _) = store_with_clock();
    _ = store.string("k").update(|_| store.string("k").get());
}

#[test]
fn a_string_is_empty_if_it_is_missing_or_has_no_bytes() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("blank").set("").and(store.string("word").set("a"))?;
    let answers = ["missing", "blank", "word"].map(|key| store.string(key).is_empty());
    assert_eq!(answers, [Ok(true), Ok(true), Ok(false)]);
    Ok(())
}

#[test]
fn a_write_far_past_the_end_takes_no_memory_for_the_gap() -> Result<()> {
    let (store, _) = store_with_clock();
    assert_eq!(store.string("far").set_range(10_000_000, "end")?, 10_000_003);
    assert!(store.key("far").memory_bytes()?.is_some_and(|bytes| bytes < 10_000));
    Ok(())
}
