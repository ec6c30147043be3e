mod blocking;
mod groups;

use std::ops::Bound::{Excluded, Unbounded};

use larder::{
    Error, ErrorKind, References, Removal, Result, Store, StreamAddOptions, StreamEntry,
    StreamHistory, StreamId, StreamStart, Timestamp, Trim,
};

use crate::support::{SECOND, error_kind, store_with_clock};

const FIELD: [(&str, &str); 1] = [("f", "v")];
const ALL: usize = usize::MAX;

fn id(millis: u64) -> StreamId {
    StreamId::new(millis, 0)
}

fn millis(entries: Vec<StreamEntry>) -> Vec<u64> {
    entries.iter().map(|entry| entry.id.millis()).collect()
}

/// Gives the stream "s" the entries 1-0 to `len`-0.
fn fill(store: &Store, len: u64) -> Result<()> {
    (1..=len).try_for_each(|n| store.stream("s").add_with([("n", n)], id(n)).map(drop))
}

#[test]
fn an_entry_keeps_its_fields_in_order_with_repeats_and_any_bytes() -> Result<()> {
    let store = Store::new();
    let large = vec![0xff; 100_000];
    let fields: [(&[u8], &[u8]); 4] = [(b"b", b"1"), (b"", b"\0"), (b"b", &large), (&large, b"")];
    store.stream("s").add(FIELD)?;
    let entry = store.stream("s").get(store.stream("s").add(fields)?)?.unwrap();
    assert!(entry.fields().eq(fields));
    assert_eq!(entry.get("b").unwrap(), "1");
    assert_eq!(entry.get("c"), None);
    Ok(())
}

#[test]
fn ids_follow_the_clock_and_never_go_back() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (stream, now) = (store.stream("s"), clock.now().as_unix_millis());
    assert_eq!([stream.add(FIELD)?, stream.add(FIELD)?], [id(now), StreamId::new(now, 1)]);
    clock.advance(SECOND);
    assert_eq!(stream.add(FIELD)?, id(now + 1_000));
    stream.add_with(FIELD, StreamId::new(now + 5_000, u64::MAX))?;
    let within = StreamAddOptions::new().id_millis(now + 5_000);
    assert_eq!(error_kind(stream.add_with(FIELD, within)), ErrorKind::OutOfRange);
    assert_eq!(stream.add(FIELD)?, id(now + 5_001));
    stream.add_with(FIELD, StreamId::MAX)?;
    assert_eq!(error_kind(stream.add(FIELD)), ErrorKind::Overflow);
    assert_eq!(stream.range((Excluded(StreamId::MAX), Unbounded), ALL)?, []);
    Ok(())
}

#[test]
fn a_refused_entry_creates_no_stream() -> Result<()> {
    let store = Store::new();
    let stream = store.stream("s");
    assert_eq!(error_kind(stream.add_with(FIELD, StreamId::MIN)), ErrorKind::OutOfRange);
    assert_eq!(error_kind(stream.add([("f", "v"); 0])), ErrorKind::InvalidArgument);
    let options = StreamAddOptions::new();
    assert_eq!(error_kind(stream.add_with(FIELD, options.existing_only())), ErrorKind::NotFound);
    assert!(!stream.exists()?);
    assert_eq!(stream.add_with(FIELD, options.id_millis(0))?, StreamId::new(0, 1));
    Ok(())
}

#[test]
fn an_emptied_stream_stays_and_remembers_its_last_id() -> Result<()> {
    let store = Store::new();
    fill(&store, 2)?;
    let stream = store.stream("s");
    assert!(stream.remove(id(2))?);
    assert_eq!(millis(stream.since(StreamStart::Newest, ALL)?), [1]);
    assert_eq!(stream.since(StreamStart::End, ALL)?, []);
    assert_eq!(stream.trim(Trim::max_len(0))?, 1);
    assert!(stream.exists()? && stream.is_empty()?);
    assert_eq!(error_kind(stream.add_with(FIELD, id(2))), ErrorKind::OutOfRange);
    Ok(())
}

