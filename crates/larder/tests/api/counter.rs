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
fn floats_add_in_decimal() -> Result<()> {
    let (store, _) = store_with_clock();
    let (counter, string, hash) = (store.counter("n"), store.string("n"), store.hash("h"));
    for (old, delta, sum) in [
        ("0.7", 0.1, "0.8"),
        ("1000", 1.8, "1001.8"),
        ("9007199254740993", 2.0, "9007199254740995"),
        ("-0.1", 0.1, "0"),
        ("0", -4e-18, "0"),
        ("0", 2.5e-17, "0.00000000000000002"),
        ("1e-4000", 2.5e-17, "0.00000000000000003"),
        ("-99.999999999999999995", 0.0, "-100"),
        ("0e99999999999999999999", 1e21, "1000000000000000000000"),
    ] {
        string.set(old)?;
        hash.set("n", old)?;
        let nearest: f64 = sum.parse().unwrap();
        assert_eq!([counter.incr_float(delta)?, hash.incr_float("n", delta)?], [nearest; 2]);
        assert_eq!([string.get()?.unwrap(), hash.get("n")?.unwrap()], [sum; 2]);
    }
    Ok(())
}

#[test]
fn decimals_have_the_range_of_redis() -> Result<()> {
    let (store, _) = store_with_clock();
    let (counter, string) = (store.counter("n"), store.string("n"));
    let large = counter.incr_decimal("1e4932")?;
    assert_eq!(large.len(), 4_933);
    assert_eq!(error_kind(counter.incr_decimal("1e4932")), ErrorKind::NotANumber);
    assert_eq!(error_kind(counter.incr_float(1.0)), ErrorKind::NotANumber);
    assert_eq!(counter.incr_decimal("-1e-4951")?, large);
    for text in ["1.2e4932", "1e-4952", "1e99999999999999999999", "nan", &"0".repeat(5_120)] {
        assert_eq!(error_kind(counter.incr_decimal(text)), ErrorKind::InvalidArgument);
        assert_eq!(error_kind(store.hash("h").incr_decimal("n", text)), ErrorKind::InvalidArgument);
        string.set(text)?;
        assert_eq!(error_kind(counter.incr_decimal(1)), ErrorKind::Parse);
    }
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
