//! The benchmark harness: how work is generated, measured and reported. The benchmarks themselves
//! are in `groups/`, and `docs/performance.md` explains the method.

pub mod chain;
pub mod chart;
pub mod child;
pub mod redis_server;
pub mod report;
pub mod results;
pub mod runner;
pub mod workload;
