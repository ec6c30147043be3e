use super::Group;
use crate::sides::collections::Collections;
use crate::sides::{kevy, yo};
use anyhow::Result;
use larder::Store;
use larder_benches::chain::Chain;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, any_len, name, random_names, value};
use std::cell::LazyCell;

pub const GROUP: Group = Group {
    name: "collections",
    about: "Hashes, sets and lists with 100,000 members in all",
    run,
    jobs: &[],
};

/// Members in all, however many keys share them.
const MEMBERS: u64 = 100_000;
const ROUNDS: usize = 5;

#[derive(Clone, Copy)]
enum Work {
    HashAdd,
    HashSet,
    HashGet,
    HashIncr,
    SetAdd,
    SetContains,
    Intersection,
    Push,
    Pop,
}

const WORKS: [(Work, &str); 9] = [
    (Work::HashAdd, "hash set of a new field"),
    (Work::HashSet, "hash set"),
    (Work::HashGet, "hash get"),
    (Work::HashIncr, "hash incr"),
    (Work::SetAdd, "set add"),
    (Work::SetContains, "set contains"),
    (Work::Intersection, "set intersection"),
    (Work::Push, "list push"),
    (Work::Pop, "list pop"),
];

fn run(bench: &mut Bench) -> Result<()> {
    for (size, shape) in [(10, "10,000 keys of 10"), (MEMBERS, "one key of 100,000")] {
        for (work, verb) in WORKS {
            let chain = LazyCell::new(|| {
                let store = Store::new();
                turn(&store, work, size, 0);
                Chain::like(&store)
            });
            let mut row = bench
                .row(format!("{verb}, {shape}"), |round| Ok(turn(&Store::new(), work, size, round)))
                .peer("yo-kv", 1.0, |round| Ok(turn(&yo(), work, size, round)))
                .peer("kevy-embedded", 1.0, |round| Ok(turn(&kevy(), work, size, round)));
            if let Work::HashGet | Work::SetContains = work {
                row = row.cache_miss(|| chain.walk(1));
            }
            row.run(ROUNDS)?;
        }
    }
    Ok(())
}

/// Times `work` on an empty store, whose collections have, or grow to, `size` members.
fn turn(store: &impl Collections, work: Work, size: u64, round: u64) -> Sample {
    let keys = MEMBERS / size;
    let mut all: Vec<_> = (0..MEMBERS).map(|id| (name(id / size), name(id % size))).collect();
    fastrand::Rng::with_seed(round).shuffle(&mut all);
    let random = |members| -> Vec<(Name, Name)> {
        let keys = random_names(all.len(), keys, round);
        keys.into_iter().zip(random_names(all.len(), members, !round)).collect()
    };
    let (old, new) = (value(round + 1), value(round + 2));
    let (old, new) = (any_len(&old), any_len(&new));

    let first = match work {
        Work::HashAdd | Work::HashSet | Work::HashGet => {
            time(&all, |(key, field)| store.hash_set(any_len(key), any_len(field), old))
        }
        Work::HashIncr => time(&all, |(key, field)| store.hash_incr(any_len(key), any_len(field))),
        Work::SetAdd | Work::SetContains | Work::Intersection => {
            time(&all, |(key, member)| store.set_add(any_len(key), any_len(member)))
        }
        Work::Push | Work::Pop => {
            time(&all, |(key, item)| store.push_back(any_len(key), any_len(item)))
        }
    };
    match work {
        Work::HashAdd | Work::SetAdd | Work::Push => first,
        Work::HashSet => {
            time(&random(size), |(key, field)| store.hash_set(any_len(key), any_len(field), new))
        }
        Work::HashGet => {
            time(&random(size), |(key, field)| store.hash_get(any_len(key), any_len(field)))
        }
        Work::HashIncr => {
            time(&random(size), |(key, field)| store.hash_incr(any_len(key), any_len(field)))
        }
        Work::SetContains => time(&random(2 * size), |(key, member)| {
            store.set_contains(any_len(key), any_len(member))
        }),
        Work::Pop => time(&all, |(key, _)| store.pop_front(any_len(key))),
        Work::Intersection => {
            for member in random_names(size as usize, 2 * size, round) {
                store.set_add(b"other", &member);
            }
            time(&random_names(3 * keys as usize, keys, round), |key| {
                store.intersection(any_len(key), any_len(b"other"))
            })
        }
    }
}
