use super::Group;
use crate::sides::kevy_in_one_shard;
use crate::sides::strings::{Strings, lazy};
use anyhow::Result;
use larder::{Scope, Store};
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, checksum, name, random_names, value};
use std::cell::LazyCell;

pub const GROUP: Group = Group {
    name: "batches",
    about: "Calls on several keys: 64 among 10,000,000, and three counters among 100,000",
    run: |bench| many(bench).and_then(|()| transaction(bench)),
    jobs: &[],
};

const KEYS: u64 = 10_000_000;
const BATCH: usize = 64;
const BATCHES: usize = 4_000;
const COUNTERS: u64 = 100_000;
const ROUNDS: usize = 7;

fn many(bench: &mut Bench) -> Result<()> {
    // Each side has its own store, or the second would find the first one's keys in the cache.
    let (batched, single, maze) =
        (lazy::<Store>(KEYS), lazy::<Store>(KEYS), LazyCell::new(Maze::new));
    let turn = |round: u64, call: &dyn Fn(&[Name; BATCH]) -> u64| {
        time(random_names(BATCH * BATCHES, KEYS, round).as_chunks().0, call)
    };
    let get_singly = |store: &Store, keys: &[Name; BATCH]| {
        keys.iter().map(|key| Strings::get(store, key)).fold(0, u64::wrapping_add)
    };
    bench
        .row("get_many of 64", |round| {
            let store = *batched;
            Ok(turn(round, &|keys| {
                let values = store.get_many(keys.iter().map(Name::as_slice)).unwrap();
                values.iter().flatten().map(|value| checksum(value)).fold(0, u64::wrapping_add)
            }))
        })
        .peer("64 calls", 3.0, |round| {
            let store = *single;
            Ok(turn(round, &|keys| get_singly(store, keys)))
        })
        .limit("64 cache misses in a row", || Maze::walk(&maze))
        .run(ROUNDS)?;

    let set = |store: &Store, round: u64, write: &dyn Fn(&[Name; BATCH], &[u8])| {
        let value = value(!round);
        let writes = turn(!round, &|keys| {
            write(keys, &value);
            0
        });
        Ok(Sample { answer: turn(!round, &|keys| get_singly(store, keys)).answer, ..writes })
    };
    bench
        .row("set_many of 64", |round| {
            set(*batched, round, &|keys, value| {
                batched.set_many(keys.iter().map(|key| (key.as_slice(), value))).unwrap();
            })
        })
        .peer("64 calls", 2.0, |round| {
            set(*single, round, &|keys, value| {
                keys.iter().for_each(|key| Strings::set(*single, key, value))
            })
        })
        .run(ROUNDS)
}

/// As much memory as the store's, in which each cache line names the next to read.
struct Maze {
    lines: Vec<[u32; 16]>,
    at: std::cell::Cell<u32>,
}

impl Maze {
    fn new() -> Self {
        const LINES: u32 = 13_000_000;
        let (mut order, mut lines) = (Vec::from_iter(0..LINES), vec![[0; 16]; LINES as usize]);
        fastrand::Rng::with_seed(1).shuffle(&mut order);
        for (&line, &next) in order.iter().zip(order.iter().cycle().skip(1)) {
            lines[line as usize][0] = next;
        }
        Self { lines, at: 0.into() }
    }

    fn walk(&self) -> Sample {
        time(&[(); BATCHES], |()| {
            self.at.set((0..BATCH).fold(self.at.get(), |at, _| self.lines[at as usize][0]));
            self.at.get().into()
        })
    }
}

fn transaction(bench: &mut Bench) -> Result<()> {
    fn add_to_each(scope: &impl Scope, keys: &[Name; 3]) -> larder::Result<u64> {
        keys.iter().try_fold(0, |sum, key| Ok(sum + scope.counter(key.as_slice()).incr(1)? as u64))
    }
    let (whole, apart, kevy) = (Store::new(), Store::new(), kevy_in_one_shard());
    for key in (0..COUNTERS).map(name) {
        [&whole, &apart].into_iter().try_for_each(|store| store.counter(key).set(1))?;
        kevy.incr(&key)?;
    }
    let turn = |round: u64, call: &dyn Fn(&[Name; 3]) -> u64| {
        Ok(time(random_names(300_000, COUNTERS, round).as_chunks().0, call))
    };
    bench
        .row("a transaction on three keys", |round| {
            turn(round, &|keys| whole.transact(|tx| add_to_each(tx, keys)).unwrap())
        })
        .peer("three calls", 0.6, |round| turn(round, &|keys| add_to_each(&apart, keys).unwrap()))
        .peer("kevy-embedded", 2.0, |round| {
            turn(round, &|keys| {
                kevy.atomic(|tx| keys.iter().try_fold(0, |sum, key| Ok(sum + tx.incr(key)? as u64)))
                    .unwrap()
            })
        })
        .run(ROUNDS)
}
