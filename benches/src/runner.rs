//! Runs Larder and its peers in turn, checks that they agree, and keeps the medians.

use crate::results::{Comparison, Measurements, Point, Unit};
use anyhow::{Context, Result, ensure};
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::Instant;

/// Which part of a group to run.
#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Run only the rows whose name contains this text
    #[arg(long, value_name = "TEXT")]
    row: Option<String>,
    /// Run only the peers whose name contains this text
    #[arg(long, value_name = "TEXT")]
    peer: Option<String>,
    /// Run this many rounds instead of each row's usual number
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// Take the hit ratios from the files *.txt.xz here, which have one key a line
    #[arg(long, value_name = "DIR")]
    traces: Option<PathBuf>,
}

/// One side's turn in one round.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Nanoseconds a call.
    pub cost: f64,
    /// A checksum of the replies, which all sides of a round must agree on.
    pub answer: u64,
}

/// Times `call` on each input. The answer is the sum of what it returns.
pub fn time<T>(inputs: &[T], mut call: impl FnMut(&T) -> u64) -> Sample {
    let start = Instant::now();
    let answer = inputs.iter().fold(0_u64, |sum, input| sum.wrapping_add(call(black_box(input))));
    Sample { cost: start.elapsed().as_nanos() as f64 / inputs.len() as f64, answer }
}

/// Like [`time`], with the inputs cut into a share for each thread. The cost is the slowest thread's
/// time over all the calls.
pub fn time_on<T: Sync>(threads: usize, inputs: &[T], call: impl Fn(&T) -> u64 + Sync) -> Sample {
    let shares = inputs.chunks(inputs.len() / threads);
    let start = Barrier::new(shares.len());
    std::thread::scope(|scope| {
        let run = |share| {
            start.wait();
            time(share, &call)
        };
        let running = Vec::from_iter(shares.map(|share| scope.spawn(move || run(share))));
        let samples = running.into_iter().map(|thread| thread.join().expect("no call panics"));
        samples.fold(Sample { cost: 0.0, answer: 0 }, |all, share| Sample {
            cost: all.cost.max(share.cost / threads as f64),
            answer: all.answer.wrapping_add(share.answer),
        })
    })
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// A run in progress.
#[derive(Debug)]
pub struct Bench {
    selection: Selection,
    results: Measurements,
}

impl Bench {
    pub fn new(selection: Selection) -> Self {
        Self { selection, results: Measurements::default() }
    }

    /// Begins a timed row. Each side's turn is given the number of the round, from 0.
    ///
    /// A row that is not selected takes no turns, so fill big structures in a `LazyCell`.
    pub fn row<'a>(
        &'a mut self,
        work: impl Into<String>,
        larder: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Row<'a> {
        Row { bench: self, sides: Vec::new() }.also(work, larder)
    }

    /// For a group that takes its own measurements: whether this row is selected.
    pub fn wants(&self, work: &str) -> bool {
        selects(&self.selection.row, work)
    }

    /// How many rounds to run, for a row that takes `usual` by default.
    pub fn rounds(&self, usual: usize) -> usize {
        self.selection.rounds.map_or(usual, NonZeroUsize::get)
    }

    pub fn traces(&self) -> Option<&Path> {
        self.selection.traces.as_deref()
    }

    pub fn record(&mut self, comparison: Comparison) {
        self.results.comparisons.push(comparison);
    }

    pub fn plot(&mut self, work: &str, point: Point) {
        self.results.curves.entry(work.into()).or_default().push(point);
    }

    pub fn finish(self) -> Measurements {
        self.results
    }
}

fn selects(filter: &Option<String>, name: &str) -> bool {
    filter.as_ref().is_none_or(|text| name.to_lowercase().contains(&text.to_lowercase()))
}

struct Side<'a> {
    /// For one of Larder's sides, the name of its work.
    name: String,
    role: Role,
    turn: Box<dyn FnMut(u64) -> Result<Sample> + 'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Larder,
    Peer {
        target: Option<f64>,
    },
    /// It does other work, and so has no answer to check.
    Limit,
}

/// One piece of work, and the sides that do it.
#[must_use]
pub struct Row<'a> {
    bench: &'a mut Bench,
    sides: Vec<Side<'a>>,
}

impl<'a> Row<'a> {
    /// Adds another way for Larder to do the work, as a row of its own beside the same peers.
    pub fn also(
        self,
        work: impl Into<String>,
        turn: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Self {
        self.with(Side { name: work.into(), role: Role::Larder, turn: Box::new(turn) })
    }

    /// Adds a peer. Larder should be at least `target` times as fast.
    pub fn peer(
        self,
        name: &str,
        target: impl Into<Option<f64>>,
        turn: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Self {
        let role = Role::Peer { target: target.into() };
        self.with(Side { name: name.into(), role, turn: Box::new(turn) })
    }

    /// Adds what the machine itself takes for the core of the work.
    pub fn limit(self, name: &str, mut turn: impl FnMut() -> Sample + 'a) -> Self {
        self.with(Side {
            name: name.into(),
            role: Role::Limit,
            turn: Box::new(move |_| Ok(turn())),
        })
    }

    fn with(mut self, side: Side<'a>) -> Self {
        let Selection { row, peer, .. } = &self.bench.selection;
        if selects(if side.role == Role::Larder { row } else { peer }, &side.name) {
            self.sides.push(side);
        }
        self
    }

    /// Gives every side one turn a round, and records the medians.
    pub fn run(self, usual_rounds: usize) -> Result<()> {
        let Self { bench, mut sides } = self;
        sides.sort_by_key(|side| side.role != Role::Larder);
        let own = sides.partition_point(|side| side.role == Role::Larder);
        if own == 0 || own == sides.len() {
            return Ok(());
        }
        let (work, mut costs) = (sides[0].name.clone(), vec![Vec::new(); sides.len()]);
        eprintln!("{work}");
        for round in 0..bench.rounds(usual_rounds) {
            let mut first_answer = None;
            // The sides take it in turns to go first.
            for index in (0..sides.len()).cycle().skip(round).take(sides.len()) {
                let Side { name, role, turn } = &mut sides[index];
                let Sample { cost, answer } =
                    turn(round as u64).with_context(|| format!("{work}: {name} failed"))?;
                if *role != Role::Limit {
                    let (first, right) = first_answer.get_or_insert_with(|| (name.clone(), answer));
                    ensure!(answer == *right, "{work}: {name} answered {answer}, {first} {right}");
                }
                costs[index].push(cost);
            }
        }
        let medians = Vec::from_iter(sides.iter().zip(costs.into_iter().map(median)));
        for &(larder, larder_cost) in &medians[..own] {
            for &(peer, peer_cost) in &medians[own..] {
                bench.record(Comparison {
                    work: larder.name.clone(),
                    unit: Unit::Nanoseconds,
                    larder_cost,
                    peer: peer.name.clone(),
                    peer_cost,
                    target: if let Role::Peer { target } = peer.role { target } else { None },
                });
            }
        }
        Ok(())
    }
}
