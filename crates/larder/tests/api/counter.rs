use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{ErrorKind, Result, Scope, Ttl};
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum Op {
    Set(i64),
    Incr(i64),
    Take(u64),
}

#[derive(Clone, Default)]
struct Counts([i64; 3]);

impl Model for Counts {
    type Op = (usize, Op);

    fn check(&mut self, (key, op): &Self::Op, db: &impl Scope) {
        let (counter, count) = (db.counter(key), &mut self.0[*key]);
        let wide = i128::from(*count);
        let (reply, expected) = match *op {
            Op::Set(new) => (counter.set(new).map(|()| new), Ok(new)),
            Op::Incr(delta) => (
                counter.incr(delta),
                (wide + i128::from(delta)).try_into().or(Err(ErrorKind::Overflow)),
            ),
            Op::Take(amount) if wide < amount.into() => {
                (counter.take(amount), Err(ErrorKind::Insufficient))
            }
            Op::Take(amount) => (counter.take(amount), Ok(*count - amount as i64)),
        };
        assert_eq!(reply.map_err(|error| error.kind()), expected);
        *count = expected.unwrap_or(*count);
        assert_eq!(counter.get().unwrap(), *count);
    }
}

#[test]
fn counters_agree_with_plain_integers() {
    let number = || prop_oneof![-5..20_i64, Just(i64::MAX), Just(i64::MIN)];
    let op = prop_oneof![
        number().prop_map(Op::Set),
        number().prop_map(Op::Incr),
        number().prop_map(|amount| Op::Take(amount as u64)),
    ];
    check_against::<Counts>(32, 40, (0..3_usize, op));
}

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
