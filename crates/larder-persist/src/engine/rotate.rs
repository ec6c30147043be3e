//! Taking a snapshot. At each step the manifest in place lists files that give a real state.
//!
//! 1. Make the next log, empty.
//! 2. Under all stripes, fork the store and take the log's buffer, which so end at one commit.
//! 3. Finish the old log, and list the new one after it. Commits go there from now on.
//! 4. Write the fork, list it in place of the older files, and remove those.
//!
//! A log that has failed cannot be finished. Then step 3 is left out, and commits wait for step 4.

use super::Engine;
use crate::frame::{HEADER_BYTES, Role};
use crate::log::{Depth, LogFile, Turn};
use crate::manifest::{Listed, Manifest};
use crate::recover::Taken;
use crate::{Result, snapshot};
use larder::Store;
use larder::journal::{self, Image};
use parking_lot::MutexGuard;

impl Engine {
    /// `meanwhile` runs between steps 3 and 4, where a simulation makes its concurrent writes.
    pub(crate) fn snapshot(&self, store: &Store, meanwhile: impl FnOnce()) -> Result<()> {
        journal::refuse_reentry(store);
        self.snapshot_holding(store, self.changing_files.lock(), meanwhile)
    }

    pub(super) fn snapshot_holding(
        &self,
        store: &Store,
        _changing: MutexGuard<'_, ()>,
        meanwhile: impl FnOnce(),
    ) -> Result<()> {
        let result = self.replace_files(store, meanwhile);
        if let Err(error) = &result
            && !self.policy.keeps_log()
        {
            self.log.fail(error);
        }
        let tidied = self.directory.tidy(&self.manifest());
        self.state.lock().last_error = result.clone().and(tidied).err();
        result
    }

    fn replace_files(&self, store: &Store, meanwhile: impl FnOnce()) -> Result<()> {
        let old = self.manifest();
        let generation = old.last_generation() + 1;
        let new_log = self.policy.keeps_log().then_some(Listed { generation, bytes: HEADER_BYTES });
        let create = |_| LogFile::create(&self.directory, old.identity(Role::Log, generation));
        let file = new_log.map(create).transpose()?;
        let memory_bytes = journal::data_bytes(store);

        let (mut turn, mut position) = (self.log.take_turn(), 0);
        let image = Image::take(store, || position = turn.take_batch());
        let time = image.now();
        let mut not_started = Some(file);
        if let Some(new_log) = new_log
            && self.log.failure().is_none()
        {
            self.list_next_log(&mut turn, new_log)?;
            turn.restart(not_started.take().flatten(), position);
        }
        drop(turn);
        meanwhile();

        let mut plain_bytes = 0;
        let written = self.directory.put(old.identity(Role::Snapshot, generation), |frames| {
            snapshot::write(image, frames).map(|bytes| plain_bytes = bytes)
        })?;
        let snapshot = Some(Listed { generation, bytes: written.len() });
        self.publish(Manifest { clock: time, snapshot, logs: Vec::from_iter(new_log), ..old })?;
        if let Some(file) = not_started {
            self.log.take_turn().restart(file, position);
        }
        let mut state = self.state.lock();
        state.snapshot = Some(Taken { time, plain_bytes });
        (state.measured_at, state.memory_bytes) = (time, memory_bytes);
        Ok(())
    }

    fn list_next_log(&self, turn: &mut Turn<'_>, next: Listed) -> Result<()> {
        let (bytes, mut manifest) = (turn.write_batch(Depth::Synced)?, self.manifest());
        if let Some(last) = manifest.logs.last_mut() {
            last.bytes = bytes;
        }
        manifest.logs.push(next);
        self.publish(manifest)
    }
}
