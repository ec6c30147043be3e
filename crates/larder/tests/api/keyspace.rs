use crate::support::{SECOND, abort, error_kind, store_with_clock};
use larder::{Cursor, ErrorKind, Expiry, KeyFilter, Kind, Result, Store, escape_pattern};
use std::collections::BTreeSet;
use std::time::Duration;

#[test]
fn a_scan_returns_each_lasting_key_once_while_the_keyspace_grows_and_shrinks() -> Result<()> {
    let (store, _) = store_with_clock();
    (0..2_000).try_for_each(|id| store.counter(("lasting", id)).set(id))?;
    let (mut next, mut seen) = (Some(Cursor::START), Vec::new());
    for step in 0.. {
        let Some(cursor) = next else { break };
        let page = store.scan_page(cursor, 300);
        assert!(page.items.len() <= 301);
        seen.extend(page.items.into_iter().filter(|key| key.starts_with(b"lasting")));
        next = page.next;
        for id in 0..4_000 {
            store
                .counter(("passing", id))
                .set_with(0, if step % 2 == 0 { SECOND } else { Duration::ZERO })?;
        }
    }
    assert_eq!(seen.len(), 2_000);
    assert_eq!(seen.iter().collect::<BTreeSet<_>>().len(), 2_000);
    assert_eq!(store.scan_page(u64::MAX.into(), usize::MAX).next, None);
    Ok(())
}

#[test]
fn a_scan_filters_by_type_and_keeps_escaped_text_literal() -> Result<()> {
    let (store, _) = store_with_clock();
    for key in ["a*", "ab", r"[x]\?"] {
        store.string(key).set(1)?;
    }
    store.hash("ah").set("f", 1)?;
    for key in ["a*", r"[x]\?"] {
        assert_eq!(store.scan(escape_pattern(key)).collect::<Vec<_>>(), [key]);
    }
    assert_eq!(
        store.scan_with(KeyFilter::new().matching("a*").kind(Kind::Hash)).collect::<Vec<_>>(),
        ["ah"]
    );
    assert_eq!(store.transact(|tx| tx.scan("a?"))?.len(), 3);
    assert_eq!(error_kind(store.transact_on(["ab"], |tx| tx.scan("*"))), ErrorKind::UndeclaredKey);
    Ok(())
}

#[test]
fn a_random_key_is_any_live_one() -> Result<()> {
    let (store, clock) = store_with_clock();
    assert_eq!(store.random_key(), None);
    (0..3).try_for_each(|id| store.counter(id).set(0))?;
    (3..1_000).try_for_each(|id| store.counter(id).set_with(0, SECOND))?;
    clock.advance(SECOND);
    let picks: BTreeSet<_> = (0..100).filter_map(|_| store.random_key()).collect();
    assert!(picks.iter().eq(["0", "1", "2"].iter()));
    Ok(())
}

#[test]
fn a_clear_takes_only_what_came_before_it_and_can_be_rolled_back() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("first").set_with(1, SECOND)?;
    let before = store.digest();
    assert!(
        store
            .transact(|tx| tx.clear().and_then(|()| tx.counter("x").incr(1)).and(abort::<()>()))
            .is_err()
    );
    assert_eq!(store.digest(), before);
    store.clear()?;
    store.string("second").set(2)?;
    assert_eq!(store.scan("*").collect::<Vec<_>>(), ["second"]);
    Ok(())
}

#[test]
fn a_digest_ignores_seed_stripes_order_and_representation() -> Result<()> {
    let [one, other] = [1, 64].map(|stripes| Store::builder().stripes(stripes).build());
    one.counter("n").set(12)?;
    other.string("n").set("12")?;
    one.bitmap("bits").set(8 * 100_000, true)?;
    other.string("bits").set([vec![0; 100_000], vec![0x80]].concat())?;
    one.set("s").add_many(0..1_000)?;
    one.set("s").remove_many(3..1_000)?;
    other.set("s").add_many([2, 1, 0])?;
    assert_eq!(one.digest(), other.digest());
    other.key("n").pin()?;
    assert_ne!(one.digest(), other.digest());
    Ok(())
}

#[test]
fn a_fork_sees_whole_transactions_and_no_later_write() -> Result<()> {
    let store = Store::new();
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| {
            (0..3_000).try_for_each(|id| {
                store
                    .transact(|tx| {
                        tx.counter(("a", id % 50)).incr(1).and(tx.counter(("b", id % 7)).incr(-1))
                    })
                    .map(drop)
            })
        });
        let sum =
            |fork: &Store| fork.scan("*").map(|key| fork.counter(key).get().unwrap()).sum::<i64>();
        for _ in 0..30 {
            let fork = store.fork();
            let digest = fork.digest();
            assert_eq!(sum(&fork), 0);
            assert_eq!(fork.digest(), digest);
        }
        writer.join().unwrap()
    })
}

#[test]
fn a_seed_reproduces_order_jitter_and_picks() {
    let run = || {
        let (store, _) = store_with_clock();
        (0..100).for_each(|id| {
            store.counter(id).set_with(0, Expiry::jittered(SECOND, SECOND)).unwrap()
        });
        (store.scan("*").collect::<Vec<_>>(), store.digest(), store.random_key())
    };
    assert_eq!(run(), run());
}
