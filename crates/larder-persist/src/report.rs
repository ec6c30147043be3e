//! What a store's files have to tell.

use crate::Error;
use larder::Timestamp;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

/// How far the reading of a directory has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Bytes of files that have been replayed.
    pub done_bytes: u64,
    /// Bytes of all the files.
    pub total_bytes: u64,
}

/// What was found when a directory was read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recovery {
    /// Keys loaded from the snapshot.
    pub snapshot_keys: u64,
    /// Changes replayed from the log. A commit makes one or more.
    pub log_changes: u64,
    /// The end of the log that a crash left incomplete. No sync is known to have covered it.
    pub torn_tail: Option<Loss>,
}

/// Bytes of a file that were not used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loss {
    /// The file.
    pub path: PathBuf,
    /// Which bytes. Empty if they are missing and nothing tells how many there were.
    pub bytes: Range<u64>,
    /// What was wrong, in this file or in one that it depends on.
    pub cause: Error,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, bytes, cause } = self;
        if !bytes.is_empty() {
            let name = path.file_name().unwrap_or_default();
            write!(f, "bytes {} to {} of {name:?}, since ", bytes.start, bytes.end)?;
        }
        write!(f, "{cause}")
    }
}

/// What [`DurableBuilder::salvage`](crate::DurableBuilder::salvage) saved and lost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Salvage {
    /// How many keys the new directory has, with those in namespaces.
    pub keys: usize,
    /// Bytes lost from a snapshot took whole keys with them; from a log, the latest commits.
    pub losses: Vec<Loss>,
}

/// The state of an open store's files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Health {
    /// Whether writes are refused, until a snapshot succeeds.
    pub refuses_writes: bool,
    /// The latest failure to write, unless a snapshot has succeeded since.
    pub last_error: Option<Error>,
    /// The size of the commits that a loss of power could take.
    pub unsynced_bytes: u64,
    /// The size of the log since the snapshot.
    pub log_bytes: u64,
    /// The size of the snapshot.
    pub snapshot_bytes: u64,
    /// The date of the snapshot.
    #[doc(alias = "LASTSAVE")]
    pub last_snapshot: Option<Timestamp>,
}
