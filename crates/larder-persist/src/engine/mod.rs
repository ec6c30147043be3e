//! An open directory: the store's journal, and the steps that keep the files in order.
//!
//! Every step is a plain call. `workers` makes the calls from threads; a simulation, by hand.

mod resume;
mod rotate;
mod workers;

pub(crate) use workers::Workers;

use crate::builder::Policy;
use crate::directory::Directory;
use crate::log::{Depth, Log};
use crate::manifest::Manifest;
use crate::recover::{Damage, Taken, recover};
use crate::{Durability, Error, Health, Progress, Recovery, Result};
use larder::journal::{Journal, Position};
use larder::{AllKeys, SteadyTime, Store, StoreBuilder, WeakStore};
use parking_lot::Mutex;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub(crate) struct Engine {
    directory: Directory,
    policy: Policy,
    log: Log,
    store: OnceLock<WeakStore>,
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
    measured_at: SteadyTime,
    memory_bytes: u64,
    last_error: Option<Error>,
}

impl State {
    /// The size of the latest snapshot before compression.
    fn plain_bytes(&self) -> u64 {
        self.snapshot.map_or(0, |snapshot| snapshot.plain_bytes)
    }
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
        let mut found = recover(&directory, &manifest, settings, Damage::Refuse, on_progress)?;
        let (clock, snapshot) = (found.loader.start_clock(), found.snapshot);
        let measured_at = clock.state().steady();
        let state = State { manifest, snapshot, measured_at, memory_bytes: 0, last_error: None };
        let engine = Arc::new(Self {
            directory,
            policy,
            log: Log::new(policy.durability, clock, found.clock),
            store: OnceLock::new(),
            is_closed: AtomicBool::new(false),
            changing_files: Mutex::new(()),
            state: Mutex::new(state),
        });
        match engine.resume(&found.logs) {
            // Reads need no room.
            Err(error) if error.io_kind() == Some(io::ErrorKind::StorageFull) => {
                engine.log.fail(&error);
            }
            resumed => resumed?,
        }
        let store = found.loader.finish(Some(engine.clone()));
        engine.store.get_or_init(|| store.downgrade());
        engine.state.lock().memory_bytes = data_bytes(&store);
        // If this run is killed, what has expired must not return, nor a change of the date be missed.
        engine.log.append_clock();
        _ = engine.flush(Depth::Written);
        Ok((engine, store, found.report))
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
        if !self.policy.keeps_log() {
            return Ok(());
        }
        if depth == Depth::Synced {
            self.log.append_clock();
        }
        self.log.flush(self.log.status().appended, depth)
    }

    pub(crate) fn sync(&self, store: &Store) -> Result<()> {
        refuse_reentry(store);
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

    /// Whether a snapshot is due for any reason that is cheap to tell.
    pub(crate) fn is_behind(&self, store: &Store) -> bool {
        let Policy { snapshot_after_bytes, snapshot_interval, .. } = self.policy;
        let health = self.health();
        let state = self.state.lock();
        let is_behind = if self.policy.keeps_log() {
            // A second log means that a snapshot was begun and not finished.
            state.manifest.logs.len() > 1
                || health.log_bytes > snapshot_after_bytes.max(2 * state.plain_bytes())
        } else {
            health.unsynced_bytes > 0 && store.steady_now() >= state.measured_at + snapshot_interval
        };
        health.refuses_writes || is_behind
    }

    /// Deleting writes little log, and can leave the files far larger than the data.
    ///
    /// It takes time in the number of namespaces.
    pub(crate) fn has_shrunk(&self, store: &Store) -> bool {
        let state = self.state.lock();
        let (plain_bytes, memory_bytes) = (state.plain_bytes(), state.memory_bytes);
        drop(state);
        plain_bytes > self.policy.snapshot_after_bytes && data_bytes(store) < memory_bytes / 2
    }

    pub(crate) fn health(&self) -> Health {
        let (log, failure, state) = (self.log.status(), self.log.failure(), self.state.lock());
        let open_logs = usize::from(log.file_bytes > 0);
        let sealed = state.manifest.logs.iter().rev().skip(open_logs).map(|log| log.bytes);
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
        // Once every stripe has been held, each commit that was admitted has been appended.
        _ = store.transact_on(AllKeys, |_| Ok(()));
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
        let mut manifest = Manifest { clock: self.log.clock().state(), ..self.manifest() };
        if self.log.failure().is_some() {
            // Nothing was lost, but the end of the log is as a crash leaves it.
            return Ok(());
        }
        self.log.trim()?;
        if let Some(last) = manifest.logs.last_mut().filter(|_| self.policy.keeps_log()) {
            last.bytes = self.log.status().file_bytes;
        }
        self.publish(manifest)
    }
}

fn data_bytes(store: &Store) -> u64 {
    store.stats().memory_bytes as u64
}

fn refuse_reentry(store: &Store) {
    let cause = "a store was used from inside one of its own closures, which would deadlock";
    assert!(!store.is_entered(), "{cause}");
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
        self.log.append(commit).map(Position)
    }

    fn wait(&self, Position(position): Position) -> larder::Result<()> {
        let every_write = self.policy.durability == Durability::EveryWrite;
        let depth = if every_write { Depth::Synced } else { Depth::Written };
        self.log.flush(position, depth).map_err(not_durable)
    }

    fn wait_until_written(&self, Position(position): Position) -> larder::Result<()> {
        self.log.flush(position, Depth::Written).map_err(not_durable)
    }

    fn sync(&self) -> larder::Result<()> {
        let store = self.store.get().and_then(WeakStore::upgrade).expect("its store is asking");
        Self::sync(self, &store).map_err(not_durable)
    }
}
