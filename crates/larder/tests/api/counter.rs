use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{ErrorKind, Result, Ttl};

#[test]
fn a_counter_reads_only_integers_as_redis_writes_them() -> Result<()> {
    let (store, _) = store_with_clock();
    for text in ["", " 1", "+1", "01", "-0", "1.0", "9223372036854775808"] {
        store.string("n").set(text)?;
        assert_eq!(error_kind(store.counter("n").incr(1)), ErrorKind::Parse);
    }
    store.string("n").set_with("-7", SECOND)?;
    assert_eq!(store.counter("n").incr(10)?, 3);
    assert_eq!(store.string("n").get()?.unwrap(), "3");
    assert_eq!(store.counter("n").ttl()?, Ttl::In(SECOND));
    Ok(())
}

#[test]
fn a_float_is_stored_as_redis_prints_it() -> Result<()> {
    let (store, _) = store_with_clock();
    let (counter, string) = (store.counter("n"), store.string("n"));
    string.set_with("2.5e3", SECOND)?;
    for (delta, text) in [(0.25, "2500.25"), (-2500.25, "0"), (1e15, "1000000000000000")] {
        counter.incr_float(delta)?;
        assert_eq!(string.get()?.unwrap(), text);
    }
    assert_eq!(error_kind(counter.incr_float(f64::INFINITY)), ErrorKind::NotANumber);
    assert_eq!((counter.get()?, counter.ttl()?), (10_i64.pow(15), Ttl::In(SECOND)));
    string.set("")?;
    assert_eq!(error_kind(counter.incr_float(1.0)), ErrorKind::Parse);
    assert_eq!(store.counter("new").incr_float(0.5)?, 0.5);
    Ok(())
}

#[test]
fn taking_nothing_creates_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    assert_eq!((store.counter("gold").take(0)?, store.hash("bag").take("arrows", 0)?), (0, 0));
    assert!(store.is_empty());
    store.hash("bag").set("bolts", 3)?;
    assert_eq!((store.hash("bag").take("arrows", 0)?, store.hash("bag").take("bolts", 0)?), (0, 3));
    assert_eq!(store.hash("bag").len()?, 1);
    Ok(())
}
