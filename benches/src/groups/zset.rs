use super::Group;
use crate::sides::zsets::{IndexSet, SortedSet};
use anyhow::Result;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{random_names, score_changes, scored_members};
use std::sync::RwLock;

pub const ADD_GROUP: Group = Group {
    name: "zset-add",
    about: "add, while growing to 1,000,000 members",
    run: |bench| run(bench, &[(Call::Add, "zset add, growing to 1,000,000 members")], 3),
    jobs: &[],
};

pub const GROUP: Group = Group {
    name: "zset",
    about: "rank and incr, at 1,000,000 members",
    run: |bench| {
        let rank = (Call::Rank, "zset rank, 1,000,000 members");
        run(bench, &[rank, (Call::Incr, "zset incr, 1,000,000 members")], 5)
    },
    jobs: &[],
};

const MEMBERS: u64 = 1_000_000;
const CALLS: usize = 100_000;

#[derive(Clone, Copy)]
enum Call {
    Add,
    Rank,
    Incr,
}

fn run(bench: &mut Bench, rows: &[(Call, &str)], rounds: usize) -> Result<()> {
    let mut larder = Filled::<larder::Store>(None);
    let mut yo = Filled::<yo_kv::Db>(None);
    let mut kevy = Filled::<kevy_embedded::Store>(None);
    let mut indexset = Filled::<RwLock<IndexSet>>(None);
    for &(call, work) in rows {
        bench
            .row(work, |round| larder.turn(call, round))
            .peer("yo-kv", 2.0, |round| yo.turn(call, round))
            .peer("kevy-embedded", 2.0, |round| kevy.turn(call, round))
            .peer("indexset with a map", 1.5, |round| indexset.turn(call, round))
            .run(rounds)?;
    }
    Ok(())
}

/// A set that is filled before the first turn that needs it.
struct Filled<S>(Option<S>);

impl<S: SortedSet> Filled<S> {
    fn turn(&mut self, call: Call, round: u64) -> Result<Sample> {
        Ok(match call {
            Call::Add => {
                let (set, adds) = fill::<S>();
                Sample { answer: rank(&set, 1_000, round).answer, ..adds }
            }
            Call::Rank => rank(self.set(), CALLS, round),
            Call::Incr => {
                let set = self.set();
                time(&score_changes(CALLS, MEMBERS, round), |(member, delta)| {
                    set.incr(member, *delta).to_bits()
                })
            }
        })
    }

    fn set(&mut self) -> &S {
        self.0.get_or_insert_with(|| fill().0)
    }
}

fn fill<S: SortedSet>() -> (S, Sample) {
    let members: Vec<_> = scored_members(MEMBERS).collect();
    let set = S::open();
    let adds = time(&members, |(member, score)| {
        set.add(member, *score);
        0
    });
    (set, adds)
}

fn rank(set: &impl SortedSet, calls: usize, round: u64) -> Sample {
    time(&random_names(calls, MEMBERS, round), |member| set.rank(member) as u64)
}
