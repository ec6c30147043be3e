//! All that is asked of a file system: one flat directory. `docs/format.md` says what is assumed.

#[cfg(test)]
mod hooked;
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it writes to a mapped file")]
mod mapped;
mod patched;
mod real;
mod simulated;

#[cfg(test)]
pub(crate) use hooked::{Call, HookedDisk};
pub(crate) use patched::Patched;
pub(crate) use real::RealDisk;
pub use simulated::{SimulatedDisk, Step};

use std::fs::TryLockError;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

/// Holds a lock until it is dropped.
pub(crate) type Lock = Box<dyn Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Read and write what is there.
    Update,
    /// Write from nothing.
    Create,
}

pub(crate) trait Disk: Send + Sync {
    /// For messages.
    fn path(&self) -> &Path;

    /// Makes the directory, durably, unless it exists.
    fn create(&self) -> io::Result<()>;

    fn list(&self) -> io::Result<Vec<String>>;

    /// A lock to read is shared, and creates no file. Any other is exclusive.
    fn lock(&self, name: &str, access: Access) -> Result<Lock, TryLockError>;

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>>;

    /// Replaces `to` atomically.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    fn remove(&self, name: &str) -> io::Result<()>;

    /// Makes the names in the directory durable.
    fn sync(&self) -> io::Result<()>;

    /// A number that tells a new store from every other.
    fn new_id(&self) -> u64;
}

/// A file that is only read.
pub(crate) trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

pub(crate) trait File: Input + Write {
    fn len(&self) -> io::Result<u64>;

    fn truncate(&mut self, len: u64) -> io::Result<()>;

    /// Makes its bytes and its length durable, but not its name.
    fn sync(&mut self) -> io::Result<()>;

    /// Takes room on the disk for some bytes from `start` on, and maps them into memory. Those past
    /// the file's end read as zeros.
    ///
    /// It fails if there is no room, or if the file system could run out of it later.
    fn map(&mut self, start: u64) -> io::Result<Box<dyn Window>>;
}

/// A part of a file that is written without a system call. It is synced with its file.
pub(crate) trait Window: Send {
    /// The offset in the file at which it ends.
    fn end(&self) -> u64;

    /// Writes at the file's offset `at`. The bytes outlive the process from then on.
    ///
    /// # Panics
    /// If they do not lie within the window.
    fn write(&mut self, at: u64, bytes: &[u8]);
}

/// A number that no user of the store can guess.
pub(crate) fn random_id() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
