//! The seam for `larder-persist`, which frames the bytes that pass here and owns the files.
//!
//! It is no part of the stable API.

mod image;
mod loader;

pub use image::{Image, PIECE_BYTES, Piece};
pub use larder_collections::portable::Malformed;
pub use loader::Loader;

use crate::scope::Entered;
use crate::{Result, Store};

/// A place in a journal, which means something to it alone.
#[derive(Clone, Copy, Debug)]
pub struct Position(pub u64);

/// Where a store's commits go.
pub trait Journal: Send + Sync {
    /// Says whether a commit that someone asked for may be made. Expiry and eviction do not ask.
    ///
    /// # Errors
    /// What the caller is to get, once its commit has been rolled back.
    fn admit(&self) -> Result<()>;

    /// Takes a commit, whose stripes are still held. Gives a position if its caller must wait.
    fn append(&self, commit: &[u8]) -> Option<Position>;

    /// Waits, with no stripe held.
    ///
    /// # Errors
    /// If the commit may be lost.
    fn wait(&self, position: Position) -> Result<()>;

    /// Makes every commit to `store` so far durable.
    ///
    /// # Errors
    /// If one may be lost.
    fn sync(&self, store: &Store) -> Result<()>;
}

/// Panics inside one of the store's own closures, where waiting for a snapshot would deadlock.
pub fn refuse_reentry(store: &Store) {
    Entered::refuse(&store.0);
}

/// Returns once every commit that has been admitted has been appended.
pub fn await_commits(store: &Store) {
    refuse_reentry(store);
    store.0.shards.iter().for_each(|shard| drop(shard.read()));
}

/// The memory that keys and values take.
pub fn data_bytes(store: &Store) -> u64 {
    refuse_reentry(store);
    store.0.shards.iter().map(|shard| shard.read().usage().bytes.cast_unsigned()).sum()
}
