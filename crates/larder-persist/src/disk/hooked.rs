//! A simulated disk that lets a test act in the middle of a call, or fail a read.

use super::{Access, Disk, File, Lock, SimulatedDisk, Window};
use parking_lot::Mutex;
use std::fs::TryLockError;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

/// A call on a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    /// Listing, opening, seeking or measuring.
    Look,
    /// From this offset.
    Read(u64),
    Write,
    Sync,
    Map,
}

type Hook = Arc<dyn Fn(Call) -> io::Result<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct HookedDisk {
    pub(crate) inner: SimulatedDisk,
    hook: Arc<Mutex<Option<Hook>>>,
}

impl HookedDisk {
    pub(crate) fn new(inner: SimulatedDisk) -> Self {
        Self { inner, hook: Arc::default() }
    }

    /// From now on, `hook` runs after each call has been made, with the disk unlocked. Its error
    /// replaces the call's result.
    pub(crate) fn after(&self, hook: impl Fn(Call) -> io::Result<()> + Send + Sync + 'static) {
        *self.hook.lock() = Some(Arc::new(hook));
    }

    fn made<T>(&self, call: Call, result: io::Result<T>) -> io::Result<T> {
        let hook = self.hook.lock().clone();
        hook.map_or(Ok(()), |hook| hook(call)).and(result)
    }
}

impl Disk for HookedDisk {
    fn path(&self) -> &Path {
        self.inner.path()
    }

    fn create(&self) -> io::Result<()> {
        self.inner.create()
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.made(Call::Look, self.inner.list())
    }

    fn lock(&self, name: &str, access: Access) -> Result<Lock, TryLockError> {
        self.inner.lock(name, access)
    }

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>> {
        let inner = self.made(Call::Look, self.inner.open(name, access))?;
        Ok(Box::new(HookedFile { disk: self.clone(), inner }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.inner.rename(from, to)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.inner.remove(name)
    }

    fn sync(&self) -> io::Result<()> {
        self.inner.sync()
    }

    fn new_id(&self) -> u64 {
        self.inner.new_id()
    }
}

struct HookedFile {
    disk: HookedDisk,
    inner: Box<dyn File>,
}

impl Read for HookedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Short reads put a failure inside each record, not only before the first.
        let len = buffer.len().min(32);
        // A read that fails takes no bytes, so here the hook comes first.
        self.disk.made(Call::Read(self.inner.stream_position()?), Ok(()))?;
        self.inner.read(&mut buffer[..len])
    }
}

impl Write for HookedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.disk.made(Call::Write, self.inner.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl Seek for HookedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.disk.made(Call::Look, self.inner.seek(to))
    }
}

impl File for HookedFile {
    fn len(&self) -> io::Result<u64> {
        self.disk.made(Call::Look, self.inner.len())
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.disk.made(Call::Write, self.inner.truncate(len))
    }

    fn sync(&mut self) -> io::Result<()> {
        self.disk.made(Call::Sync, self.inner.sync())
    }

    fn map(&mut self, start: u64) -> io::Result<Box<dyn Window>> {
        self.disk.made(Call::Map, self.inner.map(start))
    }
}
