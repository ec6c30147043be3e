//! A store that lives in a directory.

use crate::engine::{Engine, Workers};
use crate::{DurableBuilder, Health, Recovery, Result};
use larder::Store;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A [`Store`] whose commits are written to a directory, and come back when it is opened again.
///
/// Keep it for as long as the store is written to. Closing or dropping it makes everything durable;
/// after that, clones of the store can be read, and their writes fail with
/// [`Closed`](larder::ErrorKind::Closed). An [object](larder::Object) cannot be stored, so the store
/// refuses one that is neither evictable nor transient.
///
/// If the log cannot be written, as on a full disk, writes fail with
/// [`ReadOnly`](larder::ErrorKind::ReadOnly) until a snapshot succeeds. That is tried again and
/// again in the background, and [`health`](Self::health) says how things stand.
///
/// # Examples
/// ```
/// use larder_persist::{Durability, Durable};
///
/// # let dir = tempfile::tempdir()?;
/// let db = Durable::builder().durability(Durability::EveryWrite).open(&dir)?;
/// db.store().counter("gold:ann").incr(10)?;
/// assert_eq!(db.health().unsynced_bytes, 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Durable {
    pub(crate) engine: Arc<Engine>,
    store: Store,
    recovery: Recovery,
    workers: Option<Workers>,
    is_closed: bool,
}

impl Durable {
    /// [`DurableBuilder::open`] with the default settings.
    ///
    /// # Errors
    /// As that.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::builder().open(dir)
    }

    /// Settings for opening, checking or salvaging a directory.
    pub fn builder() -> DurableBuilder {
        DurableBuilder::default()
    }

    pub(crate) fn new(engine: Arc<Engine>, store: Store, recovery: Recovery) -> Self {
        Self { engine, store, recovery, workers: None, is_closed: false }
    }

    pub(crate) fn with_threads(mut self) -> Result<Self> {
        self.workers = Some(Workers::start(&self.engine, &self.store)?);
        Ok(self)
    }

    /// The store. Clone it to share it.
    #[inline]
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What was replayed, and what was cut, at opening.
    pub fn recovery(&self) -> &Recovery {
        &self.recovery
    }

    /// How the files stand now. Takes O(1) time, and does not wait for the disk.
    pub fn health(&self) -> Health {
        self.engine.health()
    }

    /// Returns once every commit so far is on the disk. [`Store::sync`] does the same.
    ///
    /// At [`Durability::Snapshots`](crate::Durability::Snapshots) that takes a snapshot, if anything
    /// has changed.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io): those commits may be lost.
    pub fn sync(&self) -> Result<()> {
        self.engine.sync(&self.store)
    }

    /// Writes the whole store to a new file, on this thread, and removes the files before it.
    ///
    /// Writers pause only while the store is [forked](Store::fork). Takes O(n) time in the size of
    /// the data, and room on the disk for the new file beside the old ones.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io). The older files are kept.
    #[doc(alias = "SAVE", alias = "BGSAVE")]
    pub fn snapshot(&self) -> Result<()> {
        self.engine.snapshot(&self.store, || {})
    }

    /// Refuses further writes, makes every commit durable, and lets go of the directory.
    ///
    /// It waits for a snapshot that is under way. Dropping does the same, but cannot report.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io): the latest commits may be lost.
    pub fn close(mut self) -> Result<()> {
        self.close_once()
    }

    fn close_once(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_closed, true) {
            return Ok(());
        }
        self.workers = None;
        self.engine.close(&self.store)
    }
}

impl Drop for Durable {
    fn drop(&mut self) {
        _ = self.close_once();
    }
}

impl fmt::Debug for Durable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Durable").field("health", &self.health()).finish_non_exhaustive()
    }
}
