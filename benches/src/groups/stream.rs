use super::Group;
use crate::sides::streams::{Add, Kevy, Streams, Yo};
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{any_len, value};

pub const GROUP: Group = Group {
    name: "stream",
    about: "Adding 50,000 entries, reading ranges of ten, and fetching and acknowledging them in a group",
    run,
    jobs: &[],
};

const ENTRIES: u64 = 50_000;
const ROUNDS: usize = 7;

#[derive(Clone, Copy)]
enum Work {
    Add(Add),
    Range(usize),
    Consume(usize),
}

fn run(bench: &mut Bench) -> Result<()> {
    for (name, work) in [
        ("stream add", Work::Add(Add::Now)),
        ("stream add, capped at 1,000", Work::Add(Add::Capped(1_000))),
        ("stream range of 10", Work::Range(10)),
        ("stream fetch and ack 1", Work::Consume(1)),
        ("stream fetch and ack 10", Work::Consume(10)),
    ] {
        bench
            .row(name, |round| turn::<Store>(work, round))
            .peer("yo-kv", 1.0, |round| turn::<Yo>(work, round))
            .peer("kevy-embedded", 1.0, |round| turn::<Kevy>(work, round))
            .run(ROUNDS)?;
    }
    Ok(())
}

fn turn<S: Streams>(work: Work, round: u64) -> Result<Sample> {
    let stream = S::open();
    let fill = || (1..=ENTRIES).for_each(|id| stream.add(Add::At(id), &value(id)));
    Ok(match work {
        Work::Add(how) => {
            let adds = time(&Vec::from_iter((0..ENTRIES).map(value)), |value| {
                stream.add(how, any_len(value));
                0
            });
            Sample { answer: stream.len(), ..adds }
        }
        Work::Range(count) => {
            fill();
            let mut rng = fastrand::Rng::with_seed(round);
            let starts = Vec::from_iter((0..ENTRIES / 2).map(|_| rng.u64(1..=ENTRIES)));
            time(&starts, |from| stream.range(*from, count))
        }
        Work::Consume(count) => {
            fill();
            time(&vec![count; ENTRIES as usize / count], |count| stream.consume(*count))
        }
    })
}