#[test]
fn the_history_cannot_contradict_the_entries() -> Result<()> {
    let store = Store::new();
    let stream = store.stream("s");
    assert_eq!(error_kind(stream.set_history(id(1))), ErrorKind::NotFound);
    fill(&store, 5)?;
    let history = StreamHistory::new(id(9));
    assert_eq!(error_kind(stream.set_history(id(4))), ErrorKind::OutOfRange);
    assert_eq!(
        error_kind(stream.set_history(history.max_deleted_id(id(10)))),
        ErrorKind::OutOfRange
    );
    assert_eq!(
        error_kind(stream.set_history(history.entries_added(4))),
        ErrorKind::InvalidArgument
    );
    stream.set_history(history.entries_added(7).max_deleted_id(id(8)))?;
    assert_eq!(error_kind(stream.set_history(id(7))), ErrorKind::OutOfRange);
    stream.set_history(id(8))?;
    let info = stream.info()?.unwrap();
    assert_eq!((info.last_id, info.max_deleted_id, info.entries_added), (id(8), id(8), 7));
    Ok(())
}

#[test]
fn an_approximate_trim_goes_by_hundreds_up_to_its_limit() -> Result<()> {
    let store = Store::new();
    fill(&store, 10_450)?;
    let stream = store.stream("s");
    assert_eq!(stream.trim(Trim::max_len(0).approximate_up_to(150))?, 100);
    assert_eq!(stream.trim(Trim::max_len(0).approximate())?, 10_000);
    assert_eq!(stream.trim(Trim::min_id(id(10_300)).approximate())?, 100);
    assert_eq!(stream.trim(Trim::max_len(0).approximate())?, 250);
    Ok(())
}

#[test]
fn a_large_trim_and_a_deleted_group_roll_back() -> Result<()> {
    let (store, _) = store_with_clock();
    fill(&store, 5_000)?;
    store.stream("s").group("g").create(StreamId::MIN)?;
    store.stream("s").group("g").fetch("ann", 3_000)?;
    let before = store.digest();
    let failed = store.transact(|tx| -> Result<()> {
        let stream = tx.stream("s");
        assert_eq!(stream.remove_many_with([id(4_000)], References::Respect)?, [Removal::Needed]);
        assert_eq!(stream.remove_many((1..=5_000).step_by(7).map(id))?, 715);
        assert_eq!(
            stream.add_with(FIELD, Trim::max_len(70).references(References::Remove))?.sequence(),
            0
        );
        assert!(stream.group("g").delete()?);
        Err(Error::new(ErrorKind::Insufficient, "changed my mind"))
    });
    assert_eq!(error_kind(failed), ErrorKind::Insufficient);
    assert_eq!(store.digest(), before);
    store.check_invariants();
    Ok(())
}

#[test]
fn a_view_lends_entries_in_both_directions() -> Result<()> {
    let store = Store::new();
    assert!(store.stream("s").read(|view| view.is_empty())?);
    fill(&store, 300)?;
    store.stream("s").read(|view| {
        assert_eq!(view.len(), 300);
        assert!(view.range(id(100)..id(200)).map(|(id, _)| id).eq((100..200).map(id)));
        let (_, mut fields) = view.rev_range(..=id(129)).next().unwrap();
        assert_eq!(fields.next(), Some((&b"n"[..], &b"129"[..])));
    })
}

#[test]
fn a_stream_expires_whole_and_refuses_other_types() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (stream, group) = (store.stream("s"), store.stream("s").group("g"));
    group.create(StreamStart::End)?;
    stream.expire(SECOND)?;
    clock.advance(SECOND);
    assert_eq!((stream.info()?, group.info()?), (None, None));
    store.string("s").set_with("text", Timestamp::MAX)?;
    assert_eq!(error_kind(stream.add(FIELD)), ErrorKind::WrongType);
    assert_eq!(error_kind(stream.range(.., ALL)), ErrorKind::WrongType);
    assert_eq!(error_kind(group.create(StreamId::MIN)), ErrorKind::WrongType);
    assert_eq!(error_kind(group.ack(id(1))), ErrorKind::WrongType);
    Ok(())
}

#[test]
fn a_view_is_empty_only_without_entries() -> Result<()> {
    let (store, _) = store_with_clock();
    let log = store.stream("log");
    let id = log.add([("a", 1)])?;
    assert!(!log.read(|view| view.is_empty())?);
    log.remove(id)?;
    assert!(log.read(|view| view.is_empty())?);
    Ok(())
}
