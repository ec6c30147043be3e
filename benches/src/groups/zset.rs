use super::Group;
use crate::sides::zsets::{Board, IndexSet, SortedSet};
use anyhow::Result;
use larder_benches::chain::Chain;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{Name, any_len, random_names, score_changes, scored_members};
use std::cell::LazyCell;
use std::sync::RwLock;
use thousands::Separable;

pub const GROUP: Group = Group {
    name: "zset",
    about: "Sorted sets and boards. `add` grows an empty one, and `incr` moves a member by up to a tenth of all ranks",
    run: |bench| run(bench, 1_000, 1.0, 7).and_then(|()| run(bench, 1_000_000, 2.0, 3)),
    jobs: &[],
};

const CALLS: usize = 100_000;

#[derive(Clone, Copy)]
enum Call {
    Add,
    Rank,
    Top,
    Neighbours,
    Incr,
}

/// `Incr` is last, so that the reads find the same scores on every side whatever is selected.
const CALLS_BY_NAME: [(Call, &str); 5] = [
    (Call::Add, "add"),
    (Call::Rank, "rank"),
    (Call::Top, "top 10"),
    (Call::Neighbours, "ten neighbours"),
    (Call::Incr, "incr"),
];

/// The target is for the calls on one member. Those that return ten should match the best peer.
fn run(bench: &mut Bench, size: u64, target: f64, rounds: usize) -> Result<()> {
    let (mut zset, mut board) = (Filled::<larder::Store>::to(size), Filled::<Board>::to(size));
    let (mut yo, mut kevy) =
        (Filled::<yo_kv::Db>::to(size), Filled::<kevy_embedded::Store>::to(size));
    let mut indexset = Filled::<RwLock<IndexSet>>::to(size);
    let chain = LazyCell::new(|| Chain::like(&fill::<larder::Store>(size).0));
    for (call, verb) in CALLS_BY_NAME {
        let target = if let Call::Top | Call::Neighbours = call { 1.0 } else { target };
        let work = format!("{verb}, {} members", size.separate_with_commas());
        let mut row = bench
            .row(format!("zset {work}"), |round| zset.turn(call, round))
            .also(format!("board {work}"), |round| board.turn(call, round))
            .peer("yo-kv", target, |round| yo.turn(call, round))
            .peer("kevy-embedded", target, |round| kevy.turn(call, round))
            .peer("indexset with a map", target, |round| indexset.turn(call, round));
        if let Call::Rank = call {
            row = row.cache_miss(|| chain.walk(1));
        }
        row.run(rounds)?;
    }
    Ok(())
}

/// A set that is filled before the first turn that needs it.
struct Filled<S> {
    size: u64,
    set: Option<S>,
}

impl<S: SortedSet> Filled<S> {
    fn to(size: u64) -> Self {
        Self { size, set: None }
    }

    fn turn(&mut self, call: Call, round: u64) -> Result<Sample> {
        let (size, members) = (self.size, random_names(CALLS, self.size, round));
        let set = match call {
            Call::Add => return Ok(self.time_adds(&members[..1_000])),
            _ => &*self.set.get_or_insert_with(|| fill(size).0),
        };
        Ok(match call {
            Call::Top => time(&members, |_| set.range(0..10)),
            Call::Neighbours => time(&members, |member| set.around(any_len(member), 5)),
            Call::Incr => time(&score_changes(CALLS, size, round), |(member, delta)| {
                set.incr(any_len(member), *delta).to_bits()
            }),
            Call::Add | Call::Rank => time(&members, |member| set.rank(any_len(member)) as u64),
        })
    }

    /// A small set is filled many times. The answer is the sum of the ranks of `sample`.
    fn time_adds(&mut self, sample: &[Name]) -> Sample {
        let (fills, mut nanos) = ((CALLS as u64).div_ceil(self.size), 0.0);
        for _ in 0..fills {
            let (set, adds) = fill(self.size);
            (self.set, nanos) = (Some(set), nanos + adds.cost);
        }
        let ranks =
            self.set.iter().flat_map(|set| sample.iter().map(|member| set.rank(member) as u64));
        Sample { cost: nanos / fills as f64, answer: ranks.sum() }
    }
}

fn fill<S: SortedSet>(size: u64) -> (S, Sample) {
    let (members, set) = (Vec::from_iter(scored_members(size)), S::open());
    let adds = time(&members, |(member, score)| {
        set.add(any_len(member), *score);
        0
    });
    (set, adds)
}
