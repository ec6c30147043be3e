//! Persistence as a user sees it, on real and simulated disks.

mod backup;
mod crash;
mod damage;
mod faults;
mod restart;
mod support;
mod workload;
