//! Persistence as a user sees it, on real and simulated disks.

mod backup;
mod clock;
mod crash;
mod create;
mod damage;
mod faults;
mod format;
mod namespace_clocks;
mod namespaces;
mod objects;
mod process;
mod restart;
mod support;
mod tour;
mod workload;
