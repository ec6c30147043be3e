//! Threads read and write a few keys in every way that takes a stripe's lock. Each write fills a whole
//! string with one byte, in place, so a reader that overlaps with it sees two.

use arbitrary::Arbitrary;
use larder::{Maintenance, Result, Store};
use std::time::Duration;

/// One lies in its entry, and the other apart.
const LENGTHS: [usize; 2] = [20, 600];

#[derive(Arbitrary, Debug)]
pub(crate) enum Step {
    /// Enough of these in a row bias the lock.
    Read {
        key: u8,
        times: u8,
    },
    Set {
        key: u8,
        byte: u8,
    },
    /// The second key's stripe may only be tried.
    SetTwo {
        keys: [u8; 2],
        byte: u8,
    },
    Fork,
    Tick,
}

pub(crate) fn check(threads: [Vec<Step>; 3]) {
    let store = Store::builder().seed(1).stripes(2).maintenance(Maintenance::Manual).build();
    let run = |steps: &[Step]| {
        (0..20).for_each(|_| steps.iter().take(32).for_each(|step| make(&store, step).unwrap()))
    };
    std::thread::scope(|scope| {
        // ThreadSanitizer sees a join, and not the end of a scope.
        let running = threads.each_ref().map(|steps| scope.spawn(move || run(steps)));
        running.into_iter().for_each(|thread| thread.join().unwrap());
    });
    store.check_invariants();
}

fn make(store: &Store, step: &Step) -> Result<()> {
    let value = |key: u8, byte| vec![byte; LENGTHS[usize::from(key % 2)]];
    let is_whole = |bytes: &[u8]| bytes.iter().all(|byte| *byte == bytes[0]);
    match *step {
        Step::Read { key, times } => (0..times % 32).try_for_each(|_| {
            store.string(key % 4).read(is_whole).map(|whole| assert_ne!(whole, Some(false)))
        }),
        Step::Set { key, byte } => store.string(key % 4).set(value(key, byte)),
        Step::SetTwo { keys, byte } => store.transact(|tx| {
            keys.iter().try_for_each(|key| tx.string(key % 4).set(value(*key, byte)))
        }),
        Step::Fork => {
            let strings = store.fork().get_many(0..4)?;
            assert!(strings.iter().flatten().all(|string| is_whole(string)));
            Ok(())
        }
        Step::Tick => {
            store.key(0).expire(Duration::from_millis(1))?;
            store.tick(Duration::ZERO);
            Ok(())
        }
    }
}
