//! Entries that go when nobody asks for them.

use super::*;
use larder::ErrorKind;

#[test]
fn each_read_puts_off_the_end_but_not_past_the_ttl() {
    let (cache, store, clock) = setup(|cache| cache.idle(10 * SECOND).ttl(MINUTE));
    [1, 2].into_iter().for_each(|key| _ = load(&cache, key, 0));
    for _ in 0..6 {
        clock.advance(10 * SECOND - MILLI);
        assert_eq!(cached(&cache, 1), Some(0));
    }
    assert_eq!((cached(&cache, 2), cache.len()), (None, 1));
    clock.advance(5 * MILLI);
    assert_eq!(cached(&cache, 1), Some(0));
    clock.advance(MILLI);
    assert_eq!((cached(&cache, 1), cache.len(), store.stats().keys), (None, 0, 0));
}

#[test]
fn without_a_ttl_an_entry_lasts_while_it_is_read() -> larder::Result<()> {
    let (cache, store, clock) = setup(|cache| cache.idle(MINUTE));
    cache.insert(&1, 0)?;
    for _ in 0..100 {
        clock.advance(MINUTE - MILLI);
        assert!(store.transact(|tx| cache.within(tx).get(&1))?.is_some());
    }
    clock.advance(MINUTE);
    assert!(cache.is_empty());
    Ok(())
}

#[test]
fn reads_prolong_neither_freshness_nor_a_remembered_miss() {
    let (cache, _, clock) = setup(|cache| {
        cache.idle(2 * SECOND).ttl(3 * SECOND).negative_ttl(3 * SECOND).stale_on_error(MINUTE)
    });
    load(&cache, 1, 10);
    ask(&cache, 2, Ok(None)).unwrap();
    for _ in 0..2 {
        clock.advance(SECOND);
        assert_eq!([load(&cache, 1, 11), load(&cache, 2, 21)], [Some(10), None]);
    }
    clock.advance(SECOND);
    assert_eq!((cached(&cache, 1), ask(&cache, 1, down()).unwrap()), (None, Some(10)));
    assert_eq!(load(&cache, 2, 21), Some(21));
}

#[test]
fn an_idle_time_of_zero_is_refused() {
    let (cache, ..) = setup(|cache| cache.idle(Duration::ZERO));
    let error = cache.get(&1).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains("`idle`"));
}
