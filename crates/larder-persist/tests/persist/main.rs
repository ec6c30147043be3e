//! Persistence as a user sees it, on real and simulated disks.

mod backup;
mod crash;
mod damage;
mod faults;
mod format;
mod restart;
mod support;
mod tour;
mod workload;
