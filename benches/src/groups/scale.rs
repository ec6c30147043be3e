use super::Group;
use anyhow::{Result, ensure};
use larder::Store;
use larder_benches::results::Point;
use larder_benches::runner::{Bench, median, time};
use larder_benches::workload::{Name, score_changes, scored_members};

pub const GROUP: Group = Group {
    name: "scale",
    about: "How cost grows with the number of keys or members",
    run,
    jobs: &[],
};

const SIZES: [u64; 4] = [10_000, 100_000, 1_000_000, 10_000_000];
const CALLS: usize = 100_000;
const ROUNDS: usize = 5;

/// A call on a member, with a change of its score, which says whether its answer is right.
type Call = fn(&Store, &Name, f64) -> larder::Result<bool>;

/// What adds a member, and the calls that are then timed.
const FAMILIES: [(Call, &[(&str, Call)]); 4] = [
    (
        |store, key, _| store.string(key).set(key).map(|()| true),
        &[
            ("get", |store, key, _| Ok(store.string(key).get()?.is_some_and(|held| held == key))),
            ("set", |store, key, _| store.string(key).set(key).map(|()| true)),
        ],
    ),
    (
        |store, field, _| store.hash("k").set(field, field),
        &[("hash get", |store, field, _| {
            Ok(store.hash("k").get(field)?.is_some_and(|held| held == field))
        })],
    ),
    (
        |store, item, _| Ok(store.list("k").push_back(item)? > 0),
        &[("list push and pop", |store, item, _| {
            store.list("k").push_back(item)?;
            Ok(store.list("k").pop_front()?.is_some())
        })],
    ),
    (
        |store, member, score| store.zset("k").add(member, score),
        &[
            ("zset top 10", |store, _, _| Ok(store.zset("k").rev_range(..10)?.len() == 10)),
            ("zset rank", |store, member, _| Ok(store.zset("k").rank(member)?.is_some())),
            ("zset incr", |store, member, delta| {
                Ok(store.zset("k").incr(member, delta)?.is_finite())
            }),
        ],
    ),
];

fn run(bench: &mut Bench) -> Result<()> {
    for (add, calls) in FAMILIES {
        if !calls.iter().any(|(work, _)| bench.wants(work)) {
            continue;
        }
        let (store, mut members, mut held) = (Store::new(), scored_members(SIZES[3]), 0);
        for size in SIZES {
            for (member, score) in members.by_ref().take((size - held) as usize) {
                ensure!(add(&store, &member, score)?, "a new member was there already");
            }
            held = size;
            for (work, call) in calls {
                let turn = |round| {
                    let inputs = score_changes(CALLS, size, round as u64);
                    let sample = time(&inputs, |(member, delta)| {
                        call(&store, member, *delta).unwrap().into()
                    });
                    ensure!(sample.answer == CALLS as u64, "{work} gave a wrong answer");
                    Ok(sample.cost)
                };
                let nanos = median((0..bench.rounds(ROUNDS)).map(turn).collect::<Result<_>>()?);
                bench.plot(work, Point { size, nanos });
            }
        }
    }
    Ok(())
}
