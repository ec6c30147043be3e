//! An open directory: the store's journal, and the steps that keep the files in order.
//!
//! Every step is a plain call. `workers` makes the calls from threads; a simulation, by hand.

mod rotate;
mod workers;

pub(crate) use workers::Workers;

use crate::builder::Policy;
use crate::directory::Directory;
use crate::frame::{HEADER_BYTES, Role};
use crate::log::{Depth, Intake, Log, LogFile};
use crate::manifest::{Listed, Manifest};
use crate::recover::{Damage, Taken, recover};
use crate::{Durability, Error, Health, Progress, Recovery, Result};
use larder::journal::{self, Journal, Position};
use larder::{Store, StoreBuilder, Timestamp};
use parking_lot::Mutex;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) struct Engine {
    directory: Directory,
    policy: Policy,
    log: Log,
    is_closed: AtomicBool,
    /// Held throughout a snapshot, so that one at a time changes the list of files.
    changing_files: Mutex<()>,
    state: Mutex<State>,
}

struct State {
    /// The one in place.
    manifest: Manifest,
    snapshot: Option<Taken>,
    /// The store's time and size at opening, or at the latest snapshot since.
    measured_at: Timestamp,
    memory_bytes: u64,
    last_error: Option<Error>,
}

impl Engine {
    pub(crate) fn open(
        directory: Directory,
        policy: Policy,
        settings: StoreBuilder,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<(Arc<Self>, Store, Recovery)> {
        if directory.is_empty()? {
            directory.put_manifest(&directory.new_manifest())?;
        }
        let manifest = directory.read_manifest()?;
        let found = recover(&directory, &manifest, settings, Damage::Refuse, on_progress)?;
        let intake = if policy.keeps_log() { Intake::Keep } else { Intake::Count };
        let (clock, snapshot) = (found.loader.clock().clone(), found.snapshot);
        let state = State {
            manifest,
            snapshot,
            measured_at: clock.now(),
            memory_bytes: 0,
            last_error: None,
        };
        let engine = Arc::new(Self {
            directory,
            policy,
            log: Log::new(intake, clock),
            is_closed: AtomicBool::new(false),
            changing_files: Mutex::new(()),
            state: Mutex::new(state),
        });
        match engine.resume(found.unproven) {
            // Reads need no room.
            Err(error) if error.io_kind() == Some(io::ErrorKind::StorageFull) => {
                engine.log.fail(&error);
            }
            resumed => resumed?,
        }
        let store = found.loader.finish(Some(engine.clone()));
        engine.state.lock().memory_bytes = journal::data_bytes(&store);
        Ok((engine, store, found.report))
    }

    /// Makes what was recovered durable, and readies a log.
    fn resume(&self, unproven: Range<u64>) -> Result<()> {
        let (directory, mut manifest) = (&self.directory, self.manifest());
        directory.sync()?;
        directory.tidy(&manifest)?;
        let last = manifest.logs.last().map(|log| manifest.identity(Role::Log, log.generation));
        let mut file = last.map(|last| LogFile::resume(directory, last, unproven)).transpose()?;
        if file.is_none() && self.policy.keeps_log() {
            let generation = manifest.last_generation();
            file = Some(LogFile::create(directory, manifest.identity(Role::Log, generation))?);
            manifest.logs.push(Listed { generation, bytes: HEADER_BYTES });
            self.publish(manifest)?;
        }
        self.log.take_turn().restart(file, 0);
        Ok(())
    }

    fn manifest(&self) -> Manifest {
        self.state.lock().manifest.clone()
    }

    fn publish(&self, manifest: Manifest) -> Result<()> {
        self.directory.put_manifest(&manifest)?;
        self.state.lock().manifest = manifest;
        // A crash could now leave either manifest, so no file is safe to append to.
        self.directory.sync().inspect_err(|error| self.log.fail(error))
    }

    pub(crate) fn flush(&self, depth: Depth) -> Result<()> {
        if self.policy.keeps_log() {
            self.log.flush(self.log.status().appended, depth)
        } else {
            Ok(())
        }
    }

    pub(crate) fn sync(&self, store: &Store) -> Result<()> {
        journal::refuse_reentry(store);
        if self.policy.keeps_log() {
            return self.flush(Depth::Synced);
        }
        let (position, changing) = (self.log.status().appended, self.changing_files.lock());
        if self.log.status().synced >= position {
            return Ok(());
        }
        if !self.directory.is_locked() {
            return self.log.failure().map_or(Ok(()), Err);
        }
        self.snapshot_holding(store, changing, || {})
    }

    pub(crate) fn is_snapshot_due(&self, store: &Store) -> bool {
        let Policy { snapshot_after_bytes, snapshot_interval, .. } = self.policy;
        let health = self.health();
        let state = self.state.lock();
        let plain_bytes = state.snapshot.map_or(0, |snapshot| snapshot.plain_bytes);
        let is_behind = if self.policy.keeps_log() {
            // A second log means that a snapshot was begun and not finished.
            state.manifest.logs.len() > 1
                || health.log_bytes > snapshot_after_bytes.max(2 * plain_bytes)
        } else {
            health.unsynced_bytes > 0 && store.now() >= state.measured_at + snapshot_interval
        };
        let memory_bytes = state.memory_bytes;
        drop(state);
        // Deleting writes little log, and can leave the files far larger than the data.
        let has_shrunk =
            || plain_bytes > snapshot_after_bytes && journal::data_bytes(store) < memory_bytes / 2;
        health.refuses_writes || is_behind || has_shrunk()
    }

    pub(crate) fn health(&self) -> Health {
        let (log, failure, state) = (self.log.status(), self.log.failure(), self.state.lock());
        let sealed = state.manifest.logs.iter().rev().skip(1).map(|log| log.bytes);
        Health {
            refuses_writes: failure.is_some(),
            last_error: failure.or_else(|| state.last_error.clone()),
            unsynced_bytes: log.appended - log.synced,
            log_bytes: sealed.sum::<u64>() + log.file_bytes,
            snapshot_bytes: state.manifest.snapshot.map_or(0, |snapshot| snapshot.bytes),
            last_snapshot: state.snapshot.map(|snapshot| snapshot.time),
        }
    }

    /// Refuses writes, makes those before durable, and unlocks the directory.
    pub(crate) fn close(&self, store: &Store) -> Result<()> {
        self.is_closed.store(true, Ordering::Relaxed);
        journal::await_commits(store);
        self.log.ignore_appends();
        let result = self.seal(store).inspect_err(|error| self.log.fail(error));
        let _changing = self.changing_files.lock();
        self.directory.unlock();
        result
    }

    /// Records the length of the log, so that from now on any damage to it is an error.
    fn seal(&self, store: &Store) -> Result<()> {
        match self.sync(store) {
            Err(_) if self.policy.keeps_log() => self.snapshot(store, || {})?,
            synced => synced?,
        }
        let mut manifest = Manifest { clock: store.now(), ..self.manifest() };
        if self.log.failure().is_some() {
            // Nothing was lost, but the end of the log is as a crash leaves it.
            return Ok(());
        }
        if let Some(last) = manifest.logs.last_mut() {
            last.bytes = self.log.status().file_bytes;
        }
        self.publish(manifest)
    }
}

fn not_durable(error: Error) -> larder::Error {
    let cause = format!("changes were made but may be lost: {error}");
    larder::Error::new(larder::ErrorKind::NotDurable, cause)
}

impl Journal for Engine {
    fn admit(&self) -> larder::Result<()> {
        if self.is_closed.load(Ordering::Relaxed) {
            let cause = "the store's directory has been closed";
            return Err(larder::Error::new(larder::ErrorKind::Closed, cause));
        }
        let Some(error) = self.log.failure() else { return Ok(()) };
        let cause = format!("writes are refused until a snapshot succeeds: {error}");
        Err(larder::Error::new(larder::ErrorKind::ReadOnly, cause))
    }

    fn append(&self, commit: &[u8]) -> Option<Position> {
        let appended = self.log.append(commit);
        let must_wait = appended.is_full || self.policy.durability == Durability::EveryWrite;
        must_wait.then_some(Position(appended.position))
    }

    fn wait(&self, Position(position): Position) -> larder::Result<()> {
        let every_write = self.policy.durability == Durability::EveryWrite;
        let depth = if every_write { Depth::Synced } else { Depth::Written };
        self.log.flush(position, depth).map_err(not_durable)
    }

    fn sync(&self, store: &Store) -> larder::Result<()> {
        Self::sync(self, store).map_err(not_durable)
    }
}
