//! Runs Larder and its peers in turn, checks that they agree, and keeps the medians.

use crate::report::{Comparison, Unit};
use anyhow::{Context, Result, ensure};
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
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

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// A run in progress.
#[derive(Debug)]
pub struct Bench {
    selection: Selection,
    results: Vec<Comparison>,
}

impl Bench {
    pub fn new(selection: Selection) -> Self {
        Self { selection, results: Vec::new() }
    }

    /// Begins a timed row. Each side's turn is given the number of the round, from 0.
    ///
    /// A row that is not selected takes no turns, so fill big structures in a `LazyCell`.
    pub fn row<'a>(
        &'a mut self,
        work: impl Into<String>,
        larder: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Row<'a> {
        let larder = Side { name: "Larder", target: None, turn: Box::new(larder) };
        Row { bench: self, work: work.into(), sides: vec![larder] }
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
        eprintln!("{}: {:.2}× {}", comparison.work, comparison.ratio(), comparison.peer);
        self.results.push(comparison);
    }

    pub fn finish(self) -> Vec<Comparison> {
        self.results
    }
}

fn selects(filter: &Option<String>, name: &str) -> bool {
    filter.as_ref().is_none_or(|text| name.to_lowercase().contains(&text.to_lowercase()))
}

struct Side<'a> {
    name: &'static str,
    target: Option<f64>,
    turn: Box<dyn FnMut(u64) -> Result<Sample> + 'a>,
}

/// One piece of work, and the sides that do it. Larder is the first.
#[must_use]
pub struct Row<'a> {
    bench: &'a mut Bench,
    work: String,
    sides: Vec<Side<'a>>,
}

impl<'a> Row<'a> {
    /// Adds a peer. Larder should be at least `target` times as fast.
    pub fn peer(
        mut self,
        name: &'static str,
        target: impl Into<Option<f64>>,
        turn: impl FnMut(u64) -> Result<Sample> + 'a,
    ) -> Self {
        if selects(&self.bench.selection.peer, name) {
            self.sides.push(Side { name, target: target.into(), turn: Box::new(turn) });
        }
        self
    }

    /// Gives every side one turn a round, and records the medians.
    pub fn run(self, usual_rounds: usize) -> Result<()> {
        let Self { bench, work, mut sides } = self;
        if !bench.wants(&work) || sides.len() == 1 {
            return Ok(());
        }
        let mut costs = vec![Vec::new(); sides.len()];
        for round in 0..bench.rounds(usual_rounds) {
            let mut first_answer = None;
            // The sides take it in turns to go first.
            for index in (0..sides.len()).cycle().skip(round).take(sides.len()) {
                let Side { name, turn, .. } = &mut sides[index];
                let Sample { cost, answer } =
                    turn(round as u64).with_context(|| format!("{work}: {name} failed"))?;
                let (first, expected) = *first_answer.get_or_insert((*name, answer));
                ensure!(answer == expected, "{work}: {name} answered {answer}, {first} {expected}");
                costs[index].push(cost);
            }
        }
        let medians: Vec<f64> = costs.into_iter().map(median).collect();
        for (side, &peer_cost) in sides.iter().zip(&medians).skip(1) {
            bench.record(Comparison {
                work: work.clone(),
                unit: Unit::Nanoseconds,
                larder_cost: medians[0],
                peer: side.name,
                peer_cost,
                target: side.target,
            });
        }
        Ok(())
    }
}
