//! A [`Durable`] on a simulated disk, with no thread: the caller makes each step of the background
//! work, so a seed reproduces a run. It serves Larder's own tests and test kit, and may change.

pub use crate::disk::{SimulatedDisk, Step};

use crate::log::Depth;
use crate::{Durable, DurableBuilder, Recovery, Result, Salvage};
use larder::Store;

/// [`DurableBuilder::open`], starting no thread.
///
/// # Errors
/// As that.
pub fn open(settings: DurableBuilder, disk: &SimulatedDisk) -> Result<Durable> {
    settings.open_without_threads(disk.clone())
}

/// [`DurableBuilder::open`], with the real threads.
///
/// # Errors
/// As that.
pub fn open_with_threads(settings: DurableBuilder, disk: &SimulatedDisk) -> Result<Durable> {
    open(settings, disk)?.with_threads()
}

/// [`DurableBuilder::check`].
///
/// # Errors
/// As that.
pub fn check(settings: DurableBuilder, disk: &SimulatedDisk) -> Result<(Store, Recovery)> {
    settings.check_disk(disk.clone())
}

/// [`DurableBuilder::salvage`].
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

/// The log thread's step between syncs: hands the buffer to the disk.
///
/// # Errors
/// If the log has failed.
pub fn write_log(db: &Durable) -> Result<()> {
    db.engine.flush(Depth::Written)
}

/// Whether the snapshot thread would take one now.
pub fn is_snapshot_due(db: &Durable) -> bool {
    db.engine.is_snapshot_due(db.store())
}

/// [`Durable::snapshot`], which runs `meanwhile` between forking the store and writing the fork.
/// That must not wait for a snapshot itself.
///
/// # Errors
/// As that.
pub fn snapshot(db: &Durable, meanwhile: impl FnOnce()) -> Result<()> {
    db.engine.snapshot(db.store(), meanwhile)
}
