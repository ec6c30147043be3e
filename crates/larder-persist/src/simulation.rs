//! A [`Durable`] on a simulated disk, with no thread: the caller makes each step of the background
//! work, so a seed reproduces a run.
//!
//! Use it to test what your program finds after a crash or on a failing disk. The `Simulation` of
//! `larder-testkit` wraps it, with a clock, for the common cases.
//!
//! # Examples
//! ```
//! use larder_persist::simulation::{self, SimulatedDisk};
//! use larder_persist::{Durability, Durable};
//!
//! let settings = || Durable::builder().durability(Durability::EveryWrite);
//! let disk = SimulatedDisk::new(7);
//! let db = simulation::open(settings(), &disk)?;
//! db.store().counter("orders").incr(1)?;
//!
//! let reopened = simulation::open(settings(), &disk.after_power_loss())?;
//! assert_eq!(reopened.store().counter("orders").get()?, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use crate::disk::{SimulatedDisk, Step};

use crate::log::Depth;
use crate::{Durable, DurableBuilder, Recovery, Result, Salvage};
use larder::Store;

/// [`DurableBuilder::open`] on `disk`, starting no thread.
///
/// # Errors
/// As that.
pub fn open(settings: DurableBuilder, disk: &SimulatedDisk) -> Result<Durable> {
    settings.open_without_threads(disk.clone())
}

/// [`DurableBuilder::open`] on `disk`, with the real threads, so a seed no longer fixes the run.
///
/// # Errors
/// As that.
pub fn open_with_threads(settings: DurableBuilder, disk: &SimulatedDisk) -> Result<Durable> {
    open(settings, disk)?.with_threads()
}

/// [`DurableBuilder::check`] on `disk`.
///
/// # Errors
/// As that.
pub fn check(settings: DurableBuilder, disk: &SimulatedDisk) -> Result<(Store, Recovery)> {
    settings.check_disk(disk.clone())
}

/// [`DurableBuilder::salvage`] from one disk to another.
///
/// # Errors
/// As that.
pub fn salvage(
    settings: DurableBuilder,
    from: &SimulatedDisk,
    to: &SimulatedDisk,
) -> Result<Salvage> {
    settings.salvage_disk(from.clone(), to.clone())
}

/// The log thread's step between syncs: writes what no caller waits for, such as expiry.
///
/// # Errors
/// If the log has failed.
pub fn write_log(db: &Durable) -> Result<()> {
    db.engine.flush(Depth::Written)
}

/// Whether the snapshot thread would take one now.
pub fn is_snapshot_due(db: &Durable) -> bool {
    db.engine.is_behind(db.store()) || db.engine.has_shrunk(db.store())
}

/// [`Durable::snapshot`], which runs `meanwhile` between forking the store and writing the fork.
/// That must not wait for a snapshot itself.
///
/// # Errors
/// As that.
pub fn snapshot(db: &Durable, meanwhile: impl FnOnce()) -> Result<()> {
    db.engine.snapshot(db.store(), meanwhile)
}
