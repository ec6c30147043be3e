use crate::support::{error_kind, store_with_clock};
use larder::{Blob, BloomOptions, Cursor, Error, ErrorKind, Result, Store};

/// So rarely wrong that a set is its model.
const EXACT: BloomOptions = BloomOptions::new().capacity(2).error_rate(1e-12);

#[test]
fn a_filter_made_by_its_first_item_grows() -> Result<()> {
    let (store, _) = store_with_clock();
    let filter = store.bloom("k");
    assert_eq!(filter.add_many_if_present([1])?, None);
    assert_eq!((filter.info()?, filter.contains(1)?), (None, false));
    for item in 0..250 {
        filter.add(item)?;
    }
    assert!(!filter.add(7)?);
    let info = filter.info()?.unwrap();
    assert_eq!((info.capacity, info.layers, info.expansion), (300, 2, Some(2)));
    assert_eq!(error_kind(filter.create(EXACT)), ErrorKind::AlreadyExists);
    assert_eq!(error_kind(store.string("k").get()), ErrorKind::WrongType);
    Ok(())
}

#[test]
fn a_batch_that_does_not_fit_changes_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    let filter = store.bloom("k");
    assert_eq!(error_kind(filter.add_many_with(0..3, EXACT.fixed())), ErrorKind::TooLarge);
    for options in [EXACT.capacity(0), EXACT.error_rate(f64::NAN), EXACT.error_rate(1.0)] {
        assert_eq!(error_kind(filter.create(options)), ErrorKind::OutOfRange);
    }
    assert!(!filter.exists()?);
    filter.add_many_with([0], EXACT.fixed())?;
    assert_eq!(filter.info()?.unwrap().expansion, None);
    let before = store.digest();
    assert_eq!(error_kind(filter.add_many(0..3)), ErrorKind::TooLarge);
    assert_eq!(store.digest(), before);
    Ok(())
}

fn dump(store: &Store) -> Result<Vec<Blob>> {
    let (mut chunks, mut next) = (Vec::new(), Some(Cursor::START));
    while let Some(cursor) = next {
        let page = store.bloom("k").dump_page(cursor)?;
        chunks.extend(page.items);
        next = page.next;
    }
    Ok(chunks)
}

#[test]
fn a_dump_loads_as_the_same_filter() -> Result<()> {
    for capacity in [3, 100_000, 1 << 40] {
        let [(source, _), (target, _)] = [(); 2].map(|()| store_with_clock());
        source.bloom("k").add_many_with(0..20, BloomOptions::new().capacity(capacity))?;
        dump(&source)?.iter().try_for_each(|chunk| target.bloom("k").load_chunk(chunk))?;
        assert_eq!(target.digest(), source.digest());
        target.check_invariants();
    }
    Ok(())
}

#[test]
fn a_chunk_that_is_damaged_misplaced_or_rolled_back_changes_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    store.bloom("k").add("ann")?;
    let (chunks, copy) = (dump(&store)?, store.bloom("copy"));
    assert_eq!(error_kind(copy.load_chunk(&chunks[1])), ErrorKind::NotFound);
    assert_eq!(error_kind(copy.load_chunk(&chunks[0][..39])), ErrorKind::Corrupt);
    copy.load_chunk(&chunks[0])?;
    let before = store.digest();
    assert_eq!(
        error_kind(copy.load_chunk([&chunks[1][..], &[1; 999]].concat())),
        ErrorKind::Corrupt
    );
    let undone = store.transact(|tx| -> Result<()> {
        tx.bloom("copy").load_chunk(&chunks[1])?;
        Err(Error::new(ErrorKind::Insufficient, "rolled back on purpose"))
    });
    assert_eq!((error_kind(undone), store.digest()), (ErrorKind::Insufficient, before));
    Ok(())
}
