use super::Group;
use crate::sides::strings::{DashGuards, Papaya, QuickCache, Shape, Strings, lazy};
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample, time_on};
use larder_benches::workload::{Name, any_len, name, value};
use thousands::Separable;

pub const GROUP: Group = Group {
    name: "threads",
    about: "Two threads, each on its own half of the keys, with 5% writes; then both on one key, beside the best of the other peers and beside dashmap",
    run,
    jobs: &[],
};

const CALLS: usize = 1_000_000;
const ROUNDS: usize = 7;
/// One call in this many is a write, where there are any.
const WRITE_EVERY: usize = 20;

enum Call {
    Get(Name),
    /// It leaves the value as it was, so that the order of the calls changes no answer.
    Set(Name, u64),
}

impl Call {
    #[inline]
    fn make(&self, map: &impl Strings) -> u64 {
        match self {
            Self::Get(key) => map.get(any_len(key)),
            Self::Set(key, id) => {
                map.set(any_len(key), any_len(&value(*id)));
                0
            }
        }
    }
}

fn run(bench: &mut Bench) -> Result<()> {
    different_keys(bench, 10_000)?;
    different_keys(bench, 1_000_000)?;
    let (shape, keys) = (Shape::Short, 10_000);
    let (larder, dash) = (lazy::<Store>(shape, keys), lazy::<DashGuards>(shape, keys));
    let (papaya, quick) = (lazy::<Papaya>(shape, keys), lazy::<QuickCache>(shape, keys));
    let kevy = lazy::<kevy_embedded::Store>(shape, keys);
    for (work, write_every, target) in
        [("one hot key, read", CALLS, 2.5), ("one hot key, 5% writes", WRITE_EVERY, 1.0)]
    {
        let call = |number: usize| match number % write_every {
            0 => Call::Set(name(0), 0),
            _ => Call::Get(name(0)),
        };
        let calls = Vec::from_iter((0..CALLS).map(call));
        bench
            .row(work, |_| on_two_threads(*larder, &calls))
            .peer("papaya", None, |_| on_two_threads(*papaya, &calls))
            .peer("quick_cache", None, |_| on_two_threads(*quick, &calls))
            .peer("kevy-embedded", None, |_| on_two_threads(*kevy, &calls))
            .baseline("dashmap through guards", target, |_| on_two_threads(*dash, &calls))
            .run(ROUNDS)?;
    }
    Ok(())
}

fn on_two_threads(map: &impl Strings, calls: &[Call]) -> Result<Sample> {
    Ok(time_on(2, calls, |call| call.make(map)))
}

fn different_keys(bench: &mut Bench, keys: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(keys);
    let calls = Vec::from_iter((0..CALLS).map(|number| {
        let half = number / (CALLS / 2);
        let id = rng.u64(..keys / 2) * 2 + half as u64;
        (
            half,
            if number % WRITE_EVERY == 0 { Call::Set(name(id), id) } else { Call::Get(name(id)) },
        )
    }));
    let (one, other) = (lazy::<Store>(Shape::Short, keys), lazy::<Store>(Shape::Short, keys));
    let size = keys.separate_with_commas();
    for (work, target, second) in [
        (format!("two threads, {size} keys"), Some(1.8), &one),
        (format!("the control: a store of {size} keys for each thread"), None, &other),
    ] {
        let turn = |threads| {
            let stores = [*one, **second];
            Ok(time_on(threads, &calls, |(half, call)| call.make(stores[*half])))
        };
        bench
            .row(work, |_| turn(2))
            .baseline("Larder on one thread", target, |_| turn(1))
            .run(ROUNDS)?;
    }
    Ok(())
}
