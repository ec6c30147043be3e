//! A disk in memory that drops, tears and reorders what was not synced, and fails on demand.

mod platter;

use super::{Access, Disk, File, Lock};
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use platter::{Cached, Edit, Naming, Platter};
use std::fs::TryLockError;
use std::io::{self, Read, Seek, SeekFrom, Write};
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
    fails: Box<dyn FnMut(Step) -> bool + Send>,
    recorded: Option<Vec<SimulatedDisk>>,
}

impl State {
    fn copy(&mut self) -> SimulatedDisk {
        SimulatedDisk::on(self.platter.clone(), self.rng.fork())
    }

    fn step(&mut self, step: Step) -> io::Result<()> {
        if let Some(mut recorded) = self.recorded.take() {
            recorded.push(self.copy());
            self.recorded = Some(recorded);
        }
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

    fn on(platter: Platter, rng: Rng) -> Self {
        let (lock, fails) = (Weak::new(), Box::new(|_| false));
        let state = State { platter, rng, lock, capacity_bytes: usize::MAX, fails, recorded: None };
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

struct OpenFile {
    disk: SimulatedDisk,
    index: usize,
    at: usize,
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let state = self.disk.0.lock();
        let mut rest = state.platter.files[self.index].seen.get(self.at..).unwrap_or_default();
        rest.read(buffer).inspect(|len| self.at += len)
    }
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let state = &mut *self.disk.0.lock();
        let result = state.step(Step::Write);
        let free = state.capacity_bytes.saturating_sub(state.platter.used_bytes());
        let file = &mut state.platter.files[self.index];
        let fits = bytes.len().min(free.saturating_add(file.seen.len() - self.at));
        let len = if result.is_ok() { fits } else { state.rng.usize(..=fits) };
        file.change(Edit::Write { at: self.at, bytes: bytes[..len].into() });
        self.at += len;
        result?;
        if len == 0 && !bytes.is_empty() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(len) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let state = self.disk.0.lock();
        let mut cursor = io::Cursor::new(&state.platter.files[self.index].seen);
        cursor.set_position(self.at as u64);
        cursor.seek(to).inspect(|&at| self.at = at as usize)
    }
}

impl File for OpenFile {
    fn len(&self) -> io::Result<u64> {
        Ok(self.disk.0.lock().platter.files[self.index].seen.len() as u64)
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.disk.step(Step::Write)?.platter.files[self.index].change(Edit::Truncate(len as usize));
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let state = &mut *self.disk.0.lock();
        let result = state.step(Step::Sync);
        let file = &mut state.platter.files[self.index];
        result.inspect_err(|_| file.fail_sync(&mut state.rng)).map(|()| file.sync())
    }
}
