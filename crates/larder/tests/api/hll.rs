use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Error, ErrorKind, Kind, Result, Ttl};

const NOTHING: [&str; 0] = [];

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
    store.hll("long text").add("ann")?;
    store.string("long text").append(vec![0; 40_000])?;
    store.hll("long bitmap").add("ann")?;
    store.bitmap("long bitmap").set(8 * 40_000, false)?;
    let before = store.digest();
    for (key, kind) in [
        ("hash", ErrorKind::WrongType),
        ("text", ErrorKind::Parse),
        ("number", ErrorKind::Parse),
        ("damaged", ErrorKind::Corrupt),
        ("long text", ErrorKind::Corrupt),
        ("long bitmap", ErrorKind::Corrupt),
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
