use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Cursor, ErrorKind, MAX_VALUE_BYTES, Result, Ttl};
use std::collections::BTreeSet;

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
    let huge = vec![0_u8; MAX_VALUE_BYTES + 1];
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
