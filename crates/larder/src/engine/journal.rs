//! Where a store's commits go.

use crate::Result;

/// A place in a journal, which means something to it alone.
#[derive(Clone, Copy, Debug)]
pub struct Position(pub u64);

/// Keeps a store's commits. `Loader::finish` connects one.
pub trait Journal: Send + Sync {
    /// Says whether a commit that someone asked for may be made. Expiry and eviction do not ask.
    ///
    /// # Errors
    /// What the caller is to get, once its commit has been rolled back.
    fn admit(&self) -> Result<()>;

    /// Takes a commit, whose stripes are still held. Gives a position if its caller must wait.
    fn append(&self, commit: &[u8]) -> Option<Position>;

    /// Waits until the commit is as durable as the journal promises. No stripe is held.
    ///
    /// # Errors
    /// If the commit may be lost.
    fn wait(&self, position: Position) -> Result<()>;

    /// Like `wait`, but only until the commit would outlive the process.
    ///
    /// # Errors
    /// If the commit may be lost.
    fn wait_until_written(&self, position: Position) -> Result<()>;

    /// Makes every commit so far durable.
    ///
    /// # Errors
    /// If one may be lost.
    fn sync(&self) -> Result<()>;
}
