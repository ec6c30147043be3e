//! The benchmarks. To add a group, write a file with a `GROUP` and list it here.

mod arena;
mod batches;
mod bitmap;
mod cache;
mod collections;
mod commands;
mod durable;
mod geo;
mod growth;
mod handoff;
mod hll;
mod keys;
mod libraries;
mod limiter;
mod loading;
mod memory;
mod nearest;
mod plane;
mod port;
mod queue;
mod rooms;
mod scale;
mod simulation;
mod snapshot;
mod stream;
mod tail;
mod threads;
mod tiered;
mod upkeep;
mod values;
mod zset;

use anyhow::Result;
use larder_benches::child::Job;
use larder_benches::runner::Bench;

/// Rows that run together, in one process.
pub struct Group {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(&mut Bench) -> Result<()>,
    /// What `run` starts in child processes.
    pub jobs: &'static [Job],
}

pub const GROUPS: &[Group] = &[
    keys::GROUP,
    keys::LARGE_GROUP,
    keys::LONG_GROUP,
    keys::LIMITED_GROUP,
    threads::GROUP,
    batches::GROUP,
    values::GROUP,
    zset::GROUP,
    collections::GROUP,
    stream::GROUP,
    bitmap::GROUP,
    hll::GROUP,
    geo::GROUP,
    nearest::GROUP,
    plane::GROUP,
    libraries::GROUP,
    arena::GROUP,
    rooms::GROUP,
    scale::GROUP,
    commands::GROUP,
    port::GROUP,
    port::PIPELINED_GROUP,
    growth::GROUP,
    tail::GROUP,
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
