//! The benchmarks. To add a group, write a file with a `GROUP` and list it here.

mod cache;
mod collections;
mod commands;
mod durable;
mod geo;
mod growth;
mod handoff;
mod hll;
mod keys;
mod limiter;
mod loading;
mod memory;
mod nearest;
mod port;
mod queue;
mod simulation;
mod snapshot;
mod stream;
mod tiered;
mod upkeep;
mod zset;

use anyhow::Result;
use larder_benches::child::Job;
use larder_benches::runner::Bench;

/// Rows that run together, in well under a minute.
pub struct Group {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(&mut Bench) -> Result<()>,
    /// What `run` starts in child processes.
    pub jobs: &'static [Job],
}

pub const GROUPS: &[Group] = &[
    keys::GROUP,
    collections::GROUP,
    zset::ADD_GROUP,
    zset::GROUP,
    stream::GROUP,
    hll::GROUP,
    geo::GROUP,
    nearest::GROUP,
    commands::GROUP,
    port::GROUP,
    port::PIPELINED_GROUP,
    growth::GROUP,
    memory::GROUP,
    durable::GROUP,
    snapshot::REOPEN_GROUP,
    snapshot::PAUSE_GROUP,
    cache::HIT_GROUP,
    cache::GROUP,
    upkeep::GROUP,
    handoff::GROUP,
    loading::GROUP,
    limiter::GROUP,
    queue::GROUP,
    tiered::GROUP,
    simulation::GROUP,
];
