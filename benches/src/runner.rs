//! Runs Larder and its peers in turn, checks that they agree, and keeps the medians.

use crate::results::{Comparison, Measurements, Point, Role, Unit};
use anyhow::{Context, Result, ensure};
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::Instant;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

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
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let brand =
            system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        Measurements { processor: brand.unwrap_or("unknown").into(), ..self.results }
    }
}

fn selects(filter: &Option<String>, name: &str) -> bool {
    filter.as_ref().is_none_or(|text| name.to_lowercase().contains(&text.to_lowercase()))
}

struct Side<'a> {
    /// For one of Larder's sides, the name of its work.
    name: String,
    /// Larder's own sides have none.
    role: Option<Role>,
    target: Option<f64>,
    answers: Answers,
    turn: Box<dyn FnMut(u64) -> Result<Sample> + 'a>,
}

impl<'a> Side<'a> {
    fn other(
        name: &str,
        role: Role,
        target: Option<f64>,
        turn: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Self {
        Self {
            name: name.into(),
            role: Some(role),
            target,
            answers: Answers::Checked,
            turn: Box::new(turn),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Answers {
    Checked,
    /// The side does other work.
    Ignored,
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
        self.with(Side {
            name: work.into(),
            role: None,
            target: None,
            answers: Answers::Checked,
            turn: Box::new(turn),
        })
    }

    /// Adds a peer. If it is the best, Larder should be at least `target` times as fast.
    pub fn peer(
        self,
        name: &str,
        target: impl Into<Option<f64>>,
        turn: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Self {
        self.with(Side::other(name, Role::Peer, target.into(), turn))
    }

    /// Adds a side that is shown whether or not it is the best, such as Larder in another setting.
    pub fn baseline(
        self,
        name: &str,
        target: impl Into<Option<f64>>,
        turn: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Self {
        self.with(Side::other(name, Role::Baseline, target.into(), turn))
    }

    /// Adds what the machine itself takes for the core of the work.
    pub fn limit(self, name: &str, mut turn: impl FnMut() -> Sample + 'a) -> Self {
        let side = Side::other(name, Role::Baseline, None, move |_| Ok(turn()));
        self.with(Side { answers: Answers::Ignored, ..side })
    }

    /// Has the time of a lookup given in cache misses too. `turn` walks a [`Chain`](crate::chain::Chain).
    pub fn cache_miss(self, mut turn: impl FnMut() -> Sample + 'a) -> Self {
        let side = Side::other("a cache miss", Role::CacheMiss, None, move |_| Ok(turn()));
        self.with(Side { answers: Answers::Ignored, ..side })
    }

    fn with(mut self, side: Side<'a>) -> Self {
        let Selection { row, peer, .. } = &self.bench.selection;
        if selects(if side.role.is_none() { row } else { peer }, &side.name) {
            self.sides.push(side);
        }
        self
    }

    /// Gives every side one turn a round, and records the medians.
    pub fn run(self, usual_rounds: usize) -> Result<()> {
        let Self { bench, mut sides } = self;
        sides.sort_by_key(|side| side.role.is_some());
        let own = sides.partition_point(|side| side.role.is_none());
        if own == 0 || own == sides.len() {
            return Ok(());
        }
        let (work, mut costs) = (sides[0].name.clone(), vec![Vec::new(); sides.len()]);
        eprintln!("{work}");
        for round in 0..bench.rounds(usual_rounds) {
            let mut first_answer = None;
            // The sides take it in turns to go first.
            for index in (0..sides.len()).cycle().skip(round).take(sides.len()) {
                let Side { name, answers, turn, .. } = &mut sides[index];
                let Sample { cost, answer } =
                    turn(round as u64).with_context(|| format!("{work}: {name} failed"))?;
                if *answers == Answers::Checked {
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
                    role: peer.role.expect("Larder's sides come first"),
                    peer_cost,
                    target: peer.target,
                });
            }
        }
        Ok(())
    }
}
