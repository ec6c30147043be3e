//! Settings for opening, checking or salvaging a directory.

use crate::directory::Directory;
use crate::disk::{Access, Disk, RealDisk};
use crate::engine::Engine;
use crate::recover::{Damage, recover};
use crate::salvage::salvage;
use crate::{Durable, Progress, Recovery, Result, Salvage};
use larder::{Store, StoreBuilder};
use std::fmt;
use std::path::Path;
use std::time::Duration;

/// How much a crash may lose. Whatever it is, commits are lost whole, and the latest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Durability {
    /// Nothing: a write returns once it is on the disk. Threads that write together share a sync.
    EveryWrite,
    /// Nothing if the process ends, however it does, and about a second if the power fails.
    #[default]
    EverySecond,
    /// Everything since the last snapshot. No log is kept.
    Snapshots,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub(crate) durability: Durability,
    pub(crate) snapshot_after_bytes: u64,
    pub(crate) snapshot_interval: Duration,
}

impl Policy {
    pub(crate) fn keeps_log(self) -> bool {
        self.durability != Durability::Snapshots
    }
}

/// Settings for a [`Durable`]. Any of them may differ from one opening to the next.
#[must_use]
pub struct DurableBuilder {
    policy: Policy,
    store: StoreBuilder,
    on_progress: Box<dyn FnMut(Progress) + Send>,
}

impl Default for DurableBuilder {
    fn default() -> Self {
        let policy = Policy {
            durability: Durability::default(),
            snapshot_after_bytes: 64 << 20,
            snapshot_interval: Duration::from_secs(60),
        };
        Self { policy, store: Store::builder(), on_progress: Box::new(|_| {}) }
    }
}

impl DurableBuilder {
    /// How much a crash may lose: [`Durability::EverySecond`] by default.
    pub fn durability(self, durability: Durability) -> Self {
        Self { policy: Policy { durability, ..self.policy }, ..self }
    }

    /// The store's own settings.
    ///
    /// Data beyond a memory limit is still loaded. The store then evicts what it may, and refuses
    /// to grow.
    pub fn store(self, settings: StoreBuilder) -> Self {
        Self { store: settings, ..self }
    }

    /// A snapshot starts by itself once the log exceeds both this, 64 MiB by default, and twice
    /// the data in the last snapshot.
    pub fn snapshot_after_bytes(self, log_bytes: u64) -> Self {
        Self { policy: Policy { snapshot_after_bytes: log_bytes, ..self.policy }, ..self }
    }

    /// At [`Durability::Snapshots`], how often a store that has changed is saved: every minute by
    /// default, on the store's clock.
    pub fn snapshot_interval(self, interval: Duration) -> Self {
        Self { policy: Policy { snapshot_interval: interval, ..self.policy }, ..self }
    }

    /// Is called again and again while files are read, on the thread that asked for them.
    pub fn on_progress(self, callback: impl FnMut(Progress) + Send + 'static) -> Self {
        Self { on_progress: Box::new(callback), ..self }
    }

    /// Recovers the store in `dir`, or starts one if `dir` is empty or missing.
    ///
    /// Takes O(n) time in the size of the files. A torn tail is cut, and shows in
    /// [`Durable::recovery`].
    ///
    /// # Errors
    /// Any [`ErrorKind`](crate::ErrorKind) but `NotEmpty` and `NotStorable`. Except after `Io`,
    /// no data was touched.
    pub fn open(self, dir: impl AsRef<Path>) -> Result<Durable> {
        self.open_without_threads(RealDisk::new(dir.as_ref()))?.with_threads()
    }

    pub(crate) fn open_without_threads(mut self, disk: impl Disk + 'static) -> Result<Durable> {
        let directory = Directory::lock(disk, Access::Create)?;
        let (engine, store, recovery) =
            Engine::open(directory, self.policy, self.store, &mut self.on_progress)?;
        Ok(Durable::new(engine, store, recovery))
    }

    /// Reads and verifies every byte of the store in `dir`, and changes none. Gives what
    /// [`open`](Self::open) would, as a store in memory.
    ///
    /// # Errors
    /// As `open`; an empty directory is [`NotAStore`](crate::ErrorKind::NotAStore).
    pub fn check(self, dir: impl AsRef<Path>) -> Result<(Store, Recovery)> {
        self.check_disk(RealDisk::new(dir.as_ref()))
    }

    pub(crate) fn check_disk(mut self, disk: impl Disk + 'static) -> Result<(Store, Recovery)> {
        let directory = Directory::lock(disk, Access::Read)?;
        let manifest = directory.read_manifest()?;
        let found =
            recover(&directory, &manifest, self.store, Damage::Refuse, &mut self.on_progress)?;
        Ok((found.loader.finish(None), found.report))
    }

    /// Copies what is intact in `dir` to the empty or missing directory `to`, and says what is not.
    ///
    /// `dir` is only read. A log is replayed up to its first damage. Damage to a snapshot loses the
    /// keys stored there, whole, so the result may be no state that the store ever had. A part of a
    /// file that the disk cannot read counts as damage, but a file that cannot be opened is an error.
    ///
    /// # Errors
    /// [`NotEmpty`](crate::ErrorKind::NotEmpty), or as [`check`](Self::check) except for damage
    /// and missing files.
    pub fn salvage(self, dir: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<Salvage> {
        self.salvage_disk(RealDisk::new(dir.as_ref()), RealDisk::new(to.as_ref()))
    }

    pub(crate) fn salvage_disk<D: Disk + 'static>(mut self, from: D, to: D) -> Result<Salvage> {
        salvage(&Directory::lock(from, Access::Read)?, to, self.store, &mut self.on_progress)
    }
}

impl fmt::Debug for DurableBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("DurableBuilder");
        fields.field("policy", &self.policy).field("store", &self.store).finish_non_exhaustive()
    }
}
