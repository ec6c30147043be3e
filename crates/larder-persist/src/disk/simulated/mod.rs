//! A disk in memory that drops, tears and reorders what was not synced, and fails on demand.

mod file;
mod platter;

use super::{Access, Disk, File, Lock};
use fastrand::Rng;
use file::OpenFile;
use parking_lot::{Mutex, MutexGuard};
use platter::{Cached, Edit, Naming, Platter};
use std::fs::TryLockError;
use std::io;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::{fmt, mem};

/// A directory in memory. Clones are the same disk, and the same seed gives the same faults.
#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

/// A call that changes a disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Makes a file.
    Create,
    /// Writes or truncates.
    Write,
    /// Syncs a file.
    Sync,
    /// Renames a file.
    Rename,
    /// Removes a file.
    Remove,
    /// Syncs the directory.
    SyncDirectory,
}

struct State {
    platter: Platter,
    rng: Rng,
    lock: Weak<()>,
    capacity_bytes: usize,
    /// Whether its files can be mapped, as on some file systems and not on others.
    maps: bool,
    fails: Box<dyn FnMut(Step) -> bool + Send>,
    recorded: Option<Vec<SimulatedDisk>>,
}

impl State {
    fn copy(&mut self) -> SimulatedDisk {
        SimulatedDisk::on(self.platter.clone(), self.rng.fork())
    }

    fn record(&mut self) {
        if let Some(mut recorded) = self.recorded.take() {
            recorded.push(self.copy());
            self.recorded = Some(recorded);
        }
    }

    fn free_bytes(&self) -> usize {
        self.capacity_bytes.saturating_sub(self.platter.used_bytes())
    }

    fn step(&mut self, step: Step) -> io::Result<()> {
        self.record();
        if (self.fails)(step) { Err(io::Error::other("a simulated fault")) } else { Ok(()) }
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.platter.names.seen.get(name).copied().ok_or(io::ErrorKind::NotFound.into())
    }
}

impl SimulatedDisk {
    /// An empty disk.
    pub fn new(seed: u64) -> Self {
        Self::holding([], seed)
    }

    /// A disk with these files, synced.
    pub fn holding(files: impl IntoIterator<Item = (String, Vec<u8>)>, seed: u64) -> Self {
        Self::on(Platter::holding(files), Rng::with_seed(seed))
    }

    fn on(platter: Platter, mut rng: Rng) -> Self {
        let (lock, fails, maps) = (Weak::new(), Box::new(|_| false), rng.bool());
        let state =
            State { platter, rng, lock, capacity_bytes: usize::MAX, maps, fails, recorded: None };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Its files as a program sees them, by name.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let Platter { names, files } = &self.0.lock().platter;
        names.seen.iter().map(|(name, &index)| (name.clone(), files[index].seen.clone())).collect()
    }

    /// Another disk, as this one would be if its program were killed now: whole, but not synced.
    #[must_use]
    pub fn after_kill(&self) -> Self {
        self.0.lock().copy()
    }

    /// Another disk, as this one might be if the power failed now.
    #[must_use]
    pub fn after_power_loss(&self) -> Self {
        let copy = self.after_kill();
        let State { platter, rng, .. } = &mut *copy.0.lock();
        platter.lose_power(rng);
        copy.clone()
    }

    /// From now on, keeps [`after_kill`](Self::after_kill) from before each step.
    pub fn record_steps(&self) {
        self.0.lock().recorded.get_or_insert_default();
    }

    /// The disks kept since the last call, oldest first.
    pub fn take_recorded(&self) -> Vec<Self> {
        self.0.lock().recorded.as_mut().map(mem::take).unwrap_or_default()
    }

    /// From now on, fails each step that `fails` picks. A failed write or sync is partly made.
    pub fn fail_when(&self, fails: impl FnMut(Step) -> bool + Send + 'static) {
        self.0.lock().fails = Box::new(fails);
    }

    /// From now on, the disk is full when its files take `bytes`.
    pub fn set_capacity(&self, bytes: usize) {
        self.0.lock().capacity_bytes = bytes;
    }

    fn step(&self, step: Step) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        state.step(step).map(|()| state)
    }
}

impl fmt::Debug for SimulatedDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.files().iter().map(|(name, bytes)| (name, bytes.len()))).finish()
    }
}

impl Disk for SimulatedDisk {
    fn path(&self) -> &Path {
        Path::new("simulated")
    }

    fn create(&self) -> io::Result<()> {
        Ok(())
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().platter.names.seen.keys().cloned().collect())
    }

    fn lock(&self, _: &str, access: Access) -> Result<Lock, TryLockError> {
        let (mut state, lock) = (self.0.lock(), Arc::new(()));
        if state.lock.strong_count() > 0 {
            return Err(TryLockError::WouldBlock);
        }
        if access != Access::Read {
            state.lock = Arc::downgrade(&lock);
        }
        Ok(Box::new(lock))
    }

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Create {
            let Platter { names, files } = &mut self.step(Step::Create)?.platter;
            if let Some(&index) = names.seen.get(name) {
                files[index].change(Edit::Truncate(0));
            } else {
                names.change(Naming { from: None, to: Some((name.into(), files.len())) });
                files.push(Cached::holding(Vec::new()));
            }
        }
        let index = self.0.lock().find(name)?;
        Ok(Box::new(OpenFile { disk: self.clone(), index, at: 0 }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.step(Step::Rename)?;
        let to = Some((to.into(), state.find(from)?));
        state.platter.names.change(Naming { from: Some(from.into()), to });
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.step(Step::Remove)?.platter.names.change(Naming { from: Some(name.into()), to: None });
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.step(Step::SyncDirectory)?.platter.names.sync();
        Ok(())
    }

    fn new_id(&self) -> u64 {
        self.0.lock().rng.u64(..)
    }
}
