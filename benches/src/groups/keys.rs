use super::Group;
use crate::sides::strings::{Dash, DashGuards, QuickCache, Strings};
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{name, random_names, value};
use std::cell::OnceCell;

pub const GROUP: Group =
    Group { name: "keys", about: "get and set, at 10,000 and 1,000,000 keys", run, jobs: &[] };

const CALLS: usize = 300_000;
const ROUNDS: usize = 9;

#[derive(Clone, Copy)]
enum Call {
    Get,
    Set,
}

fn run(bench: &mut Bench) -> Result<()> {
    for (keys, size) in [(10_000, "10,000"), (1_000_000, "1,000,000")] {
        let (larder, quick) = (Filled::<Store>::new(keys), Filled::<QuickCache>::new(keys));
        let (dash, guards) = (Filled::<Dash>::new(keys), Filled::<DashGuards>::new(keys));
        for (call, verb) in [(Call::Get, "get"), (Call::Set, "set")] {
            bench
                .row(format!("{verb}, {size} keys"), |round| larder.turn(call, round))
                .peer("dashmap", 1.0, |round| dash.turn(call, round))
                .peer("dashmap through guards", 1.0, |round| guards.turn(call, round))
                .peer("quick_cache", 1.2, |round| quick.turn(call, round))
                .run(ROUNDS)?;
        }
    }
    Ok(())
}

/// A map that is filled before its first turn.
struct Filled<S> {
    keys: u64,
    map: OnceCell<S>,
}

impl<S: Strings> Filled<S> {
    fn new(keys: u64) -> Self {
        Self { keys, map: OnceCell::new() }
    }

    fn turn(&self, call: Call, round: u64) -> Result<Sample> {
        let map = self.map.get_or_init(|| {
            let map = S::open(self.keys as usize);
            (0..self.keys).for_each(|id| map.set(&name(id), &value(id)));
            map
        });
        let keys = random_names(CALLS, self.keys, round);
        Ok(match call {
            Call::Get => time(&keys, |key| map.get(key)),
            Call::Set => {
                let value = value(self.keys + round);
                let writes = time(&keys, |key| {
                    map.set(key, &value);
                    0
                });
                Sample { answer: time(&keys, |key| map.get(key)).answer, ..writes }
            }
        })
    }
}
