use super::Group;
use crate::sides::collections::Collections;
use anyhow::Result;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, name, random_names, value};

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
            bench
                .row(format!("{verb}, {shape}"), |round| {
                    Ok(turn::<larder::Store>(work, size, round))
                })
                .peer("yo-kv", 1.2, |round| Ok(turn::<yo_kv::Db>(work, size, round)))
                .peer("kevy-embedded", 1.2, |round| {
                    Ok(turn::<kevy_embedded::Store>(work, size, round))
                })
                .run(ROUNDS)?;
        }
    }
    Ok(())
}

/// Times `work` on a new store whose collections have, or grow to, `size` members.
fn turn<S: Collections>(work: Work, size: u64, round: u64) -> Sample {
    let (store, keys) = (S::open(), MEMBERS / size);
    let mut all: Vec<_> = (0..MEMBERS).map(|id| (name(id / size), name(id % size))).collect();
    fastrand::Rng::with_seed(round).shuffle(&mut all);
    let random = |members| -> Vec<(Name, Name)> {
        let keys = random_names(all.len(), keys, round);
        keys.into_iter().zip(random_names(all.len(), members, !round)).collect()
    };
    let (old, new) = (value(round + 1), value(round + 2));

    let first = match work {
        Work::HashAdd | Work::HashSet | Work::HashGet => {
            time(&all, |(key, field)| store.hash_set(key, field, &old))
        }
        Work::HashIncr => time(&all, |(key, field)| store.hash_incr(key, field)),
        Work::SetAdd | Work::SetContains | Work::Intersection => {
            time(&all, |(key, member)| store.set_add(key, member))
        }
        Work::Push | Work::Pop => time(&all, |(key, item)| store.push_back(key, item)),
    };
    match work {
        Work::HashAdd | Work::SetAdd | Work::Push => first,
        Work::HashSet => time(&random(size), |(key, field)| store.hash_set(key, field, &new)),
        Work::HashGet => time(&random(size), |(key, field)| store.hash_get(key, field)),
        Work::HashIncr => time(&random(size), |(key, field)| store.hash_incr(key, field)),
        Work::SetContains => {
            time(&random(2 * size), |(key, member)| store.set_contains(key, member))
        }
        Work::Pop => time(&all, |(key, _)| store.pop_front(key)),
        Work::Intersection => {
            for member in random_names(size as usize, 2 * size, round) {
                store.set_add(b"other", &member);
            }
            time(&random_names(3 * keys as usize, keys, round), |key| {
                store.intersection(key, b"other")
            })
        }
    }
}
